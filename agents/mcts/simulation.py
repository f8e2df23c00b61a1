"""One simulation: down to a leaf, that leaf's tactics, and back up.

Wins and blocks within one turn follow from the rules, so they are always seen. The solver adds
longer wins. A proof goes up the tree only where it is sound: a node is lost only if its children
are every move that does not lose at once.
"""

import numpy as np

from agents.mcts.expansion import (
    PRIOR_SHARPNESS,
    add_children,
    expand_root,
    keep_best,
    narrow_to_blocks,
    soften,
)
from agents.mcts.selection import by_halving, by_puct
from agents.mcts.tree import (
    CHILDREN,
    LOST,
    MOST_DEPTH,
    OPEN,
    ROOT,
    WON,
    Nodes,
    sign,
    take_transposition,
)
from hexenv.engine.board import place, position_hash, undo
from hexenv.engine.cells import AXES, ORIGIN, Q_STEP, R_AXIS, R_STEP, STEPS, WIN_LENGTH
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import stones_along
from hexenv.engine.patterns import PAIR, THREAT
from hexenv.engine.state import (
    NOBODY,
    STONES_PER_TURN,
    Board,
    Record,
    is_bounded,
    is_over,
    now,
    open_windows,
    stone_count,
)
from hexenv.engine.threats import list_gaps, new_gap_list, smallest_blocks
from hexenv.search.proof import quick_proof

LEAF_PROOF_TURNS = 8
FIRST_RETRY = 8  # The solver tries a node again at this many visits, and at each doubling,
RETRY_NODES_PER_VISIT = 128  # with this budget, up to half of the root's.

Path = np.ndarray


@helper
def descend(board: Board, tree: Record, nodes: Nodes, path: Path, solver: Record) -> int:
    """Walk to a leaf, placing its stones on the board and its nodes in `path`. Gives its depth."""
    path[0], depth = ROOT, 0
    while tree.is_prepared and depth < MOST_DEPTH:
        node = nodes[path[depth]]
        if tree.retries and depth and node.proof == OPEN:
            _retry_proof(board, tree, node, solver)
        if node.children == 0 or node.proof != OPEN:
            break
        halving = tree.gumbel and depth == 0
        path[depth + 1] = by_halving(tree, nodes) if halving else by_puct(tree, nodes, path[depth])
        depth += 1
        place(board, nodes[path[depth]].cell)
    return depth


@inline
def _retry_proof(board: Board, tree: Record, node: Record, solver: Record) -> None:
    """Give the solver more nodes where the search keeps coming, at the start of a turn.

    A node that it proves loses its children, since they do not show the win.
    """
    visits = node.visits + node.virtual_losses
    if visits < FIRST_RETRY or visits & (visits - 1) or now(board).stones_left < STONES_PER_TURN:
        return
    budget = min(visits * RETRY_NODES_PER_VISIT, tree.root_nodes // 2)
    if budget > tree.leaf_nodes and quick_proof(board, solver, tree.root_turns, budget):
        node.proof, node.children = WON * sign(node, now(board).mover), 0


@helper
def needs_network(board: Board, tree: Record, nodes: Nodes, index: int, solver: Record) -> bool:
    """Whether the leaf on the board must be evaluated. If not, it is ready for `back_up`."""
    leaf, key = nodes[index], position_hash(board)
    if index == ROOT:
        return True
    if leaf.children or leaf.proof != OPEN or take_transposition(tree, nodes, index, key):
        return False
    leaf.proof = _tactics(board, tree, solver) * sign(leaf, now(board).mover)
    return (
        leaf.proof == OPEN
        and not is_over(board)
        and stone_count(board) < tree.root_stones + MOST_DEPTH
    )


@inline
def _tactics(board: Board, tree: Record, solver: Record) -> int:
    """What can be proved for the mover."""
    position, cells = now(board), new_gap_list()
    room = board[0].max_stones - stone_count(board)
    if position.winner != NOBODY:
        return WON if position.winner == position.mover else LOST
    if list_gaps(board, position.mover, min(position.stones_left, room), cells):
        return WON
    if smallest_blocks(board, 1 - position.mover, cells)[0] > position.stones_left:
        return LOST if room >= position.stones_left + STONES_PER_TURN else OPEN
    if tree.leaf_nodes and quick_proof(board, solver, LEAF_PROOF_TURNS, tree.leaf_nodes):
        return WON
    return OPEN


@helper
def expand(board: Board, tree: Record, nodes: Nodes, leaf: int, value: float, count: int) -> None:
    """Give the leaf on the board an evaluator's `value` for the mover, and its `count` moves."""
    if is_bounded(board):  # A player with no window left can draw at best.
        favoured = now(board).mover if value > 0 else 1 - now(board).mover
        value = value if _can_win(board, favoured) else 0.0
    nodes[leaf].estimate = value * sign(nodes[leaf], now(board).mover)
    if leaf == ROOT:
        expand_root(board, tree, nodes, count)
        return
    count = keep_best(tree, narrow_to_blocks(board, tree, count)[0], CHILDREN)
    soften(tree.logits, count, PRIOR_SHARPNESS)
    add_children(board, tree, nodes, leaf, count)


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


@helper
def back_up(board: Board, tree: Record, nodes: Nodes, path: Path, depth: int) -> None:
    """Take the path's stones back, and bring each of its nodes up to date with its children."""
    for level in range(depth, -1, -1):
        node = nodes[path[level]]
        node.visits += 1
        if node.children and node.proof == OPEN:
            _revalue(board, nodes, node)
        else:
            node.value = node.proof
        if level:
            undo(board)
    tree.simulations += depth > 0


@inline
def _revalue(board: Board, nodes: Nodes, node: Record) -> None:
    """Average the estimate and the children's values. A refuted child counts only once."""
    turn, best = sign(node, nodes[node.first_child].player), LOST
    total, weights = np.float32(node.estimate * turn), np.float32(1)
    for index in range(node.first_child, node.first_child + node.children):
        child = nodes[index]
        weight = np.float32(min(child.visits, 1) if child.proof == LOST else child.visits)
        total, weights = total + weight * child.value, weights + weight
        best = max(best, child.proof)
    node.value = turn * (total / weights if best == OPEN else best)
    if best == WON or (best == LOST and _must_block(board)):
        node.proof = turn * best


@inline
def _must_block(board: Board) -> bool:
    """Whether every move but a block loses. At the stone limit, a threat may come too late."""
    room = board[0].max_stones - stone_count(board)
    return (
        open_windows(now(board), 1 - now(board).mover, THREAT) > 0 and room >= 2 * STONES_PER_TURN
    )
