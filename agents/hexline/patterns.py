"""Which of the 3^11 lines around a cell are the same pattern to the network.

A window that holds stones of both players is dead, whatever else is in it. Lines that agree in all
their live windows are one pattern, and so are a line and its reverse.
"""

import numpy as np

from hexenv.engine.jit import inline
from hexenv.engine.patterns import LINE_LENGTH, WIN_LENGTH

CODES = 3**LINE_LENGTH
CODE_BITS = 18  # The codes of a cell's three lines are packed into one integer.
MOVER, OPPONENT = 1, 2

_WHOLE_CODE = (1 << CODE_BITS) - 1
_WINDOW_CODES = 3**WIN_LENGTH
_DEAD = _WINDOW_CODES


def digits_of(codes: np.ndarray, length: int = LINE_LENGTH) -> np.ndarray:
    """`(K, length)`: 0 for an empty cell, or `MOVER` or `OPPONENT`."""
    return codes[:, None] // 3 ** np.arange(length) % 3


def _classify() -> tuple[np.ndarray, np.ndarray]:
    codes, windows = np.arange(CODES, dtype=np.int32), np.arange(_WINDOW_CODES)
    digits = digits_of(windows, WIN_LENGTH)
    is_dead = (digits == MOVER).any(axis=1) & (digits == OPPONENT).any(axis=1)
    reverses = digits[:, ::-1] @ 3 ** np.arange(WIN_LENGTH)
    as_read, as_reversed = np.where(is_dead, _DEAD, [windows, reverses])
    forward = backward = np.zeros(CODES, np.int64)
    for start in range(WIN_LENGTH):
        window = codes // 3**start % _WINDOW_CODES
        forward = forward + (as_read * (_DEAD + 1) ** start)[window]
        backward = backward + (as_reversed * (_DEAD + 1) ** (WIN_LENGTH - 1 - start))[window]
    _, firsts, patterns = np.unique(
        np.minimum(forward, backward), return_index=True, return_inverse=True
    )
    return patterns.astype(np.int16), firsts


# Each code's pattern, and each pattern's lowest code. The empty line is pattern 0.
PATTERN_OF, EXAMPLES = _classify()
PATTERNS = len(EXAMPLES)


@inline
def code_of(codes: int, axis: int) -> int:
    return codes >> axis * CODE_BITS & _WHOLE_CODE


@inline
def pattern_of(code: int) -> int:
    """For kernels. Calling it also ties their cache to this file."""
    return PATTERN_OF[code]
