"""Batched search: a move for each of many games, with no Python between the games."""

import threading
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt

from agents.mcts.budget import Budget
from agents.mcts.evaluators import LineMemory
from agents.mcts.kernels import run_simulations
from agents.mcts.mistakes import mistaken_cell, mistaken_move
from agents.mcts.networks import Accumulator, Layers, Model
from agents.mcts.root import MOST_CHECKS, settle_root
from agents.mcts.searcher import solver_for
from agents.mcts.selection import best_child
from agents.mcts.settings import SearchSettings
from agents.mcts.storage import MOST_NODES, new_state, table_mask
from agents.mcts.tree import MOST_CHILDREN, NODE, ROOT, WORK, Nodes, Trees, Works, reuse_subtree
from hexenv import GameBatch, IllegalMoveError, checks
from hexenv.engine.bits import mix
from hexenv.engine.board import position_hash
from hexenv.engine.cells import NO_CELL, Integers, unpack
from hexenv.engine.jit import threaded_kernel
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    STONE_LIMIT,
    Board,
    Boards,
    capacity_of,
    is_over,
    new_boards,
)
from hexenv.search.best_first import forget
from hexenv.search.solver import Solvers
from hexenv.search.workspace import SEARCH_STONES, refill

_SIMULATIONS_PER_CALL = 20_000  # between chances for Ctrl-C
_NO_LIMIT = 1 << 62


class _ThreadMemory(threading.local):
    def __init__(self) -> None:
        self.searches: WeakKeyDictionary[BulkSearch, tuple[Trees, Nodes, Works, LineMemory]]
        self.searches, self._stones = WeakKeyDictionary(), -1

    def board(self, stones: int) -> Board:
        """With room to search from so many stones."""
        if self._stones < stones:
            self._board = new_boards(1, stones + SEARCH_STONES, STONE_LIMIT, DEFAULT_RADIUS)[0]
            self._stones = stones
        return self._board


_THREAD = _ThreadMemory()


class BulkSearch:
    """A move depends on its game and that game's seed alone, so no tree is kept."""

    def __init__(
        self,
        model: Model,
        settings: SearchSettings,
        sims: int,
        oversight: float,
        lapse: float,
    ) -> None:
        self._model, self._settings, self._sims = model, settings, sims
        self._oversight, self._lapse = oversight, lapse

    def __call__(self, games: GameBatch, seeds: npt.ArrayLike) -> Integers:
        """The `(q, r)` of each game's next stone."""
        seeds, boards = checks.integers("seeds", seeds, (len(games),)), games._boards
        state, nodes, works, memory = self._memory()
        spare = _THREAD.board(capacity_of(boards[0]) if len(games) else 0)
        network = memory.network(spare, self._model)
        cells, step = np.empty((len(games), 2), np.int64), -(-_SIMULATIONS_PER_CALL // self._sims)
        for start in range(0, len(games), step):
            part, solver = (
                slice(start, start + step),
                solver_for(Budget(self._sims), self._settings),
            )
            search = self._sims, spare, state, nodes, works, solver, *network
            if not _choose_cells(boards[part], seeds[part], cells[part], *search):
                raise IllegalMoveError("there is no move to choose: a game of the batch is over")
        return cells

    def mistaken_move(self, board: Board, seed: int) -> int:
        """One game's `mistaken_cell`."""
        (state, _, works, memory), spare = self._memory(), _THREAD.board(capacity_of(board))
        state["seed"], solver = seed, solver_for(Budget(1), self._settings)
        return mistaken_move(
            board, spare, state, works, solver, *memory.network(spare, self._model)
        )

    def _memory(self) -> tuple[Trees, Nodes, Works, LineMemory]:
        """This thread's, since kernels release the GIL."""
        if self not in (mine := _THREAD.searches):
            state = new_state(self._settings)
            state["table_mask"] = table_mask(self._sims)
            state["oversight"], state["lapse"] = self._oversight, self._lapse
            rows = min((self._sims + MOST_CHECKS) * MOST_CHILDREN, MOST_NODES)  # Few are touched.
            mine[self] = state, np.empty(rows, NODE), np.zeros(1, WORK), LineMemory()
        return mine[self]


@threaded_kernel
def _choose_cells(
    boards: Boards,
    seeds: Integers,
    cells: Integers,
    sims: int,
    spare: Board,
    trees: Trees,
    nodes: Nodes,
    works: Works,
    solvers: Solvers,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
) -> bool:
    """Gives whether all the games were still on."""
    tree, work, solver = trees[0], works[0], solvers[0]
    for game in range(len(boards)):
        if is_over(boards[game]):
            return False
        tree.seed, tree.budget = mix(seeds[game] ^ position_hash(boards[game])) >> 2, sims
        forget(solver)
        cell = mistaken_cell(boards[game], spare, tree, work, solver, accumulator, layers, model)
        if cell == NO_CELL:
            refill(spare, boards[game])
            tree.used[0] = 0
            reuse_subtree(spare, tree, nodes, nodes, 0)
            settle_root(spare, tree, nodes, solver)
            for most in (_NO_LIMIT, 0):
                run_simulations(spare, tree, nodes, work, solver, accumulator, layers, model, most)
            cell = nodes[best_child(tree, nodes, ROOT)].cell
        cells[game, 0], cells[game, 1] = unpack(cell)
    return True
