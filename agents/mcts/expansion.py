"""A leaf's children, from the moves that an evaluator has put in `tree.cells` and `tree.logits`."""

import math

import numpy as np

from agents.mcts.tree import Nodes, new_node
from hexenv.engine.cells import Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.players import random_move
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now
from hexenv.engine.threats import blocks_needed_with, list_gaps, new_gap_list

PRIOR_SHARPNESS = 0.7  # times a network's logits. It is surer of its moves than suits a search.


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
