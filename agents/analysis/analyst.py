"""`Analyst`: what the search and the solver make of one position."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_args

from agents.analysis.judge import Defence, Goal, Judge, Verdict
from agents.loading import CHAMPION, load_net, make_evaluator
from agents.mcts import Evaluator, Searcher, SearchResult, SearchSettings
from hexenv import HexGame, checks
from hexenv.checks import Cell
from hexenv.game import checked_game
from hexenv.policies.protocol import in_play
from hexenv.search.holding import Defences
from hexenv.search.solver import Solution

DEFAULT_SIMS = 1_000
DEFAULT_MAX_NODES = 50_000
_LEAF_NODES = 256  # More than in play: advice that walks into a forced loss explains nothing.
_MOST_SIMS = 100_000  # Two searches of this size still fit in one tree.
_MOST_NODES = 10**9


@dataclass(frozen=True)
class Assessment:
    """A position, as the player to move should see it.

    Attributes:
        value: From -1 to 1, exactly 1 with a forced win, and -1 when it is lost.
        best: The agent's cells for the rest of the turn, or a defence if those would lose.
        policy: Cell -> its share of the search for the next stone, largest first.
        win: What the solver found.
        defences: Without a win, what it found against the opponent's.
    """

    value: float
    best: list[Cell]
    policy: dict[Cell, float]
    win: Solution
    defences: Defences = field(default_factory=Defences)

    def to_dict(self) -> dict[str, Any]:
        """The assessment as plain data, fit for JSON."""
        return {
            "value": self.value,
            "best": self.best,
            "policy": [(q, r, share) for (q, r), share in self.policy.items()],
            "win_turns": self.win.turns,
            "win_line": self.win.line,
            "defences": self.defences.to_dict(),
        }


class Analyst:
    """Judges positions within fixed budgets, so the same position always gets the same answer.

    Args:
        model: A shipped name, a checkpoint, a run folder or an `.onnx` file. By default `champion`.
        sims: Simulations for each stone.
        max_nodes: The solver's budget for each position.
        threads: How many share each search. With more than one, answers do not repeat.
        device: Where a PyTorch network runs.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        sims: int = DEFAULT_SIMS,
        max_nodes: int = DEFAULT_MAX_NODES,
        threads: int = 1,
        device: str = "cpu",
    ) -> None:
        self._sims = checks.integer("sims", sims, 1, _MOST_SIMS)
        self._judge = Judge(checks.integer("max_nodes", max_nodes, 1, _MOST_NODES), self._advise)
        is_usual = model is None and device == "cpu"
        net = CHAMPION if model is None else model
        evaluator = _champion() if is_usual else make_evaluator(load_net(net), device)
        self._searcher = Searcher(
            evaluator, SearchSettings(solver_nodes=_LEAF_NODES, threads=threads)
        )

    def assess(self, game: HexGame) -> Assessment:
        """The position for the player to move. The game is left as it was."""
        if checked_game(game).is_over:
            value = {None: 0.0, game.current_player: 1.0}.get(game.winner, -1.0)
            return Assessment(value, [], {}, Solution())
        win = self._judge.win(game)
        if win.win:
            best = win.line[: game.stones_left]
            return Assessment(1.0, best, dict.fromkeys(best, 1 / len(best)), win)
        results = list(self._search_turn(game))
        defences = self._judge.defences(game)
        best = self._judge.holding_turn(game, defences, [result.best for result in results])
        value = -1.0 if defences.lost else results[0].value
        return Assessment(value, best, _shares(results[0]), win, defences)

    def defend(self, game: HexGame) -> Defence:
        """The mover's turn that escapes the opponent's forced wins, or else holds out longest."""
        return self._judge.defend(in_play(game))

    def judge(self, game: HexGame, cells: Iterable[Sequence[int]], goal: Goal = "win") -> Verdict:
        """Whether a turn is right, by the proofs on which a review calls one missed.

        Args:
            game: The position before it.
            cells: The rest of the mover's turn.
            goal: "win" to keep a forced win, or "hold" to leave the opponent none.
        """
        checks.one_of("goal", goal, get_args(Goal))
        turn, later = [checks.cell("a cell", cell) for cell in cells], in_play(game).clone()
        for cell in turn:
            later.place(*cell)
        if len(turn) > game.stones_left or (len(turn) < game.stones_left and not later.is_over):
            raise ValueError(f"the turn needs {game.stones_left} stones, and has {len(turn)}")
        return self._judge.verdict(game, turn, goal)

    def _advise(self, game: HexGame) -> list[Cell]:
        return [result.best for result in self._search_turn(game)]

    def _search_turn(self, game: HexGame) -> Iterator[SearchResult]:
        """A search for each stone that is left in the turn."""
        game = game.clone()
        self._searcher.reset(seed=0)
        for _ in range(game.stones_left):
            if not game.is_over:
                (result,) = self._searcher.search([game], self._sims)
                yield result
                game.place(*result.best)


def _shares(result: SearchResult) -> dict[Cell, float]:
    return dict(sorted(result.shares().items(), key=lambda item: item[::-1], reverse=True))


@cache
def _champion() -> Evaluator:
    return make_evaluator(load_net(CHAMPION))
