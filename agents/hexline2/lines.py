"""What the network reads of the 11 cells around a cell on one axis, as one integer: its *line*.

A window is live while it holds stones of at most one player. A stone and an empty cell are
*partners* if a live window holds both, and either they are close or it has a second stone.
A stone's *segment* on an axis is its partners there.
"""

import numpy as np

from agents.hexline.edge import with_edge
from agents.hexline.patterns import CODE_BITS, CODES, PATTERN_OF, code_of
from hexenv.engine.jit import inline
from hexenv.engine.patterns import (
    ARM,
    COVERED,
    EMPTY_WINDOWS,
    LINE_LENGTH,
    MIDDLE,
    WHOLE_LINE,
    WINDOWS_BY_TIER,
)
from hexenv.engine.state import INFINITE

CLOSE_STEPS = 3

_PARTNERS_SHIFT = 16
_WHOLE_PATTERN = (1 << _PARTNERS_SHIFT) - 1
IS_LIVE = 1 << _PARTNERS_SHIFT + LINE_LENGTH  # whether any window through the cell is
IS_TAKEN = 2 * IS_LIVE

CLOSE = (1 << 2 * CLOSE_STEPS + 1) - 1 << ARM - CLOSE_STEPS
_TERNARY = (np.arange(WHOLE_LINE + 1)[:, None] >> np.arange(LINE_LENGTH) & 1) @ (
    3 ** np.arange(LINE_LENGTH)
)


def _all_lines() -> np.ndarray:
    """By the base-3 code of their stones."""
    own = enemy = np.zeros(1, np.int16)
    for bit in (1 << place for place in range(LINE_LENGTH)):
        own, enemy = np.r_[own, own | bit, own], np.r_[enemy, enemy, enemy | bit]
    stones, live, shared = own | enemy, np.zeros(CODES, bool), np.zeros(CODES, np.int64)
    for player, other in ((own, enemy), (enemy, own)):
        windows = EMPTY_WINDOWS[other]
        shared |= COVERED[windows] & CLOSE | COVERED[windows & WINDOWS_BY_TIER[player]]
        live |= windows != 0
    is_taken = stones & MIDDLE != 0
    partners = shared & np.where(is_taken, ~stones, stones)
    lines = PATTERN_OF | partners << _PARTNERS_SHIFT | live * IS_LIVE | is_taken * IS_TAKEN
    return lines.astype(np.int32)


_LINES = _all_lines()


@inline
def line_of(own: int, enemy: int, cell: int, axis: int, board_radius: int) -> int:
    """For the board's bits from five cells before `cell`, of the mover and of the opponent."""
    if board_radius == INFINITE:
        return _LINES[_code(own, enemy)]
    codes = _code(own & ~enemy, enemy & ~own) << axis * CODE_BITS
    return IS_TAKEN if own & enemy & MIDDLE else _LINES[_closed(codes, cell, axis, board_radius)]


@inline
def _code(own: int, enemy: int) -> int:
    return _TERNARY[own & WHOLE_LINE] + 2 * _TERNARY[enemy & WHOLE_LINE]


@inline
def _closed(codes: int, cell: int, axis: int, board_radius: int) -> int:
    return code_of(with_edge(codes, cell, board_radius), axis)


@inline
def pattern_in(line: int) -> int:
    return line & _WHOLE_PATTERN


@inline
def partners_in(line: int) -> int:
    """As bits, from five cells before the middle."""
    return line >> _PARTNERS_SHIFT & WHOLE_LINE
