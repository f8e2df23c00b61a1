"""The search from Python: budgets and results."""

import math
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.hexline.field import Field, field_with_room
from agents.mcts import kernels
from agents.mcts.evaluators import Evaluator, LineEvaluator, WindowEvaluator
from agents.mcts.settings import SearchSettings
from agents.mcts.tree import MOST_CHILDREN, MOST_WAITING, NODE, TREE
from hexenv import HexGame, checks
from hexenv.checks import Cell
from hexenv.engine.aim import DEFAULT_SIZE
from hexenv.engine.calls import aim_view
from hexenv.engine.canvas import CANVAS
from hexenv.engine.planes import PLANES
from hexenv.engine.state import Board
from hexenv.policies.protocol import in_play
from hexenv.search.solver import fresh_solver
from hexenv.search.workspace import working_copy

MOST_NODES = 1 << 23  # 256 MB. A search that fills them ends early.
_FIRST_NODES = 1 << 13
_SOLVER_TABLE_NODES = 1 << 13
_TIMED_SLICE = 16  # simulations between looks at the clock
_UNTIMED_SLICE = 2_048  # and between chances for Ctrl-C
_SLICE_LEAF_NODES = 64  # With a larger budget at each leaf, the slices shrink to match.
_LEAST_ROUNDS = 8  # A tree takes at most this share of its simulations in one batch.
_TIMED_LEAVES = 4


@dataclass(frozen=True, eq=False)
class SearchResult:
    """
    Attributes:
        cells: `(K, 2)`: the q and r of the root's children.
        policy: `(K,)`: their weights as a training target. A proof leaves only the best of them.
        best: The cell to play.
        value: For the mover, and exactly ±1 when proven.
        proven: 1 for a proven win, -1 for a proven loss, else 0.
        simulations: How many this search made.
    """

    cells: np.ndarray
    policy: np.ndarray
    best: Cell
    value: float
    proven: int
    simulations: int


