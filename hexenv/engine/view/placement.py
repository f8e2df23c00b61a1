"""Where the view stands. It stays still until the play needs it elsewhere.

A view is a rhombus of `size` by `size` cells, named by its corner with the least q and r. Each
view follows from the one a stone earlier, and is kept in that stone's row. A bounded board's is
always centred on the origin.
"""

import numpy as np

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
    room_to_limit,
    unpack,
)
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import part
from hexenv.engine.lines import occupied_along, patterns_at
from hexenv.engine.patterns import ARM, MIDDLE, THREAT, TIER_BITS, WIN_LENGTH, open_by_tier
from hexenv.engine.state import (
    PLAYERS,
    STONES_PER_TURN,
    Board,
    Record,
    is_bounded,
    is_over,
    now,
    open_windows,
    stone_count,
)
from hexenv.engine.threats import MOST_BLOCKABLE, list_gaps, new_gap_list, smallest_blocks

DEFAULT_WIDTH = 19
SMALLEST_WIDTH = 7
LARGEST_WIDTH = 47  # A row of the view, and the reach on either side of it, fit in one word.
RECENT_STONES = 16  # the stones that a moving view tries to keep
# Cells between a stone and the view's border.
KEPT_MARGIN = 2  # what the recent stones keep when the view moves
LEAST_MARGIN = 3  # With less around the newest stone, the view slides
WANTED_MARGIN = 4  # until it has this much.

# A row's `checked` counts the latest stones after which this view held the win or the block that
# the same threats asked for. After a whole round of turns, it holds them whoever is to move.
_ROUND = PLAYERS * STONES_PER_TURN
_ALL_SHOWN = _ROUND + 1  # in place of that count, if the view holds every threat's gaps

_FRACTION_BITS = 20
_RECIPROCALS = (1 << _FRACTION_BITS) // np.arange(LARGEST_WIDTH + 1).clip(1) + 1


@inline
def in_view(corner: int, size: int, cell: int) -> bool:
    i, j = offset(corner, cell)
    return (i >= 0) & (i < size) & (j >= 0) & (j < size)


@inline
def cell_of(corner: int, size: int, action: int) -> int:
    i = action * _RECIPROCALS[size] >> _FRACTION_BITS  # A division takes several times as long.
    return corner + i * Q_STEP + action - i * size


@inline
def played_cell(board: Board, action: int) -> int:
    """On the empty infinite board all cells are alike, so every action opens in the centre."""
    if stone_count(board) == 0 and not is_bounded(board):
        return ORIGIN
    return cell_of(now(board).corner, now(board).view_size, action)


@inline
def action_of(corner: int, size: int, cell: int) -> int:
    """The action that plays on `cell`; -1 if the cell is not in view."""
    i, j = offset(corner, cell)
    return i * size + j if in_view(corner, size, cell) else -1


@helper
def place_view(board: Board, size: int) -> None:
    """Set the present view. The view of the stone before must be known."""
    stones, position = stone_count(board), now(board)
    position.view_size, position.checked = size, _ALL_SHOWN
    if stones == 0 or is_bounded(board):
        position.corner = ORIGIN - size // 2 * (Q_STEP + R_STEP)
        return
    before = board[stones - 1]
    follows = stones > board[0].setup_stones
    if follows and in_view(before.corner, size, position.cell):
        position.corner = _slide(board, before.corner, size)
    else:
        position.corner = _around(board, position.cell, size)
    if is_over(board):
        return
    if open_windows(position, 0, THREAT) or open_windows(position, 1, THREAT):
        if not follows or position.corner != before.corner:
            position.checked = _ALL_SHOWN * _shows_threats(board, position.corner, size)
        elif before.checked == _ALL_SHOWN:
            position.checked = _ALL_SHOWN * _shows_new_threats(position, size)
        else:
            position.checked = 0 if _changes_threats(board) else before.checked
    _hold_a_move(board, size)


@inline
def _hold_a_move(board: Board, size: int) -> None:
    """Move the view if it lacks a win, a block that is due, or any legal cell."""
    position, missing = now(board), NO_CELL
    if position.checked < _ROUND:
        missing = _missing_tactic(board, position.corner, size)
        position.checked = position.checked + 1 if missing == NO_CELL else 0
    if missing != NO_CELL:
        dq, dr = _least_shift(position.corner, size, missing)
        if max(abs(dq), abs(dr)) < size:
            position.corner += dq * Q_STEP + dr
            return
    elif stone_count(board) >= size * size or room_to_limit(position.corner) <= size:
        missing = _missing_free_cell(board, position.corner, size)
    if missing != NO_CELL:
        position.corner, position.checked = _around(board, missing, size), 0


