"""The search's entry points: simulations with `hex-line` inside, and in batches for other networks.

Each takes a working copy of the root's board, and leaves it at the root.
"""

import math

import numpy as np

from agents.hexline.evaluate import evaluate, set_root
from agents.hexline.field import Field, has_room
from agents.hexline.model import Model
from agents.mcts.root import settle_root
from agents.mcts.selection import OUT, improved_logit
from agents.mcts.simulation import back_up, descend, expand, needs_network
from agents.mcts.tree import (
    LOST,
    MOST_CHILDREN,
    MOST_DEPTH,
    OPEN,
    ROOT,
    Nodes,
    replant,
    sign,
)
from hexenv.engine.aim import DEFAULT_SIZE, catch_up
from hexenv.engine.board import place, undo
from hexenv.engine.canvas import paint
from hexenv.engine.cells import Cells, unpack
from hexenv.engine.jit import inline, threaded_kernel
from hexenv.engine.planes import Mask, Planes, cell_of, write_mask, write_planes
from hexenv.engine.state import Board, Record, now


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
    board: Board, trees: Board, nodes: Nodes, solvers: Board, field: Field, model: Model, most: int
) -> tuple[bool, int]:
    """Run up to `most` simulations. Gives whether the search is done, and the nodes used."""
    tree = trees[0]
    path = tree.paths[0]
    for _ in range(most):
        if _is_done(tree, nodes) or not _fits(tree, nodes, 1):
            break
        if not (tree.is_prepared and has_room(field, MOST_DEPTH)):
            set_root(field, model, board)
        depth = descend(board, tree, nodes, path)
        leaf = nodes[path[depth]]
        value = float(0)
        if needs_network(board, tree, leaf, depth, solvers[0]):
            value, count = evaluate(field, model, board, tree.root_stones, tree.cells, tree.logits)
            expand(board, tree, nodes, path[depth], count)
        value = value * sign(leaf, now(board).mover) + leaf.proof
        back_up(board, tree, nodes, path, depth, value)
    return _is_done(tree, nodes), tree.used


@threaded_kernel
def gather_leaves(
    board: Board,
    trees: Board,
    nodes: Nodes,
    solvers: Board,
    canvases: Board,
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
        depth = descend(board, tree, nodes, path)
        leaf = nodes[path[depth]]
        if not leaf.waiting and not needs_network(board, tree, leaf, depth, solvers[0]):
            back_up(board, tree, nodes, path, depth, float(leaf.proof))
            continue
        is_new = leaf.waiting == 0
        if is_new:
            catch_up(board, DEFAULT_SIZE)
            paint(canvases[0], board)
            write_planes(canvases[0], board, planes[tree.leaves])
            write_mask(canvases[0], board, masks[tree.leaves])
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
        corner, count = catch_up(board, DEFAULT_SIZE), 0
        for action in range(masks.shape[1]):
            tree.cells[count] = cell_of(corner, DEFAULT_SIZE, action)
            tree.logits[count] = logits[row, action]
            count += masks[row, action]
        expand(board, tree, nodes, path[depth], count)
        _mark_waiting(nodes, path, depth, -1)
        value = values[row] * sign(nodes[path[depth]], now(board).mover)
        back_up(board, tree, nodes, path, depth, float(value))
    tree.leaves = 0


@inline
def _mark_waiting(nodes: Nodes, path: np.ndarray, depth: int, change: int) -> None:
    for level in range(depth + 1):
        nodes[path[level]].waiting += change


@threaded_kernel
def summarise(
    trees: Board, nodes: Nodes, cells: Cells, policy: np.ndarray
) -> tuple[int, int, float, int, int]:
    """Write each root child's q, r and weight in the target.

    Gives their number, the best one, the mover's value, the proof, and the simulations made.
    """
    tree, root = trees[0], nodes[ROOT]
    turn = sign(root, nodes[root.first_child].player)
    best, best_rank, highest = 0, (np.int64(LOST - 1), 0.0), -math.inf
    for k in range(root.children):
        child = nodes[root.first_child + k]
        cells[k, 0], cells[k, 1] = unpack(child.cell)
        logit = merit = math.log(child.visits + child.prior * 1e-3 + 1e-30)
        if tree.gumbel and child.proof == OPEN and tree.is_prepared:
            logit = improved_logit(tree, nodes, k)
            merit = logit + tree.noise[k] if tree.trials[k] != OUT else logit - 1e6
        policy[k] = logit
        if (np.int64(child.proof), merit) > best_rank:
            best, best_rank = k, (np.int64(child.proof), merit)
    # Only moves that are as good as the best, as far as proofs go, share in the target.
    for k in range(root.children):
        policy[k] = policy[k] if nodes[root.first_child + k].proof == best_rank[0] else -math.inf
        highest = max(highest, policy[k])
    total = 0.0
    for k in range(root.children):
        policy[k] = math.exp(policy[k] - highest)
        total += policy[k]
    for k in range(root.children):
        policy[k] /= total
    value = root.proof if root.proof != OPEN else root.value_sum / root.visits
    return root.children, best, value * turn, root.proof * turn, tree.simulations
