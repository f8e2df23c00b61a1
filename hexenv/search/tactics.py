"""What a tree search asks of the solver: any win, the opponent's threat, and a proof's zone."""

import numpy as np

from hexenv.engine.bits import lowest_bit
from hexenv.engine.board import place, still_open, undo
from hexenv.engine.cells import AXES, NO_CELL, STEPS, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import scratch
from hexenv.engine.patterns import ARM, COVERED, PAIR, TRIPLE
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, stone_count
from hexenv.engine.threats import list_gaps, new_gap_list
from hexenv.search.forcing import push_blocks
from hexenv.search.proof import quick_proof
from hexenv.search.turns import FIRST, SECOND

_ZONE_NODES = 100_000
_new_list = scratch(1024, np.int64)
# What the last search left, in the solver's unused levels.
_FIRST, _SECOND, _TURNS, _EXHAUSTED, _ATTACKER = range(75, 80)
_MOST_TURNS = 36


@helper
def find_win(board: Board, solver: Record, most_turns: int, nodes: int) -> int:
    """The turns of any forcing win of the mover that `nodes` more nodes find, or 0."""
    limit = solver.nodes + nodes
    turns = quick_proof(board, solver, min(most_turns, _MOST_TURNS), nodes)
    turn = solver.turns[solver.current[0] if turns else 0]
    solver.end[_FIRST], solver.end[_SECOND], solver.end[_TURNS] = turn[FIRST], turn[SECOND], turns
    solver.end[_EXHAUSTED], solver.end[_ATTACKER] = solver.nodes < limit, now(board).mover
    return turns


@helper
def find_threat(board: Board, solver: Record, most_turns: int, nodes: int) -> int:
    """`find_win` for the opponent, if the mover passed. An open four counts as one turn."""
    position, gaps = now(board), new_gap_list()
    mover, left = position.mover, position.stones_left
    position.mover, position.stones_left = 1 - mover, STONES_PER_TURN
    room = board[0].max_stones - stone_count(board) - left
    if room > 0 and list_gaps(board, 1 - mover, min(room, STONES_PER_TURN), gaps):
        turns = solver.end[_TURNS] = 1
        solver.end[_FIRST], solver.end[_ATTACKER] = gaps[0], 1 - mover
        solver.end[_SECOND] = gaps[1] if gaps[1] != gaps[0] else NO_CELL
    else:
        turns = find_win(board, solver, min(most_turns, (room + 2) // 4), nodes)
    position.mover, position.stones_left = mover, left
    return turns


@inline
def winning_turn(solver: Record) -> tuple[int, int]:
    """The first turn of the win just found. With one stone left, its second cell is `NO_CELL`."""
    return solver.end[_FIRST], solver.end[_SECOND]


@inline
def is_exhausted(solver: Record) -> bool:
    """After no win was found: whether more nodes would not help."""
    return solver.end[_EXHAUSTED] != 0


@helper
def list_zone(board: Board, solver: Record, stones: int, cells: Cells) -> int:
    """Fill `cells` with the relevance zone of the win just found, and give their number, or -1.

    So many more `stones` of the defender, all outside the zone, leave the attacker a forcing win.
    """
    position, start, turns = now(board), stone_count(board), solver.end[_TURNS]
    mover, left, attacker = position.mover, position.stones_left, solver.end[_ATTACKER]
    if attacker != mover:
        position.mover, position.stones_left = attacker, STONES_PER_TURN
    fits = start + stones + 4 * turns <= board[0].max_stones
    count = _walk(board, solver, stones, cells) if fits else -1
    while stone_count(board) > start:
        undo(board)
    position.mover, position.stones_left = mover, left
    return count


@helper
def _walk(board: Board, solver: Record, stones: int, cells: Cells) -> int:
    pending, counters, gaps = _new_list(), _new_list(), new_gap_list()
    first, second = winning_turn(solver)
    turns, attacker, top, count, others = solver.end[_TURNS], now(board).mover, 0, 0, 0
    while True:
        for cell in (first, second):
            if cell != NO_CELL:
                count = _add(cells, count, cell)
                place(board, cell)
        if turns > 1:
            for index in range(list_gaps(board, attacker, STONES_PER_TURN, gaps)):
                count = _add(cells, count, gaps[index])
            others = _add_counters(board, TRIPLE if stones == 1 else PAIR, counters, others)
            solver.top = 0
            push_blocks(board, solver)
            for index in range(solver.top):
                pending[top], pending[top + 1] = stone_count(board), turns - 1
                pending[top + 2] = solver.turns[index, FIRST]
                pending[top + 3] = solver.turns[index, SECOND]
                top += 4
        if top == 0:
            break
        top -= 4
        while stone_count(board) > pending[top]:
            undo(board)
        place(board, pending[top + 2])
        place(board, pending[top + 3])
        turns = quick_proof(board, solver, pending[top + 1], _ZONE_NODES)
        if turns == 0:
            return -1
        turn = solver.turns[solver.current[0]]
        first, second = turn[FIRST], turn[SECOND]
    for index in range(others):
        count = _add(cells, count, counters[index])
    return count if others >= 0 else -1


@helper
def _add_counters(board: Board, tier: int, cells: Cells, count: int) -> int:
    defender = now(board).mover
    ply = now(board).latest[defender, tier]
    while ply:
        for axis in range(AXES):
            windows, own = still_open(board, ply, tier, axis)
            gaps = COVERED[windows] & ~own
            while gaps:
                count = _add(cells, count, board[ply].cell + (lowest_bit(gaps) - ARM) * STEPS[axis])
                gaps &= gaps - 1
        ply = board[ply - 1].latest[defender, tier]
    return count


@helper
def _add(cells: Cells, count: int, cell: int) -> int:
    for index in range(count):
        if cells[index] == cell:
            return count
    if count < 0 or count == len(cells):
        return -1
    cells[count] = cell
    return count + 1
