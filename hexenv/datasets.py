"""`to_arrays`: games as arrays to learn from, with a row for each stone."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from hexenv import checks, view
from hexenv.checks import quote
from hexenv.engine.batched import Flags, Pairs
from hexenv.engine.board import clear, place
from hexenv.engine.calls import GAME_OVER, NO_ROOM
from hexenv.engine.cells import COORDINATE_LIMIT, ORIGIN, cells_within, pack
from hexenv.engine.jit import bound, inline, kernel
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import NOBODY, PLY, Board, has_room, is_bounded, is_over, now, stone_count
from hexenv.engine.symmetry import IDENTITY, SYMMETRIES, transform
from hexenv.engine.view.cache import VIEW_CACHE, ViewCache, new_view_caches
from hexenv.engine.view.placement import action_of, catch_up
from hexenv.engine.view.planes import PLANES, Mask, Planes, show_view
from hexenv.game import HexGame, checked_board_radius
from hexenv.records.record import Record, start_of

# What a row has beside its observation and mask. `corner` is the packed cell of action 0.
ROW = np.dtype(
    [(name, np.int64) for name in ("action", "player", "game", "symmetry", "move", "corner")]
)


class Arrays(dict[str, np.ndarray]):
    """Arrays of one length, by name.

    Attributes:
        out_of_view: How many stones have no row, since they were placed outside the view.
    """

    out_of_view: int = 0

    def __repr__(self) -> str:
        arrays = ", ".join(f"{name} {np.shape(array)}" for name, array in self.items())
        return f"<Arrays: {arrays}; {self.out_of_view:,} out of view>"


def to_arrays(
    records: Iterable[Record | HexGame] | Record | HexGame,
    window: int | None = None,
    dtype: npt.DTypeLike = "float32",
    symmetries: int = 1,
) -> Arrays:
    """A dict of arrays, with a row for each stone that was placed in view, in playing order.

    Args:
        records: Records or games, or just one.
        window: The view's width. By default 19, or that of a bounded board.
        dtype: Of the observations: "float32" or "uint8".
        symmetries: Each game is observed so many times, as `game.transformed(0)`, `(1)` and so
            on. 6 gives the rotations, and 12 the reflections too.

    Returns:
        `observation` and `action_mask`, as `observe` gives them before the stone; its `action`
        and `player`; `value`, which is 1 if that player won, -1 if the other did, and else 0;
        `decided`, false in a game that was cut off; and `game`, the index in `records`.
        The attribute `out_of_view` counts the stones that have no row.

    Raises:
        ValueError: A game is illegal, or the result would not fit in memory.
    """
    dtype = view.checked_dtype(dtype)
    symmetries = checks.integer("symmetries", symmetries, 1, SYMMETRIES)
    games: list[Record] = []
    width, stones = view.window_for(window, None), 0
    for index, record in enumerate(_as_records(records)):
        with _blaming(index):
            width = _width_for(record, window, width if games else None)
        games.append(record)
        stones += len(record.moves) * symmetries
        checks.fits_in_memory(stones, "positions", row_bytes(width, dtype))
    return tabulate(games, [None] * len(games), width, dtype, symmetries)[0]


def row_bytes(width: int, dtype: str) -> int:
    return (PLANES * np.dtype(dtype).itemsize + 1) * width * width + 2 * ROW.itemsize


def tabulate(
    records: list[Record], wanted: list[Flags | None], width: int, dtype: str, symmetries: int
) -> tuple[Arrays, np.ndarray]:
    """`to_arrays` of each game's `wanted` moves, or of all; and each row as a `ROW`."""
    pairs = list(zip(records, wanted, strict=True))
    stones = symmetries * sum(len(r.moves) if w is None else int(w.sum()) for r, w in pairs)
    table, outcomes = _Table(stones, width, dtype), []
    for index, (record, chosen) in enumerate(pairs):
        with _blaming(index):
            outcomes.append(table.add(index, record, chosen, symmetries))
    rows = table.rows[: table.count]
    winners, decided = np.array(outcomes, np.int64).reshape(-1, 2)[rows["game"]].T
    values = np.where(winners == rows["player"], 1, -1) * (winners != NOBODY)
    arrays = Arrays(
        observation=table.planes[: table.count],
        action_mask=table.masks[: table.count],
        action=rows["action"].copy(),
        player=rows["player"].copy(),
        value=values.astype(np.float32),
        decided=decided.astype(bool),
        game=rows["game"].copy(),
    )
    arrays.out_of_view = stones - table.count
    return arrays, rows


def _as_records(given: Any) -> Iterator[Record]:
    if isinstance(given, str | os.PathLike):
        raise TypeError(f"records must be games, not a path: pass load_games({quote(given)})")
    is_series = isinstance(given, Iterable) and not isinstance(given, bytes | Mapping)
    for game in given if is_series else [given]:
        if not isinstance(game, Record | HexGame):
            raise TypeError(f"records must be Records or HexGames, not {quote(game)}")
        yield game if isinstance(game, Record) else Record.from_game(game)


