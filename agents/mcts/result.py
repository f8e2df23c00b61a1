"""What a search found: the best move, the policy target and the value."""

import math
from dataclasses import dataclass

import numpy as np

from agents.mcts.moves import soften
from agents.mcts.selection import best_child, target_logit, value_scale
from agents.mcts.tree import (
    LOST,
    MOST_CHILDREN,
    OPEN,
    ROOT,
    Nodes,
    Trees,
    children_of,
    is_complete,
    link_of,
    sign,
)
from hexenv.checks import Cell
from hexenv.engine.cells import NO_CELL, Cells, unpack
from hexenv.engine.jit import helper, inline, kernel
from hexenv.engine.state import STONES_PER_TURN, Board, Record

FORCED = -1.0  # in place of the runner-up's share


@dataclass(frozen=True, eq=False)
class SearchResult:
    """
    Attributes:
        cells: `(K, 2)`: the q and r of the root's children.
        policy: `(K,)`: their weights as a training target. A proof leaves only the best of them.
        best: The cell to play. Values count too, or chance, so it need not have the most weight.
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


@kernel
def _summarise(
    trees: Trees, nodes: Nodes, cells: Cells, policy: np.ndarray
) -> tuple[int, int, float, int, int]:
    tree, root, (first, end) = trees[0], nodes[ROOT], children_of(nodes[ROOT])
    best = best_child(tree, nodes, ROOT)
    _weigh_children(tree, nodes, nodes[best].proof, policy)
    for k in range(end - first):
        cells[k, 0], cells[k, 1] = unpack(nodes[first + k].cell)
    turn = sign(root, nodes[first].player)
    value = root.value * turn if root.proof == OPEN else root.proof * turn
    if tree.gumbel and root.proof == OPEN:
        value = _value_of_policy(nodes, policy, value)
    return end - first, best - first, value, root.proof * turn, tree.simulations[0]


@inline
def _value_of_policy(nodes: Nodes, policy: np.ndarray, otherwise: float) -> float:
    """Gumbel search visits poor moves as often as good ones, so the root's mean is too low."""
    (first, end), total, weights = children_of(nodes[ROOT]), 0.0, 0.0
    for k in range(end - first):
        weight = policy[k] * (nodes[first + k].visits > 0)
        total, weights = total + weight * nodes[first + k].value, weights + weight
    return total / weights if weights else otherwise


@inline
def _weigh_children(tree: Record, nodes: Nodes, proof: int, policy: np.ndarray) -> None:
    """Only moves that are as good as the best, as far as proofs go, share in the target."""
    (first, end), scale = children_of(nodes[ROOT]), value_scale(nodes)
    for k in range(end - first):
        logit = target_logit(tree, nodes, ROOT, first + k, scale)
        policy[k] = logit if nodes[first + k].proof == proof else -math.inf
    soften(policy, end - first, 1.0)


@helper
def runner_up_share(board: Board, tree: Record, nodes: Nodes) -> float:
    """The visits of the second best turn as a share of the best one's; `FORCED` if there is none.

    The best turn's second stone is no rival of its first.
    """
    best, choices = _most_visited(nodes, ROOT, NO_CELL, NO_CELL)
    if not tree.is_prepared or choices == 0:
        return 1.0
    if choices == 1 and (is_complete(link_of(nodes[ROOT])) or tree.root_stones == 0):
        return FORCED
    partner, is_forced = NO_CELL, False
    if board[tree.root_stones].stones_left == STONES_PER_TURN:
        second, seconds = _most_visited(nodes, best, NO_CELL, NO_CELL)
        partner = nodes[second].cell if seconds else NO_CELL
        is_forced = seconds == 1 and is_complete(link_of(nodes[ROOT]) & link_of(nodes[best]))
    rival, rivals = _most_visited(nodes, ROOT, nodes[best].cell, partner)
    if rivals == 0:
        return FORCED if is_forced else 0.0
    return nodes[rival].visits / max(nodes[best].visits, 1)


@inline
def _most_visited(nodes: Nodes, parent: int, but: int, nor: int) -> tuple[int, int]:
    """Of the children that are not lost and have neither cell; and how many those are."""
    (first, end), best, count = children_of(nodes[parent]), ROOT, 0
    for index in range(first, end):
        child = nodes[index]
        if child.proof != LOST and child.cell != but and child.cell != nor:
            best = index if count == 0 or child.visits > nodes[best].visits else best
            count += 1
    return best, count
