"""The search's entry points: simulations with `hex-line` inside, and in batches for other networks.

Each takes a working copy of the root's board, and leaves it at the root.
"""

import numpy as np

from agents.hexline.evaluate import Layers
from agents.hexline.field import Field, follow
from agents.hexline.model import Model
from agents.mcts.members import evaluate_members
from agents.mcts.root import settle_root
from agents.mcts.simulation import back_up, descend, expand, needs_network
from agents.mcts.tree import (
    MOST_CHILDREN,
    OPEN,
    ROOT,
    Nodes,
    replant,
)
from hexenv.engine.board import place, undo
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.state import Board, Record, now
from hexenv.engine.view.cache import ViewCache
from hexenv.engine.view.placement import DEFAULT_WIDTH, catch_up, cell_of
from hexenv.engine.view.planes import Mask, Planes, show_view


@threaded_kernel
def open_search(board: Board, trees: Board, old: Nodes, nodes: Nodes, solvers: Board) -> int:
    """Move the tree from `old` to `nodes`, rooted at the board's position. Gives the nodes used."""
    replant(board, trees[0], old, nodes)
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
    trees: Board,
    nodes: Nodes,
    solvers: Board,
    field: Field,
    layers: Layers,
    model: Model,
    most: int,
) -> tuple[bool, int]:
    """Run up to `most` simulations. Gives whether the search is done, and the nodes used."""
    run_simulations(board, trees[0], nodes, solvers[0], field, layers, model, most)
    return _is_done(trees[0], nodes), trees[0].used


@helper
def run_simulations(
    board: Board,
    tree: Record,
    nodes: Nodes,
    solver: Record,
    field: Field,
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
            follow(field, board)
            value, count = evaluate_members(field, layers, model, now(board), tree)
            expand(board, tree, nodes, path[depth], value, count)
        back_up(board, tree, nodes, path, depth)


@threaded_kernel
def gather_leaves(
    board: Board,
    trees: Board,
    nodes: Nodes,
    solvers: Board,
    view_cache: ViewCache,
    planes: Planes,
    masks: Mask,
) -> tuple[bool, int, int]:
    """Simulate until each row of `planes` and `masks` holds a leaf, or one is reached twice.

    Gives whether the search is done, the nodes used, and the leaves, for `take_answers`.
    """
    tree = trees[0]
    tree.leaves = 0
    for _ in range(len(planes) * MOST_CHILDREN):
        budgeted = tree.leaves == 0 or tree.simulations + tree.leaves < tree.budget
        if _is_done(tree, nodes) or not (budgeted and _fits(tree, nodes, tree.leaves + 1)):
            break
        path = tree.paths[tree.leaves]
        depth = descend(board, tree, nodes, path, solvers[0])
        leaf = nodes[path[depth]]
        if not leaf.waiting and not needs_network(board, tree, nodes, path[depth], solvers[0]):
            back_up(board, tree, nodes, path, depth)
            continue
        is_new = leaf.waiting == 0
        if is_new:
            show_view(board, view_cache, planes[tree.leaves], masks[tree.leaves])
            _mark_waiting(nodes, path, depth, 1)
            tree.depths[tree.leaves] = depth
            tree.leaves += 1
        for _ in range(depth):
            undo(board)
        if not is_new or tree.leaves == len(planes):
            break
    return _is_done(tree, nodes) and tree.leaves == 0, tree.used, tree.leaves


@threaded_kernel
def take_answers(
    board: Board, trees: Board, nodes: Nodes, masks: Mask, logits: np.ndarray, values: np.ndarray
) -> None:
    """Finish the simulations that `gather_leaves` began, with a network's finite outputs."""
    tree = trees[0]
    for row in range(tree.leaves):
        path, depth = tree.paths[row], tree.depths[row]
        for level in range(1, depth + 1):
            place(board, nodes[path[level]].cell)
        corner, count = catch_up(board, DEFAULT_WIDTH), 0
        for action in range(masks.shape[1]):
            tree.cells[count] = cell_of(corner, DEFAULT_WIDTH, action)
            tree.logits[count] = logits[row, action]
            count += masks[row, action]
        expand(board, tree, nodes, path[depth], float(values[row]), count)
        _mark_waiting(nodes, path, depth, -1)
        back_up(board, tree, nodes, path, depth)
    tree.leaves = 0


@inline
def _mark_waiting(nodes: Nodes, path: np.ndarray, depth: int, change: int) -> None:
    for level in range(depth + 1):
        nodes[path[level]].waiting += change
