"""The search's entry points: simulations with the network inside, or in batches of leaves.

Each takes a working copy of the root's board, which is back at the root when the search ends.
"""

import math

from agents.mcts.evaluators import Floats
from agents.mcts.expansion import UNLIKELY_DANGER, expand, margin_at
from agents.mcts.networks import Accumulator, Layers, Model, evaluate
from agents.mcts.result import runner_up_share
from agents.mcts.root import settle_root
from agents.mcts.simulation import Path, back_up, descend, needs_network, retreat, rise, turn_holds
from agents.mcts.tree import MOST_CHILDREN, OPEN, ROOT, Nodes, Trees, Works, reuse_subtree
from hexenv.engine.board import place, undo
from hexenv.engine.cells import Integers, pack, unpack
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.state import Board, Record, now
from hexenv.search.solver import Solvers
from hexenv.search.workspace import refill

# Threads take rows as they go, so each leaves room for the others'.
SHARED_SPARE_ROWS = 1 << 20


@threaded_kernel
def open_search(
    game: Board, board: Board, trees: Trees, old: Nodes, nodes: Nodes, solvers: Solvers, most: int
) -> int:
    """Root the tree at the game's position, as `reuse_subtree` does. Gives the nodes used."""
    refill(board, game)
    reuse_subtree(board, trees[0], old, nodes, most)
    settle_root(board, trees[0], nodes, solvers[0])
    return trees[0].used[0]


@inline
def _is_spent(tree: Record) -> bool:
    return tree.is_prepared and not tree.is_checking and tree.simulations[0] >= tree.budget


@inline
def _is_done(tree: Record, nodes: Nodes) -> bool:
    """Threads stop when the budget is spent, and one of them then goes on to the check."""
    is_checked = tree.is_checking and tree.checks_left <= 0
    return nodes[ROOT].proof != OPEN or is_checked or (tree.is_shared and _is_spent(tree))


@inline
def _fits(tree: Record, nodes: Nodes, leaves: int) -> bool:
    return tree.used[0] + leaves * MOST_CHILDREN + tree.is_shared * SHARED_SPARE_ROWS <= len(nodes)


@inline
def _passes_check(
    board: Board, tree: Record, nodes: Nodes, work: Record, solver: Record, path: Path, depth: int
) -> bool:
    if not (tree.is_checking and turn_holds(board, tree, nodes, work, solver, path, depth)):
        return False
    retreat(board, tree, nodes, path, depth)
    tree.checks_left = 0
    return True


@threaded_kernel
def simulate_lines(
    board: Board,
    trees: Trees,
    nodes: Nodes,
    works: Works,
    solvers: Solvers,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    most: int,
) -> tuple[bool, int, float]:
    """Run up to `most` simulations. Gives whether it is done, its nodes and `runner_up_share`.

    Until it is done, or called with a `most` of 0, the board may be left below the root.
    """
    tree, work, solver = trees[0], works[0], solvers[0]
    is_done = run_simulations(board, tree, nodes, work, solver, accumulator, layers, model, most)
    return is_done, tree.used[0], runner_up_share(board, tree, nodes)


@helper
def run_simulations(
    board: Board,
    tree: Record,
    nodes: Nodes,
    work: Record,
    solver: Record,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    most: int,
) -> bool:
    """Gives whether the search is done."""
    path, depth = work.paths[0], work.depth
    for _ in range(most):
        if _is_spent(tree) and not tree.is_shared:
            depth, tree.is_checking = rise(board, tree, nodes, work, path, depth, 0), True
        if _is_done(tree, nodes) or not _fits(tree, nodes, 1):
            break
        depth = descend(board, tree, nodes, work, path, depth)
        if _passes_check(board, tree, nodes, work, solver, path, depth):
            depth = 0
            break
        if needs_network(board, tree, nodes, work, solver, path, depth):
            stones, margin = tree.root_stones, margin_at(nodes, path[depth])
            value, danger, count = evaluate(
                board, accumulator, layers, model, stones, margin, work.cells, work.logits
            )
            nodes[path[depth]].is_threat_unlikely = danger < UNLIKELY_DANGER
            expand(board, tree, nodes, work, solver, path[depth], value, count)
        depth = back_up(board, tree, nodes, work, path, depth, True)
    is_done = _is_done(tree, nodes)  # Asked once: another thread may end the search at any instant.
    if depth and (most == 0 or is_done):
        depth = rise(board, tree, nodes, work, path, depth, 0)
    work.depth = depth
    return is_done


@threaded_kernel
def gather_leaves(
    board: Board,
    trees: Trees,
    nodes: Nodes,
    works: Works,
    solvers: Solvers,
    moves: Integers,
    depths: Integers,
) -> tuple[bool, int, int, float]:
    """Simulate until there is a leaf for each of `depths`, or one is reached twice.

    `moves`, `(len(depths), MOST_DEPTH, 2)`, gets the stones that lead from the root to each. Gives
    whether it is done, the nodes used, the leaves for `take_answers`, and `runner_up_share`.
    """
    tree, work = trees[0], works[0]
    work.leaves = 0
    for _ in range(len(depths) * MOST_CHILDREN):
        tree.is_checking |= _is_spent(tree) and not tree.is_shared and work.leaves == 0
        is_budgeted = work.leaves == 0 or tree.simulations[0] + work.leaves < tree.budget
        if _is_done(tree, nodes) or not (is_budgeted and _fits(tree, nodes, work.leaves + 1)):
            break
        if not _gather_leaf(board, tree, nodes, work, solvers[0], moves, depths):
            break
    is_done = _is_done(tree, nodes) and work.leaves == 0
    return is_done, tree.used[0], work.leaves, runner_up_share(board, tree, nodes)


@inline
def _gather_leaf(
    board: Board,
    tree: Record,
    nodes: Nodes,
    work: Record,
    solver: Record,
    moves: Integers,
    depths: Integers,
) -> bool:
    """Make one descent, and give whether to make another."""
    path, row = work.paths[work.leaves], work.leaves
    depth = descend(board, tree, nodes, work, path, 0)
    if _passes_check(board, tree, nodes, work, solver, path, depth):
        return False
    if nodes[path[depth]].virtual_losses[0] > 1 or (depth == 0 and row):
        retreat(board, tree, nodes, path, depth)
        return False
    if not needs_network(board, tree, nodes, work, solver, path, depth):
        back_up(board, tree, nodes, work, path, depth, False)
        return True
    for level in range(depth - 1, -1, -1):
        moves[row, level, 0], moves[row, level, 1] = unpack(now(board).cell)
        undo(board)
    work.depths[row] = depths[row] = depth
    work.leaves += 1
    return depth > 0 and work.leaves < len(depths) and not tree.is_checking


@threaded_kernel
def take_answers(
    board: Board,
    trees: Trees,
    nodes: Nodes,
    works: Works,
    solvers: Solvers,
    cells: Integers,
    logits: Floats,
    values: Floats,
) -> None:
    """Finish the simulations that `gather_leaves` began, with an evaluator's checked answer."""
    tree, work = trees[0], works[0]
    for row in range(work.leaves):
        path, depth, count = work.paths[row], work.depths[row], 0
        for level in range(1, depth + 1):
            place(board, nodes[path[level]].cell)
        for index in range(logits.shape[1]):
            work.cells[count] = pack(cells[row, index, 0], cells[row, index, 1])
            work.logits[count] = logits[row, index]
            count += logits[row, index] > -math.inf
        expand(board, tree, nodes, work, solvers[0], path[depth], float(values[row]), count)
        back_up(board, tree, nodes, work, path, depth, False)
    work.leaves = 0
