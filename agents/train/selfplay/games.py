"""Plays the games of one self-play task, from their openings to their ends."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agents.mcts import Evaluator, Searcher, SearchResult, SearchSettings
from agents.train.config import SHORTEST_LIMIT, TrainConfig
from agents.train.episode import COLONY, HEURISTIC, SELF, Decision, Episode
from agents.train.state import Stopped
from hexenv import HexGame
from hexenv.checks import Cell
from hexenv.engine.cells import ORIGIN, steps_within, unpack
from hexenv.engine.state import DEFAULT_RADIUS
from hexenv.policies.baselines import Heuristic

_OPENING_SPREAD = 3  # Steps from the first stone.
_COLONY_SPREAD = 2  # Steps from the colony's first stone.
_COLONY_STONES = (2, 4)
_COLONY_DISTANCE = 6  # At least: too far for any window to join it to the other stones.
_SHORT_PARTS = 8

_HEURISTIC_EPSILON = 0.05


class Start(NamedTuple):
    """A new game. Against an outside opponent, `seat` is that opponent's."""

    game: HexGame
    opponent: str
    seat: int


def draw_start(config: TrainConfig, generator: np.random.Generator) -> Start:
    """A first stone and a few random ones near it, and who is to play on.

    The game has no stone limit: a search that saw one coming would value it as a draw.
    """
    first = _first_stone(config.board_radius, generator)
    game = HexGame.from_moves([first], board_radius=config.board_radius)
    stones = int(generator.integers(config.opening_stones + 1))
    for q, r in _shuffled_around(first, _OPENING_SPREAD, generator)[:stones]:
        game.place(q, r)
    if generator.random() < config.heuristic_prob:
        opponent = HEURISTIC
    else:
        opponent = COLONY if generator.random() < config.colony_prob else SELF
    return Start(game, opponent, int(generator.integers(2)))


def _first_stone(board_radius: int | None, generator: np.random.Generator) -> Cell:
    """On a bounded board, any cell that has room for the whole opening around it."""
    if board_radius is None:
        return 0, 0
    cells = [(0, 0), *_shuffled_around((0, 0), board_radius - _OPENING_SPREAD, generator)]
    return cells[generator.integers(len(cells))]


def draw_length(config: TrainConfig, generator: np.random.Generator) -> int:
    """The stone at which a game is cut off."""
    if config.short_prob and generator.random() < config.short_prob:
        return max(config.max_stones // _SHORT_PARTS, SHORTEST_LIMIT)
    return config.max_stones


def colony_cells(game: HexGame, generator: np.random.Generator) -> list[Cell]:
    """A few empty cells close together, the first of them in reach but far from every stone.

    There are none if the board has no room.
    """
    stones = np.array(game.moves)
    cells = np.array(game.legal_moves())
    dq, dr = np.moveaxis(cells[:, None] - stones, -1, 0)
    distances = ((abs(dq) + abs(dr) + abs(dq + dr)) // 2).min(axis=1)
    far = cells[distances == generator.integers(_COLONY_DISTANCE, DEFAULT_RADIUS + 1)]
    if not len(far):
        return []
    q, r = generator.choice(far).tolist()
    count = generator.integers(*_COLONY_STONES, endpoint=True)
    around = _shuffled_around((q, r), _COLONY_SPREAD, generator)
    if game.board_radius:
        around = [(a, b) for a, b in around if max(abs(a), abs(b), abs(a + b)) <= game.board_radius]
    return [(q, r), *around[: count - 1]]


def _shuffled_around(centre: Cell, spread: int, generator: np.random.Generator) -> list[Cell]:
    dq, dr = unpack(ORIGIN + generator.permutation(steps_within(spread)))
    return list(zip((centre[0] + dq).tolist(), (centre[1] + dr).tolist(), strict=True))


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
) -> Played:
    """Play the task's games side by side. If told to stop, give those that are finished."""
    generator = np.random.default_rng(task.seed)
    settings, seed = search_settings(task.config), int(generator.integers(2**32))
    searcher = Searcher(evaluator, settings, seed)
    games = [_Game(task.config, generator) for _ in range(task.games)]
    sims, simulations = task.config.mcts_sims, 0

    def poll() -> None:
        """A large network's search can take minutes, so it is broken off between two batches."""
        if should_stop():
            raise Stopped

    with suppress(Stopped):
        while (waiting := [each for each in games if not each.is_done]) and not should_stop():
            results = searcher.search([each.game for each in waiting], sims, poll=poll)
            for each, result in zip(waiting, results, strict=True):
                each.play(result)
                simulations += result.simulations
    return Played([each.episode() for each in games if each.is_done], simulations)


class _Game:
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
            self._config.board_radius,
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
            self._opponent = COLONY if self._colony else SELF
        while self._colony:
            if (cell := self._colony.pop(0)) not in self.game.stones:
                return cell
        return None
