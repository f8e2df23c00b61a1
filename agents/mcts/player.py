"""The search as a policy."""

from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from agents.hexline.model import heuristic_model
from agents.mcts.analysis import Analysis
from agents.mcts.bulk import BulkSearch
from agents.mcts.choice import draw
from agents.mcts.evaluators import Evaluator, LineEvaluator, WindowEvaluator, mean_of
from agents.mcts.result import SearchResult
from agents.mcts.searcher import Searcher
from agents.mcts.settings import SearchSettings
from hexenv import HexGame, checks
from hexenv.checks import Cell
from hexenv.engine.cells import NO_CELL, unpack
from hexenv.policies.protocol import TurnKeeper, in_play

DEFAULT_SOLVER_NODES = SearchSettings.solver_nodes
FIRST_STONE_SHARE = 0.7  # of a turn's time; the second stone also inherits the first's subtree
ROOT_SOLVER_NODES_PER_SECOND = 200_000  # of the turn, for each stone: at most a fifth of it
MOST_ROOT_SOLVER_NODES = 200_000
_MODEL_AXES = 2


class TreePlayer:
    """Searches anew for each stone, keeping the subtree. `agents.Bot` explains the arguments."""

    def __init__(
        self,
        evaluator: Evaluator,
        sims: int,
        time: float | None,
        temperature: float,
        solver_nodes: int,
        seed: int | None,
        oversight: float = 0.0,
    ) -> None:
        """`oversight` is the chance that a stone ignores a threat. Only `hex-line` can."""
        self.sims = checks.integer("sims", sims, 1, 1 << 30)
        self.time = None if time is None else checks.positive("time", time)
        self._temperature = checks.number("temperature", temperature, 0)
        root_nodes = SearchSettings.root_solver_nodes
        if self.time:
            root_nodes = int(min(self.time * ROOT_SOLVER_NODES_PER_SECOND, MOST_ROOT_SOLVER_NODES))
            solver_nodes = min(checks.integer("solver_nodes", solver_nodes, 0), max(root_nodes, 1))
        settings = SearchSettings(solver_nodes=solver_nodes, root_solver_nodes=root_nodes)
        self.evaluator, self.solver_nodes = evaluator, solver_nodes
        self._searcher, self._oversight = Searcher(evaluator, settings), oversight
        self.batched: BulkSearch | None = None
        if (model := self._searcher.model) is not None and not self.time:
            self.batched = BulkSearch(model, settings, self.sims, temperature, oversight)
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        for searcher in self._searchers:
            searcher.reset(seed)
        self._random, self._turns = np.random.default_rng(seed), TurnKeeper()
        if self.time:
            _load_kernels(getattr(self._searcher.model, "ndim", 0))

    def to_plain(self) -> dict[str, Any]:
        """Its `settings`, which make a player like it, and what `load_plain` then takes."""
        settings = {"sims": self.sims, "time": self.time, "solver_nodes": self.solver_nodes}
        return {
            "settings": settings | {"temperature": self._temperature, "oversight": self._oversight},
            "random": self._random.bit_generator.state,
            "searchers": [searcher.to_plain() for searcher in self._searchers],
        }

    def load_plain(self, state: dict[str, Any]) -> None:
        self._random.bit_generator.state = state["random"]
        for searcher, stored in zip(self._searchers, state["searchers"], strict=True):
            searcher.load_plain(stored)

    @property
    def _searchers(self) -> list[Searcher]:
        return [self._searcher]

    def best_move(self, game: HexGame) -> Cell:
        if self.time:
            return self._turns.next_stone(in_play(game), self._timed_turn)
        return self._careless_move(game) or self._choose(self.search(game))

    def search(self, game: HexGame) -> SearchResult:
        searcher, sims = self._effort_for(game)
        return searcher.search([game], sims, self.time)[0]

    def move_and_policy(self, game: HexGame) -> tuple[Cell, dict[Cell, float]]:
        if self.time:
            share = FIRST_STONE_SHARE if in_play(game).stones_left > 1 else 1 - FIRST_STONE_SHARE
            result = self._searcher.search([game], seconds=share * self.time)[0]
        elif cell := self._careless_move(game):
            return cell, {cell: 1.0}
        else:
            result = self.search(game)
        return self._choose(result), result.shares()

    def analyze(self, game: HexGame) -> Analysis:
        searcher, sims = self._effort_for(game)
        return searcher.analyze(game, sims, self.time)

    def __repr__(self) -> str:
        return f"mcts, time={self.time}" if self.time else f"mcts, sims={self.sims}"

    def _effort_for(self, game: HexGame) -> tuple[Searcher, int | None]:
        """What searches `game`, and with how many simulations unless it is timed."""
        return self._searcher, None if self.time else self.sims

    def _careless_move(self, game: HexGame) -> Cell | None:
        if not (self.batched and self._oversight):
            return None
        cell = self.batched.careless_move(in_play(game)._board, self._noise())
        return None if cell == NO_CELL else unpack(cell)

    def _timed_turn(self, game: HexGame) -> list[Cell]:
        deadline, game, turn = perf_counter() + (self.time or 0), game.clone(), []
        for share in (FIRST_STONE_SHARE, 1.0)[-game.stones_left :]:
            if not game.is_over:
                seconds = share * (deadline - perf_counter())
                turn.append(self._choose(self._searcher.search([game], seconds=seconds)[0]))
                game.place(*turn[-1])
        return turn

    def _choose(self, result: SearchResult) -> Cell:
        if self._temperature == 0 or result.proven > 0:
            return result.best
        q, r = result.cells[draw(result.policy, float(self._temperature), self._noise())].tolist()
        return q, r

    def _noise(self) -> int:
        return int(self._random.integers(1 << 63))


@cache
def _load_kernels(model_axes: int) -> None:
    """Now, so that no turn's time goes on it. They differ for no model, one model and a stack."""
    evaluator: Evaluator = LineEvaluator(heuristic_model()) if model_axes else _Checked(uniform)
    if model_axes > _MODEL_AXES:
        evaluator = mean_of([evaluator])
    game = HexGame.from_moves([(0, 0)])
    draw(Searcher(evaluator).search([game], sims=2)[0].policy, 1.0, 0)
    TurnKeeper().next_stone(game, lambda _: [(0, 1), (0, 2)])


class _Checked(WindowEvaluator):
    """Uses the view's kernels, and also those that check the answers of a user's evaluator."""

    _is_trusted = False


def uniform(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A network that prefers no cell and no player."""
    return np.zeros((len(observations), observations[0, 0].size)), np.zeros(len(observations))
