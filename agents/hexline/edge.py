"""The edge of a bounded board, as the network sees it: two stones just past the end of each line.

They are of both colours, so every window through both is dead. One window holds the nearer stone
and the line's last five cells. That stone is the mover's if the opponent is on any of the five, and
otherwise the opponent's, so this window is dead as soon as it holds a real stone. The patterns are
then among those of the infinite board, and one network plays on any board.
"""

import numpy as np

from agents.hexline.patterns import CODE_BITS, MOVER, OPPONENT, code_of, digits_of
from hexenv.engine.cells import unpack
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, LINE_LENGTH

_ARM_CODES = 3**ARM
_HAS_OPPONENT = (digits_of(np.arange(_ARM_CODES), ARM) == OPPONENT).any(axis=1).astype(np.int8)
_BEHIND, _AHEAD = range(2)


def _tables() -> tuple[np.ndarray, np.ndarray]:
    """Two tables, by the side and by the steps from a pattern's middle to the line's end.

    One has the power of 3 at which the last five cells begin. The other has what the two stones
    add to a code, without and with the opponent on those five.
    """
    starts, stones = np.zeros((2, ARM), np.int64), np.zeros((2, ARM, 2), np.int64)
    for side, way in ((_BEHIND, -1), (_AHEAD, 1)):
        for room in range(ARM):
            last = ARM + way * room
            starts[side, room] = 3 ** min(last, last - way * (ARM - 1))
            for steps, digits in enumerate([(OPPONENT, MOVER), (MOVER, OPPONENT)], 1):
                if 0 <= (place := last + way * steps) < LINE_LENGTH:
                    stones[side, room] += np.multiply(digits, 3**place)
    return starts, stones


_STARTS, _STONES = _tables()


@helper
def with_edge(codes: int, cell: int, radius: int) -> int:
    """The packed codes of a cell on a board of that radius, with the stones past its edge."""
    q, r = unpack(cell)
    s, closed = -q - r, codes
    # A step along an axis raises one of the three coordinates, and lowers another.
    for axis, (raised, lowered) in enumerate(((q, s), (r, s), (q, r))):
        code = code_of(codes, axis)
        behind = _past_the_end(code, _BEHIND, radius - max(-raised, lowered))
        ahead = _past_the_end(code, _AHEAD, radius - max(raised, -lowered))
        closed += behind + ahead << axis * CODE_BITS
    return closed


@inline
def _past_the_end(code: int, side: int, room: int) -> int:
    if room >= ARM:
        return 0
    return _STONES[side, room, _HAS_OPPONENT[code // _STARTS[side, room] % _ARM_CODES]]
