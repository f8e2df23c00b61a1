"""Which child a simulation visits: PUCT, or at the root Gumbel with sequential halving.

The Gumbel search is that of Danihelka et al., "Policy improvement by planning with Gumbel" (2022).
"""

import math

from agents.mcts.tree import LOST, OPEN, ROOT, Nodes, sign
from hexenv.engine.jit import helper, inline
from hexenv.engine.state import Record

FIRST_PLAY_PENALTY = 0.04  # An unvisited child is taken to be this much worse than its parent.
GUMBEL_ROUNDS = 4  # halvings, from 16 children
VALUE_VISITS = 50  # With the most visits, this scales values into logits,
VALUE_SCALE = 0.2  # and so does this.
OUT = -1

_LEAST_PRIOR = 1e-12
_HOPELESS = -1e9


@inline
def by_puct(tree: Record, nodes: Nodes, parent: int) -> int:
    node = nodes[parent]
    first = node.first_child
    visits = 1 + node.virtual_losses  # Shared children may have more than came through this node.
    for index in range(first, first + node.children):
        visits += nodes[index].visits
    unvisited = node.value * sign(node, nodes[first].player) - FIRST_PLAY_PENALTY
    weight = tree.c_puct * math.sqrt(visits)
    best, best_score = first, _HOPELESS
    for index in range(first, first + node.children):
        child = nodes[index]
        tries = child.visits + child.virtual_losses
        value = (child.value * child.visits - child.virtual_losses) / tries if tries else unvisited
        score = value + weight * child.prior / (1 + tries)
        if (score > best_score) & (child.proof != LOST):
            best, best_score = index, score
    return best


@helper
def by_halving(tree: Record, nodes: Nodes) -> int:
    """The child still in the running that has been tried least. Each round drops half of them."""
    root = nodes[ROOT]
    rounds = GUMBEL_ROUNDS
    while rounds > 1 and rounds << rounds > tree.budget:  # Each round must try all that are in it.
        rounds -= 1
    due = min(1 + (tree.simulations + tree.leaves) * rounds // tree.budget, rounds)
    while tree.rounds < due:
        _keep_best(tree, nodes, 1 << (rounds - tree.rounds))
        tree.rounds += 1
    best = OUT
    for k in range(root.children):
        running = tree.trials[k] != OUT and nodes[root.first_child + k].proof != LOST
        if running and (best == OUT or tree.trials[k] < tree.trials[best]):
            best = k
    if best == OUT:  # All that were in the running lose: go on among the rest.
        return by_puct(tree, nodes, ROOT)
    tree.trials[best] += 1
    return root.first_child + best


@helper
def improved_logit(tree: Record, nodes: Nodes, k: int) -> float:
    """The logit of root child `k`, raised or lowered by its value."""
    root, most_visits = nodes[ROOT], 0
    for index in range(root.first_child, root.first_child + root.children):
        most_visits = max(most_visits, nodes[index].visits)
    child = nodes[root.first_child + k]
    if child.proof != OPEN:
        return -_HOPELESS * child.proof
    scale = (VALUE_VISITS + most_visits) * VALUE_SCALE
    return math.log(child.prior + _LEAST_PRIOR) + scale * completed_value(root, child)


@inline
def completed_value(parent: Record, child: Record) -> float:
    """The child's value, or its parent's if it has no visit."""
    return child.value if child.visits else parent.value * sign(parent, child.player)


@helper
def _keep_best(tree: Record, nodes: Nodes, count: int) -> None:
    children, scores = nodes[ROOT].children, tree.logits
    for k in range(children):
        running = tree.trials[k] != OUT
        scores[k] = improved_logit(tree, nodes, k) + tree.noise[k] if running else 2 * _HOPELESS
    for k in range(children):
        ahead = 0
        for other in range(children):
            ahead += scores[other] > scores[k]
        if ahead >= count:
            tree.trials[k] = OUT
