"""Wins and blocks. A threat is an open window with four or more stones, so one or two gaps.

A *gap list* has two cells for each threat: its gaps, or its single gap twice.
"""

import numpy as np

from hexenv.engine.bits import count_bits, highest_bit, lowest_bit
from hexenv.engine.board import still_open
from hexenv.engine.cells import AXES, NO_CELL, STEPS, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import scratch
from hexenv.engine.patterns import (
    ARM,
    BYTE_BITS,
    THREAT,
    WHOLE_WINDOW,
    WIN_LENGTH,
    WINDOWS_BY_STONES,
)
from hexenv.engine.state import STONES_PER_TURN, Board, now, open_windows

TOO_MANY = 3
MOST_BLOCKABLE = STONES_PER_TURN * AXES * WIN_LENGTH  # the windows through two cells

new_gap_list = scratch(2 * MOST_BLOCKABLE, np.int64)


@helper
def list_gaps(board: Board, player: int, most_gaps: int, found: Cells) -> int:
    """Fill a gap list with threats that have up to `most_gaps` gaps, and give its length.

    It stops when the list is full, at `MOST_BLOCKABLE` threats.
    """
    ply, unseen = now(board).latest[player, THREAT], open_windows(now(board), player, THREAT)
    length = 0
    while unseen:
        for axis in range(AXES):
            windows, own = still_open(board, ply, THREAT, axis)
            unseen -= count_bits(windows)
            if most_gaps < STONES_PER_TURN:
                windows &= WINDOWS_BY_STONES[own] >> ((WIN_LENGTH - most_gaps) * BYTE_BITS)
            while windows and length < len(found):
                empty = ~own & WHOLE_WINDOW << lowest_bit(windows)
                found[length] = board[ply].cell + (lowest_bit(empty) - ARM) * STEPS[axis]
                found[length + 1] = board[ply].cell + (highest_bit(empty) - ARM) * STEPS[axis]
                length, windows = length + 2, windows & windows - 1
        if length == len(found):
            break
        ply = board[ply - 1].latest[player, THREAT]
    return length


@inline
def first_unblocked(threats: Cells, length: int, block: int, other_block: int) -> int:
    """Where a gap list has the first threat that neither cell blocks; else `length`."""
    for index in range(0, length, 2):
        first, second = threats[index], threats[index + 1]
        if (first != block) & (second != block) & (first != other_block) & (second != other_block):
            return index
    return length


@inline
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
    if open_windows(now(board), attacker, THREAT) > MOST_BLOCKABLE:
        return TOO_MANY, 0
    threats = new_gap_list()
    length = list_gaps(board, attacker, STONES_PER_TURN, threats)
    fewest, count = TOO_MANY if length else 0, 0
    for index in range(length):
        needed = blocks_needed_with(threats, length, threats[index])
        if needed < fewest:
            fewest, count = needed, 0
        if needed == fewest < TOO_MANY:
            cells[count] = threats[index]
            count += 1
        if index and fewest == TOO_MANY:  # Every block has a gap of the first threat.
            break
    return fewest, count


@helper
def winning_cell(board: Board) -> int:
    """A cell of the quickest win that the mover can complete this turn, or `NO_CELL`."""
    position, threats = now(board), new_gap_list()
    for stones in range(1, position.stones_left + 1):
        if list_gaps(board, position.mover, stones, threats):
            return threats[0]
    return NO_CELL
