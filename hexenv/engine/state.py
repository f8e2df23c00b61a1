"""The array that holds a game.

A board is one NumPy array of `PLY` rows. Row n describes the game after n stones, so placing a
stone writes one row and taking it back only steps down. One array is the cheapest thing to pass
to compiled code that can also grow, so the rows carry the game's other memory too: each has four
slots of the line table, and row 0 has the settings.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

from hexenv.engine.cells import AXES
from hexenv.engine.jit import inline
from hexenv.engine.patterns import TIERS

Board = npt.NDArray[Any]
Record = Any  # One row of a structured array. Compiled code reads its fields as attributes.

STONE_LIMIT = 10_000
DEFAULT_RADIUS = 8
PLAYERS = 2
NOBODY = -1
STONES_PER_TURN = 2
SLOT_BITS = 2
SLOTS_PER_ROW = 1 << SLOT_BITS  # A stone takes at most three, so the line table is never full.

PLY = np.dtype(
    [
        # Row 0 only.
        ("stones", np.int16),
        ("setup_stones", np.int16),
        ("max_stones", np.int32),
        ("radius", np.int64),
        # The stone.
        ("cell", np.int64),
        ("raised", np.int64),  # per tier and axis, the windows that it lifted into that tier
        ("slots", np.int32, AXES),  # where its three lines are in the line table
        ("owner", np.int8),
        # The game after it.
        ("mover", np.int8),
        ("stones_left", np.int8),
        ("winner", np.int8),
        ("hash", np.int64),  # of the stones alone
        ("open", np.int32, (PLAYERS, TIERS)),  # how many windows of each tier are open
        ("latest", np.int16, (PLAYERS, TIERS)),  # the last stone to raise one; 0 if none is open
        ("shows_threats", np.int16),  # true only if the view holds every threat's gaps
        ("view_size", np.int16),  # the size of the view that `corner` is for; 0 if not aimed yet
        ("corner", np.int64),  # the view's cell with the least q and r
        # This row's share of the line table, last: per slot, a key and each player's stones.
        ("lines", np.int64, (SLOTS_PER_ROW, 1 + PLAYERS)),
    ],
    align=True,
)


def new_boards(count: int, capacity: int, max_stones: int, radius: int) -> Board:
    """`count` empty boards in one array, each with room for `capacity` stones."""
    boards = np.zeros((count, capacity + 1), PLY)
    first = boards[:, 0]
    first["stones_left"] = 1
    first["winner"] = NOBODY
    first["max_stones"] = max_stones
    first["radius"] = radius
    return boards


def copy_of(board: Board) -> Board:
    return board.view(np.uint8).copy().view(PLY)  # NumPy copies records field by field, slowly.


@inline
def stone_count(board: Board) -> int:
    return board[0].stones


@inline
def now(board: Board) -> Record:
    """The row of the present position."""
    return board[board[0].stones]


@inline
def is_over(board: Board) -> bool:
    stones = board[0].stones
    return board[stones].winner != NOBODY or stones >= board[0].max_stones
