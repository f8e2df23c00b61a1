"""A node's children, from the moves that an evaluator offers.

A node begins with the few likeliest. It is *widened* as its visits grow, and when all its children
are refuted: it is evaluated again, and gets more. If the opponent then threatens a forced win, its
children become the defences.
"""

import numpy as np

from agents.mcts.moves import keep_best, soften
from agents.mcts.root import ROOT_MARGIN, ROOT_WIDTH, explore_from_root
from agents.mcts.selection import visits_of
from agents.mcts.tactics import narrow_to_blocks, narrow_to_defences, room_left
from agents.mcts.tree import (
    MOST_CHILDREN,
    OPEN,
    ROOT,
    Nodes,
    add_to,
    child_with,
    children_of,
    clear_node,
    has_children,
    is_complete,
    link_of,
    set_children,
    sign,
)
from hexenv.engine.cells import AXES, ORIGIN, Q_STEP, R_AXIS, R_STEP, STEPS, WIN_LENGTH
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import stones_along
from hexenv.engine.patterns import PAIR
from hexenv.engine.players import random_move
from hexenv.engine.state import (
    STONES_PER_TURN,
    Board,
    Record,
    is_bounded,
    now,
    open_windows,
    stone_count,
)

PRIOR_SHARPNESS = 0.55  # times a network's logits. It is surer of its moves than suits a search.

# By a node's width: its most children.
CHILDREN = np.array([16, 24, 40, 64, 96, MOST_CHILDREN])
WIDEST = len(CHILDREN) - 1
MARGIN, MARGIN_STEP = 6.5, 2.0  # below the best logit: at first, and more for each widening
FIRST_WIDENING = 16  # visits. Each later one takes four times as many.

SOLVER_NODES_PER_VISIT = 4  # where a node is widened
UNLIKELY_DANGER = -2.0  # Below this logit, the opponent's win is unlikely,
UNLIKELY_PARTS = 8  # and gets one of so many parts of those nodes.
ROOT_THREAT_PARTS = 4  # The search for a threat gets one of so many parts of the root's.


@inline
def is_due_for_widening(node: Record, visits: int) -> bool:
    """Whether a node whose children have so many visits is to be widened."""
    return visits >= FIRST_WIDENING << 2 * node.width


@inline
def solver_budget(tree: Record, visits: int, is_unlikely: bool) -> int:
    """At a node whose children have so many visits. An unlikely win is looked for only later."""
    more = min(visits * SOLVER_NODES_PER_VISIT, tree.root_nodes) if tree.retries else 0
    if is_unlikely:
        more //= UNLIKELY_PARTS
        return more if more >= tree.leaf_nodes else 0
    return max(tree.leaf_nodes, more)


@inline
def margin_at(nodes: Nodes, index: int) -> float:
    """How far below the best one a child's logit may be, when a node is next expanded."""
    if index == ROOT:
        return ROOT_MARGIN
    return MARGIN + MARGIN_STEP * (nodes[index].width + has_children(nodes[index]))


@helper
def expand(
    board: Board,
    tree: Record,
    nodes: Nodes,
    work: Record,
    solver: Record,
    index: int,
    value: float,
    count: int,
) -> None:
    """Give the node on the board an evaluator's `value` for the mover, and its `count` moves."""
    node = nodes[index]
    if index != ROOT and node.proof != OPEN:  # It was solved while it was being evaluated.
        return
    (first, end), margin = children_of(node), margin_at(nodes, index)
    node.estimate = _attainable(board, value) * sign(node, now(board).mover)
    width, budget = node.width + (end > first), 0
    root_budget = tree.root_nodes // ROOT_THREAT_PARTS
    if index == ROOT and not tree.is_prepared:
        width, budget = max(node.width, ROOT_WIDTH), root_budget
    elif end > first:
        budget = solver_budget(tree, visits_of(nodes, first, end), node.is_threat_unlikely != 0)
        if index == ROOT and is_complete(link_of(node)):  # It must find the threat again.
            budget = max(budget, root_budget)

    count, is_forced = narrow_to_blocks(board, work, _some_moves(board, tree, work, count))
    most, are_all = MOST_CHILDREN if is_forced else CHILDREN[min(width, WIDEST)], is_forced
    if not is_forced:
        count, is_forced, are_all = narrow_to_defences(board, tree, work, solver, count, budget)
    kept = keep_best(work, count, most, np.inf if is_forced else margin)
    soften(work.logits, kept, PRIOR_SHARPNESS if index != ROOT or tree.flattens_root else 1.0)
    # At the stone limit, a threat may come too late.
    are_all &= kept == count and room_left(board) >= 2 * STONES_PER_TURN
    if index == ROOT:
        kept = explore_from_root(board, tree, work, kept, is_forced)
    set_children(node, _new_children(board, tree, nodes, work, node, kept), kept, are_all)
    node.width = width
    if index == ROOT:
        tree.is_prepared = True


@inline
def _some_moves(board: Board, tree: Record, work: Record, count: int) -> int:
    if stone_count(board) == 0 and not is_bounded(board):  # All cells are alike.
        work.cells[0], work.logits[0] = ORIGIN, 0.0
        return 1
    if count == 0:
        work.cells[0], work.logits[0] = random_move(board, tree.seed), 0.0
    return max(count, 1)


@inline
def _new_children(
    board: Board, tree: Record, nodes: Nodes, work: Record, node: Record, count: int
) -> int:
    """Gives the first. The logits are probabilities by now. Old children keep their subtrees."""
    (old_first, old_end), first = children_of(node), add_to(tree, tree.used, count)
    for k in range(count):
        child, old = nodes[first + k], child_with(nodes, old_first, old_end, work.cells[k])
        if old == ROOT:
            clear_node(child, work.cells[k], now(board).mover, work.logits[k])
        else:
            nodes[first + k] = nodes[old]
            child.prior, child.virtual_losses[0] = work.logits[k], 0
            if child.key:
                tree.transpositions[child.key & tree.table_mask] = first + k
    return first


@inline
def _attainable(board: Board, value: float) -> float:
    """On a bounded board, a player with no window left can draw at best."""
    favoured = now(board).mover if value > 0 else 1 - now(board).mover
    return value if not is_bounded(board) or _can_win(board, favoured) else 0.0


@helper
def _can_win(board: Board, player: int) -> bool:
    """Whether a bounded board has a window that is open for `player`, an empty one included."""
    if open_windows(now(board), player, PAIR):
        return True
    radius = board[0].board_radius
    width = 2 * radius + 1
    for axis in range(AXES):
        across = Q_STEP if axis == R_AXIS else R_STEP
        for line in range(-radius, radius + 1):
            start = ORIGIN + line * across - radius * STEPS[axis]
            free = ~stones_along(board, start, axis, width, player)[1] & ~(-1 << width)
            for _ in range(WIN_LENGTH - 1):
                free &= free >> 1
            if free:
                return True
    return False
