"""The rows of a played game, and a count of what they leave out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.arena.referee import STONE_LIMIT
from hexenv import Record
from hexenv.datasets import tabulate
from hexenv.engine.cells import unpack

_LEAST_SHARE = 1e-12  # for the stone that was played, so that every policy has a cell in view


@dataclass(frozen=True)
class Layout:
    """What the rows hold. With `has_random`, the random stones have rows too."""

    window: int
    dtype: str
    has_policy: bool
    has_random: bool


@dataclass(frozen=True)
class Rows:
    """
    Attributes:
        arrays: Those of `to_arrays`, and `policy` and `random` if the layout has them.
        moves: The number of each row's move in the game, from 0.
        out_of_view: The stones that lack a row for being outside the view.
        policy_out_of_view: The probability that lay outside the view, summed over the rows.
    """

    record: Record
    arrays: dict[str, np.ndarray]
    moves: np.ndarray
    out_of_view: int
    policy_out_of_view: float

    def __len__(self) -> int:
        return len(self.moves)


Source = Callable[[Layout], Iterator[Rows]]  # Goes through a dataset's games anew.


def rows_of(record: Record, index: int, layout: Layout, most: int) -> Rows:
    """The first `most` rows of game `index`."""
    is_random = np.zeros(len(record.moves), bool)
    is_random[record.metadata["random"]] = True
    wanted = ~is_random | layout.has_random
    whole, rows = tabulate([record], [wanted], layout.window, layout.dtype, 1)
    arrays, rows = {name: array[:most] for name, array in whole.items()}, rows[:most]
    arrays["game"][:], outside = index, 0.0
    if layout.has_policy:
        arrays["policy"], outside = _policies(record, rows, layout.window)
    if layout.has_random:
        arrays["random"] = is_random[rows["move"]]
    out_of_view = whole.out_of_view if most >= len(whole["game"]) else _missing(wanted, rows)
    return Rows(record, arrays, rows["move"], out_of_view, outside)


def _missing(wanted: np.ndarray, rows: np.ndarray) -> int:
    """The wanted stones before the last of `rows` that are not among them."""
    return int(wanted[: rows["move"][-1] + 1].sum()) - len(rows)


def _policies(record: Record, rows: np.ndarray, window: int) -> tuple[np.ndarray, float]:
    """By action, with each search's cells in view scaled to add up to 1; and what lay outside."""
    searches = [record.metadata["policy"][move] for move in rows["move"]]
    sizes = np.array([len(search) for search in searches], np.int64)
    row = np.repeat(np.arange(len(rows)), sizes)
    q, r, share = np.array([cell for search in searches for cell in search]).reshape(-1, 3).T
    corner_q, corner_r = unpack(rows["corner"][row])
    i, j = q.astype(np.int64) - corner_q, r.astype(np.int64) - corner_r
    shown = (np.minimum(i, j) >= 0) & (np.maximum(i, j) < window)
    policies = np.zeros((len(rows), window * window), np.float32)
    policies[row[shown], (i * window + j)[shown]] = share[shown]
    searched = np.flatnonzero(sizes)
    policies[searched, rows["action"][searched]] += _LEAST_SHARE
    policies[searched] /= policies[searched].sum(axis=1, keepdims=True)
    return policies, float(share[~shown].sum())


@dataclass
class Tally:
    """Counts over a dataset's games. A game is won, drawn on a full board, or cut off."""

    positions: int = 0
    games: int = 0
    won: int = 0
    cut_off: int = 0
    out_of_view: int = 0
    _searches: int = 0
    _policy_out_of_view: float = 0.0

    def add(self, rows: Rows) -> None:
        self.positions += len(rows)
        self.games += 1
        self.won += rows.record.winner is not None
        self.cut_off += rows.record.metadata["reason"] == STONE_LIMIT
        self.out_of_view += rows.out_of_view
        if "policy" in rows.arrays:
            self._searches += int(rows.arrays["policy"].any(axis=1).sum())
            self._policy_out_of_view += rows.policy_out_of_view

    def to_dict(self) -> dict[str, Any]:
        """`policy_out_of_view` is the mean for a row with a search, or None."""
        counts = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        mean = self._policy_out_of_view / self._searches if self._searches else None
        return counts | {"policy_out_of_view": mean}
