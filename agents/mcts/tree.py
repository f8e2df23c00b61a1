"""The arrays that hold a tree, and keeping a subtree.

A node is one stone. Its values and its proof are for its `player`, who placed that stone, so no
sign depends on whether the turn passed. Node 0 is the root, and a node's children are side by side.
Nodes that reach one position by different orders of moves share their children, which a
transposition table finds.

Threads share a tree with no lock. Children are written before the one word that links to them, and
a node's value is always worked out anew from theirs, so a race loses a visit at worst.
"""

import numpy as np
import numpy.typing as npt

from hexenv.engine.bits import mix
from hexenv.engine.jit import atomics, helper, inline
from hexenv.engine.jit.memory import CACHE_LINE
from hexenv.engine.state import Board, Record, now, stone_count

Nodes = npt.NDArray[np.void]
Trees = npt.NDArray[np.void]  # of one `TREE`: Python cannot pass a record by itself
Works = npt.NDArray[np.void]  # of one `WORK`

ROOT = 0
MOST_CHILDREN = 120
MOST_MOVES = 4_096  # that an evaluator may offer
MOST_DEPTH = 96  # stones below the root
MOST_WAITING = 64  # leaves of one tree in a batch
MOST_ZONE = 512  # cells of a proof's relevance zone
TABLE_SLOTS = 1 << 20

LOST, OPEN, WON = -1, 0, 1

# A link has the number of children, whether they are complete, and the index of the first.
# Complete children are every move that is not proved to lose.
_IS_COMPLETE, _FIRST_SHIFT = 1 << 7, 8
_MOVED = -1  # the visits of an old tree's first child, once the new tree has those children

NODE = np.dtype(
    [
        ("cell", np.int64),
        ("key", np.int64),  # the position's hash, once it has been visited
        ("link", np.int64, (1,)),  # Read it with `children_of`.
        ("prior", np.float32),
        ("estimate", np.float32),  # the network's value
        ("value", np.float32),  # the search's
        ("visits", np.int32),
        ("virtual_losses", np.int16, (1,)),  # simulations under way through it
        ("player", np.int8),
        ("proof", np.int8),
        ("width", np.int8),  # how often it has been widened
        ("is_threat_unlikely", np.int8),  # The network sees no forced win for the next mover.
        ("solved", np.int8),  # the bits of the largest budget in which the solver found no win
    ],
    align=True,
)

TREE = np.dtype(
    [
        # The settings.
        *((name, np.float64) for name in ("c_puct", "noise_share", "adjacent_share", "far_share")),
        *((name, np.int64) for name in ("leaf_nodes", "root_nodes", "root_turns", "gumbel")),
        *((name, np.int64) for name in ("flattens_root", "retries", "nearest", "farthest")),
        *((name, np.float64) for name in ("temperature", "oversight", "lapse")),
        ("is_shared", np.int64),  # by threads
        # This search.
        ("budget", np.int64),  # simulations
        ("adds_distant", np.int64),
        ("seed", np.int64),
        ("is_prepared", np.int64),  # whether the root has this search's children
        ("checks_left", np.int64),  # Once the budget is spent, the chosen turn is checked.
        ("is_checking", np.int64),
        ("root_stones", np.int64),
        ("root_key", np.int64),
        ("table_mask", np.int64),  # A small search keeps to a part of the table.
        ("rounds", np.int64),
        ("noise", np.float64, MOST_CHILDREN),  # gamma draws, for Dirichlet noise
        ("trials", np.int64, MOST_CHILDREN),  # per root child, for Gumbel; -1 once it is out
        # What each simulation of each thread changes.
        ("simulations", np.int64, (1,)),
        ("used", np.int64, (1,)),
        ("padding", np.int8, CACHE_LINE),
        ("transpositions", np.int32, TABLE_SLOTS),  # by some bits of a key: a node to check
    ],
    align=True,
)

# What each thread has to itself.
WORK = np.dtype(
    [
        ("made", np.int64),  # simulations
        ("is_widening", np.int64),  # whether the last descent stopped to widen a node
        # The first path may be kept from one simulation to the next: see `simulation.back_up`.
        ("depth", np.int64),
        ("entered", np.int64, MOST_DEPTH + 1),  # for each of its nodes, in simulations made
        ("leaving", np.int64, MOST_DEPTH + 1),
        # The leaves being evaluated, each as the nodes from the root to it.
        ("leaves", np.int64),
        ("depths", np.int64, MOST_WAITING),
        ("paths", np.int32, (MOST_WAITING, MOST_DEPTH + 1)),
        # An evaluator's moves for one leaf.
        ("cells", np.int64, MOST_MOVES),
        ("logits", np.float32, MOST_MOVES),
        ("zone", np.int64, MOST_ZONE),
    ],
    align=True,
)


@inline
def sign(node: Record, player: int) -> int:
    """What turns a value of `node` into one for `player`, and back."""
    return 1 if node.player == player else -1


@inline
def link_of(node: Record) -> int:
    return atomics.load(node.link, 0)


