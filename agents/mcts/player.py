"""The search as a policy."""

import math
from threading import Event
from time import perf_counter
from typing import Any

import numpy as np

from agents.mcts.analysis import Analysis
from agents.mcts.budget import Budget
from agents.mcts.bulk import BulkSearch
from agents.mcts.evaluators import Evaluator, WindowEvaluator
from agents.mcts.result import SearchResult
from agents.mcts.searcher import Searcher
from agents.mcts.settings import SearchSettings
from hexenv import HexGame, checks
from hexenv.checks import Cell
from hexenv.engine.cells import NO_CELL, unpack
from hexenv.policies.protocol import Timed, TurnKeeper, in_play

DEFAULT_SOLVER_NODES = SearchSettings.solver_nodes
FIRST_STONE_SHARE = 0.8  # of a turn's time; the second stone also inherits the first's subtree
MOST_CLOCK_SHARE = 0.3  # of what remains, for a turn whose choice is close
_LEAST_CLOCK = 1e-6

# Kernels differ by the axes of the model, if any, and a player that makes mistakes has one more.
_loaded: set[tuple[int | None, bool]] = set()


class TreePlayer(Timed):
    """Searches anew for each stone, keeping the subtree. `agents.Bot` explains the arguments."""

    # What a pickle of release 1 lacks.
    _threads, _is_level, _lapse = 1, False, 0.0

    def __init__(
        self,
        evaluator: Evaluator,
        sims: int,
        time: float | None,
        temperature: float,
        solver_nodes: int,
        seed: int | None,
        oversight: float = 0.0,
        threads: int = 1,
        lapse: float = 0.0,
        is_level: bool = False,
    ) -> None:
        """`oversight` and `lapse` are the chances of `mistakes`, which need a line network.

        One that `is_level` keeps to its `sims`, whatever time it is given.
        """
        self.sims = checks.integer("sims", sims, 1, 1 << 30)
        self.time = self._time = None if time is None else checks.positive("time", time)
        settings = SearchSettings(
            solver_nodes=solver_nodes, temperature=temperature, threads=threads
        )
        self.evaluator, self.solver_nodes, self._temperature = evaluator, solver_nodes, temperature
        self._searcher, self._oversight = Searcher(evaluator, settings), oversight
        self._threads, self._is_level, self._lapse = threads, is_level, lapse
        self._stop, self._increment = Event(), 0.0
        self._bulk: BulkSearch | None = None
        if (model := self._searcher.model) is not None:
            self._bulk = BulkSearch(model, settings, self.sims, oversight, lapse)
        self.reset(seed)

    @property
    def batched(self) -> BulkSearch | None:
        """The search for many games at once, if it plays as this one does."""
        return None if self._seconds or self._threads > 1 else self._bulk

    def reset(self, seed: int | None = None) -> None:
        for searcher in self._searchers:
            searcher.reset(seed)
        self._random, self._turns = np.random.default_rng(seed), TurnKeeper()
        self._forget_clock()
        if self.time:
            self._load_kernels()

    def set_time(self, seconds: float | None) -> None:
        super().set_time(seconds)
        self._load_kernels()

    def set_clock(self, remaining: float, increment: float) -> None:
        super().set_clock(remaining, increment)
        self._increment = increment
        self._load_kernels()

    def stop(self) -> None:
        self._stop.set()

    def to_plain(self) -> dict[str, Any]:
        """Its `settings`, which make a player like it, and what `load_plain` then takes."""
        settings = {"sims": self.sims, "time": self.time, "solver_nodes": self.solver_nodes}
        settings |= {
            "temperature": self._temperature,
            "oversight": self._oversight,
            "lapse": self._lapse,
        }
        return {
            "settings": settings | {"threads": self._threads, "is_level": self._is_level},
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
        if self._seconds:
            return self._turns.next_stone(in_play(game), self._timed_turn)
        return self._mistaken_move(game) or self.search(game).best

    def search(self, game: HexGame, share: float = 1.0) -> SearchResult:
        """With that share of a turn's time, if it is timed."""
        self._stop.clear()
        return self._search(game, share * (self._seconds or math.inf))

    def move_and_policy(self, game: HexGame) -> tuple[Cell, dict[Cell, float]]:
        if cell := self._mistaken_move(game):
            return cell, {cell: 1.0}
        is_first = in_play(game).stones_left > 1
        result = self.search(game, FIRST_STONE_SHARE if is_first else 1 - FIRST_STONE_SHARE)
        return result.best, result.shares()

    def analyze(self, game: HexGame) -> Analysis:
        searcher, sims = self._effort_for(game)
        return searcher.analyze(game, sims, self._seconds)

    def __repr__(self) -> str:
        effort = f"time={self.time}" if self.time else f"sims={self.sims}"
        return f"mcts, {effort}" + f", threads={self._threads}" * (self._threads > 1)

    def _effort_for(self, game: HexGame) -> tuple[Searcher, int | None]:
        """What searches `game`, and with how many simulations unless only its time counts."""
        return self._searcher, self.sims if self._is_level or not self._seconds else None

    def _search(self, game: HexGame, seconds: float, most: float | None = None) -> SearchResult:
        searcher, sims = self._effort_for(game)
        return searcher.search_within([game], Budget(sims, seconds, most, self._stop))[0]

    def _mistaken_move(self, game: HexGame) -> Cell | None:
        if not (self._bulk and (self._oversight or self._lapse)):
            return None
        cell = self._bulk.mistaken_move(in_play(game)._board, int(self._random.integers(1 << 62)))
        return None if cell == NO_CELL else unpack(cell)

    def _timed_turn(self, game: HexGame) -> list[Cell]:
        """On a clock, a close choice may take more than the turn's share, up to `limit`."""
        began, game, turn = perf_counter(), game.clone(), []
        seconds = limit = self._seconds or 0.0
        if self._remaining:
            limit = max(seconds, MOST_CLOCK_SHARE * self._remaining)
            limit = min(limit, self._given_time or self.time or math.inf)
        self._stop.clear()
        for share in (FIRST_STONE_SHARE, 1.0)[-game.stones_left :]:
            if not game.is_over:
                used = perf_counter() - began
                most = share * (limit - used) if limit > seconds else None
                usual = share * (
                    seconds - (min(used, FIRST_STONE_SHARE * seconds) if most else used)
                )
                turn.append(self._mistaken_move(game) or self._search(game, usual, most).best)
                game.place(*turn[-1])
        if self._remaining:  # It keeps the clock itself, until it is told again.
            left = max(self._remaining - (perf_counter() - began), _LEAST_CLOCK)
            self.set_clock(left + self._increment, self._increment)
        return turn

    def _load_kernels(self) -> None:
        """Now, so that no turn's time goes on it."""
        kind = getattr(self._searcher.model, "ndim", None), bool(self._oversight or self._lapse)
        if kind in _loaded:
            return
        game = HexGame.from_moves([(0, 0)])
        TurnKeeper().next_stone(game, lambda _: [(0, 1), (0, 2)])
        Searcher(self.evaluator if self._bulk else _Checked(uniform)).search([game], sims=2)
        if self._bulk and kind[1]:
            self._bulk.mistaken_move(game._board, 0)
        _loaded.add(kind)


class _Checked(WindowEvaluator):
    """Uses the view's kernels, and also those that check the answers of a user's evaluator."""

    _is_trusted = False


def uniform(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A network that prefers no cell and no player."""
    return np.zeros((len(observations), observations[0, 0].size)), np.zeros(len(observations))
