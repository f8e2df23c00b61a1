"""Where the view stands. It stays still until the play needs it elsewhere.

A view is a rhombus of `size` by `size` cells, named by its corner with the least q and r. Each
view follows from the one a stone earlier, and is kept in that stone's row.
"""

from hexenv.engine.bits import highest_bit, lowest_bit
from hexenv.engine.board import place, undo
from hexenv.engine.cells import (
    AXES,
    COORDINATE_LIMIT,
    NO_CELL,
    ORIGIN,
    Q_STEP,
    R_STEP,
    STEPS,
    offset,
    pack,
    unpack,
)
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import occupied_along, patterns_at
from hexenv.engine.patterns import ALL_WINDOWS, ARM, THREAT, TIER_BITS, TRIPLE, open_by_tier
from hexenv.engine.state import Board, is_over, now, stone_count
from hexenv.engine.threats import (
    DONE,
    START,
    blocks_needed,
    blocks_needed_with,
    gaps,
    next_threat,
    winning_cell,
)

DEFAULT_SIZE = 19
SMALLEST_SIZE = 7
LARGEST_SIZE = 47  # A row of the view, and the reach on either side of it, fit in one word.
RECENT_STONES = 16  # how many stones a newly aimed view tries to hold
MARGIN = 3  # the least distance from those stones to its border


@inline
def in_view(corner: int, size: int, cell: int) -> bool:
    i, j = offset(corner, cell)
    return (i >= 0) & (i < size) & (j >= 0) & (j < size)


@helper
def aim(board: Board, size: int) -> int:
    """The corner of the present view. The view of the stone before must be known."""
    stones, position = stone_count(board), now(board)
    if stones == 0:
        corner = ORIGIN - size // 2 * (Q_STEP + R_STEP)
    else:
        corner = board[stones - 1].corner
        if stones == board[0].setup_stones or not _holds_newest_stone(board, corner, size):
            corner = _around(board, position.cell, size)
        missing = NO_CELL if is_over(board) else _missing_cell(board, corner, size)
        if missing != NO_CELL:
            corner = _around(board, missing, size)
    position.corner, position.view_size = corner, size
    return corner


@helper
def catch_up(board: Board, size: int) -> int:
    """The corner of the present view, after replaying the stones that were placed unwatched."""
    stones = stone_count(board)
    while now(board).view_size != size and stone_count(board) > board[0].setup_stones:
        undo(board)
    while True:
        if now(board).view_size != size:
            aim(board, size)
        if stone_count(board) == stones:
            return now(board).corner
        place(board, board[stone_count(board) + 1].cell)


@inline
def _holds_newest_stone(board: Board, corner: int, size: int) -> bool:
    """Whether the view holds that stone, and its open windows of three or more stones."""
    stone = now(board)
    holds = in_view(corner, size, stone.cell)
    for axis in range(AXES):
        own, enemy = patterns_at(board, stone.cell, axis, stone.owner)
        windows = open_by_tier(own, enemy) >> (TRIPLE * TIER_BITS) & ALL_WINDOWS
        if windows:
            holds &= in_view(corner, size, stone.cell + (lowest_bit(windows) - ARM) * STEPS[axis])
            holds &= in_view(corner, size, stone.cell + highest_bit(windows) * STEPS[axis])
    return holds


@helper
def _around(board: Board, cell: int, size: int) -> int:
    """The view centred on a box of `cell` and the recent stones that fit with it, newest first."""
    span = size - 1 - 2 * MARGIN
    low_q = high_q = low_r = high_r = 0
    for ply in range(stone_count(board), max(stone_count(board) - RECENT_STONES, 0), -1):
        q, r = offset(cell, board[ply].cell)
        if high_q - span <= q <= low_q + span and high_r - span <= r <= low_r + span:
            low_q, high_q = min(low_q, q), max(high_q, q)
            low_r, high_r = min(low_r, r), max(high_r, r)
    return cell + ((low_q + high_q - size + 1) >> 1) * Q_STEP + ((low_r + high_r - size + 1) >> 1)


@inline
def _missing_cell(board: Board, corner: int, size: int) -> int:
    """A cell that the view lacks and must hold: a win, else a block, else any legal cell."""
    position = now(board)
    mover = position.mover
    if position.open[mover, THREAT] and winning_cell(board) != NO_CELL:
        return _missing_gap(board, corner, size, mover, 0)
    needed = blocks_needed(board, 1 - mover)
    if 0 < needed <= position.stones_left:
        return _missing_gap(board, corner, size, 1 - mover, needed)
    return _missing_free_cell(board, corner, size)


@helper
def _missing_gap(board: Board, corner: int, size: int, attacker: int, blocks: int) -> int:
    """A gap that starts a block of `blocks` stones, or a win if that is 0; unless one is shown."""
    missing = NO_CELL
    threat = next_threat(board, attacker, START)
    while threat != DONE:
        first, second = gaps(board, threat)
        for cell in (first, second):
            if blocks:
                serves = blocks_needed_with(board, attacker, cell) == blocks
            else:
                serves = first == second or now(board).stones_left > 1
            if serves and in_view(corner, size, cell):
                return NO_CELL
            if serves and missing == NO_CELL:
                missing = cell
        threat = next_threat(board, attacker, threat)
    return missing


@inline
def _missing_free_cell(board: Board, corner: int, size: int) -> int:
    """If the view is full, the first empty cell from the newest stone along q; else `NO_CELL`.

    A view with a stone and an empty cell has an empty cell beside a stone, which is legal.
    """
    q, r = unpack(corner)
    low_r = max(r, -COORDINATE_LIMIT)
    length = min(r + size - 1, COORDINATE_LIMIT) - low_r + 1
    for row in range(max(q, -COORDINATE_LIMIT), min(q + size - 1, COORDINATE_LIMIT) + 1):
        if occupied_along(board, pack(row, low_r), length) != (1 << length) - 1:
            return NO_CELL
    cell = now(board).cell
    while occupied_along(board, cell, 1):
        cell += Q_STEP if q < 0 else -Q_STEP  # away from the coordinate limit
    return cell
