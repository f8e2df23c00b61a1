"""Batched search: a move for each of many games, with no Python between the games."""

import threading
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt

from agents.hexline.accumulator import Accumulator
from agents.hexline.evaluate import Layers
from agents.hexline.model import Model
from agents.mcts.choice import careless_cell, careless_move, drawn
from agents.mcts.evaluators import LineMemory
from agents.mcts.expansion import settle_root
from agents.mcts.kernels import run_simulations
from agents.mcts.result import weigh_children
from agents.mcts.searcher import SOLVER_TABLE_NODES
from agents.mcts.settings import SearchSettings
from agents.mcts.storage import MOST_NODES, new_state
from agents.mcts.tree import CHILDREN, MOST_CHILDREN, NODE, ROOT, Nodes, Trees, reuse_subtree
from hexenv import GameBatch, IllegalMoveError, checks
from hexenv.engine.batched import fill_from
from hexenv.engine.bits import mix
from hexenv.engine.board import clear, position_hash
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
from hexenv.search.solver import Solvers, fresh_solver
from hexenv.search.workspace import SEARCH_STONES

_SIMULATIONS_PER_CALL = 20_000  # between chances for Ctrl-C


class _ThreadMemory(threading.local):
    def __init__(self) -> None:
        self.searches: WeakKeyDictionary[BulkSearch, tuple[Trees, Nodes, LineMemory]]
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
        temperature: float,
        oversight: float,
    ) -> None:
        self._model, self._settings, self._sims = model, settings, sims
        self._temperature, self._oversight = float(temperature), float(oversight)

    def __call__(self, games: GameBatch, seeds: npt.ArrayLike) -> Integers:
        """The `(q, r)` of each game's next stone."""
        seeds, boards = checks.integers("seeds", seeds, (len(games),)), games._boards
        state, nodes, memory = self._memory()
        work = _THREAD.board(capacity_of(boards[0]) if len(games) else 0)
        network = memory.network(work, self._model)
        cells, step = np.empty((len(games), 2), np.int64), -(-_SIMULATIONS_PER_CALL // self._sims)
        for start in range(0, len(games), step):
            part, solver = slice(start, start + step), fresh_solver(SOLVER_TABLE_NODES, wide=False)
            search = work, state, nodes, solver, *network, self._temperature, self._oversight
            if not _choose_cells(boards[part], seeds[part], cells[part], *search):
                raise IllegalMoveError("there is no move to choose: a game of the batch is over")
        return cells

    def careless_move(self, board: Board, noise: int) -> int:
        """One game's `careless_cell`."""
        state, _, memory = self._memory()
        network = memory.network(board, self._model)
        return careless_move(board, state, *network, self._oversight, noise)

    def _memory(self) -> tuple[Trees, Nodes, LineMemory]:
        """This thread's, since kernels release the GIL."""
        if self not in (mine := _THREAD.searches):
            state = new_state(self._settings)
            state["budget"] = self._sims
            rows = min((self._sims + 2) * CHILDREN + 2 * MOST_CHILDREN, MOST_NODES)
            mine[self] = state, np.empty(rows, NODE), LineMemory()
        return mine[self]


@threaded_kernel
def _choose_cells(
    boards: Boards,
    seeds: Integers,
    cells: Integers,
    work: Board,
    trees: Trees,
    nodes: Nodes,
    solvers: Solvers,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    temperature: float,
    oversight: float,
) -> bool:
    """Gives whether all the games were still on."""
    tree, solver = trees[0], solvers[0]
    for game in range(len(boards)):
        if is_over(boards[game]):
            return False
        work[0].setup_stones = 0
        clear(work)
        fill_from(work, boards[game])
        tree.seed = noise = mix(seeds[game] ^ position_hash(work))
        cell = careless_cell(work, trees, accumulator, layers, model, oversight, noise)
        if cell == NO_CELL:
            tree.used, solver.salt = 0, mix(solver.salt)
            reuse_subtree(work, tree, nodes, nodes)
            settle_root(work, tree, nodes, solver)
            run_simulations(work, tree, nodes, solver, accumulator, layers, model, tree.budget + 1)
            root, chosen = nodes[ROOT], weigh_children(tree, nodes, tree.logits)
            if temperature:
                chosen = drawn(tree.logits, root.children, temperature, noise)
            cell = nodes[root.first_child + chosen].cell
        cells[game, 0], cells[game, 1] = unpack(cell)
    return True
