"""A stack of whole turns, and a set of cells: the working memory of move generation.

Both live in a record that has `TURN_FIELDS`. A turn is two cells and a score; with one stone
left, its second cell is `NO_CELL`. Whatever does not fit is dropped, and `overflowed` is set.
"""

import numpy as np

from hexenv.engine.bits import GOLDEN, lowest_bit, shift_down, wrapping_multiply
from hexenv.engine.board import place, still_open, undo
from hexenv.engine.cells import AXES, NO_CELL, STEPS, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, COVERED
from hexenv.engine.state import Board, Record, now, stone_count

MOST_TURNS = 1 << 17
MOST_CELLS = 1 << 10
FIRST, SECOND, SCORE = range(3)

_SET_BITS = 11
_SET_SLOTS = 1 << _SET_BITS
_CELL, _STAMP, _INDEX = range(3)

TURN_FIELDS = [
    ("overflowed", np.int64),
    ("top", np.int64),  # of the stack
    ("cell_count", np.int64),
    ("stamp", np.int64),  # Slots with another stamp are free, so the set is never wiped.
    ("cells", np.int64, MOST_CELLS),  # the set, in the order of adding
    ("slots", np.int64, (_SET_SLOTS, 3)),
    ("turns", np.int64, (MOST_TURNS, 3)),
]


@inline
def push_turn(work: Record, first: int, second: int, score: int) -> None:
    if work.top == MOST_TURNS:
        work.overflowed = True
        return
    turn = work.turns[work.top]
    turn[FIRST], turn[SECOND], turn[SCORE] = first, second, score
    work.top += 1


@helper
def bring_best_to(work: Record, index: int, end: int) -> None:
    """Swap the turn with the best score, from `index` up to `end`, into `index`."""
    turns, best = work.turns, index
    for other in range(index + 1, end):
        best = other if turns[other, SCORE] > turns[best, SCORE] else best
    for field in range(SCORE + 1):
        turns[index, field], turns[best, field] = turns[best, field], turns[index, field]


@inline
def is_turn(work: Record, index: int, first: int, second: int) -> bool:
    """Whether the turn at `index` has these cells, in either order."""
    one, other = work.turns[index, FIRST], work.turns[index, SECOND]
    return (one == first) & (other == second) | (one == second) & (other == first)


@inline
def play_turn(board: Board, work: Record, index: int) -> None:
    place(board, work.turns[index, FIRST])
    if work.turns[index, SECOND] != NO_CELL:
        place(board, work.turns[index, SECOND])


@inline
def take_back_turn(board: Board, work: Record, index: int) -> None:
    for _ in range(1 if work.turns[index, SECOND] == NO_CELL else 2):
        undo(board)


@inline
def undo_to(board: Board, stones: int) -> None:
    while stone_count(board) > stones:
        undo(board)


@inline
def clear_cells(work: Record) -> None:
    work.cell_count = 0
    work.stamp += 1


@inline
def _slot_of(work: Record, cell: int) -> int:
    slot = shift_down(wrapping_multiply(cell ^ cell >> 26, GOLDEN), 64 - _SET_BITS)
    while work.slots[slot, _STAMP] == work.stamp and work.slots[slot, _CELL] != cell:
        slot = (slot + 1) & (_SET_SLOTS - 1)
    return slot


@inline
def index_of_cell(work: Record, cell: int) -> int:
    """Where `cell` is in `cells`; `MOST_CELLS` if it is not."""
    slot = work.slots[_slot_of(work, cell)]
    return slot[_INDEX] if slot[_STAMP] == work.stamp else MOST_CELLS


@inline
def add_cell(work: Record, cell: int) -> None:
    slot = work.slots[_slot_of(work, cell)]
    if slot[_STAMP] == work.stamp or room_to_limit(cell) < 0:
        return
    if work.cell_count == MOST_CELLS:
        work.overflowed = True
        return
    slot[_CELL], slot[_STAMP], slot[_INDEX] = cell, work.stamp, work.cell_count
    work.cells[work.cell_count] = cell
    work.cell_count += 1


@helper
def add_line_cells(work: Record, middle: int, axis: int, pattern: int) -> None:
    """Add the cells that `pattern` marks on the 11 around `middle`."""
    while pattern:
        add_cell(work, middle + (lowest_bit(pattern) - ARM) * STEPS[axis])
        pattern &= pattern - 1


@inline
def add_gaps(board: Board, work: Record, player: int, tier: int) -> None:
    """Add the empty cells of the open windows of `player` in `tier`."""
    add_gaps_since(board, work, player, tier, 0)


@helper
def add_gaps_since(board: Board, work: Record, player: int, tier: int, since: int) -> None:
    """`add_gaps` for the windows that reached the tier after the first `since` stones."""
    ply = now(board).latest[player, tier]
    while ply > since:
        for axis in range(AXES):
            windows, own = still_open(board, ply, tier, axis)
            if windows:
                add_line_cells(work, board[ply].cell, axis, COVERED[windows] & ~own)
        ply = board[ply - 1].latest[player, tier]