def _width_for(record: Record, window: int | None, earlier: int | None) -> int:
    width = view.window_for(window, checked_board_radius(record.board_radius))
    if earlier not in (None, width):
        raise ValueError(
            f"its view is {width} wide, and that of the games before it {earlier}: "
            f"pass window={max(width, earlier or 0)} to see them all alike"
        )
    return width


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"game {index}: {error}") from None


class _Outcome(NamedTuple):
    winner: int
    decided: bool


class _Table:
    """Arrays with room for every stone, which fill from the top. Unused pages cost nothing."""

    def __init__(self, stones: int, width: int, dtype: str) -> None:
        self.planes = np.empty((stones, PLANES, width, width), dtype)
        self.masks = np.empty((stones, width * width), np.int8)
        self.rows = np.empty(stones, ROW)
        self.count = 0
        self._cache = new_view_caches(1, width)[0]
        self._empty_games: dict[tuple[int | None, ...], HexGame] = {}  # by their rules

    def add(self, index: int, record: Record, wanted: Flags | None, symmetries: int) -> _Outcome:
        moves, start = _moves_of(record), self._start(record)
        wanted = np.ones(len(moves), bool) if wanted is None else wanted
        for symmetry in range(symmetries):
            is_alike = symmetry == IDENTITY or record.setup is None
            image = start if is_alike else start.transformed(symmetry)
            verdict, winner = self._replay(image, moves, wanted, index, symmetry)
            if verdict != LEGAL or (winner != NOBODY and record.winner not in (None, winner)):
                record.game().transformed(symmetry)  # This raises, with the cause.
                raise AssertionError("a game accepted what its replay refused")
        winner = winner if record.winner is None else record.winner
        return _Outcome(winner, winner != NOBODY or _fills_board(record))

    def _start(self, record: Record) -> HexGame:
        if record.setup is not None:
            return start_of(record)
        rules = record.max_stones, record.radius, record.board_radius
        if rules not in self._empty_games:
            self._empty_games[rules] = start_of(record)
        return self._empty_games[rules]

    def _replay(
        self, start: HexGame, moves: Pairs, wanted: Flags, index: int, symmetry: int
    ) -> tuple[int, int]:
        replay, first = _bound_replay(self.planes.dtype), self.count
        free = self.planes[first:], self.masks[first:], self.rows[first:]
        while True:
            verdict, winner, count = replay(
                start._board, self._cache, moves, wanted, index, symmetry, *free
            )
            if verdict != NO_ROOM:
                self.count += count
                return verdict, winner
            start._reserve(len(moves))


def _fills_board(record: Record) -> bool:
    """Whether a legal game leaves no cell empty. Without a six that is a draw, and no cut-off."""
    if record.board_radius is None:
        return False
    stones = len(record.moves) + len((record.setup or {}).get("stones", ()))
    return stones == cells_within(record.board_radius)


def _moves_of(record: Record) -> Pairs:
    """Read as int32, so that no symmetry overflows."""
    try:
        flat = np.fromiter(chain.from_iterable(record.moves), np.int32, 2 * len(record.moves))
    except OverflowError:
        record.game()
        raise
    return flat.astype(np.int64).reshape(-1, 2)


@cache
def _bound_replay(dtype: np.dtype) -> Any:
    game = (PLY, 1), (VIEW_CACHE, 1), (np.int64, 2), (bool, 1), int, int
    return bound(_replay, *game, (dtype, 4), (np.int8, 2), (ROW, 1))


@kernel
def _replay(
    board: Board,
    view_cache: ViewCache,
    moves: Pairs,
    wanted: Flags,
    game: int,
    symmetry: int,
    planes: Planes,
    masks: Mask,
    rows: np.ndarray,
) -> tuple[int, int, int]:
    """Write the rows of a game, and take its moves back.

    Gives the verdict of `try_place` on the last move that was tried, the winner, and the rows.
    """
    size, verdict, count = view_cache[0].size, LEGAL, 0
    for move in range(len(moves)):
        cell = _image(moves[move, 0], moves[move, 1], symmetry)
        verdict = legality(board, cell) if has_room(board, 1) else NO_ROOM
        if is_over(board) or verdict != LEGAL:
            verdict = GAME_OVER if is_over(board) else verdict
            break
        corner = catch_up(board, size)
        is_anywhere = stone_count(board) == 0 and not is_bounded(board)
        action = action_of(corner, size, ORIGIN if is_anywhere else cell)
        if wanted[move] and action >= 0:
            show_view(board, view_cache, planes[count], masks[count])
            row = rows[count]
            row.action, row.player, row.corner = action, now(board).mover, corner
            row.game, row.symmetry, row.move = game, symmetry, move
            count += 1
        place(board, cell)
    winner = now(board).winner
    clear(board)
    return verdict, winner, count


@inline
def _image(q: int, r: int, symmetry: int) -> int:
    """A cell past the coordinate limit stays past it."""
    q, r = transform(q, r, symmetry)
    far = COORDINATE_LIMIT + 1
    return pack(min(max(q, -far), far), min(max(r, -far), far))
