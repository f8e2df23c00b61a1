"""A node's children, from the moves that an evaluator has put in `tree.cells` and `tree.logits`.

The root also gets the solver, the heuristic's share, distant cells and noise.
"""

import math

import numpy as np

from agents.mcts.tree import OPEN, ROOT, ROOT_CHILDREN, WON, Nodes, child_with, new_node, sign
from hexenv.engine.bits import below, mix
from hexenv.engine.cells import NO_CELL, ORIGIN, Q_STEP, Cells, distance
from hexenv.engine.jit import helper, inline
from hexenv.engine.players import random_move
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.scoring import score
from hexenv.engine.state import STONES_PER_TURN, Board, Record, is_bounded, now, stone_count
from hexenv.engine.threats import blocks_needed_with, list_gaps, new_gap_list
from hexenv.search.proof import quick_proof
from hexenv.search.turns import FIRST, SECOND

PRIOR_SHARPNESS = 0.7  # times a network's logits. It is surer of its moves than suits a search.
DISTANT_CELLS = 4
DISTANT_TRIES = 64


@helper
def narrow_to_blocks(board: Board, tree: Record, count: int) -> tuple[int, bool]:
    """Under threat, keep only the cells that can begin a block, and say so. Gives the new count.

    Nothing is lost: a turn that does not lose holds such a cell, and may as well begin with it.
    """
    blocks = new_gap_list()
    block_count = _list_blocks(board, blocks)
    kept = 0
    for index in range(block_count):
        found = 0
        while found < count and tree.cells[found] != blocks[index]:
            found += 1
        if found == count:  # The evaluator did not offer it: it lies outside the view.
            found = min(count, len(tree.cells) - 1)
            tree.cells[found], tree.logits[found], count = blocks[index], 0.0, found + 1
        if found >= kept:
            _swap(tree, kept, found)
            kept += 1
    if kept == 0 and count == 0:
        tree.cells[0], tree.logits[0], count = random_move(board, tree.seed), 0.0, 1
    return (kept, True) if kept else (count, False)


@inline
def _list_blocks(board: Board, blocks: Cells) -> int:
    """The gaps from which this turn can stop every threat; if there are none, all the gaps."""
    threats, count = new_gap_list(), 0
    length = list_gaps(board, 1 - now(board).mover, STONES_PER_TURN, threats)
    for index in range(length):
        blocks[count] = threats[index]
        count += blocks_needed_with(threats, length, threats[index]) <= now(board).stones_left
    return count or list_gaps(board, 1 - now(board).mover, STONES_PER_TURN, blocks)


@helper
def keep_best(tree: Record, count: int, most: int) -> int:
    """Bring the moves with the highest logits to the front, in order. Gives how many are kept."""
    cells, logits, kept = tree.cells, tree.logits, 0
    for index in range(count):
        cell, logit = cells[index], logits[index]
        if kept < most or logit > logits[kept - 1]:
            kept = min(kept + 1, most)
            place = kept - 1
            while place and logits[place - 1] < logit:
                cells[place], logits[place] = cells[place - 1], logits[place - 1]
                place -= 1
            cells[place], logits[place] = cell, logit
    return kept


@helper
def soften(logits: np.ndarray, count: int, sharpness: float) -> None:
    """Turn the first `count` logits, times `sharpness`, into probabilities."""
    highest, total = logits[0], 0.0
    for index in range(count):
        highest = max(highest, logits[index])
    for index in range(count):
        logits[index] = math.exp((logits[index] - highest) * sharpness)
        total += logits[index]
    for index in range(count):
        logits[index] /= total


@helper
def add_children(board: Board, tree: Record, nodes: Nodes, parent: int, count: int) -> None:
    """Give `parent` the first `count` moves, whose logits are probabilities by now."""
    nodes[parent].first_child, nodes[parent].children = tree.used, count
    for index in range(count):
        new_node(tree, nodes, tree.cells[index], now(board).mover, tree.logits[index])


@inline
def _swap(tree: Record, one: int, other: int) -> None:
    tree.cells[one], tree.cells[other] = tree.cells[other], tree.cells[one]
    tree.logits[one], tree.logits[other] = tree.logits[other], tree.logits[one]


