"""What the view shows: the observation's planes and the action mask, from a painted canvas."""

import numpy as np
import numpy.typing as npt

from hexenv.engine.aim import in_view
from hexenv.engine.canvas import HALF_BYTE, REACH, REACH_BIT, STONE_BIT
from hexenv.engine.cells import AXES, Q_STEP, offset, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, BYTE_BITS
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, stone_count

Planes = npt.NDArray[np.float32]  # (PLANES, size * size)
Mask = npt.NDArray[np.int8]  # (size * size,)

PLANES = 7
OWN, ENEMY, RECENT, MOVER, STONES_LEFT, OWN_WINDOWS, ENEMY_WINDOWS = range(PLANES)
WORD_BITS = 32
RECENT_SHOWN = 4
PER_WINDOW_STONE = np.float32(1 / ARM)


@helper
def write_planes(canvas: Record, board: Board, planes: Planes) -> None:
    """Fill `planes` from a painted canvas, as the mover sees the game."""
    position = now(board)
    _write_stones(canvas, position.mover, planes[OWN])
    _write_stones(canvas, 1 - position.mover, planes[ENEMY])
    _fill(planes[RECENT], 0.0)
    _write_recent(canvas, board, planes[RECENT])
    _fill(planes[MOVER], float(position.mover))
    _fill(planes[STONES_LEFT], position.stones_left / STONES_PER_TURN)
    _write_windows(canvas, position.mover, planes[OWN_WINDOWS])
    _write_windows(canvas, 1 - position.mover, planes[ENEMY_WINDOWS])


@helper
def write_mask(canvas: Record, board: Board, mask: Mask) -> None:
    """Mark the legal cells of a painted canvas, in a game that is still on."""
    for index in range(len(mask)):
        mask[index] = canvas.cells[index] >> STONE_BIT == 1 << (REACH_BIT - STONE_BIT)
    size = canvas.size
    if stone_count(board) == 0:
        mask[len(mask) // 2] = 1
    elif board[0].radius != REACH or room_to_limit(canvas.corner) < size:
        for index in range(len(mask)):
            mask[index] = legality(board, cell_of(canvas.corner, size, index)) == LEGAL


@inline
def cell_of(corner: int, size: int, action: int) -> int:
    return corner + action // size * Q_STEP + action % size


# The next three loops have no branches and keep to 32 bits, so that they become vector code.


@helper
def _fill(plane: Planes, value: float) -> None:
    for index in range(len(plane)):
        plane[index] = value


@helper
def _write_stones(canvas: Record, player: int, plane: Planes) -> None:
    stone = np.int32(1 << (STONE_BIT + player))
    for index in range(len(plane)):
        plane[index] = canvas.cells[index] & stone != 0


@helper
def _write_windows(canvas: Record, player: int, plane: Planes) -> None:
    to_top = (1 - player & 1) * HALF_BYTE  # Shifted so, the player's half of a byte leads the word.
    for index in range(len(plane)):
        most = np.uint32(0)
        for axis in range(AXES):
            most = max(most, np.uint32(canvas.cells[index] << (to_top + (AXES - axis) * BYTE_BITS)))
        plane[index] = np.float32(np.int32(most >> (WORD_BITS - HALF_BYTE))) * PER_WINDOW_STONE


@inline
def _write_recent(canvas: Record, board: Board, plane: Planes) -> None:
    for age in range(min(RECENT_SHOWN, stone_count(board) - board[0].setup_stones)):
        cell = board[stone_count(board) - age].cell
        if in_view(canvas.corner, canvas.size, cell):
            i, j = offset(canvas.corner, cell)
            plane[i * canvas.size + j] = 1 - age / RECENT_SHOWN
