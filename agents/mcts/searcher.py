"""The search from Python: its budgets, and its batches."""

import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from agents.hexline.model import Model
from agents.mcts import kernels
from agents.mcts.analysis import Analysis, analysis_of
from agents.mcts.evaluators import Evaluator, LineEvaluator, LineMemory, answer_of
from agents.mcts.result import SearchResult, result_of
from agents.mcts.settings import SearchSettings
from agents.mcts.storage import Tree
from agents.mcts.tree import MOST_DEPTH, MOST_WAITING
from hexenv import GameBatch, HexGame, checks
from hexenv.policies.protocol import in_play
from hexenv.search.solver import Solvers, fresh_solver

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

    @property
    def model(self) -> Model | None:
        """Where the fast path is chosen. Without a model, leaves go out as a `GameBatch`."""
        return self.evaluator.model if isinstance(self.evaluator, LineEvaluator) else None

    def reset(self, seed: int | None = None) -> None:
        """Forget the trees, but keep their memory."""
        with self._lock:
            self._random = np.random.default_rng(checks.seed(seed))
            for tree in self._trees.values():
                tree.state["used"] = 0

    def search(
        self,
        games: Sequence[HexGame],
        sims: int | None = None,
        seconds: float | None = None,
        poll: Callable[[], None] = lambda: None,
    ) -> list[SearchResult]:
        """Search each game for its next stone: `sims` simulations, or `seconds` for them all.

        `poll` is called before each batch of leaves, and may raise to break a long search off.
        """
        deadline = math.inf if seconds is None else time.perf_counter() + seconds
        if sims is None and (seconds is None or self.settings.gumbel):
            raise ValueError("a search needs sims, or else seconds and no gumbel")
        budget = sys.maxsize if sims is None else checks.integer("sims", sims, 1, 1 << 30)
        games = [in_play(game) for game in games]
        with self._lock:  # The kernels release the GIL.
            try:
                trees, solver = self._trees_for(games), fresh_solver(SOLVER_TABLE_NODES, wide=False)
                for tree, game in zip(trees, games, strict=True):
                    tree.open(game, budget, solver, self._random)
                if self.model is None:
                    roots = GameBatch(games, self.evaluator.window)
                    self._run_batches(roots, trees, solver, budget, deadline, poll)
                else:
                    self._run_compiled(self.model, trees, solver, deadline)
                return [result_of(tree.state, tree.nodes) for tree in trees]
            except BaseException:
                self._trees.clear()  # They may be halfway through a simulation.
                raise

    def analyze(
        self, game: HexGame, sims: int | None = None, seconds: float | None = None
    ) -> Analysis:
        """What `search` would find in one game. A copy does the work, so it leaves no trace."""
        copy = Searcher(self.evaluator, self.settings)
        with self._lock:
            copy.load_plain(self.to_plain())
        (result,), (tree,) = copy.search([game], sims, seconds), copy._trees.values()
        return analysis_of(game, self.evaluator, result, tree.nodes)

    def to_plain(self) -> dict[str, Any]:
        """What a searcher with the same evaluator and settings needs, to go on as this one."""
        trees = [tree.to_plain() for tree in self._trees.values()]
        return {"random": self._random.bit_generator.state, "trees": trees}

    def load_plain(self, state: dict[str, Any]) -> None:
        self._random.bit_generator.state = state["random"]
        self._trees = {index: Tree(self.settings) for index in range(len(state["trees"]))}
        for tree, stored in zip(self._trees.values(), state["trees"], strict=True):
            tree.load_plain(*stored)

    def __getstate__(self) -> dict[str, Any]:
        return {"evaluator": self.evaluator, "settings": self.settings, "plain": self.to_plain()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        plain = state.get("plain") or self.to_plain()  # Release 1 pickled all its attributes.
        self.__dict__ = vars(Searcher(self.evaluator, self.settings))
        self.load_plain(plain)

    def _trees_for(self, games: Sequence[HexGame]) -> list[Tree]:
        """Each game's own tree, or else a spare one, which may be that of a copy of the game."""
        own = [self._trees.pop(id(game), None) for game in games]
        spare = list(self._trees.values())
        trees = [tree or (spare.pop() if spare else Tree(self.settings)) for tree in own]
        self._trees = {id(game): tree for game, tree in zip(games, trees, strict=True)}
        return trees

    def _run_compiled(self, model: Model, trees: list[Tree], solver: Solvers, end: float) -> None:
        for index, tree in enumerate(trees):
            deadline = (now := time.perf_counter()) + (end - now) / (len(trees) - index)
            network = self._memory.network(tree.board, model)
            step = self._simulations_per_call(tree, is_timed=end < math.inf)
            while True:
                done, used = kernels.simulate_lines(*tree.arrays, solver, *network, step)
                if done or not tree.make_room(used, 1) or tree.is_out_of_time(deadline):
                    break

    def _simulations_per_call(self, tree: Tree, is_timed: bool) -> int:
        step = _TIMED_SLICE if is_timed else _UNTIMED_SLICE
        step = -(-step * _SLICE_LEAF_NODES // max(self.settings.solver_nodes, _SLICE_LEAF_NODES))
        return -(-step * _SLICE_STONES // max(int(tree.board["stones"][0]), _SLICE_STONES))

    def _run_batches(
        self,
        roots: GameBatch,
        trees: list[Tree],
        solver: Solvers,
        budget: int,
        deadline: float,
        poll: Callable[[], None],
    ) -> None:
        size, queue = self.settings.batch_size, list(enumerate(trees))
        most = _TIMED_LEAVES if deadline < math.inf else -(-budget // _LEAST_ROUNDS)
        moves, (games, depths) = np.empty((size, MOST_DEPTH, 2), int), np.empty((2, size), int)
        while queue:
            share, asked, filled = min(-(-size // len(queue)), most, MOST_WAITING), [], 0
            while queue and filled < size:
                (game, tree), rows = queue.pop(0), slice(filled, filled + share)
                found = kernels.gather_leaves(*tree.arrays, solver, moves[rows], depths[rows])
                done, used, leaves = found
                if not done:
                    asked.append((game, tree, slice(filled, filled + leaves), used))
                    games[rows], filled = game, filled + leaves
            if filled:
                poll()
                batch = roots._continued(games[:filled], moves[:filled], depths[:filled])
                cells, logits, values = answer_of(self.evaluator, batch)
            for game, tree, rows, used in asked:
                if rows.stop > rows.start:
                    kernels.take_answers(*tree.arrays, cells[rows], logits[rows], values[rows])
                if tree.make_room(used, 2 * share) and not tree.is_out_of_time(deadline):
                    queue.append((game, tree))
