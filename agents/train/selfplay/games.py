"""Plays the games of one self-play task, from their openings to their ends."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from agents.mcts import Evaluator, Searcher, SearchResult, SearchSettings
from agents.train.config import TrainConfig
from agents.train.episode import COLONY, HEURISTIC, LEAGUE, SELF, Decision, Episode
from agents.train.selfplay.starts import colony_cells, draw_length, draw_start
from agents.train.state import Stopped
from hexenv import Policy, checks, make_policy
from hexenv.checks import Cell
from hexenv.policies.baselines import Heuristic
from hexenv.policies.grammar import public_name
from hexenv.policies.protocol import close_all

_HEURISTIC_EPSILON = 0.05
_MODEL = "model"
_OPPONENTS_NAMES = {SELF: _MODEL, HEURISTIC: HEURISTIC, COLONY: f"{COLONY}, then {_MODEL}"}


@dataclass(frozen=True)
class Task:
    """Games for one worker. They depend on this and on the network alone."""

    config: TrainConfig
    games: int
    seed: int


class Played(NamedTuple):
    """A task's games, and what they took. `remote_seconds` is CPU time in another process."""

    episodes: list[Episode]
    simulations: int
    remote_seconds: float = 0.0


def search_settings(config: TrainConfig) -> SearchSettings:
    return SearchSettings(
        c_puct=config.c_puct,
        solver_nodes=config.solver_nodes,
        root_solver_nodes=config.root_solver_nodes if config.use_ab_hybrid else 0,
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


class League:
    """The `opponents` of one task. Each is made when it is first drawn."""

    def __init__(self, config: TrainConfig) -> None:
        self._specs, self._made = config.opponents or (), dict[str, Policy]()

    def draw(self, generator: np.random.Generator) -> tuple[str, Policy]:
        """A spec, and its policy."""
        if (spec := self._specs[generator.integers(len(self._specs))]) not in self._made:
            self._made[spec] = make_policy(spec, int(generator.integers(2**32)))
        return spec, self._made[spec]

    def close(self) -> None:
        close_all(self._made.values())


def play_task(
    evaluator: Evaluator, task: Task, should_stop: Callable[[], bool] = lambda: False
) -> Played:
    """Play the task's games side by side. If told to stop, give those that are finished."""
    generator = np.random.default_rng(task.seed)
    settings, seed = search_settings(task.config), int(generator.integers(2**32))
    searcher = Searcher(evaluator, settings, seed)
    league, games = League(task.config), list[_Game]()
    sims, simulations = task.config.mcts_sims, 0

    def poll() -> None:
        """A large network's search can take minutes, so it is broken off between two batches."""
        if should_stop():
            raise Stopped

    with suppress(Stopped), closing(league), evaluator._joined():
        games += [_Game(task.config, league, generator) for _ in range(task.games)]
        while (waiting := [each for each in games if not each.is_done]) and not should_stop():
            if searcher.model is not None:  # It gains by one game's positions coming in a row.
                waiting = waiting[:1]
            results = searcher.search([each.game for each in waiting], sims, poll=poll)
            for each, result in zip(waiting, results, strict=True):
                each.play(result)
                simulations += result.simulations
    return Played([each.episode() for each in games if each.is_done], simulations)


class _Game:
    """One game in progress. Until it is done, it is the network's turn."""

    def __init__(self, config: TrainConfig, league: League, generator: np.random.Generator) -> None:
        self._config, self._generator = config, generator
        self.game, self._opponent, self._seat = draw_start(config, generator)
        self.is_done, self._given_stones = False, self.game.total_stones
        self._winner: int | None = None
        self._decisions: list[Decision] = []
        self._ends_at_proof = generator.random() >= config.play_out_prob
        self._last_stone = draw_length(config, generator, self.game.total_stones)
        self._heuristic = Heuristic(_HEURISTIC_EPSILON, int(generator.integers(2**32)))
        self._colony: list[Cell] | None = None
        if self._opponent == LEAGUE:
            self._rivals_spec, self._rival = league.draw(generator)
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
        episode = Episode.from_decisions(
            self.game.moves,
            self._winner,
            self._decisions,
            self._opponent,
            self._config.value_lambda,
            self._config.board_radius,
        )
        other = _OPPONENTS_NAMES.get(self._opponent) or public_name(self._rivals_spec)
        players = (other, _MODEL) if self._seat == 0 else (_MODEL, other)
        return replace(episode, players=players, given_stones=self._given_stones)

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

    def _rivals_cell(self) -> Cell:
        """It is a policy target too, so that the search learns what to expect of this opponent."""
        cell = checks.cell(f"the move of {self._rival!r}", self._rival.best_move(self.game.clone()))
        self._decisions.append(
            Decision(self.game.total_stones, np.array([cell]), np.ones(1), np.nan)
        )
        return cell

    def _opponent_cell(self) -> Cell | None:
        """The outside opponent's stone. A colony's founder hands over once it is built."""
        if self.game.current_player != self._seat:
            return None
        if self._opponent == LEAGUE:
            return self._rivals_cell()
        if self._opponent == HEURISTIC:
            return self._heuristic.best_move(self.game)
        if self._opponent == COLONY and self._colony is None:
            self._colony = colony_cells(self.game, self._generator)
            self._opponent = COLONY if self._colony else SELF
        while self._colony:
            if (cell := self._colony.pop(0)) not in self.game.stones:
                return cell
        return None
