"""The incremental accumulator: the cells that the network sees, and their lines.

It is an array of `ENTRY` rows: one for each cell that a stone has touched, and one for each
straight line of the grid through a cell that was *seen*. A cell is seen while a stone supports it,
unless it is off a bounded board.

It follows a board by removing and adding stones. Its lists of seen cells and lines are stacks, so
their order depends on the board alone, and never on the positions that came before.
"""

import numpy as np
import numpy.typing as npt

from agents.hexline.edge import with_edge
from agents.hexline.patterns import CODE_BITS
from hexenv.engine.bits import GOLDEN, shift_down, wrapping_multiply
from hexenv.engine.cells import AXES, NEAR_STEPS, ORIGIN, STEPS, distance, room_to_limit, unpack
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, LINE_LENGTH
from hexenv.engine.state import INFINITE, PLAYERS, Board, Record, stone_count

Accumulator = npt.NDArray[np.void]

# A stone supports the cells this close along its lines, and all within two steps.
SUPPORT_STEPS = 3

# A stone's links: the 11 cells of each of its lines, and then the near cells on none of them.
_AXIS, _PLACE = np.divmod(np.arange(AXES * LINE_LENGTH), LINE_LENGTH)
_LINE_STEPS = (ARM - _PLACE) * STEPS[_AXIS]
_LINK_STEPS = np.concatenate([_LINE_STEPS, np.setdiff1d(NEAR_STEPS, _LINE_STEPS)])
_LINE_LINKS, _LINKS = len(_LINE_STEPS), len(_LINK_STEPS)
_DIGITS = 3**_PLACE << _AXIS * CODE_BITS  # what a stone of the mover adds to each link's codes
_SUPPORTED = np.r_[np.flatnonzero(abs(_PLACE - ARM) <= SUPPORT_STEPS), _LINE_LINKS:_LINKS]

SEEN_PER_STONE = len(_SUPPORTED)
_ENTRIES_PER_STONE = _LINKS + AXES * (2 * SUPPORT_STEPS + 1)
_FAR = 1 << 40  # more than any coordinate
_BUCKET_BITS = 11
_BUCKETS = 1 << _BUCKET_BITS

ENTRY = np.dtype(
    [
        ("codes", np.int64, PLAYERS),  # of a cell's three lines, for each mover
        ("cell", np.int64),  # or a line's name, which is negative
        ("supporters", np.int32),  # a cell's stones, or a line's seen cells
        ("lines", np.int32, AXES),  # a seen cell's lines, by their places in the list of lines
        ("line_entries", np.int32, AXES),  # and by their entries
        ("place", np.int32),  # a line's, in that list
        ("is_taken", np.int32),
        ("next", np.int32),  # in its bucket
        ("links", np.int32, _LINKS),
        # Columns that are lists of their own.
        ("bucket", np.int32),  # the first entry of each bucket
        ("seen", np.int32),  # the entries of the seen cells
        ("stone", np.int32),  # by ply: the stone's entry,
        ("owner", np.int32),  # and its player
        # Row 0 is no entry. It has the lengths of the lists, and the board's radius.
        *((name, np.int32) for name in ("entries", "seen_cells", "seen_lines", "stones")),
        ("board_radius", np.int32),
    ],
    align=True,
)


def new_accumulator(stones: int) -> Accumulator:
    """An accumulator that can follow boards of up to so many stones."""
    accumulator = np.zeros(_BUCKETS + stones * _ENTRIES_PER_STONE, ENTRY)
    accumulator["entries"][0] = 1
    return accumulator


@helper
def follow(accumulator: Accumulator, board: Board, first: int) -> None:
    """Make the accumulator's stones those of the board after the `first`."""
    lists, shared, stones = accumulator[0], 0, stone_count(board) - first
    if lists.board_radius != board[0].board_radius:
        clear(accumulator)
        lists.board_radius = board[0].board_radius
    while shared < min(lists.stones, stones) and _has_stone(
        accumulator, shared + 1, board[first + shared + 1]
    ):
        shared += 1
    if lists.entries + (stones - shared) * _ENTRIES_PER_STONE > len(accumulator):
        clear(accumulator)
    while lists.stones > shared:
        _remove_stone(accumulator)
    for ply in range(first + lists.stones + 1, stone_count(board) + 1):
        _add_stone(accumulator, board[ply].cell, board[ply].owner)


