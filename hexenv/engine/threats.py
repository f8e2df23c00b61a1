"""Wins and blocks. A threat is an open window with four or more stones, so one or two gaps.

To visit a player's threats:

    threat = next_threat(board, player, START)
    while threat != DONE:
        first, second = gaps(board, threat)
        threat = next_threat(board, player, threat)

A threat is the stone that made it, which of that stone's windows it is, and its gaps, as one
integer.
"""

from hexenv.engine.bits import highest_bit, lowest_bit
from hexenv.engine.board import still_open
from hexenv.engine.cells import AXES, NO_CELL, STEPS
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, THREAT, WHOLE_WINDOW, WIN_LENGTH
from hexenv.engine.state import Board, now

START = DONE = 0
TOO_MANY = 3

_WINDOW_SHIFT, _AXIS_SHIFT, _PLY_SHIFT = 6, 9, 11
_WINDOW_MASK, _AXIS_MASK = 7, 3


@inline
def _parts(threat: int) -> tuple[int, int, int]:
    return (
        threat >> _PLY_SHIFT,
        threat >> _AXIS_SHIFT & _AXIS_MASK,
        threat >> _WINDOW_SHIFT & _WINDOW_MASK,
    )


@helper
def next_threat(board: Board, player: int, threat: int) -> int:
    """The threat of `player` that follows `threat`, newest first."""
    ply, axis, window = _parts(threat)
    unseen = -2 << window
    if threat == START:
        ply, unseen = now(board).latest[player, THREAT], -1
    while ply:
        windows, own = still_open(board, ply, THREAT, axis)
        if windows & unseen:
            window = lowest_bit(windows & unseen)
            empty = ~own >> window & WHOLE_WINDOW
            return ply << _PLY_SHIFT | axis << _AXIS_SHIFT | window << _WINDOW_SHIFT | empty
        axis, unseen = axis + 1, -1
        if axis == AXES:
            ply, axis = board[ply - 1].latest[player, THREAT], 0
    return DONE


@inline
def extent(board: Board, threat: int) -> tuple[int, int]:
    """The first of a threat's `WIN_LENGTH` cells, and the step to the next."""
    ply, axis, window = _parts(threat)
    return board[ply].cell + (window - ARM) * STEPS[axis], STEPS[axis]


@inline
def gaps(board: Board, threat: int) -> tuple[int, int]:
    """A threat's empty cells, in a game not yet won. A single gap is given twice."""
    first, step = extent(board, threat)
    empty = threat & ((1 << WIN_LENGTH) - 1)
    return first + lowest_bit(empty) * step, first + highest_bit(empty) * step


@helper
def gaps_left_by(board: Board, attacker: int, block: int, other_block: int) -> tuple[int, int]:
    """The gaps of a threat that neither cell blocks, or `NO_CELL` twice if they block all."""
    threat = next_threat(board, attacker, START)
    while threat != DONE:
        first, second = gaps(board, threat)
        if first != block and first != other_block and second != block and second != other_block:
            return first, second
        threat = next_threat(board, attacker, threat)
    return NO_CELL, NO_CELL


@helper
def blocks_needed_with(board: Board, attacker: int, cell: int) -> int:
    """Stones it takes to stop every threat of `attacker` if `cell` is one: 1, 2 or `TOO_MANY`."""
    first, second = gaps_left_by(board, attacker, cell, NO_CELL)
    if first == NO_CELL:
        return 1
    for other in (first, second):
        if gaps_left_by(board, attacker, cell, other)[0] == NO_CELL:
            return 2
    return TOO_MANY


@helper
def blocks_needed(board: Board, attacker: int) -> int:
    """Stones it takes to stop every threat of `attacker`: 0, 1, 2, or `TOO_MANY`."""
    if now(board).open[attacker, THREAT] == 0:
        return 0
    first, second = gaps_left_by(board, attacker, NO_CELL, NO_CELL)
    return min(
        blocks_needed_with(board, attacker, first), blocks_needed_with(board, attacker, second)
    )


@helper
def winning_cell(board: Board) -> int:
    """A cell of the quickest win that the mover can complete this turn, or `NO_CELL`."""
    player, cell = now(board).mover, NO_CELL
    threat = next_threat(board, player, START)
    while threat != DONE:
        first, second = gaps(board, threat)
        if first == second:
            return first
        if now(board).stones_left > 1:
            cell = first
        threat = next_threat(board, player, threat)
    return cell
