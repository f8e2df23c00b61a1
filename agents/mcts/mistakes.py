"""Mistakes that people make, for the weaker levels: overlooking a threat, and a hasty stone."""

import numpy as np

from agents.mcts.moves import keep_best, soften
from agents.mcts.networks import Accumulator, Layers, Model, evaluate
from agents.mcts.root import ROOT_MARGIN
from agents.mcts.tactics import narrow_to_blocks
from agents.mcts.tree import Trees, Works
from hexenv.engine.bits import fraction, mix
from hexenv.engine.board import place, undo
from hexenv.engine.cells import AXES, NO_CELL
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import THREAT
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, open_windows, stone_count
from hexenv.search.solver import Solvers
from hexenv.search.tactics import find_win
from hexenv.search.workspace import refill

SOLID_SHARE = 0.3  # Four stones side by side are overlooked this much as often as four with a gap.
INSTINCT_CELLS = 20  # the network's best, from which the stone is drawn
LAPSE_SHARPNESS = 0.6  # times the network's logits


@helper
def mistaken_cell(
    board: Board,
    spare: Board,
    tree: Record,
    work: Record,
    solver: Record,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
) -> int:
    """By the tree's chances and seed, a stone drawn from the network's policy; else `NO_CELL`.

    In an *oversight* the network has not seen the opponent's last turn, which made a threat. In a
    *lapse* it has, and blocks. Neither misses a win that the search would find at once.
    """
    last = stone_count(board) - (STONES_PER_TURN - now(board).stones_left)  # the opponent's newest
    overlooks = fraction(mix(~tree.seed)) < tree.oversight * _chance_to_overlook(board, last)
    if not (overlooks or fraction(mix(tree.seed + 1)) < tree.lapse) or stone_count(board) == 0:
        return NO_CELL
    refill(spare, board)
    if find_win(spare, solver, tree.root_turns, tree.root_nodes):
        return NO_CELL
    if overlooks:
        _without_last_turn(board, spare, last)
    cells, logits, stones, legal = work.cells, work.logits, stone_count(spare), 0
    count = evaluate(spare, accumulator, layers, model, stones, ROOT_MARGIN, cells, logits)[2]
    for index in range(count if overlooks else narrow_to_blocks(spare, work, count)[0]):
        cells[legal], logits[legal] = cells[index], logits[index]
        legal += legality(board, cells[index]) == LEGAL
    count = keep_best(work, legal, INSTINCT_CELLS, ROOT_MARGIN)
    soften(logits, count, 1.0 if overlooks else LAPSE_SHARPNESS)
    return cells[_drawn(logits, count, tree.seed)] if count else NO_CELL


@threaded_kernel
def mistaken_move(
    board: Board,
    spare: Board,
    trees: Trees,
    works: Works,
    solvers: Solvers,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
) -> int:
    return mistaken_cell(board, spare, trees[0], works[0], solvers[0], accumulator, layers, model)


@inline
def _chance_to_overlook(board: Board, last: int) -> float:
    if not open_windows(now(board), 1 - now(board).mover, THREAT) or last <= STONES_PER_TURN:
        return 0.0
    return SOLID_SHARE if _is_solid(board, last) or _is_solid(board, last - 1) else 1.0


@inline
def _without_last_turn(board: Board, spare: Board, last: int) -> None:
    while stone_count(spare) > last - STONES_PER_TURN:
        undo(spare)
    now(spare).mover, now(spare).stones_left = now(board).mover, STONES_PER_TURN
    if last < stone_count(board):
        place(spare, now(board).cell)


@inline
def _drawn(shares: np.ndarray, count: int, noise: int) -> int:
    rest = fraction(mix(noise))
    for index in range(count):
        rest -= shares[index]
        if rest < 0:
            return index
    return 0


@inline
def _is_solid(board: Board, ply: int) -> bool:
    """Whether there are four stones side by side on a line through that stone."""
    for axis in range(AXES):
        own = patterns_at(board, board[ply].cell, axis, board[ply].owner)[0]
        if own & own >> 1 & own >> 2 & own >> 3:
            return True
    return False
