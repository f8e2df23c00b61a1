"""Plays the games of one self-play task."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.mcts import Evaluator, Searcher, SearchResult, SearchSettings
from agents.mcts.evaluators import WindowEvaluator
from agents.train.config import TrainConfig
from agents.train.episode import COLONY, HEURISTIC, Decision, Episode
from agents.train.errors import Stopped
from agents.train.openings import colony_cells, draw_length, draw_start
from hexenv.checks import Cell
from hexenv.policies.baselines import Heuristic

_HEURISTIC_EPSILON = 0.05


@dataclass(frozen=True)
class Task:
    """Games for one worker. They depend on this and on the network alone."""

    config: TrainConfig
    games: int
    seed: int


def search_settings(config: TrainConfig) -> SearchSettings:
    return SearchSettings(
        c_puct=config.c_puct,
        solver_nodes=config.solver_nodes,
        root_solver_nodes=SearchSettings.root_solver_nodes if config.use_ab_hybrid else 0,
        root_solver_turns=config.ab_hybrid_depth,
        retry_proofs=False,  # They would slow self-play by a sixth or more.
        dirichlet_alpha=config.dirichlet_alpha,
        dirichlet_epsilon=config.dirichlet_epsilon,
        gumbel=config.gumbel,
        flatten_root=False,  # The targets would grow ever flatter.
        blend_adjacent=config.c_blend_adjacent,
        blend_distant=config.c_blend_distant,
        distant_prob=config.distant_explore_prob if config.play_style == "distant" else 0.0,
        distant_range=config.distant_range,
        batch_size=config.mcts_batch_size,
    )


def play_task(
    evaluator: Evaluator, task: Task, should_stop: Callable[[], bool] = lambda: False
) -> list[Episode]:
    """Play the task's games side by side. If told to stop, give those that are finished."""
    generator = np.random.default_rng(task.seed)
    settings, seed = search_settings(task.config), int(generator.integers(2**32))
    searcher = Searcher(_stoppable(evaluator, should_stop), settings, seed)
    tables = [_Table(task.config, generator) for _ in range(task.games)]
    with suppress(Stopped):
        while (waiting := [table for table in tables if not table.is_done]) and not should_stop():
            results = searcher.search([table.game for table in waiting], task.config.mcts_sims)
            for table, result in zip(waiting, results, strict=True):
                table.play(result)
    return [table.episode() for table in tables if table.is_done]


def _stoppable(evaluator: Evaluator, should_stop: Callable[[], bool]) -> Evaluator:
    """A window network's search can take minutes, so it is broken off between two batches."""
    if not isinstance(evaluator, WindowEvaluator):
        return evaluator

    def evaluate(observations: np.ndarray) -> Any:
        if should_stop():
            raise Stopped
        return evaluator.function(observations)

    return WindowEvaluator(evaluate)


class _Table:
    """One game in progress. Until it is done, it is the network's turn."""

    def __init__(self, config: TrainConfig, generator: np.random.Generator) -> None:
        self._config, self._generator = config, generator
        self.game, self._opponent, self._seat = draw_start(config, generator)
        self.is_done = False
        self._winner: int | None = None
        self._decisions: list[Decision] = []
        self._ends_at_proof = generator.random() >= config.play_out_prob
        self._last_stone = draw_length(config, generator)
        self._heuristic = Heuristic(_HEURISTIC_EPSILON, int(generator.integers(2**32)))
        self._colony: list[Cell] | None = None
        self._let_opponent_play()

    def play(self, result: SearchResult) -> None:
        ply, mover = self.game.total_stones, self.game.current_player
        strays = self._generator.random() < self._config.stray_prob
        strays = strays and not result.proven and not self.game.threats(1 - mover)
        self._decisions.append(
            Decision(ply, result.cells, result.policy, result.value, result.proven, strays)
        )
        if strays:
            self._place(self._draw(result.cells, np.ones(len(result.cells))))
        elif result.proven or ply >= self._config.temp_threshold:
            self._place(result.best)
        else:
            self._place(self._draw(result.cells, result.policy))
        if result.proven and (self._ends_at_proof or self.is_done) and not self.game.is_over:
            self.is_done, self._winner = True, mover if result.proven > 0 else 1 - mover
        self._let_opponent_play()

    def episode(self) -> Episode:
        return Episode.from_decisions(
            self.game.moves,
            self._winner,
            self._decisions,
            self._opponent,
            self._config.value_lambda,
        )

    def _draw(self, cells: np.ndarray, weights: np.ndarray) -> Cell:
        totals = weights.cumsum()
        q, r = cells[totals.searchsorted(self._generator.random() * totals[-1])].tolist()
        return q, r

    def _place(self, cell: Cell) -> None:
        self.game.place(*cell)
        if self.game.is_over or self.game.total_stones >= self._last_stone:
            self.is_done, self._winner = True, self.game.winner

    def _let_opponent_play(self) -> None:
        while not self.is_done and (cell := self._opponent_cell()) is not None:
            self._place(cell)

    def _opponent_cell(self) -> Cell | None:
        """The outside opponent's stone. A colony's founder hands over once it is built."""
        if self.game.current_player != self._seat:
            return None
        if self._opponent == HEURISTIC:
            return self._heuristic.best_move(self.game)
        if self._opponent == COLONY and self._colony is None:
            self._colony = colony_cells(self.game, self._generator)
        while self._colony:
            if (cell := self._colony.pop(0)) not in self.game.stones:
                return cell
        return None
