"""What a search found: the best move, the policy target and the value."""

import math
from dataclasses import dataclass

import numpy as np

from agents.mcts.selection import OUT, completed_value, improved_logit
from agents.mcts.tree import LOST, MOST_CHILDREN, OPEN, ROOT, Nodes, Trees, sign
from hexenv.checks import Cell
from hexenv.engine.cells import Cells, unpack
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.state import Record

CHOICE_VALUE_SCALE = 10.0  # In the choice of a move, 0.07 in value is worth twice the visits.

_OUT_OF_THE_RUNNING = 1e6


@dataclass(frozen=True, eq=False)
class SearchResult:
    """
    Attributes:
        cells: `(K, 2)`: the q and r of the root's children.
        policy: `(K,)`: their weights as a training target. A proof leaves only the best of them.
        best: The cell to play. Values count too, so it need not have the most weight.
        value: For the mover, and exactly ±1 when proven. With Gumbel search, that of `policy`.
        proven: 1 for a proven win, -1 for a proven loss, else 0.
        simulations: How many this search made.
    """

    cells: np.ndarray
    policy: np.ndarray
    best: Cell
    value: float
    proven: int
    simulations: int

    def shares(self) -> dict[Cell, float]:
        """`policy` by cell, without the cells that it gives nothing."""
        shares = zip(self.cells.tolist(), self.policy.tolist(), strict=True)
        return {(q, r): share for (q, r), share in shares if share > 0}


def result_of(trees: Trees, nodes: Nodes) -> SearchResult:
    cells, policy = np.empty((MOST_CHILDREN, 2), np.int64), np.empty(MOST_CHILDREN, np.float32)
    count, best, value, proven, made = _summarise(trees, nodes, cells, policy)
    q, r = cells[best].tolist()
    return SearchResult(cells[:count], policy[:count], (q, r), value, proven, made)


@threaded_kernel
def _summarise(
    trees: Trees, nodes: Nodes, cells: Cells, policy: np.ndarray
) -> tuple[int, int, float, int, int]:
    root, best = nodes[ROOT], weigh_children(trees[0], nodes, policy)
    for k in range(root.children):
        cells[k, 0], cells[k, 1] = unpack(nodes[root.first_child + k].cell)
    turn = sign(root, nodes[root.first_child].player)
    value = root.value * turn if root.proof == OPEN else root.proof * turn
    if trees[0].gumbel and root.proof == OPEN:
        value = _value_of_policy(nodes, policy, value)
    return root.children, best, value, root.proof * turn, trees[0].simulations


@inline
def _value_of_policy(nodes: Nodes, policy: np.ndarray, otherwise: float) -> float:
    """Gumbel search visits poor moves as often as good ones, so the root's mean is too low."""
    total = weights = 0.0
    for k in range(nodes[ROOT].children):
        child = nodes[nodes[ROOT].first_child + k]
        weight = policy[k] * (child.visits > 0)
        total, weights = total + weight * child.value, weights + weight
    return total / weights if weights else otherwise


@helper
def weigh_children(tree: Record, nodes: Nodes, policy: np.ndarray) -> int:
    """Write each root child's weight in the target, and give which one is best."""
    root = nodes[ROOT]
    best, best_rank, highest, total = 0, (np.int64(LOST - 1), 0.0), -math.inf, 0.0
    for k in range(root.children):
        child = nodes[root.first_child + k]
        logit = math.log(child.visits + child.prior + 1e-30)  # as one more visit
        merit = logit + CHOICE_VALUE_SCALE * completed_value(root, child)
        if tree.gumbel and child.proof == OPEN and tree.is_prepared:
            logit = improved_logit(tree, nodes, k)
            merit = logit + (tree.noise[k] if tree.trials[k] != OUT else -_OUT_OF_THE_RUNNING)
        policy[k] = logit
        if (np.int64(child.proof), merit) > best_rank:
            best, best_rank = k, (np.int64(child.proof), merit)
    # Only moves that are as good as the best, as far as proofs go, share in the target.
    for k in range(root.children):
        policy[k] = policy[k] if nodes[root.first_child + k].proof == best_rank[0] else -math.inf
        highest = max(highest, policy[k])
    for k in range(root.children):
        policy[k] = math.exp(policy[k] - highest)
        total += policy[k]
    for k in range(root.children):
        policy[k] /= total
    return best
