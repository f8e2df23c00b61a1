"""Wins and blocks. A threat is an open window with four or more stones, so one or two gaps.

To visit a player's threats:

    threat = START
    for _ in range(now(board).open[player, THREAT]):
        threat = next_threat(board, player, threat)
        first, second = gaps(board, threat)

A threat is the stone that made it, which of that stone's windows it is, and its gaps, as one
integer.
"""

import numpy as np

from hexenv.engine.bits import highest_bit, lowest_bit
from hexenv.engine.cells import AXES, NO_CELL, STEPS, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import stones_along
from hexenv.engine.memory import scratch
from hexenv.engine.patterns import ARM, THREAT, TIER_BITS, WHOLE_WINDOW, WIN_LENGTH
from hexenv.engine.state import STONES_PER_TURN, Board, now

START = 0
TOO_MANY = 3
MOST_BLOCKABLE = STONES_PER_TURN * AXES * WIN_LENGTH  # the windows through two cells
new_gap_list = scratch(2 * MOST_BLOCKABLE, np.int64)

_INDEX_SHIFT, _PLY_SHIFT = 6, 11
_INDEX_MASK = (1 << (_PLY_SHIFT - _INDEX_SHIFT)) - 1


@helper
def next_threat(board: Board, player: int, threat: int) -> int:
    """The threat of `player` that follows `threat`, newest first."""
    ply, unseen = threat >> _PLY_SHIFT, -2 << (threat >> _INDEX_SHIFT & _INDEX_MASK)
    if threat == START:
        ply, unseen = now(board).latest[player, THREAT], -1
    while ply:
        windows = board[ply].raised >> (THREAT * TIER_BITS) & unseen
        while windows:
            threat = ply << _PLY_SHIFT | lowest_bit(windows) << _INDEX_SHIFT
            first, axis = extent(board, threat)
            own, enemy = stones_along(board, first, axis, WIN_LENGTH, player)
            if enemy == 0:
                return threat | own ^ WHOLE_WINDOW
            windows &= windows - 1
        ply, unseen = board[ply - 1].latest[player, THREAT], -1
    return START


@inline
def extent(board: Board, threat: int) -> tuple[int, int]:
    """The first of a threat's `WIN_LENGTH` cells, and its axis."""
    index = threat >> _INDEX_SHIFT & _INDEX_MASK
    axis, window = index // WIN_LENGTH, index % WIN_LENGTH
    return board[threat >> _PLY_SHIFT].cell + (window - ARM) * STEPS[axis], axis


@inline
def gaps(board: Board, threat: int) -> tuple[int, int]:
    """A threat's empty cells, in a game not yet won. A single gap is given twice."""
    first, axis = extent(board, threat)
    empty, step = threat & WHOLE_WINDOW, STEPS[axis]
    return first + lowest_bit(empty) * step, first + highest_bit(empty) * step


@helper
def list_gaps(board: Board, attacker: int, found: Cells) -> int:
    """Put the two gaps of each threat in `found`, a `new_gap_list`, and give its length.

    There must be at most `MOST_BLOCKABLE` threats.
    """
    length, threat = 0, START
    for _ in range(now(board).open[attacker, THREAT]):
        threat = next_threat(board, attacker, threat)
        found[length], found[length + 1] = gaps(board, threat)
        length += 2
    return length


@inline
def first_unblocked(threats: Cells, length: int, block: int, other_block: int) -> int:
    """Where a gap list has the first threat that neither cell blocks; else `length`."""
    for index in range(0, length, 2):
        first, second = threats[index], threats[index + 1]
        if (first != block) & (second != block) & (first != other_block) & (second != other_block):
            return index
    return length


@helper
def blocks_needed_with(threats: Cells, length: int, cell: int) -> int:
    """Stones it takes to stop all of a gap list if `cell` is one: 1, 2 or `TOO_MANY`."""
    index = first_unblocked(threats, length, cell, NO_CELL)
    if index == length:
        return 1
    for gap in range(index, index + 2):
        if first_unblocked(threats, length, cell, threats[gap]) == length:
            return 2
    return TOO_MANY


@helper
def smallest_blocks(board: Board, attacker: int, cells: Cells) -> tuple[int, int]:
    """Stones it takes to stop every threat of `attacker`: 0, 1, 2, or `TOO_MANY`.

    If it is 1 or 2, `cells`, a `new_gap_list`, gets each cell that is in a block of that size.
    Also gives how many it got, repeats included.
    """
    if now(board).open[attacker, THREAT] > MOST_BLOCKABLE:
        return TOO_MANY, 0
    threats = new_gap_list()
    length = list_gaps(board, attacker, threats)
    fewest, count = TOO_MANY if length else 0, 0
    for index in range(length):
        needed = blocks_needed_with(threats, length, threats[index])
        if needed < fewest:
            fewest, count = needed, 0
        if needed == fewest < TOO_MANY:
            cells[count] = threats[index]
            count += 1
    return fewest, count


@helper
def winning_cell(board: Board) -> int:
    """A cell of the quickest win that the mover can complete this turn, or `NO_CELL`."""
    position, cell, threat = now(board), NO_CELL, START
    for _ in range(position.open[position.mover, THREAT]):
        threat = next_threat(board, position.mover, threat)
        first, second = gaps(board, threat)
        if first == second:
            return first
        if position.stones_left > 1:
            cell = first
    return cell
