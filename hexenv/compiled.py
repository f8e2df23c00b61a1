"""The engine for your own `numba.njit` code. Python can call these functions too.

A *board* is an int64 array whose layout is private. Copy one with `board.copy()`, and store games
as `HexGame`s. Every function checks its arguments, and raises before it changes anything.
"""

from typing import Any

import numba
import numpy as np
import numpy.typing as npt

from hexenv import checks
from hexenv.checks import Cell
from hexenv.engine import board as rules
from hexenv.engine import players, state
from hexenv.engine.board import resized
from hexenv.engine.cells import COORDINATE_LIMIT, NEAR, Cells, pack, unpack
from hexenv.engine.jit import inline, public_kernel
from hexenv.engine.jit.memory import flat_view
from hexenv.engine.listing import list_near, list_threats, room_for_near
from hexenv.engine.patterns import THREAT, WIN_LENGTH
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import STONE_LIMIT, Board, now, open_windows, stone_count
from hexenv.engine.view.cache import VIEW_CACHE, open_view_cache, view_cache_rows
from hexenv.engine.view.placement import DEFAULT_WIDTH, LARGEST_WIDTH, SMALLEST_WIDTH
from hexenv.engine.view.planes import PLANES, Mask, Planes, show_view
from hexenv.game import HexGame, IllegalMoveError, checked_game

__all__ = [
    "board_of",
    "candidates",
    "is_legal",
    "is_over",
    "mover",
    "observe",
    "place",
    "random_move",
    "stones_left",
    "threats",
    "undo",
    "winner",
]

Words = npt.NDArray[np.int64]  # a board as users have it, which NumPy copies and stacks as it is

_rows_of = flat_view(numba.from_dtype(state.PLY))


def board_of(game: HexGame, room: int = 256) -> Words:
    """A board with a copy of `game`, and room for so many more stones. Only for Python."""
    stones = checked_game(game).total_stones + checks.integer("room", room, 0)
    return resized(game._board[None], min(stones, STONE_LIMIT))[0].view(np.int64)


@public_kernel
def place(board: Words, q: int, r: int) -> None:
    """Put the mover's stone on `(q, r)`. Raises `IllegalMoveError`, or `IndexError` for no room."""
    rows = _rows_of(board)
    _check(rows)
    if not _is_legal(rows, q, r):
        raise IllegalMoveError(
            "cannot place: the cell is taken, out of reach or off the board, or the game is over"
        )
    if stone_count(rows) == rows[0].capacity:
        raise IndexError("the board is out of room: give board_of a larger room")
    rules.place(rows, pack(q, r))


@public_kernel
def undo(board: Words) -> None:
    """Take back the last stone, or raise `IllegalMoveError`."""
    rows = _rows_of(board)
    _check(rows)
    if stone_count(rows) == rows[0].setup_stones:
        raise IllegalMoveError("cannot undo: no move has been played")
    rules.undo(rows)


@public_kernel
def mover(board: Words) -> int:
    """Who places the next stone: 0 or 1."""
    rows = _rows_of(board)
    _check(rows)
    return now(rows).mover + 0


@public_kernel
def stones_left(board: Words) -> int:
    """The stones still to place in the present turn: 1 or 2."""
    rows = _rows_of(board)
    _check(rows)
    return now(rows).stones_left + 0


@public_kernel
def winner(board: Words) -> int:
    """The player with six in a line, or -1."""
    rows = _rows_of(board)
    _check(rows)
    return now(rows).winner + 0


@public_kernel
def is_over(board: Words) -> bool:
    """Whether someone has won, the game's `max_stones` is reached, or the board is full."""
    rows = _rows_of(board)
    _check(rows)
    return state.is_over(rows)


@public_kernel
def is_legal(board: Words, q: int, r: int) -> bool:
    """Whether the rules allow a stone on `(q, r)` now."""
    rows = _rows_of(board)
    _check(rows)
    return _is_legal(rows, q, r)


@public_kernel
def candidates(board: Words) -> Cells:
    """`HexGame.candidate_moves`, as an array `(n, 2)`."""
    rows = _rows_of(board)
    _check(rows)
    cells = np.empty(room_for_near(stone_count(rows), NEAR), np.int64)
    found = np.empty((list_near(rows, NEAR, cells), 2), np.int64)
    for index in range(len(found)):
        found[index, 0], found[index, 1] = unpack(cells[index])
    return found


@public_kernel
def random_move(board: Words, seed: int) -> Cell:
    """One of the `candidates`, drawn evenly by a 64-bit `seed`, without listing them."""
    rows = _rows_of(board)
    _check(rows)
    if state.is_over(rows):
        raise IllegalMoveError("there is no move: the game is over")
    return unpack(players.random_move(rows, seed))


@public_kernel
def threats(board: Words, player: int) -> Cells:
    """`HexGame.threats`, in any order, as an array `(n, 6, 2)`."""
    rows = _rows_of(board)
    _check(rows)
    if player != 0 and player != 1:
        raise ValueError("player must be 0 or 1")
    windows = np.empty((open_windows(now(rows), player, THREAT), 2), np.int64)
    list_threats(rows, player, windows)
    found = np.empty((len(windows), WIN_LENGTH, 2), np.int64)
    for index in range(len(found)):
        for k in range(WIN_LENGTH):
            cell = windows[index, 0] + k * windows[index, 1]
            found[index, k, 0], found[index, k, 1] = unpack(cell)
    return found


@public_kernel
def observe(board: Words, window: int = 0, dtype: Any = np.float32) -> tuple[Planes, Mask, Cell]:
    """`hexenv.observe`: the observation, the mask and the origin. `dtype` may be `np.uint8`.

    A `window` of 0 is the default one: 19, or a bounded board's own width.
    """
    rows = _rows_of(board)
    _check(rows)
    width = 2 * rows[0].board_radius + 1
    window = window or (width if state.is_bounded(rows) else DEFAULT_WIDTH)
    if not SMALLEST_WIDTH <= window <= LARGEST_WIDTH or window % 2 == 0:
        raise ValueError("window must be an odd number from 7 to 47")
    if window < width:
        raise ValueError("the board does not fit the window")
    view_cache = np.zeros(view_cache_rows(window), VIEW_CACHE)
    open_view_cache(view_cache, window)
    planes, mask = np.empty((PLANES, window, window), dtype), np.empty(window * window, np.int8)
    return planes, mask, unpack(show_view(rows, view_cache, planes, mask))


@inline
def _check(board: Board) -> None:
    if len(board) == 0 or len(board) != state.roomy_rows(board[0].capacity):
        raise ValueError("this is not a whole board from board_of")


@inline
def _is_legal(board: Board, q: int, r: int) -> bool:
    if min(q, r) < -COORDINATE_LIMIT or max(q, r) > COORDINATE_LIMIT or state.is_over(board):
        return False
    return legality(board, pack(q, r)) == LEGAL
