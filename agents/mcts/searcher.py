"""The search from Python: its budgets, and its batches."""

import math
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.mcts import kernels
from agents.mcts.evaluators import BatchEvaluator, Evaluator, LineEvaluator, LineMemory
from agents.mcts.result import SearchResult, result_of
from agents.mcts.settings import SearchSettings
from agents.mcts.storage import Tree
from agents.mcts.tree import MOST_WAITING
from hexenv import HexGame, checks
from hexenv.engine.calls import update_view
from hexenv.engine.state import Board
from hexenv.engine.view.cache import new_view_caches
from hexenv.engine.view.placement import DEFAULT_WIDTH
from hexenv.engine.view.planes import PLANES
from hexenv.policies.protocol import in_play
from hexenv.search.solver import fresh_solver

SOLVER_TABLE_NODES = 1 << 13
_TIMED_SLICE = 16  # simulations between looks at the clock
_UNTIMED_SLICE = 2_048  # and between chances for Ctrl-C
_SLICE_LEAF_NODES = 64  # With a larger budget at each leaf, the slices shrink to match.
_SLICE_STONES = 100  # So they do with more stones on the board.
_LEAST_ROUNDS = 8  # A tree takes at most this share of its simulations in one batch.
_TIMED_LEAVES = 4


class Searcher:
    """Searches games, and keeps their trees for the next call. Threads that share one queue."""

    def __init__(
        self, evaluator: Evaluator, settings: SearchSettings | None = None, seed: int | None = None
    ) -> None:
        self.evaluator, self.settings = evaluator, settings or SearchSettings()
        self._random = np.random.default_rng(checks.seed(seed))
        self._trees: dict[int, Tree] = {}  # by the id of the game last searched
        self._memory = LineMemory()
        self._lock = threading.Lock()

    def reset(self, seed: int | None = None) -> None:
        """Forget the trees, but keep their memory."""
        with self._lock:
            self._random = np.random.default_rng(checks.seed(seed))
            for tree in self._trees.values():
                tree.state["used"] = 0

    def search(
        self, games: Sequence[HexGame], sims: int | None = None, seconds: float | None = None
    ) -> list[SearchResult]:
        """Search each game for its next stone: `sims` simulations, or `seconds` for them all."""
        deadline = math.inf if seconds is None else time.perf_counter() + seconds
        if sims is None and (seconds is None or self.settings.gumbel):
            raise ValueError("a search needs sims, or else seconds and no gumbel")
        budget = sys.maxsize if sims is None else checks.integer("sims", sims, 1, 1 << 30)
        games = [in_play(game) for game in games]
        with self._lock:  # The kernels release the GIL.
            try:
                return self._search(games, budget, deadline)
            except BaseException:
                self._trees.clear()  # They may be halfway through a simulation.
                raise

    def _search(self, games: list[HexGame], budget: int, deadline: float) -> list[SearchResult]:
        trees = self._trees_for(games)
        solver = fresh_solver(SOLVER_TABLE_NODES, wide=False)
        for tree, game in zip(trees, games, strict=True):
            if isinstance(self.evaluator, BatchEvaluator):
                update_view(game._board, DEFAULT_WIDTH)  # Its working copy cannot replay the game.
            tree.open(game, budget, solver, self._random)
        if isinstance(self.evaluator, BatchEvaluator):
            self._run_batches(self.evaluator, trees, solver, budget, deadline)
        else:
            for index, tree in enumerate(trees):
                share = (deadline - time.perf_counter()) / (len(trees) - index)
                self._run_lines(self.evaluator, tree, solver, time.perf_counter() + share)
        return [result_of(tree.state, tree.nodes) for tree in trees]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memory": LineMemory(), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.pop("_canvases", None)  # Release 1 kept this working memory.
        vars(self).update(state, _lock=threading.Lock())

    def _trees_for(self, games: Sequence[HexGame]) -> list[Tree]:
        """Each game's own tree, or else a spare one, which may be that of a copy of the game."""
        own = [self._trees.pop(id(game), None) for game in games]
        spare = list(self._trees.values())
        trees = [tree or (spare.pop() if spare else Tree(self.settings)) for tree in own]
        self._trees = {id(game): tree for game, tree in zip(games, trees, strict=True)}
        return trees

    def _run_lines(
        self, evaluator: LineEvaluator, tree: Tree, solver: Board, deadline: float
    ) -> None:
        network = self._memory.network(tree.board, evaluator.model)
        step = _TIMED_SLICE if deadline < math.inf else _UNTIMED_SLICE
        step = -(-step * _SLICE_LEAF_NODES // max(self.settings.solver_nodes, _SLICE_LEAF_NODES))
        step = -(-step * _SLICE_STONES // max(int(tree.board["stones"][0]), _SLICE_STONES))
        while True:
            done, used = kernels.simulate_lines(
                tree.board, tree.state, tree.nodes, solver, *network, step
            )
            if done or not tree.make_room(used, 1) or tree.is_out_of_time(deadline):
                return

    def _run_batches(
        self,
        evaluator: BatchEvaluator,
        trees: list[Tree],
        solver: Board,
        budget: int,
        deadline: float,
    ) -> None:
        size = self.settings.batch_size
        most = _TIMED_LEAVES if deadline < math.inf else -(-budget // _LEAST_ROUNDS)
        queue, view_cache = list(trees), new_view_caches(1, DEFAULT_WIDTH)[0]
        while queue:
            planes = np.empty((size, PLANES, DEFAULT_WIDTH**2), np.float32)
            masks = np.empty((size, DEFAULT_WIDTH**2), np.int8)
            share = min(-(-size // len(queue)), most, MOST_WAITING)
            asked, filled = [], 0
            while queue and filled < size:
                tree, rows = queue.pop(0), slice(filled, filled + share)
                state = tree.board, tree.state, tree.nodes, solver, view_cache
                done, used, leaves = kernels.gather_leaves(*state, planes[rows], masks[rows])
                if not done:
                    asked.append((tree, slice(filled, filled + leaves), used))
                    filled += leaves
            if filled:
                observations = planes[:filled].reshape(filled, PLANES, DEFAULT_WIDTH, DEFAULT_WIDTH)
                logits, values = evaluator(observations, masks[:filled])
            for tree, rows, used in asked:
                if rows.stop > rows.start:
                    answers = masks[rows], logits[rows], values[rows]
                    kernels.take_answers(tree.board, tree.state, tree.nodes, *answers)
                if tree.make_room(used, 2 * share) and not tree.is_out_of_time(deadline):
                    queue.append(tree)
