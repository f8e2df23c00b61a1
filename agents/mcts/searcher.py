"""The search from Python: its budgets, and its batches."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np

from agents.mcts import kernels
from agents.mcts.analysis import Analysis, analysis_of
from agents.mcts.budget import Budget
from agents.mcts.evaluators import Evaluator, LineEvaluator, LineMemory, answer_of
from agents.mcts.networks import Model
from agents.mcts.result import SearchResult, result_of
from agents.mcts.settings import MOST_THREADS, SearchSettings
from agents.mcts.storage import Tree
from agents.mcts.tree import MOST_DEPTH, MOST_WAITING
from hexenv import GameBatch, HexGame, checks
from hexenv.policies.protocol import in_play
from hexenv.search.solver import Solvers, fresh_solver

SOLVER_NODES_PER_SIMULATION = 8  # to size its table by
# Kernels see neither the clock nor Ctrl-C, so they run in slices. Those change no result.
_SLICE_SECONDS, _LEAST_SLICES = 0.001, 100
_FIRST_SLICE_NODES = 10_000  # of the solver at the leaves, in an untimed search
_FIRST_SLICE = 256
_LEAST_ROUNDS = 8  # A tree takes at most this share of its simulations in one batch.
_TIMED_LEAVES = 4

Poll = Callable[[], None]


class Searcher:
    """Searches games, and keeps their trees for the next call. Threads that share one queue."""

    def __init__(
        self, evaluator: Evaluator, settings: SearchSettings | None = None, seed: int | None = None
    ) -> None:
        self.evaluator, self.settings = evaluator, settings or SearchSettings()
        self._random = np.random.default_rng(checks.seed(seed))
        self._trees: dict[int, Tree] = {}  # by the id of the game last searched
        self._memories = [LineMemory() for _ in range(self.settings.threads)]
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
                tree.forget()

    def search(
        self,
        games: Sequence[HexGame],
        sims: int | None = None,
        seconds: float | None = None,
        poll: Poll = lambda: None,
    ) -> list[SearchResult]:
        """Search each game for its next stone: `sims` simulations, or `seconds` for them all.

        `poll` is called before each batch of leaves, and may raise to break a long search off.
        """
        if sims is None and (seconds is None or self.settings.gumbel):
            raise ValueError("a search needs sims, or else seconds and no gumbel")
        sims = None if sims is None else checks.integer("sims", sims, 1, 1 << 30)
        budget = Budget(sims, math.inf if seconds is None else checks.number("seconds", seconds, 0))
        return self.search_within(games, budget, poll)

    def search_within(
        self, games: Sequence[HexGame], budget: Budget, poll: Poll = lambda: None
    ) -> list[SearchResult]:
        games = [in_play(game) for game in games]
        with self._lock:  # The kernels release the GIL.
            try:
                trees, solver = self._trees_for(games), solver_for(budget, self.settings)
                for tree, game in zip(trees, games, strict=True):
                    tree.open(game, budget, solver, self._random)
                if self.model is None and self.settings.threads == 1:
                    self._run_batches(games, trees, poll, budget, 0, solver)
                else:
                    for index, (tree, game) in enumerate(zip(trees, games, strict=True)):
                        self._run(game, tree, poll, budget.share(len(games) - index), solver)
                return [result_of(tree.state, tree.nodes) for tree in trees]
            except BaseException:
                self._trees.clear()  # They may be halfway through a simulation.
                raise

    def analyze(
        self, game: HexGame, sims: int | None = None, seconds: float | None = None
    ) -> Analysis:
        """What `search` would find in one game. A copy does the work, so it leaves no trace."""
        copy = Searcher(self.evaluator, replace(self.settings, temperature=0))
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

    def _run(self, game: HexGame, tree: Tree, poll: Poll, budget: Budget, solver: Solvers) -> None:
        """One thread prepares the root, all of them spend the budget, and one checks the turn."""
        run = partial(self._run_batches, [game], [tree], poll)
        if self.model is not None:
            run = partial(self._run_compiled, self.model, tree)
        if self.settings.threads > 1:
            state = tree.state[0]
            state["is_shared"], state["budget"] = True, 0
            run(budget, 0, solver)
            state["budget"] = budget.simulations

            def take_part(thread: int) -> None:
                try:
                    run(budget, thread, solver_for(budget, self.settings) if thread else solver)
                finally:
                    state["budget"] = 0  # That ends the others' parts too.

            others = [
                _pool(os.getpid()).submit(take_part, k) for k in range(1, self.settings.threads)
            ]
            try:
                take_part(0)
            finally:
                wait(others)
            for other in others:
                other.result()
            state["is_shared"] = False
        run(budget, 0, solver)

    def _run_compiled(
        self, model: Model, tree: Tree, budget: Budget, thread: int, solver: Solvers
    ) -> None:
        network = self._memories[thread].network(tree.arrays(thread)[0], model)
        step = min(_FIRST_SLICE_NODES // (self.settings.solver_nodes + 1) + 1, _FIRST_SLICE)
        step, seconds = step if budget.seconds == math.inf else 1, budget.seconds / _LEAST_SLICES
        while True:
            began = perf_counter()
            done, used, runner_up = kernels.simulate_lines(
                *tree.arrays(thread), solver, *network, step
            )
            if done:
                return
            if not _goes_on(tree, budget, used, 1, runner_up):
                kernels.simulate_lines(*tree.arrays(thread), solver, *network, 0)
                return
            is_short = perf_counter() - began < min(seconds, _SLICE_SECONDS) / 2
            step = 2 * step if is_short else step - step // 4
            step = 1 if tree.state["budget"][0] == 0 else step  # A check can take long.

    def _run_batches(
        self,
        games: Sequence[HexGame],
        trees: list[Tree],
        poll: Poll,
        budget: Budget,
        thread: int,
        solver: Solvers,
    ) -> None:
        roots = GameBatch(games, self.evaluator.window)
        size, queue = self.settings.batch_size, list(enumerate(trees))
        most = (
            _TIMED_LEAVES if budget.seconds < math.inf else -(-budget.simulations // _LEAST_ROUNDS)
        )
        moves, (origins, depths) = np.empty((size, MOST_DEPTH, 2), int), np.empty((2, size), int)
        while queue:
            share, asked, filled = min(-(-size // len(queue)), most, MOST_WAITING), [], 0
            while queue and filled < size:
                (game, tree), rows = queue.pop(0), slice(filled, filled + share)
                found = kernels.gather_leaves(
                    *tree.arrays(thread), solver, moves[rows], depths[rows]
                )
                done, used, leaves, runner_up = found
                if not done:
                    asked.append((game, tree, slice(filled, filled + leaves), used, runner_up))
                    origins[rows], filled = game, filled + leaves
            if filled:
                poll()
                batch = roots._continued(origins[:filled], moves[:filled], depths[:filled])
                cells, logits, values = answer_of(self.evaluator, batch)
            for game, tree, rows, used, runner_up in asked:
                if rows.stop > rows.start:
                    answer = cells[rows], logits[rows], values[rows]
                    kernels.take_answers(*tree.arrays(thread), solver, *answer)
                if _goes_on(tree, budget, used, 2 * share, runner_up):
                    queue.append((game, tree))


def solver_for(budget: Budget, settings: SearchSettings) -> Solvers:
    nodes = budget.expected * SOLVER_NODES_PER_SIMULATION + budget.solver_nodes(settings)[1]
    return fresh_solver(nodes, wide=True)  # Three stones in a row win only by a far spare stone.


def _goes_on(tree: Tree, budget: Budget, used: int, leaves: int, runner_up: float) -> bool:
    """After a slice. When the time is spent, the search is told to check its turn."""
    if budget.is_spent(runner_up):
        tree.state["budget"] = 0
    return tree.make_room(used, leaves) and not (budget.is_over() and tree.state["is_prepared"][0])


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """Threads keep their solvers from one search to the next. A forked process needs its own."""
    return ThreadPoolExecutor(4 * MOST_THREADS, thread_name_prefix="search")
