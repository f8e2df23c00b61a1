"""The turns that alpha-beta tries: blocks when it must, else pairs of the most promising cells."""

import numpy as np

from hexenv.engine.bits import count_bits, mix, shift_down
from hexenv.engine.cells import AXES, NEAR_STEPS, NO_CELL, alignment
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import ARM, BYTE_BITS, PAIR, WHOLE_BYTE, open_by_stones
from hexenv.engine.reach import is_free
from hexenv.engine.state import PLAYERS, Board, Record, now, stone_count
from hexenv.engine.threats import new_gap_list, smallest_blocks
from hexenv.search.forcing import (
    FORCING,
    push_blocks,
    push_forcing_turns,
    push_new_turn,
    rank_by_promise,
)
from hexenv.search.turns import (
    FIRST,
    MOST_CELLS,
    SCORE,
    SECOND,
    add_cell,
    add_gaps,
    bring_best_to,
    clear_cells,
    push_turn,
)

# What a stone is worth for each open window that has 1, 2 or 3 stones: its own, and the enemy's.
PROMISE = np.array([[0, 40, 130, 100], [0, 20, 110, 330]])
BUILD, BLOCK = range(2)
CELLS_PER_NODE = 16  # Scoring these takes about as long as a node, and counts as one.
TIE_BREAK_BITS = 3
RECENT_STONES = 4  # Their neighbours are candidates even outside every open pair.
FEW_CELLS = 24  # With fewer candidates, so are the neighbours of older stones.

CANDIDATE_FIELDS = [
    ("noise", np.int64),  # breaks ties between cells
    ("promise", np.int64, PROMISE.shape),
    ("cell_scores", np.int64, MOST_CELLS),
]


@helper
def push_candidates(board: Board, search: Record, solver: Record, cells: int, forcing: int) -> None:
    """Push scored turns, made of the best `cells` cells, and up to `forcing` forcing turns.

    The mover must have no win this turn, and be able to block.
    """
    start, blocks = search.top, new_gap_list()
    needed, block_count = smallest_blocks(board, 1 - now(board).mover, blocks)
    if needed == FORCING:
        push_blocks(board, search)
        for index in range(start, search.top):
            turn = search.turns[index]
            turn[SCORE] = _cell_score(board, search, turn[FIRST])
            turn[SCORE] += _partner_score(board, search, turn[FIRST], turn[SECOND])
        return
    cells = _choose_cells(board, search, cells)
    search.nodes += search.cell_count // CELLS_PER_NODE
    if needed:
        for index in range(block_count):
            _push_with_block(board, search, start, blocks[index], cells)
    elif now(board).stones_left == 1:
        for index in range(cells):
            push_turn(search, search.cells[index], NO_CELL, search.cell_scores[index])
    else:
        _push_pairs(board, search, cells)
    if forcing:
        _push_forcing(board, search, solver, start, forcing)


@inline
def _push_pairs(board: Board, search: Record, cells: int) -> None:
    """Pair the best cell with all others, the second best with one fewer, and so on."""
    for one in range(cells):
        for other in range(one + 1, cells - one):
            first, second = search.cells[one], search.cells[other]
            score = search.cell_scores[one] + search.cell_scores[other]
            push_turn(search, first, second, score + _synergy(board, search, first, second))


@inline
def _push_with_block(board: Board, search: Record, start: int, block: int, cells: int) -> None:
    score = _cell_score(board, search, block)
    if now(board).stones_left == 1:
        push_new_turn(search, start, block, NO_CELL, score)
        return
    for index in range(cells):
        other = search.cells[index]
        if other != block:
            extra = search.cell_scores[index] + _synergy(board, search, block, other)
            push_new_turn(search, start, block, other, score + extra)


@inline
def _push_forcing(board: Board, search: Record, solver: Record, start: int, most: int) -> None:
    solver.top = 0
    push_forcing_turns(board, solver, FORCING)
    rank_by_promise(board, solver, 0)
    search.nodes += (solver.hot_count + solver.top) // CELLS_PER_NODE
    for index in range(min(most, solver.top)):
        bring_best_to(solver, index, solver.top)
        first, second = solver.turns[index, FIRST], solver.turns[index, SECOND]
        score = _cell_score(board, search, first) + _partner_score(board, search, first, second)
        push_new_turn(search, start, first, second, score)


@helper
def _choose_cells(board: Board, search: Record, most: int) -> int:
    """Put the best cells, in order, at the front of `cells`, and give how many there are."""
    clear_cells(search)
    for age in range(stone_count(board)):
        if age == RECENT_STONES:
            break
        _add_neighbours(board, search, stone_count(board) - age)
    for player in range(PLAYERS):
        add_gaps(board, search, player, PAIR)
    for ply in range(stone_count(board) - RECENT_STONES, 0, -1):
        if search.cell_count >= FEW_CELLS:
            break
        _add_neighbours(board, search, ply)

    cells, scores, kept = search.cells, search.cell_scores, 0
    for index in range(search.cell_count):
        cell, score = cells[index], _cell_score(board, search, cells[index])
        place = kept
        while place and scores[place - 1] < score:
            cells[place], scores[place] = cells[place - 1], scores[place - 1]
            place -= 1
        cells[place], scores[place] = cell, score
        kept = min(kept + 1, most)
    return kept


@helper
def _add_neighbours(board: Board, search: Record, ply: int) -> None:
    for index in range(len(NEAR_STEPS)):
        if is_free(board, board[ply].cell + NEAR_STEPS[index]):
            add_cell(search, board[ply].cell + NEAR_STEPS[index])


@inline
def _line_score(search: Record, own: int, enemy: int) -> int:
    mine, theirs, score = open_by_stones(own, enemy), open_by_stones(enemy, own), 0
    for stones in range(1, PROMISE.shape[1]):
        byte = WHOLE_BYTE << (stones * BYTE_BITS)
        score += search.promise[BUILD, stones] * count_bits(mine & byte)
        score += search.promise[BLOCK, stones] * count_bits(theirs & byte)
    return score


@helper
def _cell_score(board: Board, search: Record, cell: int) -> int:
    score = shift_down(mix(search.noise ^ cell), 64 - TIE_BREAK_BITS)
    for axis in range(AXES):
        own, enemy = patterns_at(board, cell, axis, now(board).mover)
        score += _line_score(search, own, enemy)
    return score


@helper
def _synergy(board: Board, search: Record, first: int, second: int) -> int:
    """How much a stone on `first` changes the score of `second`."""
    axis, steps = alignment(second, first)
    if steps == 0:
        return 0
    own, enemy = patterns_at(board, second, axis, now(board).mover)
    return _line_score(search, own | 1 << (ARM + steps), enemy) - _line_score(search, own, enemy)


@helper
def _partner_score(board: Board, search: Record, first: int, second: int) -> int:
    if second == NO_CELL:
        return 0
    return _cell_score(board, search, second) + _synergy(board, search, first, second)