@helper
def clear(accumulator: Accumulator) -> None:
    lists = accumulator[0]
    for index in range(1, lists.entries):
        accumulator[_bucket_of(accumulator[index].cell)].bucket = 0
    lists.entries, lists.seen_cells, lists.seen_lines, lists.stones = 1, 0, 0, 0


@inline
def codes_at(entry: Record, mover: int, board_radius: int) -> int:
    """The packed codes that the network reads for a seen cell."""
    if board_radius == INFINITE:
        return entry.codes[mover]
    return with_edge(entry.codes[mover], entry.cell, board_radius)


@inline
def is_move(entry: Record) -> bool:
    """Whether a stone can go on a seen cell."""
    return (entry.is_taken == 0) & (room_to_limit(entry.cell) >= 0)


@helper
def entry_of(accumulator: Accumulator, cell: int) -> int:
    """The row of `cell`, which gets one if it has none."""
    bucket = accumulator[_bucket_of(cell)]
    index = bucket.bucket
    while index and accumulator[index].cell != cell:
        index = accumulator[index].next
    if index:
        return index
    index = accumulator[0].entries
    accumulator[0].entries += 1
    entry = accumulator[index]
    entry.cell, entry.next, bucket.bucket = cell, bucket.bucket, index
    entry.codes[0] = entry.codes[1] = entry.supporters = entry.is_taken = 0
    radius = accumulator[0].board_radius
    if radius != INFINITE and cell > 0 and distance(ORIGIN, cell) > radius:
        entry.supporters = 1  # No stone is its first supporter, so it is never seen.
    entry.links[0] = entry.line_entries[0] = 0  # Both are looked up when they are first needed.
    return index


@inline
def _bucket_of(cell: int) -> int:
    return shift_down(wrapping_multiply(cell ^ cell >> 26, GOLDEN), 64 - _BUCKET_BITS)


@inline
def _has_stone(accumulator: Accumulator, number: int, stone: Record) -> bool:
    same_cell = accumulator[accumulator[number].stone].cell == stone.cell
    return same_cell & (accumulator[number].owner == stone.owner)


@helper
def _add_stone(accumulator: Accumulator, cell: int, owner: int) -> None:
    index = entry_of(accumulator, cell)
    entry = accumulator[index]
    if not entry.links[0]:
        for link in range(_LINKS):
            entry.links[link] = entry_of(accumulator, cell + _LINK_STEPS[link])
    accumulator[0].stones += 1
    accumulator[accumulator[0].stones].stone, accumulator[accumulator[0].stones].owner = (
        index,
        owner,
    )
    _change_codes(accumulator, entry, owner, 1)
    for link in range(SEEN_PER_STONE):
        supported = entry.links[_SUPPORTED[link]]
        accumulator[supported].supporters += 1
        if accumulator[supported].supporters == 1:
            _see(accumulator, supported)


@helper
def _remove_stone(accumulator: Accumulator) -> None:
    lists = accumulator[0]
    entry = accumulator[accumulator[lists.stones].stone]
    _change_codes(accumulator, entry, accumulator[lists.stones].owner, -1)
    lists.stones -= 1
    for link in range(SEEN_PER_STONE):
        supported = accumulator[entry.links[_SUPPORTED[link]]]
        supported.supporters -= 1
        if supported.supporters == 0:
            lists.seen_cells -= 1
            for axis in range(AXES):
                line = accumulator[supported.line_entries[axis]]
                line.supporters -= 1
                lists.seen_lines -= line.supporters == 0


@inline
def _change_codes(accumulator: Accumulator, stone: Record, owner: int, change: int) -> None:
    stone.is_taken += change
    for link in range(_LINE_LINKS):
        codes = accumulator[stone.links[link]].codes
        codes[owner] += change * _DIGITS[link]
        codes[1 - owner] += 2 * change * _DIGITS[link]


@helper
def _see(accumulator: Accumulator, index: int) -> None:
    lists, entry = accumulator[0], accumulator[index]
    if not entry.line_entries[0]:
        q, r = unpack(entry.cell)
        for axis, constant in enumerate((r, q, q + r)):
            entry.line_entries[axis] = entry_of(accumulator, (constant - _FAR) * AXES + axis)
    accumulator[lists.seen_cells].seen = index
    lists.seen_cells += 1
    for axis in range(AXES):
        line = accumulator[entry.line_entries[axis]]
        line.supporters += 1
        if line.supporters == 1:
            line.place = lists.seen_lines
            lists.seen_lines += 1
        entry.lines[axis] = line.place
