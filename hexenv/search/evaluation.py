"""The worth of a quiet position, from the open windows that the board already counts.

The weights are a logistic fit to the results of alpha-beta's own games, made by
`scripts/tools/tune_evaluation.py`. A score of `SCALE` is one unit of log-odds for the mover.
"""

import math

import numpy as np

from hexenv.engine.jit import inline, kernel
from hexenv.engine.patterns import PAIR, TRIPLE
from hexenv.engine.state import Board, Record, now, open_windows

SCALE = 1000
MOST_WINDOWS = 127  # More of one kind count for no more.
LARGEST = 6 * SCALE

# For the mover and then the waiting player: open windows of two stones, and of three. Each kind
# has a weight for its count, and one for the count's square root.
WEIGHTS = np.array([[38.2, 87.1], [239.8, -297.1], [-26.6, 24.3], [48.0, -163.3]])
KINDS = len(WEIGHTS)

EVALUATION_FIELDS = [("worth", np.int64, (KINDS, MOST_WINDOWS + 1))]


def features(counts: np.ndarray) -> np.ndarray:
    """What `WEIGHTS` multiply: a last axis of two is added to `counts`."""
    counts = np.minimum(counts, MOST_WINDOWS)
    return np.stack([counts, np.sqrt(counts)], axis=-1)


def worth_table(weights: np.ndarray) -> np.ndarray:
    """The score of each count of each kind of window."""
    return np.rint(weights @ features(np.arange(MOST_WINDOWS + 1)).T)


def to_value(score: int) -> float:
    """A score as an expected result, strictly between -1 and 1."""
    return math.tanh(max(-LARGEST, min(score, LARGEST)) / (2 * SCALE))


@inline
def window_counts(board: Board) -> tuple[int, int, int, int]:
    position = now(board)
    return _twos_and_threes(position, position.mover) + _twos_and_threes(
        position, 1 - position.mover
    )


@inline
def _twos_and_threes(position: Record, player: int) -> tuple[int, int]:
    threes = open_windows(position, player, TRIPLE)
    return abs(open_windows(position, player, PAIR) - threes), threes  # The pairs may wrap around.


@kernel
def window_counts_of(board: Board) -> tuple[int, int, int, int]:
    return window_counts(board)


@inline
def evaluate(board: Board, search: Record) -> int:
    counts, score = window_counts(board), 0
    for kind in range(KINDS):
        score += search.worth[kind, min(counts[kind], MOST_WINDOWS)]
    return max(-LARGEST, min(score, LARGEST))
