"""When a search ends: after its simulations, at its time, or when it is told to stop."""

import math
import sys
from dataclasses import dataclass, field, replace
from threading import Event
from time import perf_counter
from typing import Self

from agents.mcts.result import FORCED
from agents.mcts.settings import SearchSettings

SIMULATIONS_PER_SECOND = 150_000  # more than a thread makes, to size the arrays by
ROOT_NODES_PER_SECOND = 60_000  # for the solver, in a timed search
LEAST_ROOT_NODES, MOST_ROOT_NODES = 32, 30_000  # The most take some 20 ms, and cannot be stopped.
CHECK_SHARE = 0.06  # of the time, kept for the check of the chosen turn
# With time in hand, a search takes this share of its own if one turn has all the visits, and this
# much more if a rival has as many.
CLEAR_SHARE, RIVAL_SHARE = 0.5, 1.5


@dataclass(frozen=True)
class Budget:
    """That of a search which begins now.

    Attributes:
        sims: Simulations; with `seconds` too, whichever ends first.
        most_seconds: If given, the search takes less than `seconds` where the choice is clear, and
            up to this where it is close.
        stop: Ends the search when it is set.
    """

    sims: int | None = None
    seconds: float = math.inf
    most_seconds: float | None = None
    stop: Event | None = None
    start: float = field(default_factory=lambda: perf_counter())

    @property
    def simulations(self) -> int:
        return self.sims or sys.maxsize

    @property
    def expected(self) -> int:
        """The most simulations that are likely."""
        return self.sims or int(min(max(self._limit, 0) * SIMULATIONS_PER_SECOND, sys.maxsize)) + 1

    def solver_nodes(self, settings: SearchSettings) -> tuple[int, int]:
        """At a leaf and at the root."""
        leaf, root = settings.solver_nodes, settings.root_solver_nodes * bool(settings.solver_nodes)
        if self.seconds == math.inf:
            return leaf, root
        in_time = int(
            min(max(self.seconds * ROOT_NODES_PER_SECOND, LEAST_ROOT_NODES), MOST_ROOT_NODES)
        )
        return min(leaf, in_time), min(root, in_time) if self.sims or not root else in_time

    def share(self, parts: int) -> Self:
        """That of one of so many searches in a row, from the time that is left."""
        if parts == 1 or self.seconds == math.inf:
            return self
        now = perf_counter()
        return replace(self, seconds=(self.start + self.seconds - now) / parts, start=now)

    def is_spent(self, runner_up: float) -> bool:
        """Whether it is time to check the chosen turn. A timed search with no choice is at once."""
        seconds = self.seconds
        if self.most_seconds is not None:
            seconds = min(seconds * (CLEAR_SHARE + RIVAL_SHARE * runner_up), self.most_seconds)
        is_forced = runner_up == FORCED and seconds < math.inf
        return is_forced or perf_counter() - self.start >= seconds * (1 - CHECK_SHARE)

    def is_over(self) -> bool:
        return bool(self.stop and self.stop.is_set()) or perf_counter() - self.start >= self._limit

    @property
    def _limit(self) -> float:
        return self.seconds if self.most_seconds is None else self.most_seconds
