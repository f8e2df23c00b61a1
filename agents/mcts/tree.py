"""The arrays that hold a tree, and keeping a subtree.

A node is one stone. Its values and its proof are for its `player`, who placed that stone, so no
sign depends on whether the turn passed. Node 0 is the root, and a node's children are side by side.
Nodes that reach one position by different orders of moves share their children, which a
transposition table finds.
"""

import numpy as np
import numpy.typing as npt

from hexenv.engine.bits import mix
from hexenv.engine.jit import helper, inline
from hexenv.engine.state import Board, Record, now, stone_count

Nodes = npt.NDArray[np.void]
Trees = npt.NDArray[np.void]  # of one `TREE`: Python cannot pass a record by itself

ROOT = 0
CHILDREN = 20
ROOT_CHILDREN = 40
MOST_CHILDREN = 64  # at the root, with distant cells
MOST_MOVES = 4_096  # that an evaluator may offer
MOST_DEPTH = 96  # stones below the root
MOST_WAITING = 64  # leaves of one tree in a batch

LOST, OPEN, WON = -1, 0, 1

_TABLE_SLOTS = 1 << 16
_MOVED = -1  # the visits of an old tree's first child, once the new tree has those children

NODE = np.dtype(
    [
        ("cell", np.int64),
        ("key", np.int64),  # the position's hash, once it has been visited
        ("prior", np.float32),
        ("estimate", np.float32),  # the network's value
        ("value", np.float32),  # the search's
        ("visits", np.int32),
        ("first_child", np.int32),
        ("children", np.int8),
        ("virtual_losses", np.int8),  # simulations through it that await the network
        ("player", np.int8),
        ("proof", np.int8),
    ],
    align=True,
)

TREE = np.dtype(
    [
        # The settings.
        *((name, np.float64) for name in ("c_puct", "noise_share", "adjacent_share", "far_share")),
        *((name, np.int64) for name in ("leaf_nodes", "root_nodes", "root_turns", "gumbel")),
        *((name, np.int64) for name in ("flattens_root", "retries", "nearest", "farthest")),
        # This search.
        ("budget", np.int64),  # simulations
        ("adds_distant", np.int64),
        ("seed", np.int64),
        ("noise", np.float64, MOST_CHILDREN),  # gamma or Gumbel draws
        ("simulations", np.int64),
        ("is_prepared", np.int64),  # whether the root has this search's children
        ("trials", np.int64, MOST_CHILDREN),  # per root child, for Gumbel; -1 once it is out
        ("rounds", np.int64),
        # The tree.
        ("used", np.int64),
        ("root_stones", np.int64),
        ("root_key", np.int64),
        ("transpositions", np.int32, _TABLE_SLOTS),  # by some bits of a key: a node to check
        # The leaves being evaluated, each as the nodes from the root to it.
        ("leaves", np.int64),
        ("depths", np.int64, MOST_WAITING),
        ("paths", np.int32, (MOST_WAITING, MOST_DEPTH + 1)),
        # An evaluator's moves for one leaf.
        ("cells", np.int64, MOST_MOVES),
        ("logits", np.float32, MOST_MOVES),
    ],
    align=True,
)


@inline
def sign(node: Record, player: int) -> int:
    """What turns a value of `node` into one for `player`, and back."""
    return 1 if node.player == player else -1


@inline
def new_node(tree: Record, nodes: Nodes, cell: int, player: int, prior: float) -> int:
    node = nodes[tree.used]
    node.cell, node.player, node.prior = cell, player, prior
    node.key = node.visits = node.first_child = node.children = node.virtual_losses = node.proof = 0
    node.estimate = node.value = 0
    tree.used += 1
    return tree.used - 1


@inline
def child_with(nodes: Nodes, first: int, count: int, cell: int) -> int:
    """Which of `count` nodes from `first` on has `cell`; `ROOT` if none."""
    for child in range(first, first + count):
        if nodes[child].cell == cell:
            return child
    return ROOT


@inline
def take_transposition(tree: Record, nodes: Nodes, leaf: int, key: int) -> bool:
    """Give a new leaf what another node knows of its position, if one does."""
    node, slot = nodes[leaf], key & _TABLE_SLOTS - 1
    other = nodes[tree.transpositions[slot] if tree.transpositions[slot] < tree.used else ROOT]
    is_known = other.key == key and (other.children > 0 or other.proof != OPEN)
    node.key, tree.transpositions[slot] = key, leaf
    if is_known:
        node.first_child, node.children, node.proof = other.first_child, other.children, other.proof
        node.estimate = other.estimate
    return is_known


@helper
def reuse_subtree(board: Board, tree: Record, old: Nodes, nodes: Nodes) -> None:
    """Root `nodes` at the board's position, with its subtree from `old`, which is no larger."""
    kept = _node_of_position(board, tree, old)
    tree.used = tree.simulations = tree.is_prepared = tree.leaves = 0
    tree.root_stones, tree.root_key = stone_count(board), _key(board, stone_count(board))
    new_node(tree, nodes, now(board).cell, now(board).mover, 1.0)
    if kept < 0:
        return
    nodes[ROOT] = old[kept]
    index = ROOT
    while index < tree.used:
        node = nodes[index]
        tree.transpositions[node.key & _TABLE_SLOTS - 1], node.virtual_losses = index, 0
        if node.children:
            node.first_child = _moved(tree, old, nodes, node.first_child, node.children)
        index += 1


@inline
def _moved(tree: Record, old: Nodes, nodes: Nodes, first: int, count: int) -> int:
    """Where some children are in the new tree. Shared ones are copied once."""
    if old[first].visits != _MOVED:
        for child in range(count):
            nodes[tree.used + child] = old[first + child]
        old[first].visits, old[first].first_child = _MOVED, tree.used
        tree.used += count
    return old[first].first_child


@inline
def _node_of_position(board: Board, tree: Record, nodes: Nodes) -> int:
    """The node of the board's position, or -1."""
    if tree.used == 0 or tree.root_stones > stone_count(board):
        return -1
    if tree.root_stones < board[0].setup_stones or tree.root_key != _key(board, tree.root_stones):
        return -1
    node = ROOT
    for ply in range(tree.root_stones + 1, stone_count(board) + 1):
        node = child_with(nodes, nodes[node].first_child, nodes[node].children, board[ply].cell)
        if node == ROOT:
            return -1
    return node


@inline
def _key(board: Board, ply: int) -> int:
    """A hash of the position after `ply` stones, and of the rules."""
    turn = board[ply].mover * 2 + board[ply].stones_left
    return board[ply].hash ^ mix(turn ^ mix(board[0].max_stones ^ mix(board[0].radius)))
