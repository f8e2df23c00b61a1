"""The relevance zone of a proof: the cells where more stones of the defender could break it.

Such a stone can matter in two ways. It can take a cell that the attack needs: one that it plays,
or a gap of a threat. Or it can make a counter-threat, alone or with the proof's forced blocks, in
a window that is open when the defender is to move. Otherwise the same proof holds.
"""

import numpy as np

from hexenv.engine.board import place
from hexenv.engine.cells import NO_CELL, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import PAIR, THREAT, TRIPLE
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, stone_count
from hexenv.engine.threats import TOO_MANY, blocks_needed_with, list_gaps, new_gap_list
from hexenv.search.best_first import BLOCKS, NEXT, TURNS, VISIT, add_block
from hexenv.search.turns import (
    FIRST,
    MOST_CELLS,
    SECOND,
    add_cell,
    add_gaps_since,
    clear_cells,
    index_of_cell,
    push_turn,
    undo_to,
)

# For each cell of the set: the set's stamp, if the attack needs that cell.
ZONE_FIELDS = [("attack_marks", np.int64, MOST_CELLS + 1)]


@helper
def zone_of(board: Board, solver: Record, stones: int, cells: Cells) -> int:
    """Fill `cells` with the zone of the mover's last proof for 1 or 2 `stones`, the attack's first.

    Gives their number, or -1 if they do not fit. The stone limit is left to the caller.
    """
    clear_cells(solver)
    start, solver.top = stone_count(board), 0
    _visit(board, solver, -solver.result, stones, 0)
    while solver.top:
        solver.top -= 1
        waiting = solver.turns[solver.top]
        first_block, blocks, earlier = waiting[0], waiting[1], waiting[2]
        later = solver.proofs[first_block, NEXT]
        if solver.proofs[later, VISIT] != solver.stamp:
            undo_to(board, earlier)
            for row in range(first_block, first_block + blocks):
                add_block(board, earlier, solver.proofs[row, FIRST], solver.proofs[row, SECOND])
            _visit(board, solver, later, stones, earlier)
    undo_to(board, start)
    return -1 if solver.cell_count > min(len(cells), MOST_CELLS - 1) else _copy_out(solver, cells)


@helper
def _visit(board: Board, solver: Record, row: int, stones: int, since: int) -> None:
    """Play a proof's turn, add its cells, and push its blocks. Windows up to `since` are in."""
    proof, attacker = solver.proofs[row], now(board).mover
    proof[VISIT] = solver.stamp
    for side in (FIRST, SECOND):
        if proof[side] != NO_CELL:
            _add_to_attack(solver, proof[side])
            place(board, proof[side])
    if proof[TURNS] == 1:  # Only a six comes sooner.
        add_gaps_since(board, solver, 1 - attacker, THREAT, since)
        return
    threats, blocks = new_gap_list(), proof[BLOCKS]
    length = list_gaps(board, attacker, STONES_PER_TURN, threats)
    if blocks == 0 and stone_count(board) + 2 * STONES_PER_TURN <= board[0].max_stones:
        length = _drop_spare_threats(solver, threats, length)
    for index in range(length):
        _add_to_attack(solver, threats[index])
    add_gaps_since(board, solver, 1 - attacker, TRIPLE if stones == 1 else PAIR, since)
    if blocks and solver.proofs[row + 1, NEXT] == solver.proofs[row + blocks, NEXT]:
        push_turn(solver, row + 1, blocks, stone_count(board))
    else:
        for block in range(row + blocks, row, -1):
            push_turn(solver, block, 1, stone_count(board))


@helper
def _add_to_attack(solver: Record, cell: int) -> None:
    add_cell(solver, cell)
    solver.attack_marks[index_of_cell(solver, cell)] = solver.stamp


@inline
def _copy_out(solver: Record, cells: Cells) -> int:
    count = 0
    for is_attack in (True, False):
        for index in range(solver.cell_count):
            if (solver.attack_marks[index] == solver.stamp) == is_attack:
                cells[count], count = solver.cells[index], count + 1
    return count


@inline
def _drop_spare_threats(solver: Record, threats: Cells, length: int) -> int:
    """Shorten a gap list while it cannot be blocked, by threats that would add to the zone."""
    for index in range(length - 2, -1, -2):
        first, second = threats[index], threats[index + 1]
        if max(index_of_cell(solver, first), index_of_cell(solver, second)) == MOST_CELLS:
            threats[index], threats[index + 1] = threats[length - 2], threats[length - 1]
            needed = blocks_needed_with(threats, length - 2, threats[0])
            if min(needed, blocks_needed_with(threats, length - 2, threats[1])) == TOO_MANY:
                length -= 2
            else:
                threats[index], threats[index + 1] = first, second
    return length
