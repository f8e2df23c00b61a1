"""Which cells are legal, and which are near the stones."""

from hexenv.engine.bits import count_bits
from hexenv.engine.cells import NEAR, Q_STEP, R_AXIS, distance, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import occupied_along, patterns_at, stones_along
from hexenv.engine.patterns import MIDDLE
from hexenv.engine.state import Board, is_off_board, stone_count

LEGAL, OCCUPIED, OUT_OF_REACH, OFF_BOARD, PAST_LIMIT = range(5)


@helper
def legality(board: Board, cell: int) -> int:
    """Whether a game that is still on accepts a stone on `cell`; if not, why."""
    if room_to_limit(cell) < 0:
        return PAST_LIMIT
    first, second = patterns_at(board, cell, R_AXIS, 0)
    if (first | second) & MIDDLE:
        return OFF_BOARD if first & second & MIDDLE else OCCUPIED
    if first ^ second:  # Every radius covers a pattern's arm.
        return LEGAL
    if is_off_board(board, cell):
        return OFF_BOARD
    if stone_count(board) == 0:
        return LEGAL
    for ply in range(stone_count(board), 0, -1):
        if distance(board[ply].cell, cell) <= board[0].radius:
            return LEGAL
    return OUT_OF_REACH


@inline
def is_free(board: Board, cell: int) -> bool:
    """Whether `cell`, which is in reach, is empty and on the board."""
    return room_to_limit(cell) >= 0 and occupied_along(board, cell, 1) == 0


@helper
def stones_near(board: Board, cell: int) -> int:
    """How many stones lie within `NEAR` of `cell`."""
    stones = 0
    for dq in range(-NEAR, NEAR + 1):
        first = cell + dq * Q_STEP - NEAR - min(dq, 0)
        own, enemy = stones_along(board, first, R_AXIS, 2 * NEAR + 1 - abs(dq), 0)
        stones += count_bits(own ^ enemy)
    return stones
