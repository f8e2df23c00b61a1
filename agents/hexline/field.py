"""The cells that the network sees, and their lines.

A field is an array of `SPOT` rows: one for each cell that a stone has touched, and one for each
straight line of the grid through a cell that was *seen*. A cell is seen while a stone supports it.

A field follows a board by taking back and putting on stones. Its lists of seen cells and lines are
stacks, so their order depends on the board alone, and never on where the field has been.
"""

import numpy as np

from hexenv.engine.bits import GOLDEN, shift_down, wrapping_multiply
from hexenv.engine.cells import AXES, NEAR_STEPS, STEPS, room_to_limit, unpack
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, LINE_LENGTH
from hexenv.engine.state import PLAYERS, Board, Record, stone_count

Field = Board

SUPPORT_STEPS = (
    3  # A stone supports the cells this close along its lines, and all within two steps.
)

_CODE_BITS = 18
_WHOLE_CODE = (1 << _CODE_BITS) - 1

# A stone's links: the 11 cells of each of its lines, and then the near cells on none of them.
_AXIS, _PLACE = np.divmod(np.arange(AXES * LINE_LENGTH), LINE_LENGTH)
_LINE_STEPS = (ARM - _PLACE) * STEPS[_AXIS]
_LINK_STEPS = np.concatenate([_LINE_STEPS, np.setdiff1d(NEAR_STEPS, _LINE_STEPS)])
_LINE_LINKS, _LINKS = len(_LINE_STEPS), len(_LINK_STEPS)
_DIGITS = 3**_PLACE << _AXIS * _CODE_BITS  # what a stone of the mover adds to each link's codes
_SUPPORTED = np.r_[np.flatnonzero(abs(_PLACE - ARM) <= SUPPORT_STEPS), _LINE_LINKS:_LINKS]

SEEN_PER_STONE = len(_SUPPORTED)
_SPOTS_PER_STONE = _LINKS + AXES * (2 * SUPPORT_STEPS + 1)
_FAR = 1 << 40  # more than any coordinate
_BUCKET_BITS = 11
_BUCKETS = 1 << _BUCKET_BITS

SPOT = np.dtype(
    [
        ("codes", np.int64, PLAYERS),  # of a cell's three lines, for each mover
        ("cell", np.int64),  # or a line's name, which is negative
        ("supporters", np.int32),  # a cell's stones, or a line's seen cells
        ("lines", np.int32, AXES),  # a seen cell's lines, by their places in the list of lines
        ("line_spots", np.int32, AXES),  # and by their spots
        ("place", np.int32),  # a line's, in that list
        ("is_taken", np.int32),
        ("next", np.int32),  # in its bucket
        ("links", np.int32, _LINKS),
        # Columns that are lists of their own.
        ("bucket", np.int32),  # the first spot of each bucket
        ("seen", np.int32),  # the spots of the seen cells
        ("stone", np.int32),  # by ply: the stone's spot,
        ("owner", np.int32),  # and its player
        # Row 0 is no spot. It has the lengths of the lists.
        *((name, np.int32) for name in ("spots", "seen_cells", "seen_lines", "stones")),
    ],
    align=True,
)


def new_field(stones: int) -> Field:
    """A field that can follow boards of up to so many stones."""
    field = np.zeros(_BUCKETS + stones * _SPOTS_PER_STONE, SPOT)
    field["spots"][0] = 1
    return field


@helper
def follow(field: Field, board: Board) -> None:
    """Make the field's stones those of the board."""
    lists, shared = field[0], 0
    while shared < min(lists.stones, stone_count(board)) and _has_stone(field, board, shared + 1):
        shared += 1
    if lists.spots + (stone_count(board) - shared) * _SPOTS_PER_STONE > len(field):
        clear(field)
    while lists.stones > shared:
        take_back(field)
    while lists.stones < stone_count(board):
        put_on(field, board[lists.stones + 1].cell, board[lists.stones + 1].owner)


@helper
def clear(field: Field) -> None:
    lists = field[0]
    for index in range(1, lists.spots):
        field[_bucket_of(field[index].cell)].bucket = 0
    lists.spots, lists.seen_cells, lists.seen_lines, lists.stones = 1, 0, 0, 0


@inline
def code_of(codes: int, axis: int) -> int:
    return codes >> axis * _CODE_BITS & _WHOLE_CODE


@inline
def is_move(spot: Record) -> bool:
    """Whether a stone can go on a seen cell."""
    return (spot.is_taken == 0) & (room_to_limit(spot.cell) >= 0)


@helper
def spot_of(field: Field, cell: int) -> int:
    """The row of `cell`, which gets one if it has none."""
    bucket = field[_bucket_of(cell)]
    index = bucket.bucket
    while index and field[index].cell != cell:
        index = field[index].next
    if index:
        return index
    index = field[0].spots
    field[0].spots += 1
    spot = field[index]
    spot.cell, spot.next, bucket.bucket = cell, bucket.bucket, index
    spot.codes[0] = spot.codes[1] = spot.supporters = spot.is_taken = 0
    spot.links[0] = spot.line_spots[0] = 0  # Both are looked up when they are first needed.
    return index


@inline
def _bucket_of(cell: int) -> int:
    return shift_down(wrapping_multiply(cell ^ cell >> 26, GOLDEN), 64 - _BUCKET_BITS)


@inline
def _has_stone(field: Field, board: Board, ply: int) -> bool:
    same_cell = field[field[ply].stone].cell == board[ply].cell
    return same_cell & (field[ply].owner == board[ply].owner)


@helper
def put_on(field: Field, cell: int, owner: int) -> None:
    index = spot_of(field, cell)
    spot = field[index]
    if not spot.links[0]:
        for link in range(_LINKS):
            spot.links[link] = spot_of(field, cell + _LINK_STEPS[link])
    field[0].stones += 1
    field[field[0].stones].stone, field[field[0].stones].owner = index, owner
    _change_codes(field, spot, owner, 1)
    for link in range(SEEN_PER_STONE):
        supported = spot.links[_SUPPORTED[link]]
        field[supported].supporters += 1
        if field[supported].supporters == 1:
            _see(field, supported)


@helper
def take_back(field: Field) -> None:
    lists = field[0]
    spot = field[field[lists.stones].stone]
    _change_codes(field, spot, field[lists.stones].owner, -1)
    lists.stones -= 1
    for link in range(SEEN_PER_STONE):
        supported = field[spot.links[_SUPPORTED[link]]]
        supported.supporters -= 1
        if supported.supporters == 0:
            lists.seen_cells -= 1
            for axis in range(AXES):
                line = field[supported.line_spots[axis]]
                line.supporters -= 1
                lists.seen_lines -= line.supporters == 0


@inline
def _change_codes(field: Field, stone: Record, owner: int, change: int) -> None:
    stone.is_taken += change
    for link in range(_LINE_LINKS):
        codes = field[stone.links[link]].codes
        codes[owner] += change * _DIGITS[link]
        codes[1 - owner] += 2 * change * _DIGITS[link]


@helper
def _see(field: Field, index: int) -> None:
    lists, spot = field[0], field[index]
    if not spot.line_spots[0]:
        q, r = unpack(spot.cell)
        for axis, constant in enumerate((r, q, q + r)):
            spot.line_spots[axis] = spot_of(field, (constant - _FAR) * AXES + axis)
    field[lists.seen_cells].seen = index
    lists.seen_cells += 1
    for axis in range(AXES):
        line = field[spot.line_spots[axis]]
        line.supporters += 1
        if line.supporters == 1:
            line.place = lists.seen_lines
            lists.seen_lines += 1
        spot.lines[axis] = line.place
