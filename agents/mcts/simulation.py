"""One simulation: down to a leaf, that leaf's tactics, and back up.

Wins and blocks within one turn follow from the rules, so they are always seen. The solver adds
longer wins. A proof goes up the tree only where it is sound: a node is lost only if its children
are every move that is not proved to lose.

When the budget is spent, the search *checks* the turn that it would play, with as much of the
solver as the root has. While that turn is refuted, it goes on to the next best.
"""

import numpy as np

from agents.mcts.expansion import WIDEST, is_due_for_widening, solver_budget
from agents.mcts.selection import best_child, by_halving, by_puct, visits_of
from agents.mcts.tactics import proof_by_rules, solve_node
from agents.mcts.tree import (
    LOST,
    MOST_DEPTH,
    OPEN,
    ROOT,
    WON,
    Nodes,
    add_to,
    children_in,
    children_of,
    is_complete,
    link_of,
    sign,
    take_transposition,
)
from hexenv.engine.board import place, position_hash, undo
from hexenv.engine.jit import helper, inline
from hexenv.engine.state import Board, Record, is_over, now

VISITS_PER_STAY = 10  # A node gets one more simulation in a row for each so many of its visits.

Path = np.ndarray


@helper
def descend(board: Board, tree: Record, nodes: Nodes, work: Record, path: Path, depth: int) -> int:
    """Walk on to a leaf, placing its stones on the board and its nodes in `path`. Gives its depth.

    Each node on the way gets a virtual loss.
    """
    work.is_widening = False
    while tree.is_prepared and depth < MOST_DEPTH and nodes[path[depth]].proof == OPEN:
        child = _next_node(board, tree, nodes, work, path[depth])
        if child == ROOT:
            break
        depth += 1
        stays = 0 if tree.gumbel or tree.is_checking else nodes[child].visits // VISITS_PER_STAY
        path[depth], work.entered[depth], work.leaving[depth] = child, work.made, work.made + stays
        add_to(tree, nodes[child].virtual_losses, 1)
        place(board, nodes[child].cell)
    return depth


@inline
def _next_node(board: Board, tree: Record, nodes: Nodes, work: Record, index: int) -> int:
    """The child to visit; `ROOT` if the descent ends here."""
    node, (first, end) = nodes[index], children_of(nodes[index])
    if first == end or (tree.is_checking and _turn_has_passed(board, tree)):
        return ROOT
    if tree.is_checking:
        child = best_child(tree, nodes, index)
        child = ROOT if nodes[child].proof == LOST else child
    elif tree.gumbel and index == ROOT:
        child = by_halving(tree, nodes, work.leaves)
    else:
        visits = visits_of(nodes, first, end)
        if is_due_for_widening(node, visits):
            work.is_widening = True
            return ROOT
        child = by_puct(tree, nodes, node, first, end, visits)
    work.is_widening = child == ROOT and not is_complete(link_of(node)) and node.width < WIDEST
    return child


@inline
def _turn_has_passed(board: Board, tree: Record) -> bool:
    return now(board).mover != board[tree.root_stones].mover


@helper
def turn_holds(
    board: Board, tree: Record, nodes: Nodes, work: Record, solver: Record, path: Path, depth: int
) -> bool:
    """In the check, after a descent: whether it has reached a whole turn that is not refuted."""
    node = nodes[path[depth]]
    tree.checks_left -= 1
    if not (is_over(board) or _turn_has_passed(board, tree)):
        return False
    if node.proof == OPEN:
        node.proof = proof_by_rules(board) * sign(node, now(board).mover)
    if node.proof == OPEN and not is_over(board):
        solve_node(board, tree, nodes, work, solver, path[depth], path[depth - 1], tree.root_nodes)
    return node.proof == OPEN


@helper
def needs_network(
    board: Board, tree: Record, nodes: Nodes, work: Record, solver: Record, path: Path, depth: int
) -> bool:
    """Whether the node on the board must be evaluated. If not, it is ready for `back_up`."""
    index, node, (first, end) = path[depth], nodes[path[depth]], children_of(nodes[path[depth]])
    if depth == 0:
        if tree.is_prepared and not work.is_widening:  # Every move that it can have is refuted.
            tree.budget = tree.checks_left = 0
        return work.is_widening or not tree.is_prepared
    if node.proof != OPEN or (end > first and not work.is_widening):
        return False
    if take_transposition(tree, nodes, index, position_hash(board)):
        return False
    if end == first:
        node.proof = proof_by_rules(board) * sign(node, now(board).mover)
    if node.proof != OPEN or is_over(board):
        return False
    # The last node of the other player's turn knows whether this one is likely to have a win.
    judge = depth - 1 - (node.player == now(board).mover)
    is_unlikely = judge >= 0 and nodes[path[judge]].is_threat_unlikely != 0
    budget = solver_budget(tree, visits_of(nodes, first, end), is_unlikely)
    solve_node(board, tree, nodes, work, solver, index, path[depth - 1], budget)
    if is_complete(link_of(node)):  # It has all the children that it needs.
        node.width += 1
        return False
    return node.proof == OPEN and depth < MOST_DEPTH


@helper
def back_up(
    board: Board, tree: Record, nodes: Nodes, work: Record, path: Path, depth: int, stays: bool
) -> int:
    """End a simulation: take stones back, and bring each node up to date with its children.

    Gives the depth reached. If it `stays`, that is the deepest node which has not yet had its share
    of simulations in a row. Leaves that follow each other then differ in few stones, which is what
    an incremental network pays for.
    """
    if not stays:
        for level in range(1, depth + 1):
            work.entered[level] = work.made
    work.made += 1
    add_to(tree, tree.simulations, depth > 0)
    top = 0
    while stays and top < depth - 1 and work.made <= work.leaving[top + 1]:
        top += 1
    return rise(board, tree, nodes, work, path, depth, top)


@helper
def rise(
    board: Board, tree: Record, nodes: Nodes, work: Record, path: Path, depth: int, top: int
) -> int:
    """Go back up to `top`, and on from there while a node is proved. Gives the depth reached."""
    while True:
        node = nodes[path[depth]]
        _revalue(nodes, node)
        if depth == 0 or (depth <= top and node.proof == OPEN):
            return depth
        node.visits += work.made - work.entered[depth]
        add_to(tree, node.virtual_losses, -1)
        undo(board)
        depth -= 1


@inline
def retreat(board: Board, tree: Record, nodes: Nodes, path: Path, depth: int) -> None:
    """Undo a descent that is not to count."""
    for level in range(depth, 0, -1):
        add_to(tree, nodes[path[level]].virtual_losses, -1)
        undo(board)


@inline
def _revalue(nodes: Nodes, node: Record) -> None:
    """Average the estimate and the children's values. A refuted child counts only once."""
    link = link_of(node)
    first, end = children_in(link)
    if first == end or node.proof != OPEN:
        node.value = node.proof
        return
    turn, best = sign(node, nodes[first].player), LOST
    total, weights = np.float32(node.estimate * turn), np.float32(1)
    for index in range(first, end):
        child = nodes[index]
        weight = np.float32(min(child.visits, 1) if child.proof == LOST else child.visits)
        total, weights = total + weight * child.value, weights + weight
        best = max(best, child.proof)
    node.value = turn * (total / weights if best == OPEN else best)
    if best == WON or (best == LOST and is_complete(link)):
        node.proof = turn * best
