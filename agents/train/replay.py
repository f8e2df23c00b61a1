"""`ReplayBuffer`: recent games, from which positions are drawn by priority; and its file."""

import os
import zlib
from bisect import bisect_right
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from agents.train.episode import Episode, board_name, mover_at
from hexenv import HexGame, Record, checks
from hexenv.atomic import replacing
from hexenv.game import checked_board_radius

DEFAULT_CAPACITY = 400_000

BLOCKING_BOOST = 3.0
SURVIVAL_BOOST = 2.0

_PRIORITY_FROM_LENGTH = {0: 0.0, 10: 0.2, 20: 0.4, 30: 0.7, 40: 1.0, 45: 1.3, 60: 1.8}
_LENGTHS = list(_PRIORITY_FROM_LENGTH)
_STONES_TO_NEXT_TURN = 4  # At most: the mover's two, and the opponent's two.

UNBOUNDED_VERSION, BOUNDED_VERSION = 1, 2  # so that a reader that knows no bound refuses one

_FASTEST = 1  # zlib's level.
_NO_WINNER = -1
_EPISODE_ARRAYS = ("moves", "plies", "values", "offsets", "cells", "policy")
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, NotImplementedError)


class Samples(NamedTuple):
    """B positions, not yet encoded. A game on the infinite board is shifted to open on (0, 0).

    Attributes:
        moves: For each, the stones so far as `(n, 2)`.
        cells, policies: For each, the policy target as `(K, 2)` and `(K,)`.
        values: float32 `(B,)`, for the mover. NaN where the outcome is unknown.
    """

    moves: list[NDArray[np.int64]]
    cells: list[NDArray[np.int64]]
    policies: list[NDArray[np.float32]]
    values: NDArray[np.float32]


class Positions(NamedTuple):
    """`Samples`, for each the stones that its game went on with, and the board of them all."""

    moves: list[NDArray[np.int64]]
    cells: list[NDArray[np.int64]]
    policies: list[NDArray[np.float32]]
    values: NDArray[np.float32]
    continuations: list[NDArray[np.int64]]
    board_radius: int | None = None

    def rows(self, part: slice) -> "Positions":
        *columns, board_radius = self
        return Positions._make([*(each[part] for each in columns), board_radius])  # type: ignore[index]


class Entry(NamedTuple):
    episode: Episode
    priorities: NDArray[np.float32]


