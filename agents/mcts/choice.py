"""From a search to a move: drawing one by temperature, and overlooking a threat as people do."""

import numpy as np

from agents.hexline.accumulator import Accumulator, add_stone, follow, remove_stone
from agents.hexline.evaluate import Layers
from agents.hexline.model import Model
from agents.mcts.expansion import keep_best, soften
from agents.mcts.stack import evaluate_members
from agents.mcts.tree import CHILDREN, Trees
from hexenv.engine.bits import fraction, mix
from hexenv.engine.cells import AXES, NO_CELL
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import THREAT
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import STONES_PER_TURN, Board, now, open_windows, stone_count
from hexenv.engine.threats import winning_cell

SOLID_SHARE = 0.3  # Four stones side by side are overlooked this much as often as four with a gap.


@helper
def drawn(weights: np.ndarray, count: int, temperature: float, noise: int) -> int:
    """An index below `count`, with chances that go by its weight to the power 1 / temperature."""
    highest, total, chosen = 0.0, 0.0, 0
    for index in range(count):
        highest = max(highest, weights[index])
    for index in range(count):
        chance, noise = (weights[index] / highest) ** (1 / temperature), mix(noise)
        total += chance
        if fraction(noise) * total < chance:
            chosen = index
    return chosen


@threaded_kernel
def draw(weights: np.ndarray, temperature: float, noise: int) -> int:
    return drawn(weights, len(weights), temperature, noise)


@helper
def careless_cell(
    board: Board,
    trees: Trees,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    chance: float,
    noise: int,
) -> int:
    """With that chance under threat, the network's move had it not seen the opponent's last turn.

    Otherwise `NO_CELL`. A win of the mover's own is never overlooked.
    """
    position, tree = now(board), trees[0]
    last = stone_count(board) - (STONES_PER_TURN - position.stones_left)  # the opponent's newest
    if not open_windows(position, 1 - position.mover, THREAT) or last <= STONES_PER_TURN:
        return NO_CELL
    chance *= SOLID_SHARE if _is_solid(board, last) or _is_solid(board, last - 1) else 1
    if fraction(mix(~noise)) >= chance or winning_cell(board) != NO_CELL:
        return NO_CELL
    follow(accumulator, board)
    for _ in range(last - STONES_PER_TURN, stone_count(board)):
        remove_stone(accumulator)
    if last < stone_count(board):
        add_stone(accumulator, position.cell, position.owner)
    count = evaluate_members(accumulator, layers, model, position, tree)[1]
    legal = 0
    for index in range(count):
        tree.cells[legal], tree.logits[legal] = tree.cells[index], tree.logits[index]
        legal += legality(board, tree.cells[index]) == LEGAL
    count = keep_best(tree, legal, CHILDREN)
    soften(tree.logits, count, 1.0)
    return tree.cells[drawn(tree.logits, count, 1.0, noise)] if count else NO_CELL


@threaded_kernel
def careless_move(
    board: Board,
    trees: Trees,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    chance: float,
    noise: int,
) -> int:
    return careless_cell(board, trees, accumulator, layers, model, chance, noise)


@inline
def _is_solid(board: Board, ply: int) -> bool:
    """Whether there are four stones side by side on a line through that stone."""
    for axis in range(AXES):
        own = patterns_at(board, board[ply].cell, axis, board[ply].owner)[0]
        if own & own >> 1 & own >> 2 & own >> 3:
            return True
    return False
