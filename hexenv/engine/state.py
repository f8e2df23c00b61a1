"""The array that holds a game.

A board is one NumPy array, the cheapest thing to pass to compiled code. It has three parts:

1. `PLY` rows. Row n describes the game after n stones, so placing a stone writes one row and
   taking it back only steps down. Row 0 has the settings where the others have their stone.
2. The outer line table, a hash table with `SLOT_WORDS` words in each slot.
3. The centre's line table. `lines` explains both tables.
"""

from typing import Annotated, Any

import numpy as np
import numpy.typing as npt

from hexenv.engine.cells import AXES, ORIGIN, cells_within, distance
from hexenv.engine.jit import inline
from hexenv.engine.jit.memory import CACHE_LINE, aligned_zeros
from hexenv.engine.patterns import TIERS

Board = npt.NDArray[Any]
Boards = Annotated[Board, "a board for each game"]
Record = Any  # One row of a structured array. Compiled code reads its fields as attributes.

STONE_LIMIT = 10_000
DEFAULT_RADIUS = 8
INFINITE = 0  # in place of a board's radius
PLAYERS = 2
NOBODY = -1
STONES_PER_TURN = 2

ROW_WORDS = CACHE_LINE // 8
STRETCH_BITS = 6
STRETCH = 1 << STRETCH_BITS
CENTRE_WORDS = AXES * STRETCH * PLAYERS
SLOT_WORDS = PLAYERS + 1
SLOTS_PER_STONE = AXES + 1  # A stone takes at most three, so a quarter of them stay free.
FEW_SLOTS = 40  # for boards that grow when `has_room` says so

_STONE_FIELDS = [
    ("cell", np.int64),
    ("raised", np.int64),  # per tier and axis, the windows that it lifted into that tier
]
_SETTINGS = [
    ("stones", np.int16),
    ("setup_stones", np.int16),
    ("max_stones", np.int16),
    ("capacity", np.int16),  # the stones that there are rows for
    ("radius", np.uint32),  # how far from the nearest stone a new one may lie
    ("board_radius", np.int16),
]
_POSITION_FIELDS = [
    ("hash", np.int64),  # of the stones alone
    ("corner", np.int64),  # the view's cell with the least q and r
    ("open", np.uint16, (PLAYERS, TIERS)),  # Read it with `open_windows`.
    ("latest", np.int16, (PLAYERS, TIERS)),  # the last stone to raise one; 0 if none is open
    ("used_slots", np.int16),  # of the outer line table
    ("owner", np.int8),  # of the stone
    ("mover", np.int8),
    ("stones_left", np.int8),
    ("winner", np.int8),
    ("checked", np.int8),  # what `place_view` knows of the threats in the view
    ("view_size", np.int8),  # the size of the view that `corner` is for; 0 if not placed yet
]


def _overlay(*layouts: list[Any]) -> np.dtype:
    fields = {name: at for each in layouts for name, at in (np.dtype(each).fields or {}).items()}
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets}, align=True)


PLY = _overlay(_STONE_FIELDS + _POSITION_FIELDS, _SETTINGS)  # one cache line


def board_rows(capacity: int, slots: int | None = None) -> int:
    """The length of a board for `capacity` stones. By default its slots suffice for any."""
    return roomy_rows(capacity) if slots is None else _rows(capacity, slots)


@inline
def roomy_rows(capacity: int) -> int:
    return _rows(capacity, SLOTS_PER_STONE * (capacity + 1))


@inline
def _rows(capacity: int, slots: int) -> int:
    return capacity + 1 - (-slots * SLOT_WORDS - CENTRE_WORDS) // ROW_WORDS


def new_boards(
    count: int, capacity: int, max_stones: int, radius: int, slots: int | None = None
) -> Boards:
    """`count` empty boards in one array, each with room for `capacity` stones."""
    boards = aligned_zeros((count, board_rows(capacity, slots)), PLY)
    first = boards[:, 0]
    first["stones_left"] = 1
    first["winner"] = NOBODY
    first["max_stones"] = max_stones
    first["capacity"] = capacity
    first["radius"] = radius
    return boards


def capacity_of(board: Board) -> int:
    return int(board["capacity"][0])


def has_setup(boards: Board) -> Any:
    """For a board, or for each of many: whether it starts otherwise than a new game."""
    first = boards[..., 0]
    return (first["setup_stones"] != 0) | (first["mover"] != 0) | (first["stones_left"] != 1)


def copy_of(board: Board) -> Board:
    return np.frombuffer(bytearray(board.tobytes()), PLY)  # `copy` goes field by field, slowly.


@inline
def stone_count(board: Board) -> int:
    return board[0].stones


@inline
def now(board: Board) -> Record:
    """The row of the present position."""
    return board[board[0].stones]


@inline
def is_bounded(board: Board) -> bool:
    return board[0].board_radius != INFINITE


@inline
def is_full(board: Board) -> bool:
    return is_bounded(board) and stone_count(board) == cells_within(board[0].board_radius)


@inline
def is_off_board(board: Board, cell: int) -> bool:
    return is_bounded(board) and distance(ORIGIN, cell) > board[0].board_radius


@inline
def is_over(board: Board) -> bool:
    stones = board[0].stones
    return board[stones].winner != NOBODY or stones >= board[0].max_stones


@inline
def open_windows(position: Record, player: int, tier: int) -> int:
    """How many windows of a tier are open. Pairs wrap around at 2**16, past 7,000 own stones."""
    return np.int64(position.open[player, tier])  # type: ignore[return-value]


@inline
def outer_slots(rows: int, capacity: int) -> int:
    """The slots of a board of that length. This also runs in Python."""
    return ((rows - capacity - 1) * ROW_WORDS - CENTRE_WORDS) // SLOT_WORDS


@inline
def has_room(board: Board, stones: int) -> bool:
    """Whether so many more stones fit, wherever they go, or as many as the rules allow."""
    stones = min(stones, board[0].max_stones - stone_count(board))
    slots = outer_slots(len(board), board[0].capacity)
    has_slots = (now(board).used_slots + AXES * stones) * SLOTS_PER_STONE <= AXES * slots
    return has_slots & (stone_count(board) + stones <= board[0].capacity)
