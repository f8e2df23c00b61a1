"""What the view shows: the observation's planes and the action mask.

A *canvas* keeps the view as bytes between steps. While the view stands still, a new stone
repaints only its own three lines, and an observation is then a few loops from bytes to floats.
"""

import numpy as np
import numpy.typing as npt

from hexenv.engine.aim import LARGEST_SIZE, in_view
from hexenv.engine.bits import lowest_bit
from hexenv.engine.cells import AXES, DIAGONAL, Q_AXIS, Q_STEP, R_AXIS, STEPS, offset, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import occupied_along, stones_along
from hexenv.engine.patterns import ARM, fullest
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    PLAYERS,
    STONES_PER_TURN,
    Board,
    Record,
    now,
    stone_count,
)

Planes = npt.NDArray[np.float32]  # (PLANES, size * size)
Mask = npt.NDArray[np.int8]  # (size * size,)

PLANES = 7
OWN, ENEMY, RECENT, MOVER, STONES_LEFT, OWN_WINDOWS, ENEMY_WINDOWS = range(PLANES)
RECENT_SHOWN = 4
PER_WINDOW_STONE = np.float32(1 / ARM)

_AREA = LARGEST_SIZE**2
_REACH = DEFAULT_RADIUS

CANVAS = np.dtype(
    [
        # What it shows.
        ("corner", np.int64),
        ("size", np.int64),
        ("stones", np.int64),
        ("hash", np.int64),
        # Per row, as bits, and per cell: whether a stone is within the default radius.
        ("reach_bits", np.int64, LARGEST_SIZE),
        ("reach", np.int8, _AREA),
        ("held", np.int8, (PLAYERS, _AREA)),
        ("fullest", np.int8, (PLAYERS, AXES, _AREA)),
    ],
    align=True,
)


@helper
def paint(canvas: Record, board: Board) -> None:
    """Bring `canvas` up to date with the board's view, which must be aimed."""
    position, stones = now(board), stone_count(board)
    corner, size = position.corner, position.view_size
    reusable = (
        canvas.corner == corner
        and canvas.size == size
        and canvas.stones <= stones
        and canvas.hash == board[canvas.stones].hash
    )
    for ply in range(canvas.stones + 1, stones + 1):
        reusable = reusable and in_view(corner, size, board[ply].cell)
        if reusable:
            _paint_stone(canvas, board, board[ply])
    canvas.corner, canvas.size, canvas.stones, canvas.hash = corner, size, stones, position.hash
    if not reusable:
        _paint_all(canvas, board)


@helper
def write_planes(canvas: Record, board: Board, planes: Planes) -> None:
    """Fill `planes` from a painted canvas, as the mover sees the game."""
    position, area = now(board), planes.shape[1]
    mover = position.mover & 1
    for side in range(PLAYERS):
        for index in range(area):
            planes[OWN + side, index] = canvas.held[mover ^ side, index]
    for plane in range(RECENT, OWN_WINDOWS):
        left = position.stones_left / STONES_PER_TURN
        value = 0.0 if plane == RECENT else mover if plane == MOVER else left
        for index in range(area):
            planes[plane, index] = value
    for side in range(PLAYERS):
        _write_windows(canvas, mover ^ side, planes[OWN_WINDOWS + side])
    _write_recent(canvas, board, planes[RECENT])


