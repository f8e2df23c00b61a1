"""Which child a simulation visits, by PUCT or at the root by Gumbel search; and which is played.

Gumbel search with sequential halving is that of Danihelka et al., "Policy improvement by planning
with Gumbel" (2022).
"""

import math

import numpy as np

from agents.mcts.tree import LOST, MOST_CHILDREN, OPEN, ROOT, Nodes, children_of, sign
from hexenv.engine.bits import fraction, mix
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import scratch
from hexenv.engine.state import Record

FIRST_PLAY_PENALTY = 0.03  # An unvisited child is taken to be this much worse than its parent.
GUMBEL_ROUNDS = 4  # halvings, from 16 children
VALUE_VISITS = 50  # With the most visits, this scales values into logits,
VALUE_SCALE = 0.2  # and so does this.
CHOICE_VALUE_SCALE = 10.0  # In the choice of a move, 0.07 in value is worth twice the visits.
OUT = -1

_LEAST_PRIOR = 1e-12
_LEAST_WEIGHT = 1e-30
_HOPELESS = -1e9
_OUT_OF_THE_RUNNING = 1e6

_new_scores = scratch(MOST_CHILDREN, np.float64)


@inline
def visits_of(nodes: Nodes, first: int, end: int) -> int:
    """Shared children may have more than came through any one of their parents."""
    visits = 0
    for index in range(first, end):
        visits += nodes[index].visits
    return visits


@inline
def by_puct(tree: Record, nodes: Nodes, node: Record, first: int, end: int, visits: int) -> int:
    """Among a node's children, which have so many `visits`. `ROOT` if they are all lost."""
    unvisited = node.value * sign(node, nodes[first].player) - FIRST_PLAY_PENALTY
    weight = tree.c_puct * math.sqrt(visits + max(node.virtual_losses[0], 1))
    best, best_score = ROOT, _HOPELESS
    for index in range(first, end):
        child = nodes[index]
        waiting = child.virtual_losses[0]
        value = child.value if child.visits else unvisited
        if waiting:
            value = (child.value * child.visits - waiting) / (child.visits + waiting)
        score = value + weight * child.prior / (1 + child.visits + waiting)
        if (score > best_score) & (child.proof != LOST):
            best, best_score = index, score
    return best


@helper
def by_halving(tree: Record, nodes: Nodes, waiting: int) -> int:
    """The child still in the running that has been tried least. Each round drops half of them."""
    first, end = children_of(nodes[ROOT])
    rounds = GUMBEL_ROUNDS
    while rounds > 1 and rounds << rounds > tree.budget:  # Each round must try all that are in it.
        rounds -= 1
    due = min(1 + (tree.simulations[0] + waiting) * rounds // tree.budget, rounds)
    while tree.rounds < due:
        _keep_best(tree, nodes, 1 << (rounds - tree.rounds))
        tree.rounds += 1
    best = OUT
    for k in range(end - first):
        running = tree.trials[k] != OUT and nodes[first + k].proof != LOST
        if running and (best == OUT or tree.trials[k] < tree.trials[best]):
            best = k
    if best == OUT:  # All that were in the running lose: go on among the rest.
        return by_puct(tree, nodes, nodes[ROOT], first, end, visits_of(nodes, first, end))
    tree.trials[best] += 1
    return first + best


@helper
def best_child(tree: Record, nodes: Nodes, parent: int) -> int:
    """The one to play: by proofs, and then by visits and value, or at the root as it is drawn."""
    node, (first, end) = nodes[parent], children_of(nodes[parent])
    best, best_proof, best_merit, scale = first, LOST - 1, 0.0, value_scale(nodes)
    for index in range(first, end):
        child = nodes[index]
        logit = target_logit(tree, nodes, parent, index, scale)
        if parent == ROOT and _is_improved(tree, child):
            is_out = tree.trials[index - first] == OUT
            merit = logit + (-_OUT_OF_THE_RUNNING if is_out else _gumbel(tree, child))
        elif parent == ROOT and tree.temperature:
            merit = logit / tree.temperature + _gumbel(tree, child)
        else:
            merit = logit + CHOICE_VALUE_SCALE * completed_value(node, child)
        if child.proof > best_proof or (child.proof == best_proof and merit > best_merit):
            best, best_proof, best_merit = index, child.proof, merit
    return best


@inline
def target_logit(tree: Record, nodes: Nodes, parent: int, index: int, scale: float) -> float:
    """A child's weight in the policy, as a logarithm. Its prior counts as one more visit."""
    child = nodes[index]
    if parent == ROOT and _is_improved(tree, child):
        return _improved_logit(nodes, child, scale)
    return math.log(child.visits + child.prior + _LEAST_WEIGHT)


@helper
def value_scale(nodes: Nodes) -> float:
    """What turns the values of the root's children into logits."""
    (first, end), most_visits = children_of(nodes[ROOT]), 0
    for index in range(first, end):
        most_visits = max(most_visits, nodes[index].visits)
    return (VALUE_VISITS + most_visits) * VALUE_SCALE


@inline
def completed_value(parent: Record, child: Record) -> float:
    """The child's value, or its parent's if it has no visit."""
    return child.value if child.visits else parent.value * sign(parent, child.player)


@inline
def _is_improved(tree: Record, child: Record) -> bool:
    return (tree.gumbel != 0) & (tree.is_prepared != 0) & (child.proof == OPEN)


@inline
def _improved_logit(nodes: Nodes, child: Record, scale: float) -> float:
    """The logit of a child of the root, raised or lowered by its value."""
    if child.proof != OPEN:
        return -_HOPELESS * child.proof
    return math.log(child.prior + _LEAST_PRIOR) + scale * completed_value(nodes[ROOT], child)


@inline
def _gumbel(tree: Record, child: Record) -> float:
    """The child's noise, which is the same throughout a search."""
    return -math.log(-math.log(fraction(mix(mix(tree.seed) ^ child.cell)) + _LEAST_WEIGHT))


@helper
def _keep_best(tree: Record, nodes: Nodes, count: int) -> None:
    (first, end), scale, scores = children_of(nodes[ROOT]), value_scale(nodes), _new_scores()
    for k in range(end - first):
        child, scores[k] = nodes[first + k], 2 * _HOPELESS
        if tree.trials[k] != OUT:
            scores[k] = _improved_logit(nodes, child, scale) + _gumbel(tree, child)
    for k in range(end - first):
        ahead = 0
        for other in range(end - first):
            ahead += scores[other] > scores[k]
        if ahead >= count:
            tree.trials[k] = OUT
