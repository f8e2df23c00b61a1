"""How promising a cell looks: every open window through it counts, a fuller one for more.

The `heuristic` opponent of `HexConnect6-v0` plays by these weights, so they are fixed.
"""

import numpy as np

from hexenv.engine.bits import count_bits
from hexenv.engine.cells import AXES
from hexenv.engine.jit import helper
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import (
    ARM,
    BYTE_BITS,
    WHOLE_BYTE,
    WIN_LENGTH,
    open_by_stones,
)
from hexenv.engine.state import Board, now

# A window's worth by the stones already in it. With one stone left, four cannot become six.
EXTEND = np.array(
    [
        [0, 4, 18, 40, 20, 1_000_000],  # on the turn's last stone
        [0, 4, 18, 40, 50_000, 1_000_000],  # on its first
    ]
)
BLOCK = np.array([0, 3, 14, 45, 2_000, 2_500])
ADJACENT = 2  # per neighbouring stone

_NEIGHBOURS = 0b101 << (ARM - 1)


@helper
def score(board: Board, cell: int) -> int:
    """The worth of the empty `cell` to the mover: line extension, blocking and proximity."""
    player, extend = now(board).mover, EXTEND[now(board).stones_left - 1]
    total = 0
    for axis in range(AXES):
        own, enemy = patterns_at(board, cell, axis, player)
        mine, theirs = open_by_stones(own, enemy), open_by_stones(enemy, own)
        for stones in range(1, WIN_LENGTH):
            byte = WHOLE_BYTE << (stones * BYTE_BITS)
            total += extend[stones] * count_bits(mine & byte)
            total += BLOCK[stones] * count_bits(theirs & byte)
        total += ADJACENT * count_bits((own | enemy) & _NEIGHBOURS)
    return total