@helper
def catch_up(board: Board, size: int) -> int:
    """The corner of the present view, after replaying the stones that were placed unwatched."""
    stones = stone_count(board)
    while now(board).view_size != size and stone_count(board) > board[0].setup_stones:
        undo(board)
    while True:
        if now(board).view_size != size:
            place_view(board, size)
        if stone_count(board) == stones:
            return now(board).corner
        place(board, board[stone_count(board) + 1].cell)


@inline
def _slide(board: Board, corner: int, size: int) -> int:
    """The view moved towards a newest stone near its border, as far as the recent stones allow."""
    i, j = offset(corner, now(board).cell)
    if min(i, j) >= LEAST_MARGIN and max(i, j) < size - LEAST_MARGIN:
        return corner
    rows, columns = 1 << i, 1 << j  # those that hold a recent stone
    for ply in range(max(stone_count(board) - RECENT_STONES, 0) + 1, stone_count(board)):
        other_i, other_j = offset(corner, board[ply].cell)
        shown = in_view(corner, size, board[ply].cell)
        rows, columns = rows | shown << (other_i & 63), columns | shown << (other_j & 63)
    return corner + _slide_by(i, rows, size) * Q_STEP + _slide_by(j, columns, size)


@inline
def _slide_by(newest: int, taken: int, size: int) -> int:
    """The slide in one coordinate, in which the bits of `taken` mark the recent stones."""
    last = size - 1
    back = max(0, min(WANTED_MARGIN - newest, last - highest_bit(taken) - KEPT_MARGIN))
    forth = max(0, min(WANTED_MARGIN - (last - newest), lowest_bit(taken) - KEPT_MARGIN))
    return forth * (last - newest < LEAST_MARGIN) - back * (newest < LEAST_MARGIN)


@inline
def _least_shift(corner: int, size: int, cell: int) -> tuple[int, int]:
    """How far the view must move, in q and in r, to hold `cell`."""
    i, j = offset(corner, cell)
    return min(i, 0) + max(i - size + 1, 0), min(j, 0) + max(j - size + 1, 0)


@helper
def _around(board: Board, cell: int, size: int) -> int:
    """The view centred on a box of `cell` and the recent stones that fit with it, newest first."""
    span = size - 1 - 2 * KEPT_MARGIN
    low_q = high_q = low_r = high_r = 0
    for ply in range(stone_count(board), max(stone_count(board) - RECENT_STONES, 0), -1):
        q, r = offset(cell, board[ply].cell)
        if high_q - span <= q <= low_q + span and high_r - span <= r <= low_r + span:
            low_q, high_q = min(low_q, q), max(high_q, q)
            low_r, high_r = min(low_r, r), max(high_r, r)
    return cell + ((low_q + high_q - size + 1) >> 1) * Q_STEP + ((low_r + high_r - size + 1) >> 1)


@inline
def _shows_new_threats(stone: Record, size: int) -> bool:
    windows, shown = stone.raised >> (THREAT * TIER_BITS), True
    while windows:
        step = STEPS[lowest_bit(windows) // WIN_LENGTH]
        last = stone.cell + lowest_bit(windows) % WIN_LENGTH * step
        shown &= in_view(stone.corner, size, last) & in_view(stone.corner, size, last - ARM * step)
        windows &= windows - 1
    return shown


@inline
def _changes_threats(board: Board) -> bool:
    """Whether the newest stone makes, extends or blocks a threat."""
    stone, windows = now(board), 0
    for axis in range(AXES):
        own, enemy = patterns_at(board, stone.cell, axis, stone.owner)
        windows |= open_by_tier(own, enemy) | open_by_tier(enemy, own ^ MIDDLE)
    return windows >> (THREAT * TIER_BITS) != 0


@helper
def _shows_threats(board: Board, corner: int, size: int) -> bool:
    gaps, shown = new_gap_list(), True
    for player in range(PLAYERS):
        shown &= open_windows(now(board), player, THREAT) <= MOST_BLOCKABLE
        for index in range(list_gaps(board, player, STONES_PER_TURN, gaps)):
            shown &= in_view(corner, size, gaps[index])
    return shown


@helper
def _missing_tactic(board: Board, corner: int, size: int) -> int:
    """The nearest cell of a win, or else of a smallest block, unless the view holds one."""
    position, cells = now(board), new_gap_list()
    count = list_gaps(board, position.mover, position.stones_left, part(cells, 0, 2))
    if count and not in_view(corner, size, cells[0]):  # Mostly the first win is enough.
        count = list_gaps(board, position.mover, position.stones_left, cells)
    if count == 0:
        needed, count = smallest_blocks(board, 1 - position.mover, cells)
        count *= needed <= position.stones_left
    missing, least = NO_CELL, 0
    for index in range(count):
        dq, dr = _least_shift(corner, size, cells[index])
        if dq == dr == 0:
            return NO_CELL
        if missing == NO_CELL or abs(dq) + abs(dr) < least:
            missing, least = cells[index], abs(dq) + abs(dr)
    return missing


@helper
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
