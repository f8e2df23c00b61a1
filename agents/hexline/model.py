"""The weights as one float32 array of 32-channel rows, with the line MLP baked into a table.

The first `CODES` rows are the table. The biases of the policy and the value follow, and then the
head, in blocks of 32 hidden units.
"""

from collections.abc import Mapping

import numpy as np
import numpy.typing as npt

from agents.hexline.lanes import CHANNELS
from hexenv.engine.memory import CACHE_LINE
from hexenv.engine.patterns import LINE_LENGTH, WHOLE_LINE, WIN_LENGTH
from hexenv.engine.scoring import BLOCK, EXTEND

Model = npt.NDArray[np.float32]

CODES = 3**LINE_LENGTH
SUM_SCALE = 1 / 64  # keeps the sum over cells near the size of their maximum
POOLED = 2 * CHANNELS + 1  # the sum, the maximum, and the stones left less one

POLICY_BIAS, VALUE_BIAS, FIRST_BLOCK = range(CODES, CODES + 3)
# Within a block: a row for each pooled input, then these, and a policy row for each hidden unit.
HIDDEN_BIAS, VALUE_WEIGHTS, POLICY_WEIGHTS = range(POOLED, POOLED + 3)
BLOCK_ROWS = POLICY_WEIGHTS + CHANNELS

_PLACES = 3 ** np.arange(LINE_LENGTH)
# A line's code is this of the mover's pattern, plus twice this of the opponent's.
TERNARY = ((np.arange(WHOLE_LINE + 1)[:, None] >> np.arange(LINE_LENGTH) & 1) @ _PLACES).astype(
    np.int32
)

_CHUNK = 3**6  # codes at a time, so that the MLP's layers stay in the cache
_PRODUCT_ROWS = 3**3  # BLAS keeps products this small on one thread; on busy cores, more stall
_HEURISTIC_SHARPNESS = 0.04  # logits for each point of the heuristic's score


def bake(weights: Mapping[str, np.ndarray]) -> Model:
    """The model for the weights of a `hex-line` network."""
    if not all(np.isfinite(each).all() for each in weights.values()):
        raise ValueError("the network's weights are not finite")
    blocks = -(-len(weights["trunk.bias"]) // CHANNELS)
    model = _empty_model(blocks)
    # The first layer is linear, so it is the sum of what the low digits and the high ones give.
    low = _first_layer(weights, np.arange(_CHUNK)) + weights["line1.bias"]
    starts = np.arange(0, CODES, _CHUNK)
    for start, high in zip(starts, _first_layer(weights, starts), strict=True):
        hidden = np.maximum(low + high, 0).reshape(-1, _PRODUCT_ROWS, len(high))
        hidden = np.maximum(hidden @ weights["line2.weight"].T + weights["line2.bias"], 0)
        model[start : start + _CHUNK] = (hidden @ weights["line3.weight"].T).reshape(-1, CHANNELS)
    mirrored = np.arange(CODES).reshape((3,) * LINE_LENGTH).T.ravel()
    model[:CODES] -= model[0].copy()
    model[:CODES] += model[mirrored]
    model[POLICY_BIAS], model[VALUE_BIAS, 0] = weights["policy.bias"], weights["value.bias"][0]
    for index, block in enumerate(model[FIRST_BLOCK:].reshape(blocks, BLOCK_ROWS, CHANNELS)):
        units = slice(index * CHANNELS, (index + 1) * CHANNELS)
        count = len(weights["trunk.bias"][units])
        block[:POOLED, :count] = weights["trunk.weight"][units].T
        block[HIDDEN_BIAS, :count] = weights["trunk.bias"][units]
        block[VALUE_WEIGHTS, :count] = weights["value.weight"][0, units]
        block[POLICY_WEIGHTS : POLICY_WEIGHTS + count] = weights["policy.weight"][:, units].T
    return model


def heuristic_model() -> Model:
    """A model that needs no training: the heuristic's scores for a policy, and a value of 0."""
    model, digits = _empty_model(0), _digits(np.arange(CODES))
    for start in range(WIN_LENGTH):
        window = digits[:, start : start + WIN_LENGTH]
        own, enemy = ((window == digit).sum(axis=1) for digit in (1, 2))
        model[:CODES, 0] += EXTEND[0, np.minimum(own, 4)] * (enemy == 0)
        model[:CODES, 0] += BLOCK[np.minimum(enemy, 3)] * (own == 0)
    model[POLICY_BIAS, 0] = _HEURISTIC_SHARPNESS
    return model


def _empty_model(blocks: int) -> Model:
    """Zeros, with each row on whole cache lines."""
    size = (FIRST_BLOCK + blocks * BLOCK_ROWS) * CHANNELS
    memory = np.zeros(size + CACHE_LINE, np.float32)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(-1, CHANNELS)


def _digits(codes: np.ndarray) -> np.ndarray:
    return codes[:, None] // _PLACES % 3


def _first_layer(weights: Mapping[str, np.ndarray], codes: np.ndarray) -> np.ndarray:
    stones = np.concatenate([_digits(codes) == 1, _digits(codes) == 2], axis=1, dtype=np.float32)
    return stones @ weights["line1.weight"].T