@helper
def write_mask(canvas: Record, board: Board, mask: Mask) -> None:
    """Mark the legal cells of a painted canvas, in a game that is still on."""
    for index in range(len(mask)):
        mask[index] = canvas.reach[index] & ~(canvas.held[0, index] | canvas.held[1, index])
    size = canvas.size
    if stone_count(board) == 0:
        mask[len(mask) // 2] = 1
    elif board[0].radius != _REACH or room_to_limit(canvas.corner) < size:
        for index in range(len(mask)):
            mask[index] = legality(board, cell_of(canvas.corner, size, index)) == LEGAL


@inline
def cell_of(corner: int, size: int, action: int) -> int:
    return corner + action // size * Q_STEP + action % size


@inline
def _write_windows(canvas: Record, player: int, plane: Planes) -> None:
    lines = canvas.fullest[player]
    for index in range(len(plane)):
        stones = max(lines[Q_AXIS, index], lines[R_AXIS, index], lines[DIAGONAL, index])
        held = canvas.held[0, index] | canvas.held[1, index]
        plane[index] = np.float32(np.int8(0 if held else stones)) * PER_WINDOW_STONE


@inline
def _write_recent(canvas: Record, board: Board, plane: Planes) -> None:
    for age in range(min(RECENT_SHOWN, stone_count(board) - board[0].setup_stones)):
        cell = board[stone_count(board) - age].cell
        if in_view(canvas.corner, canvas.size, cell):
            i, j = offset(canvas.corner, cell)
            plane[i * canvas.size + j] = 1 - age / RECENT_SHOWN


@inline
def _paint_stone(canvas: Record, board: Board, stone: Record) -> None:
    i, j = offset(canvas.corner, stone.cell)
    last = canvas.size - 1
    canvas.held[stone.owner, i * canvas.size + j] = 1
    for axis in range(AXES):
        behind = i if axis == Q_AXIS else j if axis == R_AXIS else min(i, last - j)
        ahead = min(last - i, j) if axis == DIAGONAL else last - behind
        behind, ahead = min(behind, ARM), min(ahead, ARM)
        _paint_line(canvas, board, stone.cell - behind * STEPS[axis], axis, behind + 1 + ahead)
    _paint_reach(canvas, i, 1 << (j + _REACH))


@helper
def _paint_all(canvas: Record, board: Board) -> None:
    corner, size = canvas.corner, canvas.size
    for index in range(size * size):
        canvas.reach[index] = canvas.held[0, index] = canvas.held[1, index] = 0
    for k in range(size):
        canvas.reach_bits[k] = 0
        _paint_line(canvas, board, corner + k, Q_AXIS, size)
        _paint_line(canvas, board, corner + k * Q_STEP, R_AXIS, size)
        _paint_line(canvas, board, corner + k, DIAGONAL, k + 1)
        _paint_line(canvas, board, corner + k * Q_STEP + size - 1, DIAGONAL, size - k)
        for player in range(PLAYERS):
            stones = stones_along(board, corner + k * Q_STEP, R_AXIS, size, player)[0]
            _mark(canvas.held[player], k * size, stones)
    for i in range(-_REACH, size + _REACH):
        stones = occupied_along(board, corner + i * Q_STEP - _REACH, size + 2 * _REACH)
        if stones:
            _paint_reach(canvas, i, stones)


@helper
def _paint_line(canvas: Record, board: Board, cell: int, axis: int, length: int) -> None:
    """Repaint both players' fullest windows on `axis`, for `length` cells from `cell`."""
    first, second = stones_along(board, cell - ARM * STEPS[axis], axis, length + 2 * ARM, 0)
    i, j = offset(canvas.corner, cell)
    index = np.uint32(i * canvas.size + j)
    stride = canvas.size if axis == Q_AXIS else 1 if axis == R_AXIS else canvas.size - 1
    for _ in range(length):
        canvas.fullest[0, axis, index] = fullest(first, second)
        canvas.fullest[1, axis, index] = fullest(second, first)
        first, second, index = first >> 1, second >> 1, np.uint32(index + stride)


@helper
def _paint_reach(canvas: Record, i: int, stones: int) -> None:
    """Add the reach of the `stones` in row `i`, whose first bit is `_REACH` left of the view."""
    for _ in range(_REACH):
        stones |= stones << 1
    for rows_away in range(_REACH, -1, -1):  # A hexagon is one cell wider with each row inward.
        for row, shift in ((i + rows_away, 2 * _REACH), (i - rows_away, 2 * _REACH - rows_away)):
            if 0 <= row < canvas.size:
                gained = stones >> shift & ~canvas.reach_bits[row] & ~(-1 << canvas.size)
                canvas.reach_bits[row] |= gained
                _mark(canvas.reach, row * canvas.size, gained)
        stones |= stones << 1


@inline
def _mark(cells: Mask, start: int, bits: int) -> None:
    while bits:
        cells[start + lowest_bit(bits)] = 1
        bits &= bits - 1