@helper
def settle_root(board: Board, tree: Record, nodes: Nodes, solver: Record) -> None:
    """Find a win that needs no search. A proof that the kept subtree cannot show is dropped."""
    root, position, gaps = nodes[ROOT], now(board), new_gap_list()
    if root.proof * sign(root, position.mover) != WON or root.children == 0:
        root.proof = OPEN
    for stones in range(1, min(position.stones_left, board[0].max_stones - stone_count(board)) + 1):
        if list_gaps(board, position.mover, stones, gaps):
            _set_win(tree, nodes, position.mover, gaps[0], NO_CELL)
            return
    if tree.root_nodes and quick_proof(board, solver, tree.root_turns, tree.root_nodes):
        turn = solver.turns[solver.current[0]]
        _set_win(tree, nodes, position.mover, turn[FIRST], turn[SECOND])


@inline
def _set_win(tree: Record, nodes: Nodes, mover: int, first: int, second: int) -> None:
    """Make the tree one winning turn, so that the search for its second stone finds that."""
    tree.used = 0
    for cell in (nodes[ROOT].cell, first, second):
        if cell != NO_CELL or tree.used == ROOT:
            index = new_node(tree, nodes, cell, mover, 1.0)
            nodes[index].proof, nodes[index].visits, nodes[index].value = WON, 1, 1.0
    for index in range(tree.used - 1):
        nodes[index].first_child, nodes[index].children = index + 1, 1


@helper
def expand_root(board: Board, tree: Record, nodes: Nodes, count: int) -> None:
    """Give the root this search's children. Those that it had keep their subtrees."""
    root = nodes[ROOT]
    if stone_count(board) == 0 and not is_bounded(board):  # All cells are alike.
        tree.cells[0], tree.logits[0], count = ORIGIN, 0.0, 1
    count, is_forced = narrow_to_blocks(board, tree, count)
    soften(tree.logits, count, PRIOR_SHARPNESS if tree.flattens_root else 1.0)
    if tree.adjacent_share or tree.far_share:
        _blend_in_heuristic(board, tree, count)
    count = keep_best(tree, count, ROOT_CHILDREN)
    if tree.adds_distant and not is_forced and stone_count(board):
        count = _add_distant_cells(board, tree, count)
    _add_noise(tree, count)

    old_first, old_count = root.first_child, root.children
    add_children(board, tree, nodes, ROOT, count)
    for k in range(count):
        index = root.first_child + k
        old = child_with(nodes, old_first, old_count, nodes[index].cell)
        if old != ROOT:
            nodes[index] = nodes[old]
            nodes[index].prior = tree.logits[k]
        tree.trials[k] = 0
    tree.rounds, tree.is_prepared = 0, True


@helper
def _nearest_stone(board: Board, cell: int) -> int:
    nearest = distance(now(board).cell, cell)
    for ply in range(1, stone_count(board)):
        nearest = min(nearest, distance(board[ply].cell, cell))
    return nearest


@inline
def _blend_in_heuristic(board: Board, tree: Record, count: int) -> None:
    """The heuristic's own policy goes by the square of a cell's score."""
    total = 0.0
    for index in range(count):
        total += (1.0 + score(board, tree.cells[index])) ** 2
    for index in range(count):
        cell = tree.cells[index]
        share = tree.adjacent_share if _nearest_stone(board, cell) == 1 else tree.far_share
        wish = (1.0 + score(board, cell)) ** 2 / total
        tree.logits[index] += share * (wish - tree.logits[index])


@inline
def _add_distant_cells(board: Board, tree: Record, count: int) -> int:
    """Add a few random cells, each with an average prior. Gives the new count."""
    most, noise, span = count + DISTANT_CELLS, tree.seed, 2 * tree.farthest + 1
    for _ in range(DISTANT_TRIES):
        noise = mix(noise)
        step = below(mix(~noise), span * span)
        cell = board[1 + below(noise, stone_count(board))].cell
        cell += (step // span - tree.farthest) * Q_STEP + step % span - tree.farthest
        fits = tree.nearest <= _nearest_stone(board, cell) <= tree.farthest
        for index in range(count):
            fits &= tree.cells[index] != cell
        if fits and count < most and legality(board, cell) == LEGAL:
            tree.cells[count], tree.logits[count] = cell, 1 / count
            count += 1
    return count


@inline
def _add_noise(tree: Record, count: int) -> None:
    """Mix in the Dirichlet noise, and make the priors add up to 1."""
    priors = draws = 1e-30
    for index in range(count):
        priors += tree.logits[index]
        draws += abs(tree.noise[index])
    for index in range(count):
        prior = tree.logits[index] / priors
        tree.logits[index] = prior + tree.noise_share * (tree.noise[index] / draws - prior)
