"""`Ensemble`: the mean of several networks, and how far they disagree."""

import copy
import os
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from agents.checkpoints import StrPath
from agents.ensemble.members import latest_checkpoints
from agents.loading import load_net, make_evaluator, portable
from agents.mcts.evaluators import first_look, mean_of
from hexenv import HexGame, checks
from hexenv.checks import Cell, quote
from hexenv.policies.protocol import in_play

DEFAULT_THRESHOLD = 0.1
MOST_BOOST = 1_000


class Evaluation(NamedTuple):
    """The members' mean policy and mean value for the mover, and their values' deviation."""

    policy: dict[Cell, float]
    value: float
    std: float


class Ensemble:
    """Several networks as one. Alone it plays without a search; `Bot(ensemble)` searches with it.

    Args:
        nets: What `Bot` takes as `net`, of any families.
        threshold: The members disagree where their values' standard deviation is above it.
        sims_boost: There, a `Bot` makes this many times its simulations,
        solver_boost: and gives its solver this many times the nodes.
    """

    def __init__(
        self,
        nets: Iterable[Any],
        *,
        threshold: float = DEFAULT_THRESHOLD,
        sims_boost: int = 1,
        solver_boost: int = 1,
    ) -> None:
        self._threshold = checks.number("threshold", threshold, 0, 1)
        self._sims_boost = checks.integer("sims_boost", sims_boost, 1, MOST_BOOST)
        self._solver_boost = checks.integer("solver_boost", solver_boost, 1, MOST_BOOST)
        if threshold != DEFAULT_THRESHOLD and not self._has_boost:
            raise ValueError("threshold has no effect without a sims_boost or a solver_boost")
        self._nets = list(map(portable, _listed("nets", nets)))
        self._evaluator = mean_of(list(map(make_evaluator, self._nets)))

    @classmethod
    def from_checkpoints(cls, paths: Iterable[StrPath], **options: Any) -> Self:
        """One member for each path that `Bot.load` takes. `options` are those of `Ensemble`."""
        return cls([load_net(path) for path in _listed("paths", paths)], **options)

    @classmethod
    def from_latest(cls, n: int = 3, run_dir: StrPath | None = None, **options: Any) -> Self:
        """A run's `n` newest trained checkpoints. By default, of the latest run under `runs`."""
        return cls(latest_checkpoints(checks.integer("n", n, 1), run_dir), **options)

    def evaluate(self, game: HexGame) -> Evaluation:
        """`(policy, value, std)`, from one look by each member."""
        policy, values = first_look(self._evaluator.members, in_play(game))
        return Evaluation(policy, float(values.mean()), float(values.std()))

    def best_move(self, game: HexGame) -> Cell:
        """The likeliest cell of the mean policy."""
        policy = self.evaluate(game).policy
        if not policy:
            raise ValueError("no member of the ensemble offers a legal cell")
        return max(policy, key=policy.__getitem__)

    def __len__(self) -> int:
        return len(self._nets)

    def __repr__(self) -> str:
        return f"Ensemble({len(self)} member{'' if len(self) == 1 else 's'})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_evaluator"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_members" in state:  # from release 1
            state["_nets"] = list(state.pop("_members").evaluator.members)
        vars(self).update(state)
        self._evaluator = mean_of(list(map(make_evaluator, self._nets)))

    def _on(self, device: str) -> Self:
        """A copy whose members run on `device`, those that can."""
        twin = copy.copy(self)
        twin._evaluator = mean_of([make_evaluator(net, device) for net in self._nets])
        return twin

    @property
    def _has_boost(self) -> bool:
        return self._sims_boost > 1 or self._solver_boost > 1

    def _disagrees(self, game: HexGame) -> bool:
        return self.evaluate(game).std > self._threshold


def _listed(name: str, items: Iterable[Any]) -> list[Any]:
    if isinstance(items, str | os.PathLike) or not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list, not {quote(items)}")
    if not (listed := list(items)):
        raise ValueError("an ensemble needs at least one member")
    return listed
