"""The weights as one float32 array of 32-channel rows, with the pattern MLP baked into a table.

The first `CODES` rows are the table. Three square matrices follow, the biases of the policy and the
value, and then the head, in blocks of 32 hidden units.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from agents.hexline.lanes import CHANNELS
from hexenv.engine.memory import CACHE_LINE
from hexenv.engine.patterns import LINE_LENGTH, WIN_LENGTH
from hexenv.engine.scoring import BLOCK, EXTEND

Model = npt.NDArray[np.float32]

CODES = 3**LINE_LENGTH
LINE_SCALE = 1 / 4  # keeps the sum along a line near the size of a feature
SUM_SCALE = 1 / 64  # and a sum over the board near the size of the maximum
POOLED = 4 * CHANNELS + 1  # the sum and the maximum of lines and of cells; the stones left less one

CELL_WEIGHTS, LINE_WEIGHTS, MESSAGE_WEIGHTS, POLICY_BIAS = range(
    CODES, CODES + 4 * CHANNELS, CHANNELS
)
VALUE_BIAS, FIRST_BLOCK = POLICY_BIAS + 1, POLICY_BIAS + 2
# Within a block: a row for each pooled input, then these, and a policy row for each hidden unit.
HIDDEN_BIAS, VALUE_WEIGHTS, POLICY_WEIGHTS = range(POOLED, POOLED + 3)
BLOCK_ROWS = POLICY_WEIGHTS + CHANNELS

_PLACES = 3 ** np.arange(LINE_LENGTH)

_CHUNK = 3**6  # codes at a time, so that the MLP's layers stay in the cache
_PRODUCT_ROWS = 3**2  # BLAS keeps products this small on one thread; on busy cores, more stall
_HEURISTIC_SHARPNESS = 0.04  # logits for each point of the heuristic's score


def bake(weights: Mapping[str, np.ndarray]) -> Model:
    """The model for the weights of a `hex-line` network."""
    if not all(np.isfinite(each).all() for each in weights.values()):
        raise ValueError("the network's weights are not finite")
    blocks = -(-len(weights["trunk.bias"]) // CHANNELS)
    model = _empty_model(blocks)
    _bake_table(weights, model[:CODES])
    model[CELL_WEIGHTS:LINE_WEIGHTS] = weights["cell.weight"].T
    model[LINE_WEIGHTS:MESSAGE_WEIGHTS] = weights["line.weight"].T * LINE_SCALE
    model[MESSAGE_WEIGHTS:POLICY_BIAS] = weights["message.weight"].T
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
    model[CELL_WEIGHTS, 0], model[POLICY_BIAS, 0] = 1, _HEURISTIC_SHARPNESS
    return model


def aligned_zeros(count: int, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """Zeros that begin on a cache line."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype)


def _empty_model(blocks: int) -> Model:
    rows = FIRST_BLOCK + blocks * BLOCK_ROWS
    return aligned_zeros(rows * CHANNELS, np.float32).reshape(rows, CHANNELS)


def _digits(codes: np.ndarray) -> np.ndarray:
    return codes[:, None] // _PLACES % 3


def _bake_table(weights: Mapping[str, np.ndarray], table: Model) -> None:
    # The first layer is linear, so it is the sum of what the low digits and the high ones give.
    starts = np.arange(0, CODES, _CHUNK)
    lows = _first_layer(weights, np.arange(_CHUNK)) + weights["pattern1.bias"]
    second, third = (weights[f"pattern{layer}.weight"].T.copy() for layer in (2, 3))
    for start, highs in zip(starts, _first_layer(weights, starts).swapaxes(0, 1), strict=True):
        both_ways = np.maximum(lows + highs[:, None], 0).sum(axis=0)
        hidden = both_ways.reshape(-1, _PRODUCT_ROWS, len(second)) @ second
        hidden = np.maximum(hidden + weights["pattern2.bias"], 0)
        table[start : start + _CHUNK] = (hidden @ third).reshape(-1, CHANNELS)
    table -= table[0].copy()


def _first_layer(weights: Mapping[str, np.ndarray], codes: np.ndarray) -> np.ndarray:
    """`(2, K, hidden)`: for the patterns, and for their reverses."""
    digits = np.stack([_digits(codes), _digits(codes)[:, ::-1]])
    stones = np.concatenate([digits == 1, digits == 2], axis=2, dtype=np.float32)
    return stones @ weights["pattern1.weight"].T
