"""`GameBatch`: many games that are stepped, undone, copied and observed together."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from hexenv import checks, view
from hexenv.checks import quote
from hexenv.engine import batched
from hexenv.engine.batched import Flags, direct
from hexenv.engine.board import bounded, with_room
from hexenv.engine.calls import NO_ROOM
from hexenv.engine.cells import AXES, COORDINATE_LIMIT, Cells, Integers, pack, unpack
from hexenv.engine.jit.memory import CACHE_LINE, aligned_empty
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    NOBODY,
    PLY,
    SLOTS_PER_STONE,
    STONE_LIMIT,
    STONES_PER_TURN,
    Boards,
    board_rows,
    copy_of,
    new_boards,
)
from hexenv.engine.view.cache import VIEW_CACHE, ViewCaches, new_view_caches, view_cache_rows
from hexenv.engine.view.planes import PLANES, Mask, Planes
from hexenv.game import HexGame, IllegalMoveError, checked_board_radius

# A new batch has room for so many more. Every copy copies all of its slots.
_SPARE_STONES, _SPARE_SLOTS = 16, 3 * SLOTS_PER_STONE


class GameBatch:
    """Games for a search of your own. Each method is one compiled call for them all.

    `where` is a boolean for each game, and those that it leaves out stay as they are. A call that
    raises changes no game.

    Args:
        games: A number of empty boards, or `HexGame`s, which are copied with their rules.
        window: The width of the view that actions and observations refer to. By default 19, or
            the width of the largest board if all are bounded.
        board_radius: That of the empty boards.
    """

    _boards: Boards
    _view_caches: ViewCaches
    _games: np.ndarray  # For each, `max_stones` as it was given or 0, and whether it is a set-up.

    def __init__(
        self,
        games: int | Iterable[HexGame],
        window: int | None = None,
        board_radius: int | None = None,
    ) -> None:
        board_radius = checked_board_radius(board_radius)
        if isinstance(games, int | np.integer):
            self._width = _width_for(window, {board_radius})
            self._allocate(checks.integer("games", games, 0), 0, 0, board_radius)
        else:
            given = list(games) if isinstance(games, Iterable) else [None]
            if not all(isinstance(game, HexGame) for game in given):
                raise TypeError(f"games must be a number or a list of HexGames, not {quote(games)}")
            radii = {game.board_radius for game in given}
            if board_radius and radii - {board_radius}:
                raise ValueError("board_radius is for empty boards: each HexGame keeps its own")
            self._width = _width_for(window, radii or {board_radius})
            stones = max((game.total_stones for game in given), default=0)
            slots = max((game._board["used_slots"][game.total_stones] for game in given), default=0)
            self._allocate(len(given), stones, int(slots))
            for index, game in enumerate(given):
                direct.copy_into(self._boards[index], game._board)
                self._games[index] = game._max_stones or 0, game._is_set_up
        direct.place_views(self._boards, self._width)

    @classmethod
    def from_moves(
        cls,
        games: Iterable[npt.ArrayLike],
        window: int | None = None,
        board_radius: int | None = None,
    ) -> Self:
        """A game with the default rules for each list of `(q, r)`, or each array `(n, 2)`."""
        lists = [_pairs("a game's moves", moves, 2) for moves in games]
        lengths = np.array(list(map(len, lists)), np.int64)
        batch = cls(0, window, board_radius)
        batch._allocate(len(lists), int(lengths.max(initial=0)), 0, board_radius)
        direct.place_views(batch._boards, batch._width)
        ends = lengths.cumsum()
        batch._play(np.concatenate([np.empty((0, 2), np.int64), *lists]), ends - lengths, ends)
        return batch

    def __len__(self) -> int:
        return len(self._boards)

    def __getitem__(self, index: int) -> HexGame:
        """A copy of a game."""
        if not -len(self) <= (index := checks.integer("index", index)) < len(self):
            raise _no_such_game(index, len(self))
        max_stones, is_set_up = self._games[index].tolist()
        return HexGame._around(copy_of(self._boards[index]), max_stones or None, bool(is_set_up))

    def __iter__(self) -> Iterator[HexGame]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self), self._width)

    def __repr__(self) -> str:
        return f"<GameBatch: {len(self):,} games, {self.is_over.sum():,} over>"

    # Moves

    def step(self, actions: npt.ArrayLike, where: npt.ArrayLike | None = None) -> None:
        """Place a stone in each game that is still on. An infinite one opens at (0, 0)."""
        actions, chosen = checks.integers("actions", actions, (len(self),)), self._chosen(where)
        cells = np.empty(len(self), np.int64)
        if (game := direct.cells_of_actions(self._boards, chosen, actions, cells)) >= 0:
            checks.integer(f"the action of game {game}", actions[game], 0, self._width**2 - 1)
        if (game := self._try_place(cells, chosen)) >= 0:
            raise self._refusal(game, unpack(int(cells[game])))

    def place(self, cells: npt.ArrayLike, where: npt.ArrayLike | None = None) -> None:
        """Place a stone on a `(q, r)` in each game that is still on, in view or not."""
        cells = checks.integers("cells", cells, (len(self), 2))
        packed = pack(*cells.clip(-COORDINATE_LIMIT - 1, COORDINATE_LIMIT + 1).T)
        if (game := self._try_place(packed, self._chosen(where))) >= 0:
            raise self._refusal(game, cells[game].tolist())

    def undo(self, where: npt.ArrayLike | None = None) -> None:
        """Take back the last stone of each game."""
        if (game := direct.undo_each(self._boards, self._chosen(where))) >= 0:
            raise IllegalMoveError(f"game {game}: cannot undo: no move has been played")

    def reset(self, where: npt.ArrayLike | None = None) -> None:
        """Take back every move, down to the empty board or the set-up."""
        direct.clear_each(self._boards, self._chosen(where))

    def take(self, indices: npt.ArrayLike) -> Self:
        """A new batch with a copy of the game at each of `indices`, which may repeat."""
        indices = checks.integers("indices", indices)
        if not direct.all_have_room(self._boards, STONES_PER_TURN):
            self._boards = with_room(self._boards, STONES_PER_TURN)  # once, not in each copy
        batch = self._gathered(self._boards, self._view_caches, indices, self._width)
        batch._games = self._games.take(indices, axis=0)
        return batch

    # Views

    def observe(self, dtype: npt.DTypeLike = "float32") -> tuple[Planes, Mask]:
        """Each game's `hexenv.observe`, as new arrays: the observations and the masks."""
        size, dtype = self._width, view.checked_dtype(dtype)
        planes = np.empty((len(self), PLANES, size, size), dtype)
        masks = np.empty((len(self), size * size), np.int8)
        if too_large := batched.bound_observe(dtype)(
            self._boards, self._view_caches, planes, masks
        ):
            view.window_for(size, too_large)
        return planes, masks

    def actions_to_cells(self, actions: npt.ArrayLike) -> Cells:
        """The cell, `(len, 2)`, that each game's action plays on."""
        return view.actions_to_cells(self._boards, np.zeros(len(self), np.int64), actions)

    def cells_to_actions(self, cells: npt.ArrayLike) -> Integers:
        """The action that plays on each game's cell; -1 where that is outside the view."""
        return view.cells_to_actions(self._boards, np.zeros(len(self), np.int64), cells)

    def view_cells(self) -> Integers:
        """The cell of every action in each game's view: `(len, window**2, 2)`."""
        cells = np.empty((len(self), self._width**2, 2), np.int64)
        direct.list_view_cells(self._boards, self._width, cells)
        return cells

    # State, as new arrays

    def stones(self) -> tuple[Integers, Integers]:
        """Each game's cells `(len, n, 2)` and their owners `(len, n)`, in the order of play.

        `n` is the most stones in a game, and at least 1. Shorter games end in (0, 0) with owner -1.
        """
        counts = self.total_stones[:, None]
        rows = self._boards[:, 1 : counts.max(initial=1) + 1]
        is_stone = np.arange(rows.shape[1]) < counts
        cells = np.stack(unpack(rows["cell"]), axis=-1) * is_stone[..., None]
        return cells, np.where(is_stone, rows["owner"].astype(np.int64), NOBODY)

    def is_legal(self, cells: npt.ArrayLike, where: npt.ArrayLike | None = None) -> Flags:
        """For `k` cells of each game, `(len, k, 2)`, whether it would take a stone there.

        `where` is `(len, k)` too, and the cells that it leaves out count as illegal.
        """
        cells = _pairs("cells", cells, 3)
        marks = (
            np.ones(cells.shape[:2], bool) if where is None else np.array(where, bool, order="C")
        )
        if len(cells) != len(self) or marks.shape != cells.shape[:2]:
            raise ValueError(
                f"cells and where must have shapes ({len(self)}, k, 2) and ({len(self)}, k), "
                f"not {cells.shape} and {marks.shape}"
            )
        direct.keep_legal(self._boards, cells, marks)
        return marks

    @property
    def total_stones(self) -> Integers:
        """The stones on each board."""
        return self._boards["stones"][:, 0].astype(np.int64)

    @property
    def board_radius(self) -> Integers:
        """Each board's radius, or 0 if it is infinite."""
        return self._boards["board_radius"][:, 0].astype(np.int64)

    @property
    def window(self) -> int:
        """The width of the view."""
        return self._width

    @property
    def current_player(self) -> Integers:
        """Who places the next stone: 0 or 1."""
        return self._status(batched.MOVER)

    @property
    def stones_left(self) -> Integers:
        """The stones still to place in the present turn: 1 or 2."""
        return self._status(batched.STONES_LEFT)

    @property
    def winner(self) -> Integers:
        """The player with six in a line, or -1."""
        return self._status(batched.WINNER)

    @property
    def is_over(self) -> Flags:
        """Whether someone has won, the stone limit is reached, or the board is full."""
        return self._status(batched.IS_OVER) != 0

    @property
    def zhash(self) -> npt.NDArray[np.uint64]:
        """Each game's `HexGame.zhash`."""
        return self._status(batched.HASH).view(np.uint64)

    # Internals

    @classmethod
    def _gathered(cls, boards: Boards, caches: ViewCaches, indices: Integers, width: int) -> Self:
        """Copies of some boards and their view caches. The caller sets `_games`."""
        batch, rows, more_rows = object.__new__(cls), boards.shape[1], caches.shape[1]
        checks.fits_in_memory(len(indices), "games", (rows + more_rows) * CACHE_LINE)
        batch._boards, batch._width = aligned_empty((len(indices), rows), PLY), width
        batch._view_caches = aligned_empty((len(indices), more_rows), VIEW_CACHE)
        if (game := direct.gather(batch._boards, batch._view_caches, boards, caches, indices)) >= 0:
            raise _no_such_game(indices[game], len(boards))
        return batch

    def _continued(self, indices: Integers, moves: np.ndarray, lengths: Integers) -> Self:
        """`take`, and then the first `lengths` of each row of `moves`, `(len(indices), n, 2)`."""
        if not direct.all_have_room(self._boards, most := int(lengths.max())):
            self._boards = with_room(self._boards, most)
        batch, starts = self.take(indices), np.arange(len(indices)) * moves.shape[1]
        batch._play(moves.reshape(-1, 2), starts, starts + lengths)
        return batch

    def _play(self, moves: np.ndarray, starts: Integers, ends: Integers) -> None:
        while (fault := direct.play_each(self._boards, moves, starts, ends, self._width))[0] >= 0:
            if fault[1] != NO_ROOM:
                raise self._refusal(fault[0], moves[starts[fault[0]]].tolist())
            self._boards = with_room(self._boards, int((ends - starts).max()))

    def _allocate(
        self, count: int, stones: int, used_slots: int, board_radius: int | None = None
    ) -> None:
        capacity = min(stones + _SPARE_STONES, STONE_LIMIT)
        slots = _SPARE_SLOTS + used_slots * SLOTS_PER_STONE // AXES
        rows = board_rows(capacity, slots) + view_cache_rows(self._width)
        checks.fits_in_memory(count, "games", rows * CACHE_LINE)
        boards = new_boards(count, capacity, STONE_LIMIT, DEFAULT_RADIUS, slots)
        self._boards = bounded(boards, board_radius)
        self._view_caches = new_view_caches(count, self._width)
        self._games = np.zeros((count, 2), np.int32)

    def _status(self, field: int) -> Integers:
        values = np.empty(len(self), np.int64)
        direct.status_of_each(self._boards, field, values)
        return values

    def _chosen(self, where: npt.ArrayLike | None) -> np.ndarray:
        if where is None:
            return np.ones(len(self), bool)
        chosen = np.array(where)
        if chosen.shape != (len(self),) or (chosen.dtype != bool and len(self)):
            raise ValueError(f"where must be {len(self)} booleans, not {quote(where)}")
        return chosen.astype(bool, copy=False)

    def _try_place(self, cells: Cells, chosen: np.ndarray) -> int:
        """Gives the first game that refuses its cell, or -1."""
        while True:
            game, verdict = direct.place_each(self._boards, chosen, cells, self._width)
            if verdict != NO_ROOM:
                return game
            self._boards = with_room(self._boards, 1)

    def _refusal(self, game: int, cell: Iterable[int]) -> IllegalMoveError:
        try:
            self[game].place(*cell)
        except IllegalMoveError as error:
            return IllegalMoveError(f"game {game}: {error}")
        raise AssertionError("a game accepted what its batch refused")


def _width_for(window: int | None, radii: set[int | None]) -> int:
    """A batch that is never observed may have any width, so only `observe` asks that it fits."""
    if window is not None:
        return view.checked_window(window)
    return max(view.window_for(None, radius) for radius in radii)


def _no_such_game(index: int, count: int) -> IndexError:
    return IndexError(f"there is no game {quote(int(index))} in a batch of {count}")


def _pairs(name: str, value: npt.ArrayLike, axes: int) -> Integers:
    """`value` as an array of `(q, r)` with so many axes."""
    shape = np.shape(value)
    if shape[axes - 1 :] != (2,) and shape != (0,):
        wanted = "(n, 2)" if axes == 2 else "(len, k, 2)"
        raise ValueError(f"{name} must have shape {wanted}, not {shape}")
    pairs = checks.integers(name, value, shape)
    return pairs if pairs.ndim == axes else pairs.reshape(*[0] * (axes - 1), 2)
