"""The moves of an environment's games, searched by `hex-line` with no Python between the games."""

import threading
from weakref import WeakKeyDictionary

import numpy as np

from agents.hexline.evaluate import Layers
from agents.hexline.field import Field
from agents.hexline.model import Model
from agents.mcts.choice import careless_cell, careless_move, drawn
from agents.mcts.evaluators import LineEvaluator, LineMemory
from agents.mcts.kernels import run_simulations
from agents.mcts.result import weigh_children
from agents.mcts.root import settle_root
from agents.mcts.searcher import SOLVER_TABLE_NODES
from agents.mcts.settings import SearchSettings
from agents.mcts.storage import MOST_NODES, new_state
from agents.mcts.tree import CHILDREN, MOST_CHILDREN, NODE, ROOT, Nodes, replant
from hexenv.engine.bits import mix
from hexenv.engine.board import place, position_hash, undo
from hexenv.engine.cells import NO_CELL, Cells
from hexenv.engine.jit import helper, threaded_kernel
from hexenv.engine.state import Board, capacity_of, new_boards, stone_count
from hexenv.search.solver import fresh_solver
from hexenv.search.workspace import SEARCH_STONES

_SIMULATIONS_PER_CALL = 20_000  # between chances for Ctrl-C
_THREAD = threading.local()


class BulkSearch:
    """A move depends on its game and that game's noise alone, so no tree is kept."""

    def __init__(
        self,
        evaluator: LineEvaluator,
        settings: SearchSettings,
        sims: int,
        temperature: float,
        oversight: float,
    ) -> None:
        self._model, self._settings, self._sims = evaluator.model, settings, sims
        self._temperature, self._oversight = float(temperature), float(oversight)

    def __call__(self, boards: Board, games: Cells, noises: Cells) -> Cells:
        """A packed cell for each of `boards[games]`, which have no set-up and the same rules."""
        rules = boards[0, 0]["max_stones"], boards[0, 0]["radius"]
        work = new_boards(1, capacity_of(boards[0]) + SEARCH_STONES, *rules)[0]
        state, nodes, memory = self._memory()
        network = memory.network(work, self._model)
        cells, step = np.empty(len(games), np.int64), -(-_SIMULATIONS_PER_CALL // self._sims)
        for start in range(0, len(games), step):
            part, solver = slice(start, start + step), fresh_solver(SOLVER_TABLE_NODES, wide=False)
            search = work, state, nodes, solver, *network, self._temperature, self._oversight
            _choose_cells(boards, games[part], noises[part], cells[part], *search)
        return cells

    def careless_move(self, board: Board, noise: int) -> int:
        """One game's `careless_cell`."""
        state, _, memory = self._memory()
        network = memory.network(board, self._model)
        return careless_move(board, state, *network, self._oversight, noise)

    def _memory(self) -> tuple[Board, Nodes, LineMemory]:
        """This thread's, since kernels release the GIL. It is no part of a pickle."""
        mine = vars(_THREAD).setdefault("searches", WeakKeyDictionary())
        if self not in mine:
            state = new_state(self._settings)
            state["budget"] = self._sims
            rows = min((self._sims + 2) * CHILDREN + 2 * MOST_CHILDREN, MOST_NODES)
            mine[self] = state, np.empty(rows, NODE), LineMemory()
        return mine[self]


@threaded_kernel
def _choose_cells(
    boards: Board,
    games: Cells,
    noises: Cells,
    cells: Cells,
    work: Board,
    trees: Board,
    nodes: Nodes,
    solvers: Board,
    field: Field,
    layers: Layers,
    model: Model,
    temperature: float,
    oversight: float,
) -> None:
    tree, solver = trees[0], solvers[0]
    for index in range(len(games)):
        _copy_moves(work, boards[games[index]])
        tree.seed = noise = mix(noises[index] ^ position_hash(work))
        cells[index] = careless_cell(work, trees, field, layers, model, oversight, noise)
        if cells[index] != NO_CELL:
            continue
        tree.used, solver.salt = 0, mix(solver.salt)
        replant(work, tree, nodes, nodes)
        settle_root(work, tree, nodes, solver)
        run_simulations(work, tree, nodes, solver, field, layers, model, tree.budget + 1)
        root, chosen = nodes[ROOT], weigh_children(tree, nodes, tree.logits)
        if temperature:
            chosen = drawn(tree.logits, root.children, temperature, noise)
        cells[index] = nodes[root.first_child + chosen].cell


@helper
def _copy_moves(work: Board, board: Board) -> None:
    while stone_count(work):
        undo(work)
    for ply in range(1, stone_count(board) + 1):
        place(work, board[ply].cell)