class Searcher:
    """Searches games, and keeps their trees for the next call. Threads that share one queue."""

    def __init__(
        self, evaluator: Evaluator, settings: SearchSettings | None = None, seed: int | None = None
    ) -> None:
        self.evaluator, self.settings = evaluator, settings or SearchSettings()
        self._random = np.random.default_rng(checks.seed(seed))
        self._trees: dict[int, _Tree] = {}  # by the id of the game last searched
        self._field: Field | None = None
        self._lock = threading.Lock()
        self._canvases = np.zeros(1, CANVAS)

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
        solver = fresh_solver(_SOLVER_TABLE_NODES, wide=False)
        for tree, game in zip(trees, games, strict=True):
            if isinstance(self.evaluator, WindowEvaluator):
                aim_view(game._board, DEFAULT_SIZE)  # Its working copy cannot replay the game.
            tree.open(game, budget, solver, self._random)
        if isinstance(self.evaluator, WindowEvaluator):
            self._run_batches(self.evaluator, trees, solver, budget, deadline)
        else:
            for index, tree in enumerate(trees):
                share = (deadline - time.perf_counter()) / (len(trees) - index)
                self._run_lines(self.evaluator, tree, solver, time.perf_counter() + share)
        return [tree.result() for tree in trees]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_field": None, "_lock": None}  # Each search lays out its field.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _trees_for(self, games: Sequence[HexGame]) -> list["_Tree"]:
        """Each game's own tree, or else a spare one, which may be that of a copy of the game."""
        own = [self._trees.pop(id(game), None) for game in games]
        spare = list(self._trees.values())
        trees = [tree or (spare.pop() if spare else _Tree(self.settings)) for tree in own]
        self._trees = {id(game): tree for game, tree in zip(games, trees, strict=True)}
        return trees

    def _run_lines(
        self, evaluator: LineEvaluator, tree: "_Tree", solver: Board, deadline: float
    ) -> None:
        self._field = field = field_with_room(self._field, len(tree.board))
        step = _TIMED_SLICE if deadline < math.inf else _UNTIMED_SLICE
        step = -(-step * _SLICE_LEAF_NODES // max(self.settings.solver_nodes, _SLICE_LEAF_NODES))
        while True:
            done, used = kernels.simulate_lines(
                tree.board, tree.state, tree.nodes, solver, field, evaluator.model, step
            )
            if done or not tree.make_room(used, 1) or tree.is_out_of_time(deadline):
                return

    def _run_batches(
        self,
        evaluator: WindowEvaluator,
        trees: list["_Tree"],
        solver: Board,
        budget: int,
        deadline: float,
    ) -> None:
        size = self.settings.batch_size
        most = _TIMED_LEAVES if deadline < math.inf else -(-budget // _LEAST_ROUNDS)
        queue = list(trees)
        while queue:
            planes = np.empty((size, PLANES, DEFAULT_SIZE**2), np.float32)
            masks = np.empty((size, DEFAULT_SIZE**2), np.int8)
            share = min(-(-size // len(queue)), most, MOST_WAITING)
            asked, filled = [], 0
            while queue and filled < size:
                tree, rows = queue.pop(0), slice(filled, filled + share)
                state = tree.board, tree.state, tree.nodes, solver, self._canvases
                done, used, leaves = kernels.gather_leaves(*state, planes[rows], masks[rows])
                if not done:
                    asked.append((tree, slice(filled, filled + leaves), used))
                    filled += leaves
            if filled:
                observations = planes[:filled].reshape(filled, PLANES, DEFAULT_SIZE, DEFAULT_SIZE)
                logits, values = evaluator(observations, masks[:filled])
            for tree, rows, used in asked:
                if rows.stop > rows.start:
                    answers = masks[rows], logits[rows], values[rows]
                    kernels.take_answers(tree.board, tree.state, tree.nodes, *answers)
                if tree.make_room(used, 2 * share) and not tree.is_out_of_time(deadline):
                    queue.append(tree)


class _Tree:
    """One game's `TREE` and nodes, and the working copy of its board."""

    board: Board

    def __init__(self, settings: SearchSettings) -> None:
        self.state = state = np.zeros(1, TREE)
        self.nodes, self._spare = (np.empty(_FIRST_NODES, NODE) for _ in range(2))
        self._settings = settings
        state["c_puct"], state["gumbel"] = settings.c_puct, settings.gumbel
        state["noise_share"] = 0 if settings.gumbel else settings.dirichlet_epsilon
        state["adjacent_share"], state["far_share"] = (
            settings.blend_adjacent,
            settings.blend_distant,
        )
        state["leaf_nodes"], state["root_turns"] = settings.solver_nodes, settings.root_solver_turns
        state["root_nodes"] = settings.root_solver_nodes if settings.solver_nodes else 0
        state["nearest"], state["farthest"] = settings.distant_range

    def open(self, game: HexGame, budget: int, solver: Board, random: np.random.Generator) -> None:
        state, settings = self.state[0], self._settings
        state["budget"], state["seed"] = budget, random.bit_generator.random_raw() >> 1
        state["adds_distant"] = random.random() < settings.distant_prob
        if settings.gumbel:
            state["noise"] = random.gumbel(size=MOST_CHILDREN)
        elif settings.dirichlet_epsilon:
            state["noise"] = random.standard_gamma(settings.dirichlet_alpha, MOST_CHILDREN)
        if len(self._spare) < len(self.nodes):
            self._spare = np.empty(len(self.nodes), NODE)
        self.board = working_copy(game._board)
        self.nodes, self._spare = self._spare, self.nodes
        used = kernels.open_search(self.board, self.state, self._spare, self.nodes, solver)
        if used > MOST_NODES // 2 or not self.make_room(used, 1):  # It leaves too little room.
            state["used"] = 0
            self.open(game, budget, solver, random)

    def make_room(self, used: int, leaves: int) -> bool:
        """Whether so many more leaves fit, after growing if need be."""
        needed = used + leaves * MOST_CHILDREN
        if len(self.nodes) < needed <= MOST_NODES:
            grown = np.empty(min(max(4 * len(self.nodes), needed), MOST_NODES), NODE)
            grown.view(np.uint8)[: self.nodes.nbytes] = self.nodes.view(np.uint8)
            self.nodes = grown
        return needed <= len(self.nodes)

    def is_out_of_time(self, deadline: float) -> bool:
        """Whether a timed search should end: at its deadline, or at once if it has no choice."""
        if deadline == math.inf or not self.state["is_prepared"][0]:
            return False
        return self.nodes["children"][0] == 1 or time.perf_counter() >= deadline

    def result(self) -> SearchResult:
        cells, policy = np.empty((MOST_CHILDREN, 2), np.int64), np.empty(MOST_CHILDREN, np.float32)
        count, best, value, proven, made = kernels.summarise(self.state, self.nodes, cells, policy)
        q, r = cells[best].tolist()
        return SearchResult(cells[:count], policy[:count], (q, r), value, proven, made)
