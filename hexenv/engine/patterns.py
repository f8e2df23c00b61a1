"""What an 11-cell line says about the six windows through its middle cell.

A *pattern* is one player's stones on such a line, as 11 bits with the middle at bit `ARM`.
Window `w` covers bits `w` to `w + 5`, and a *window set* has bit `w` set for each window in it.
Every table is indexed by a single player's pattern, so all of them fit in the processor's cache.
"""

import numpy as np

from hexenv.engine.cells import AXES, WIN_LENGTH
from hexenv.engine.jit import inline

ARM = WIN_LENGTH - 1
LINE_LENGTH = 2 * ARM + 1
MIDDLE = 1 << ARM
WHOLE_LINE = (1 << LINE_LENGTH) - 1
WHOLE_WINDOW = (1 << WIN_LENGTH) - 1
ALL_WINDOWS = (1 << WIN_LENGTH) - 1

# The board tracks open windows in three tiers: those with at least 2, 3 and 4 stones.
TIERS = 3
PAIR, TRIPLE, THREAT = range(TIERS)
TIER_STONES = (2, 3, 4)
TIER_BITS = AXES * WIN_LENGTH  # A tier's field has a window set for each axis.
WHOLE_TIER = (1 << TIER_BITS) - 1
EVERY_TIER = sum(1 << (tier * TIER_BITS) for tier in range(TIERS))

BYTE_BITS = 8
WHOLE_BYTE = 0xFF
EVERY_BYTE = 0x0101010101010101

_WINDOWS = np.arange(WIN_LENGTH)
_PATTERNS = np.arange(WHOLE_LINE + 1)
_STONES = np.bitwise_count((_PATTERNS[:, None] >> _WINDOWS) & WHOLE_WINDOW)


def _windows_where(chosen: np.ndarray) -> np.ndarray:
    return (chosen << _WINDOWS).sum(axis=1)


# The windows that hold none of the pattern's stones, and so are open for the other player.
EMPTY_WINDOWS = _windows_where(_STONES == 0).astype(np.int8)
# Byte k: the windows that hold exactly k of the pattern's stones.
WINDOWS_BY_STONES = np.sum(
    [_windows_where(k == _STONES) << (k * BYTE_BITS) for k in range(WIN_LENGTH + 1)], axis=0
)
# Field t: the windows that hold enough of the pattern's stones for tier t.
WINDOWS_BY_TIER = np.sum(
    [_windows_where(k <= _STONES) << (t * TIER_BITS) for t, k in enumerate(TIER_STONES)], axis=0
)
HAS_SIX = (_STONES == WIN_LENGTH).any(axis=1).astype(np.int8)
# For each window set, the cells that its windows cover, as a pattern.
COVERED = np.bitwise_or.reduce(
    ((np.arange(ALL_WINDOWS + 1)[:, None] >> _WINDOWS) & 1) * (WHOLE_WINDOW << _WINDOWS), axis=1
)


@inline
def open_by_stones(own: int, enemy: int) -> int:
    """Byte k: the open windows that hold exactly k stones of `own`."""
    return WINDOWS_BY_STONES[own & WHOLE_LINE] & EMPTY_WINDOWS[enemy & WHOLE_LINE] * EVERY_BYTE


@inline
def open_by_tier(own: int, enemy: int) -> int:
    """Field t: the open windows of `own` in tier t."""
    return WINDOWS_BY_TIER[own & WHOLE_LINE] & EMPTY_WINDOWS[enemy & WHOLE_LINE] * EVERY_TIER
