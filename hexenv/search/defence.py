"""The best defence against a forced win, and whether such a win is still there."""

import numpy as np

from hexenv.engine.board import place, undo
from hexenv.engine.cells import NO_CELL, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import scratch
from hexenv.engine.patterns import PAIR
from hexenv.engine.players import heuristic_move
from hexenv.engine.scoring import score
from hexenv.engine.state import PLAYERS, STONES_PER_TURN, Board, Record, now
from hexenv.engine.threats import first_unblocked, list_gaps, new_gap_list, winning_cell
from hexenv.search.proof import quick_proof
from hexenv.search.turns import MOST_CELLS, add_gaps, clear_cells

NEVER = 1 << 20  # in place of the turns that a win takes

_NO_BUDGET = 1 << 60
_new_cell_list = scratch(MOST_CELLS, np.int64)


@helper
def turns_to_win(board: Board, solver: Record, most_turns: int) -> int:
    """The turns of the mover's shortest forcing win; `NEVER` if it takes over `most_turns`."""
    if winning_cell(board) != NO_CELL:
        return 1 if most_turns > 0 else NEVER
    turns = quick_proof(board, solver, most_turns, _NO_BUDGET)
    return turns if turns else NEVER


@helper
def best_defence(board: Board, solver: Record, most_turns: int) -> tuple[int, int]:
    """The mover's whole turn: a win, or one that leaves the opponent no forcing win within
    `most_turns`, or else the one that holds out longest. The same position gets the same turn.

    It tries the heuristic's turn, and then every two gaps of either player's open pairs.
    """
    best = _heuristic_turn(board)
    if winning_cell(board) != NO_CELL:
        return best
    longest = _holds_for(board, solver, best[0], best[1], most_turns)
    if longest == NEVER:
        return best
    threats, cells = new_gap_list(), _new_cell_list()
    length = list_gaps(board, 1 - now(board).mover, STONES_PER_TURN, threats)
    for later in range(_rank_gaps(board, solver, cells)):
        for earlier in range(later):
            first, second = cells[earlier], cells[later]
            if first_unblocked(threats, length, first, second) == length:
                turns = _holds_for(board, solver, first, second, most_turns)
                if turns == NEVER:
                    return first, second
                if turns > longest:
                    best, longest = (first, second), turns
    return best


@inline
def _heuristic_turn(board: Board) -> tuple[int, int]:
    first = heuristic_move(board, 0.0, 0)
    place(board, first)
    second = heuristic_move(board, 0.0, 0)
    undo(board)
    return first, second


@helper
def _holds_for(board: Board, solver: Record, first: int, second: int, most_turns: int) -> int:
    place(board, first)
    place(board, second)
    turns = turns_to_win(board, solver, most_turns)
    undo(board)
    undo(board)
    return turns


@inline
def _rank_gaps(board: Board, solver: Record, cells: Cells) -> int:
    """Put the gaps of all open pairs in `cells`, best first, and give their number."""
    clear_cells(solver)
    for player in range(PLAYERS):
        add_gaps(board, solver, player, PAIR)
    scores = _new_cell_list()
    for index in range(solver.cell_count):
        cell, worth, rank = solver.cells[index], score(board, solver.cells[index]), index
        while rank and scores[rank - 1] < worth:
            cells[rank], scores[rank] = cells[rank - 1], scores[rank - 1]
            rank -= 1
        cells[rank], scores[rank] = cell, worth
    return solver.cell_count