@inline
def children_in(link: int) -> tuple[int, int]:
    """Where they begin and end. This also runs in Python."""
    return link >> _FIRST_SHIFT, (link >> _FIRST_SHIFT) + (link & _IS_COMPLETE - 1)


@inline
def is_complete(link: int) -> bool:
    return link & _IS_COMPLETE != 0


@inline
def children_of(node: Record) -> tuple[int, int]:
    return children_in(link_of(node))


@inline
def has_children(node: Record) -> bool:
    return link_of(node) != 0


@inline
def set_children(node: Record, first: int, count: int, are_complete: bool) -> None:
    atomics.store(node.link, 0, first << _FIRST_SHIFT | are_complete * _IS_COMPLETE | count)


@inline
def add_to(tree: Record, counter: np.ndarray, change: int) -> int:
    """Change a number that threads may share, and give what it was."""
    if tree.is_shared:
        return atomics.fetch_add(counter, 0, change)
    counter[0] += change
    return counter[0] - change


@inline
def clear_node(node: Record, cell: int, player: int, prior: float) -> None:
    node.cell, node.player, node.prior = cell, player, prior
    node.key = node.visits = node.link[0] = node.virtual_losses[0] = 0
    node.proof = node.width = node.is_threat_unlikely = node.solved = 0
    node.estimate = node.value = 0


@inline
def settle(node: Record, proof: int) -> None:
    """Give a node a proof from the solver. It loses its children, since they do not show that."""
    node.proof, node.value, node.solved = proof, proof, 0
    atomics.store(node.link, 0, 0)


@inline
def child_with(nodes: Nodes, first: int, end: int, cell: int) -> int:
    """Which of the nodes from `first` to `end` has `cell`; `ROOT` if none."""
    for child in range(first, end):
        if nodes[child].cell == cell:
            return child
    return ROOT


@inline
def take_transposition(tree: Record, nodes: Nodes, index: int, key: int) -> bool:
    """Give a node what another knows of its position, if that one knows more."""
    node, slot = nodes[index], key & tree.table_mask
    other = nodes[tree.transpositions[slot]]
    is_wider = has_children(other) and (other.width > node.width or not has_children(node))
    is_known = other.key == key and (is_wider or other.proof != OPEN)
    node.key, tree.transpositions[slot] = key, index
    if is_known:
        node.width, node.solved = other.width, other.solved
        node.estimate, node.proof = other.estimate, other.proof
        node.is_threat_unlikely = other.is_threat_unlikely
        atomics.store(node.link, 0, link_of(other))
    return is_known


@helper
def reuse_subtree(board: Board, tree: Record, old: Nodes, nodes: Nodes, most: int) -> None:
    """Root `nodes` at the board's position, with its subtree from `old`, which is no larger.

    It is copied breadth first. After `most` nodes, the rest lose their children.
    """
    kept = _node_of_position(board, tree, old)
    tree.used[0], tree.simulations[0], tree.is_prepared, tree.is_checking = 1, 0, False, False
    tree.root_stones, tree.root_key = stone_count(board), _key(board, stone_count(board))
    for slot in range(tree.table_mask + 1):
        tree.transpositions[slot] = ROOT
    clear_node(nodes[ROOT], now(board).cell, now(board).mover, 1.0)
    if kept < 0:
        return
    nodes[ROOT] = old[kept]
    index = ROOT
    while index < tree.used[0]:
        node = nodes[index]
        tree.transpositions[node.key & tree.table_mask], node.virtual_losses[0] = index, 0
        if has_children(node) and tree.used[0] > most:
            node.link[0] = node.width = 0
        elif has_children(node):
            first, end = children_of(node)
            node.link[0] += _moved(tree, old, nodes, first, end - first) - first << _FIRST_SHIFT
        index += 1


@inline
def _moved(tree: Record, old: Nodes, nodes: Nodes, first: int, count: int) -> int:
    """Where some children are in the new tree. Shared ones are copied once."""
    if old[first].visits != _MOVED:
        for child in range(count):
            nodes[tree.used[0] + child] = old[first + child]
        old[first].visits, old[first].key = _MOVED, tree.used[0]
        tree.used[0] += count
    return old[first].key


@inline
def _node_of_position(board: Board, tree: Record, nodes: Nodes) -> int:
    """The node of the board's position, or -1."""
    if tree.used[0] == 0 or tree.root_stones > stone_count(board):
        return -1
    if tree.root_stones < board[0].setup_stones or tree.root_key != _key(board, tree.root_stones):
        return -1
    node = ROOT
    for ply in range(tree.root_stones + 1, stone_count(board) + 1):
        first, end = children_of(nodes[node])
        node = child_with(nodes, first, end, board[ply].cell)
        if node == ROOT:
            return -1
    return node


@inline
def _key(board: Board, ply: int) -> int:
    """A hash of the position after `ply` stones, and of the rules."""
    turn = board[ply].mover * 2 + board[ply].stones_left
    return board[ply].hash ^ mix(turn ^ mix(board[0].max_stones ^ mix(board[0].radius)))
