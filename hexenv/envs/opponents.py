"""The pool of opponents that episodes draw from, and the questioning of those in Python."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from hexenv import checks
from hexenv.batch import GameBatch
from hexenv.checks import Cell, quote
from hexenv.engine.cells import Integers
from hexenv.envs.episodes import IN_PYTHON, OPPONENT
from hexenv.envs.options import Options
from hexenv.game import HexGame, IllegalMoveError
from hexenv.policies import Policy, make_policy
from hexenv.policies.baselines import Heuristic, Random
from hexenv.policies.protocol import best_moves, close_all, name_of, shortcut

_HEAVIEST = 10**100  # Their sum must be finite.
_PLAYING_METHODS = ("best_move", "best_moves")


class Opponents:
    """The pool, as `OPPONENT` rows, and the policy behind each id that an episode may hold."""

    def __init__(self) -> None:
        self.pool = np.zeros(0, OPPONENT)
        self.policies: dict[int, Policy] = {}
        self._is_closed = False

    def replace(self, opponent: Any, weights: Any, in_play: Iterable[int], seed: int) -> None:
        """Make `opponent`, one or a list, the pool. The ids `in_play` keep their policies.

        Those that are left with no id are closed.
        """
        listed = isinstance(opponent, list | tuple)
        members = [] if opponent is None else list(opponent) if listed else [opponent]
        if listed and not members:
            raise ValueError("the list of opponents is empty: use None for self-play")
        chances = _chances_so_far(weights, len(members))
        first_id = max(self.policies, default=0) + 1
        policies = {
            first_id + index: _policy_of(member, seed + index)
            for index, member in enumerate(members)
        }
        self.pool = np.zeros(len(members), OPPONENT)
        self.pool["id"], self.pool["chance_so_far"] = list(policies), chances
        self.pool["epsilon"] = [_compiled_epsilon(policy) for policy in policies.values()]
        kept = {id_: self.policies[id_] for id_ in in_play} | policies
        self.close(but=kept.values())
        self.policies, self._is_closed = kept, False

    def close(self, but: Iterable[Policy] = ()) -> None:
        if not self._is_closed:
            close_all(self.policies.values(), but)
        self._is_closed = True

    def batched(self, id_: int) -> Callable[[GameBatch, Integers], Any] | None:
        """The policy's `best_moves_in_batch`, if it has one that stands for its other methods."""
        return shortcut(self.policies[id_], "best_moves_in_batch", *_PLAYING_METHODS)

    def ask_batched(self, id_: int, games: GameBatch, seeds: Integers) -> Integers:
        """A `(q, r)` for each game, from a policy that is `batched`."""
        policy: Any = self.policies[id_]
        with _naming(policy):
            answers = policy.best_moves_in_batch(games, seeds)
        with refereeing(policy):
            return np.require(checks.integers("its moves", answers, (len(seeds), 2)), None, "W")

    def ask(self, id_: int, games: Sequence[HexGame], options: Options) -> list[Cell]:
        """A legal stone for each game from the policy `id_`, or an error that names it."""
        policy = self.policies[id_]
        with _naming(policy):
            answers = best_moves(policy, [game.clone() for game in games])
        with refereeing(policy):
            cells = [checks.cell("its move", answer) for answer in answers]
            for game, cell in zip(games, cells, strict=True):
                game.place(*cell)
                options.check_within_symmetry(cell if game.total_stones == 1 else ())
        return cells


@contextmanager
def _naming(policy: Policy) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This was raised by the opponent, {name_of(policy)}.")
        raise


@contextmanager
def refereeing(policy: Policy) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        message = f"the opponent, {name_of(policy)}, played illegally: {error}"
        raise IllegalMoveError(message) from None


def _policy_of(member: Any, seed: int) -> Policy:
    return make_policy(member, seed if isinstance(member, str) else None)


def _compiled_epsilon(policy: Any) -> float:
    """The kernel plays in place of a baseline only if nothing about it has been replaced."""
    is_plain = type(policy) in (Heuristic, Random) and vars(policy).keys().isdisjoint(
        _PLAYING_METHODS
    )
    return policy.epsilon if is_plain else IN_PYTHON


def _chances_so_far(weights: Any, count: int) -> np.ndarray:
    if weights is None:
        weights = [1.0] * count
    if not isinstance(weights, Sequence | np.ndarray) or len(weights) != count:
        raise ValueError(f"weights must be {count} numbers, one an opponent, not {quote(weights)}")
    totals = np.cumsum([checks.number("a weight", weight, 0, _HEAVIEST) for weight in weights])
    if count and totals[-1] == 0:
        raise ValueError("at least one weight must be above 0")
    return totals / totals[-1] if count else totals
