"""How promising a cell looks: every open window through it counts, a fuller one for more.

The `heuristic` opponent of `HexConnect6-v0` plays by these weights, so they are fixed.
"""

import numpy as np

from hexenv.engine.bits import count_bits
from hexenv.engine.cells import AXES
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import occupied_along, patterns_at
from hexenv.engine.patterns import (
    ARM,
    BYTE_BITS,
    LINE_LENGTH,
    MIDDLE,
    WHOLE_BYTE,
    WHOLE_LINE,
    WHOLE_WINDOW,
    WIN_LENGTH,
    open_by_stones,
)
from hexenv.engine.state import STONES_PER_TURN, Board, is_bounded, now

# A window's worth by the stones already in it. With one stone left, four cannot become six.
EXTEND = np.array(
    [
        [0, 4, 18, 40, 20, 1_000_000],  # on the turn's last stone
        [0, 4, 18, 40, 50_000, 1_000_000],  # on its first
    ]
)
BLOCK = np.array([0, 3, 14, 45, 2_000, 2_500])
ADJACENT = 2  # per neighbouring stone
MOST_WITHOUT_PAIRS = int(AXES * (WIN_LENGTH * max(*EXTEND[:, 1], BLOCK[1]) + 2 * ADJACENT))

_NEIGHBOURS = 0b101 << (ARM - 1)
_MAY_WIN = 1 << 14  # marks the lines whose worth is too large for the table


def _line_table() -> tuple[np.ndarray, np.ndarray]:
    """Each pattern as a number in base 3, its middle aside; and the worth of each line by that."""
    places = np.insert(3 ** np.arange(LINE_LENGTH - 1), ARM, 0)
    patterns = np.arange(WHOLE_LINE + 1)
    ternary = (patterns[:, None] >> np.arange(LINE_LENGTH) & 1) @ places
    own = enemy = np.zeros(1, np.int16)
    for bit in (1 << cell for cell in range(LINE_LENGTH) if 1 << cell != MIDDLE):
        own, enemy = np.r_[own, own | bit, own], np.r_[enemy, enemy, enemy | bit]
    worth = ADJACENT * np.bitwise_count((own | enemy) & _NEIGHBOURS).astype(np.int64)
    may_win = np.zeros(len(own), bool)
    for window in range(WIN_LENGTH):
        mine, theirs = (np.bitwise_count(side >> window & WHOLE_WINDOW) for side in (own, enemy))
        worth += EXTEND[0][mine] * (theirs == 0) + BLOCK[theirs] * (mine == 0)
        may_win |= (theirs == 0) & (mine >= WIN_LENGTH - STONES_PER_TURN)
    return ternary.astype(np.int16), np.where(may_win, _MAY_WIN, worth).astype(np.int16)


_TERNARY, _LINE_WORTH = _line_table()


@inline
def score(board: Board, cell: int) -> int:
    """A cell's worth to the mover: line extension, blocking and proximity. -1 if it is taken."""
    if is_bounded(board):  # The table has no lines with an edge.
        return _score_by_windows(board, cell) | -occupied_along(board, cell, 1)
    total = taken = 0
    for axis in range(AXES):
        own, enemy = patterns_at(board, cell, axis, now(board).mover)
        total += _LINE_WORTH[_TERNARY[own] + 2 * _TERNARY[enemy]]
        taken = (own | enemy) >> ARM & 1
    return (total if total < _MAY_WIN else _score_by_windows(board, cell)) | -taken


@helper
def _score_by_windows(board: Board, cell: int) -> int:
    player, extend = now(board).mover, EXTEND[now(board).stones_left - 1]
    total = 0
    for axis in range(AXES):
        own, enemy = patterns_at(board, cell, axis, player)
        mine, theirs = open_by_stones(own, enemy), open_by_stones(enemy, own)
        for stones in range(1, WIN_LENGTH):
            byte = WHOLE_BYTE << (stones * BYTE_BITS)
            total += extend[stones] * count_bits(mine & byte)
            total += BLOCK[stones] * count_bits(theirs & byte)
        total += ADJACENT * count_bits((own ^ enemy) & _NEIGHBOURS)
    return total
