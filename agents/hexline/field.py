"""The cells that the network sees, and their lines.

A field is an array of `SPOT` rows, one for each cell that a stone has touched. A spot that no stone
touches any more has empty lines, whose features are zero, so it changes no result.
"""

import numpy as np

from agents.hexline.lanes import CHANNELS
from agents.hexline.model import TERNARY
from hexenv.engine.bits import GOLDEN, shift_down, wrapping_multiply
from hexenv.engine.cells import AXES, NEAR_STEPS, STEPS, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, LINE_LENGTH, MIDDLE, WHOLE_LINE
from hexenv.engine.state import PLAYERS, Board, Record, stone_count

Field = Board

MOVE_STEPS = 3  # A move is a cell this close to a stone along a line, or within two steps of one.
LEAF = PLAYERS  # A spot has features at the root for each mover, and then those at a leaf.

# A stone's links: the 11 cells of each of its lines, and then the near cells on none of them.
_ALONG = np.tile(np.arange(-ARM, ARM + 1), AXES)
_LINE_STEPS = _ALONG * np.repeat(STEPS, LINE_LENGTH)
_LINK_STEPS = np.concatenate([_LINE_STEPS, np.setdiff1d(NEAR_STEPS, _LINE_STEPS)])
LINE_LINKS, LINKS = len(_LINE_STEPS), len(_LINK_STEPS)
_IS_MOVE = np.concatenate([abs(_ALONG) <= MOVE_STEPS, np.ones(LINKS - LINE_LINKS, np.int64)])

_BUCKET_BITS = 11
_BUCKETS = 1 << _BUCKET_BITS
_PLAYER_BITS = 16
_SEARCH_SPOTS = 8_192  # room for the cells that a search touches

SPOT = np.dtype(
    [
        ("features", np.float32, (PLAYERS + 1, CHANNELS)),
        ("cell", np.int64),
        ("stamp", np.int64),  # of the last leaf that changed its lines
        ("lines", np.int32, AXES),  # both players' patterns
        ("supporters", np.int32),  # the stones that make it a move
        ("is_linked", np.int32),
        ("next", np.int32),  # in its bucket
        ("bucket", np.int32),  # the first spot of the bucket with this row's number
        ("count", np.int32),  # Row 0 is no spot: it has the rows in use, and the latest stamp.
        ("links", np.int32, LINKS),
    ],
    align=True,
)


def field_with_room(field: Field | None, stones: int) -> Field:
    """`field`, or a new one if that is too small for a search from so many stones."""
    rows = stones * LINKS + _SEARCH_SPOTS
    return field if field is not None and len(field) >= rows else np.zeros(2 * rows, SPOT)


@helper
def lay_out(field: Field, board: Board) -> None:
    """Start the field afresh, with the board's stones."""
    for spot in range(1, field[0].count):
        field[_bucket_of(field[spot].cell)].bucket = 0
    field[0].count = 1
    for ply in range(1, stone_count(board) + 1):
        toggle(field, linked_spot(field, board[ply].cell), board[ply].owner, 1)


@inline
def has_room(field: Field, stones: int) -> bool:
    return field[0].count + stones * LINKS <= len(field)


@inline
def _bucket_of(cell: int) -> int:
    return shift_down(wrapping_multiply(cell ^ cell >> 26, GOLDEN), 64 - _BUCKET_BITS)


@helper
def spot_of(field: Field, cell: int) -> int:
    """The row of `cell`, which gets one if it has none."""
    bucket = field[_bucket_of(cell)]
    index = bucket.bucket
    while index and field[index].cell != cell:
        index = field[index].next
    if index:
        return index
    index = field[0].count
    field[0].count += 1
    spot = field[index]
    spot.cell, spot.next, bucket.bucket = cell, bucket.bucket, index
    spot.supporters = spot.is_linked = 0
    for axis in range(AXES):
        spot.lines[axis] = 0
    for player in range(PLAYERS):
        for channel in range(CHANNELS):
            spot.features[player, channel] = 0
    return index


@helper
def linked_spot(field: Field, cell: int) -> int:
    """The row of `cell`, ready for a stone."""
    index = spot_of(field, cell)
    if not field[index].is_linked:
        for link in range(LINKS):
            field[index].links[link] = spot_of(field, cell + _LINK_STEPS[link])
        field[index].is_linked = True
    return index


@helper
def toggle(field: Field, index: int, player: int, change: int) -> None:
    """Put a stone on a linked spot if `change` is 1, or take it off if that is -1."""
    links, stamp = field[index].links, field[0].stamp
    for axis in range(AXES):
        for position in range(LINE_LENGTH):
            link = axis * LINE_LENGTH + position
            spot = field[links[link]]
            spot.lines[axis] ^= 1 << (player * _PLAYER_BITS + LINE_LENGTH - 1 - position)
            spot.supporters += change * _IS_MOVE[link]
            spot.stamp = stamp
    for link in range(LINE_LINKS, LINKS):
        field[links[link]].supporters += change


@inline
def code_of(spot: Record, axis: int, mover: int) -> int:
    """The code of one of a spot's lines, as `mover` sees it."""
    own = spot.lines[axis] >> (mover * _PLAYER_BITS) & WHOLE_LINE
    enemy = spot.lines[axis] >> ((1 - mover) * _PLAYER_BITS) & WHOLE_LINE
    return TERNARY[own] + 2 * TERNARY[enemy]


@inline
def is_move(spot: Record) -> bool:
    empty = spot.lines[0] & (MIDDLE | MIDDLE << _PLAYER_BITS) == 0
    return empty & (spot.supporters > 0) & (room_to_limit(spot.cell) >= 0)