class ReplayBuffer:
    """Holds games and their search targets, all on one board. `len` counts positions.

    Args:
        capacity: The oldest games leave when there are more positions than this.
        blocking_boost: Multiplies the priority of a stone that blocks a threat.
        survival_boost: Multiplies the priority of a position whose threat the mover survived.
        by_length: Whether longer games have higher priority, and those under 10 stones none.
    """

    def __init__(
        self,
        capacity: int = DEFAULT_CAPACITY,
        blocking_boost: float = BLOCKING_BOOST,
        survival_boost: float = SURVIVAL_BOOST,
        by_length: bool = True,
    ) -> None:
        self.capacity = checks.integer("capacity", capacity, 1)
        self._blocking_boost = checks.positive("blocking_boost", blocking_boost)
        self._survival_boost = checks.positive("survival_boost", survival_boost)
        self._by_length = checks.flag("by_length", by_length)
        self._entries: deque[Entry] = deque()
        self._positions = 0
        self._index: _Index | None = None

    def __len__(self) -> int:
        return self._positions

    def __repr__(self) -> str:
        return f"<ReplayBuffer: {len(self):,} positions of {len(self._entries):,} games>"

    @property
    def board_radius(self) -> int | None:
        """That of its games, which the first one sets. None for the infinite board."""
        return self._entries[0].episode.board_radius if self._entries else None

    def push(self, game: Episode | Record | HexGame) -> int:
        """Add a game, and give the number of positions added.

        Of a record or a `HexGame`, the stones that were played become the policy targets.
        """
        if isinstance(game, Record | HexGame):
            game = Episode.from_record(game)
        if not isinstance(game, Episode):
            raise TypeError(f"game must be a Record or a HexGame, not {checks.quote(game)}")
        if self._entries and game.board_radius != self.board_radius:
            raise ValueError(
                f"a game on {board_name(game.board_radius)} cannot join "
                f"a buffer of games on {board_name(self.board_radius)}"
            )
        weights = priorities(game, self._blocking_boost, self._survival_boost, self._by_length)
        if not weights.any():
            return 0
        self._add(Entry(game, weights))
        return len(game)

    def extend(self, games: Iterable[Episode | Record | HexGame]) -> int:
        """`push` each of `games`, such as those of `hexenv.load_games`."""
        return sum(map(self.push, games))

    def __copy__(self) -> Self:
        """A buffer that shares the games, but not the list of them."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _entries=self._entries.copy())
        return twin

    def sample(self, count: int, seed: int | np.random.Generator | None = None) -> Samples:
        """Draw `count` positions, with replacement, in proportion to their priorities."""
        drawn = self.draw(count, seed)
        return Samples(drawn.moves, drawn.cells, drawn.policies, drawn.values)

    def draw(self, count: int, seed: int | np.random.Generator | None = None) -> Positions:
        """The same, with what the learner also needs."""
        count = checks.integer("count", count, 1)
        if not self._entries:
            raise ValueError("cannot sample from an empty buffer")
        self._index = self._index or _Index(self._entries)
        samples = Positions([], [], [], np.empty(count, np.float32), [], self.board_radius)
        drawn = self._index.draw(count, np.random.default_rng(seed))
        for row, (episode, position) in enumerate(drawn):
            target = slice(episode.offsets[position], episode.offsets[position + 1])
            moves, ply = episode.moves.astype(np.int64), episode.plies[position]
            samples.moves.append(moves[:ply])
            samples.continuations.append(moves[ply:])
            samples.cells.append(episode.cells[target].astype(np.int64))
            samples.policies.append(episode.policy[target].astype(np.float32))
            samples.values[row] = episode.values[position]
        return samples

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a compressed `.npz` file, whole or not at all."""
        write_entries(checks.path("path", path), self._entries)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """A buffer with `options`, and the newest games of a saved one at their old priorities."""
        buffer = cls(**options)
        for entry in read_entries(checks.path("path", path)):
            buffer._add(entry)
        return buffer

    def _add(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._positions += len(entry.episode)
        while self._positions > self.capacity and len(self._entries) > 1:
            self._positions -= len(self._entries.popleft().episode)
        self._index = None


class _Index:
    """All positions in a row, with the running total of their priorities."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._episodes = [entry.episode for entry in entries]
        self._starts = np.cumsum([0, *map(len, self._episodes)])
        self._totals = np.concatenate([entry.priorities for entry in entries]).cumsum(dtype=float)

    def draw(self, count: int, generator: np.random.Generator) -> list[tuple[Episode, int]]:
        rows = np.searchsorted(self._totals, generator.random(count) * self._totals[-1])
        games = np.searchsorted(self._starts, rows, side="right") - 1
        positions = rows - self._starts[games]
        return [
            (self._episodes[game], position)
            for game, position in zip(games.tolist(), positions.tolist(), strict=True)
        ]


# Priorities


def length_priority(stones: int) -> float:
    return _PRIORITY_FROM_LENGTH[_LENGTHS[bisect_right(_LENGTHS, stones) - 1]]


def priorities(
    episode: Episode, blocking_boost: float, survival_boost: float, by_length: bool = True
) -> NDArray[np.float32]:
    """`(P,)`: the priority of the game's length, times the boosts that each position earns."""
    base = length_priority(len(episode.moves)) if by_length else 1.0
    result = np.full(len(episode), base, np.float32)
    if blocking_boost == survival_boost == 1:
        return result
    index_of = {ply: index for index, ply in enumerate(episode.plies.tolist())}
    game = HexGame(board_radius=episode.board_radius)
    for ply, (q, r) in enumerate(episode.moves.tolist()):
        if ply in index_of and (threats := game.threats(1 - mover_at(ply))):
            if any((q, r) in threat for threat in threats):
                result[index_of[ply]] *= blocking_boost
            if _survives(episode, ply):
                result[index_of[ply]] *= survival_boost
        game.place(q, r)
    return result


def _survives(episode: Episode, ply: int) -> bool:
    """Whether the mover at `ply` has not lost by the end of the opponent's next turn."""
    is_lost = episode.winner == 1 - mover_at(ply)
    return not is_lost or len(episode.moves) > ply + _STONES_TO_NEXT_TURN


# On disk: an `.npz` file with each field's arrays end to end


def write_entries(path: Path, entries: Collection[Entry]) -> None:
    episodes = [entry.episode for entry in entries]
    winners = [_NO_WINNER if each.winner is None else each.winner for each in episodes]
    board_radius = episodes[0].board_radius if episodes else None
    with (
        replacing(path) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=_FASTEST) as archive,
    ):
        _write(archive, "version", np.array(BOUNDED_VERSION if board_radius else UNBOUNDED_VERSION))
        if board_radius:
            _write(archive, "board_radius", np.array(board_radius))
        _write(archive, "winners", np.array(winners, np.int8))
        _write(archive, "opponents", np.array([each.opponent for each in episodes], str))
        _write_ragged(archive, "priorities", [entry.priorities for entry in entries])
        for name in _EPISODE_ARRAYS:
            _write_ragged(archive, name, [getattr(each, name) for each in episodes])


def read_entries(path: Path) -> list[Entry]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            version = int(arrays["version"])
            if version <= UNBOUNDED_VERSION:
                return _entries(arrays, None)
            if version == BOUNDED_VERSION:
                return _entries(arrays, checked_board_radius(arrays["board_radius"].item()))
    except _DAMAGE:
        raise ValueError(f"{path} is damaged, or is not a replay buffer") from None
    raise ValueError(f"{path} has format version {version}: upgrade hexenv to read it")


def _entries(arrays: Mapping[str, Any], board_radius: int | None) -> list[Entry]:
    columns = [_read_ragged(arrays, name) for name in ("priorities", *_EPISODE_ARRAYS)]
    winners = [None if winner == _NO_WINNER else winner for winner in arrays["winners"].tolist()]
    rows = zip(winners, arrays["opponents"].tolist(), *columns, strict=True)
    on_board = partial(Episode, board_radius=board_radius)
    return [
        Entry(on_board(moves, winner, opponent, *rest), weights)
        for winner, opponent, weights, moves, *rest in rows
    ]


def _write(archive: ZipFile, name: str, array: NDArray[Any]) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.save(member, array, allow_pickle=False)


def _write_ragged(archive: ZipFile, name: str, parts: list[NDArray[Any]]) -> None:
    _write(archive, name, np.concatenate(parts or [np.empty(0)]))
    _write(archive, f"{name}_ends", np.cumsum([len(part) for part in parts], dtype=np.int64))


def _read_ragged(arrays: Mapping[str, Any], name: str) -> list[NDArray[Any]]:
    """The parts are copies, so that each game's memory is freed when it leaves the buffer."""
    return [part.copy() for part in np.split(arrays[name], arrays[f"{name}_ends"])[:-1]]
