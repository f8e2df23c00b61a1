"""The search's entry points: simulations with the network inside, or in batches of leaves.

Each takes a working copy of the root's board, and leaves it at the root.
"""

import math

import numpy as np

from agents.hexline.accumulator import Accumulator, follow
from agents.hexline.evaluate import Layers
from agents.hexline.model import Model
from agents.mcts.evaluators import Floats
from agents.mcts.expansion import settle_root
from agents.mcts.simulation import back_up, descend, expand, needs_network
from agents.mcts.stack import evaluate_members
from agents.mcts.tree import MOST_CHILDREN, OPEN, ROOT, Nodes, Trees, reuse_subtree
from hexenv.engine.board import place, undo
from hexenv.engine.cells import Integers, pack, unpack
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.state import Board, Record, now
from hexenv.search.solver import Solvers


@threaded_kernel
def open_search(board: Board, trees: Trees, old: Nodes, nodes: Nodes, solvers: Solvers) -> int:
    """Move the tree from `old` to `nodes`, rooted at the board's position. Gives the nodes used."""
    reuse_subtree(board, trees[0], old, nodes)
    settle_root(board, trees[0], nodes, solvers[0])
    return trees[0].used


@inline
def _is_done(tree: Record, nodes: Nodes) -> bool:
    return nodes[ROOT].proof != OPEN or (tree.is_prepared and tree.simulations >= tree.budget)


@inline
def _fits(tree: Record, nodes: Nodes, leaves: int) -> bool:
    return tree.used + leaves * MOST_CHILDREN <= len(nodes)


@threaded_kernel
def simulate_lines(
    board: Board,
    trees: Trees,
    nodes: Nodes,
    solvers: Solvers,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    most: int,
) -> tuple[bool, int]:
    """Run up to `most` simulations. Gives whether the search is done, and the nodes used."""
    run_simulations(board, trees[0], nodes, solvers[0], accumulator, layers, model, most)
    return _is_done(trees[0], nodes), trees[0].used


@helper
def run_simulations(
    board: Board,
    tree: Record,
    nodes: Nodes,
    solver: Record,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    most: int,
) -> None:
    path = tree.paths[0]
    for _ in range(most):
        if _is_done(tree, nodes) or not _fits(tree, nodes, 1):
            break
        depth = descend(board, tree, nodes, path, solver)
        if needs_network(board, tree, nodes, path[depth], solver):
            follow(accumulator, board)
            value, count = evaluate_members(accumulator, layers, model, now(board), tree)
            expand(board, tree, nodes, path[depth], value, count)
        back_up(board, tree, nodes, path, depth)


@threaded_kernel
def gather_leaves(
    board: Board, trees: Trees, nodes: Nodes, solvers: Solvers, moves: Integers, depths: Integers
) -> tuple[bool, int, int]:
    """Simulate until there is a leaf for each of `depths`, or one is reached twice.

    `moves`, `(len(depths), MOST_DEPTH, 2)`, gets the stones that lead from the root to each.
    Gives whether the search is done, the nodes used, and the leaves, for `take_answers`.
    """
    tree = trees[0]
    tree.leaves = 0
    for _ in range(len(depths) * MOST_CHILDREN):
        budgeted = tree.leaves == 0 or tree.simulations + tree.leaves < tree.budget
        if _is_done(tree, nodes) or not (budgeted and _fits(tree, nodes, tree.leaves + 1)):
            break
        path, row = tree.paths[tree.leaves], tree.leaves
        depth = descend(board, tree, nodes, path, solvers[0])
        is_new = nodes[path[depth]].virtual_losses == 0
        if is_new and not needs_network(board, tree, nodes, path[depth], solvers[0]):
            back_up(board, tree, nodes, path, depth)
            continue
        for level in range(depth - 1, -1, -1):
            moves[row, level, 0], moves[row, level, 1] = unpack(now(board).cell)
            undo(board)
        if is_new:
            _add_virtual_loss(nodes, path, depth, 1)
            tree.depths[row] = depths[row] = depth
            tree.leaves += 1
        if not is_new or tree.leaves == len(depths):
            break
    return _is_done(tree, nodes) and tree.leaves == 0, tree.used, tree.leaves


@threaded_kernel
def take_answers(
    board: Board, trees: Trees, nodes: Nodes, cells: Integers, logits: Floats, values: Floats
) -> None:
    """Finish the simulations that `gather_leaves` began, with an evaluator's checked answer."""
    tree = trees[0]
    for row in range(tree.leaves):
        path, depth, count = tree.paths[row], tree.depths[row], 0
        for level in range(1, depth + 1):
            place(board, nodes[path[level]].cell)
        for index in range(logits.shape[1]):
            tree.cells[count] = pack(cells[row, index, 0], cells[row, index, 1])
            tree.logits[count] = logits[row, index]
            count += logits[row, index] > -math.inf
        expand(board, tree, nodes, path[depth], float(values[row]), count)
        _add_virtual_loss(nodes, path, depth, -1)
        back_up(board, tree, nodes, path, depth)
    tree.leaves = 0


@inline
def _add_virtual_loss(nodes: Nodes, path: np.ndarray, depth: int, change: int) -> None:
    for level in range(depth + 1):
        nodes[path[level]].virtual_losses += change
