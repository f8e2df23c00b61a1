"""One simulation: down to a leaf, that leaf's tactics, and back up.

Wins and blocks within one turn follow from the rules, so they are always seen. The solver adds
longer wins. A proof goes up the tree only where it is sound: a node is lost only if its children
are every move that does not lose at once.
"""

import numpy as np

from agents.mcts.expansion import add_children, keep_best, narrow_to_blocks, soften
from agents.mcts.root import expand_root
from agents.mcts.selection import by_halving, by_puct
from agents.mcts.tree import CHILDREN, LOST, MOST_DEPTH, OPEN, ROOT, WON, Nodes, sign
from hexenv.engine.board import place, undo
from hexenv.engine.jit import helper, inline
from hexenv.engine.state import NOBODY, STONES_PER_TURN, Board, Record, is_over, now, stone_count
from hexenv.engine.threats import list_gaps, new_gap_list, smallest_blocks
from hexenv.search.proof import quick_proof

LEAF_PROOF_TURNS = 8

Path = np.ndarray


@helper
def descend(board: Board, tree: Record, nodes: Nodes, path: Path) -> int:
    """Walk to a leaf, placing its stones on the board and its nodes in `path`. Gives its depth."""
    path[0], depth = ROOT, 0
    while tree.is_prepared and depth < MOST_DEPTH:
        node = nodes[path[depth]]
        if node.children == 0 or node.proof != OPEN:
            break
        halving = tree.gumbel and depth == 0
        path[depth + 1] = by_halving(tree, nodes) if halving else by_puct(tree, nodes, path[depth])
        depth += 1
        place(board, nodes[path[depth]].cell)
    return depth


@helper
def needs_network(board: Board, tree: Record, leaf: Record, depth: int, solver: Record) -> bool:
    """Whether the board's position must be evaluated. If not, its value is its `proof`."""
    if depth == 0:
        return True
    if leaf.proof == OPEN:
        leaf.proof = _tactics(board, tree, solver) * sign(leaf, now(board).mover)
    return leaf.proof == OPEN and not is_over(board) and depth < MOST_DEPTH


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
def expand(board: Board, tree: Record, nodes: Nodes, leaf: int, count: int) -> None:
    """Give the leaf on the board its children, from an evaluator's `count` moves."""
    if leaf == ROOT:
        expand_root(board, tree, nodes, count)
        return
    count, nodes[leaf].is_complete = narrow_to_blocks(board, tree, count)
    count = keep_best(tree, count, CHILDREN)
    soften(tree, count)
    add_children(board, tree, nodes, leaf, count)


@helper
def back_up(board: Board, tree: Record, nodes: Nodes, path: Path, depth: int, value: float) -> None:
    """Take the path's stones back, and give its nodes a `value` that is for the leaf's player."""
    player = nodes[path[depth]].player
    for level in range(depth, -1, -1):
        node = nodes[path[level]]
        node.visits += 1
        node.value_sum += value * sign(node, player)
        if level < depth and nodes[path[level + 1]].proof != OPEN:
            node.proof = _proof_from_children(board, nodes, node)
        if level:
            undo(board)
    tree.simulations += depth > 0


@inline
def _proof_from_children(board: Board, nodes: Nodes, node: Record) -> int:
    best = LOST
    for child in range(node.first_child, node.first_child + node.children):
        best = max(best, nodes[child].proof)
    # Close to the stone limit, a threat that is not blocked may never be carried out.
    sure = node.is_complete and board[0].max_stones - stone_count(board) >= 2 * STONES_PER_TURN
    return best * sign(node, nodes[node.first_child].player) if best == WON or sure else OPEN
