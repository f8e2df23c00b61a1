"""`ReplayBuffer`: recent games, from which positions are drawn by priority."""

import os
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from agents.train.episode import Episode
from agents.train.priorities import BLOCKING_BOOST, SURVIVAL_BOOST, priorities
from agents.train.replay_file import Entry, read_entries, write_entries
from hexenv import HexGame, Record, checks

DEFAULT_CAPACITY = 400_000


class Samples(NamedTuple):
    """B positions, not yet encoded. Every game is shifted so that it opens on (0, 0).

    Attributes:
        moves: For each, the stones so far as `(n, 2)`.
        cells, policies: For each, the policy target as `(K, 2)` and `(K,)`.
        values: float32 `(B,)`, for the mover. NaN where the outcome is unknown.
    """

    moves: list[NDArray[np.int64]]
    cells: list[NDArray[np.int64]]
    policies: list[NDArray[np.float32]]
    values: NDArray[np.float32]


class ReplayBuffer:
    """Holds games and their search targets. `len` counts positions.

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

    def push(self, game: Episode | Record | HexGame) -> int:
        """Add a game, and give the number of positions added.

        Of a record or a `HexGame`, the stones that were played become the policy targets.
        """
        if isinstance(game, Record | HexGame):
            game = Episode.from_record(game)
        if not isinstance(game, Episode):
            raise TypeError(f"game must be a Record or a HexGame, not {checks.quote(game)}")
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
        count = checks.integer("count", count, 1)
        if not self._entries:
            raise ValueError("cannot sample from an empty buffer")
        self._index = self._index or _Index(self._entries)
        samples = Samples([], [], [], np.empty(count, np.float32))
        drawn = self._index.draw(count, np.random.default_rng(seed))
        for row, (episode, position) in enumerate(drawn):
            target = slice(episode.offsets[position], episode.offsets[position + 1])
            samples.moves.append(episode.moves[: episode.plies[position]].astype(np.int64))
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
