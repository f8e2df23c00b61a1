"""The weights as one float32 array of 32-channel rows, with the pattern MLP baked into a table.

The first `PATTERNS` rows are the table. Three square matrices follow, the biases of the policy
and the value, and then the head, in blocks of 32 hidden units.
"""

from collections.abc import Mapping

import numpy as np
import numpy.typing as npt

from agents.hexline.patterns import EXAMPLES, MOVER, OPPONENT, PATTERNS, digits_of
from agents.hexline.vectors import CHANNELS
from hexenv.engine.jit.memory import aligned_zeros
from hexenv.engine.patterns import LINE_LENGTH, WIN_LENGTH
from hexenv.engine.scoring import BLOCK, EXTEND

Model = npt.NDArray[np.float32]

LINE_SCALE = 1 / 4  # keeps the sum along a line near the size of a feature
SUM_SCALE = 1 / 64  # and a sum over the board near the size of the maximum
POOLED = 4 * CHANNELS + 1  # the sum and the maximum of lines and of cells; the stones left less one

CELL_WEIGHTS, LINE_WEIGHTS, MESSAGE_WEIGHTS, POLICY_BIAS = range(
    PATTERNS, PATTERNS + 4 * CHANNELS, CHANNELS
)
VALUE_BIAS, FIRST_BLOCK = POLICY_BIAS + 1, POLICY_BIAS + 2
# Within a block: a row for each pooled input, then these, and a policy row for each hidden unit.
HIDDEN_BIAS, VALUE_WEIGHTS, POLICY_WEIGHTS = range(POOLED, POOLED + 3)
BLOCK_ROWS = POLICY_WEIGHTS + CHANNELS

# A factor of `PATTERNS`. BLAS keeps products this small on one thread; on busy cores, more stall.
_PRODUCT_ROWS = 9
_HEURISTIC_SHARPNESS = 0.04  # logits for each point of the heuristic's score


def bake(weights: Mapping[str, np.ndarray]) -> Model:
    """The model for the weights of a `hex-line` network."""
    require_finite(weights)
    blocks = -(-len(weights["trunk.bias"]) // CHANNELS)
    model = _empty_model(blocks)
    model[:PATTERNS] = pattern_table(weights)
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
    model, digits = _empty_model(0), digits_of(EXAMPLES)
    for start in range(WIN_LENGTH):
        window = digits[:, start : start + WIN_LENGTH]
        own, enemy = ((window == digit).sum(axis=1) for digit in (MOVER, OPPONENT))
        model[:PATTERNS, 0] += EXTEND[0, np.minimum(own, 4)] * (enemy == 0)
        model[:PATTERNS, 0] += BLOCK[np.minimum(enemy, 3)] * (own == 0)
    model[CELL_WEIGHTS, 0], model[POLICY_BIAS, 0] = 1, _HEURISTIC_SHARPNESS
    return model


def _empty_model(blocks: int) -> Model:
    rows = FIRST_BLOCK + blocks * BLOCK_ROWS
    return aligned_zeros((rows, CHANNELS), np.float32)


def require_finite(weights: Mapping[str, np.ndarray]) -> None:
    if not all(np.isfinite(each).all() for each in weights.values()):
        raise ValueError("the network's weights are not finite")


def pattern_table(weights: Mapping[str, np.ndarray]) -> Model:
    """What the pattern MLP gives for each pattern."""
    first, second, third = (weights[f"pattern{layer}.weight"].T.copy() for layer in (1, 2, 3))
    digits = digits_of(EXAMPLES).reshape(-1, _PRODUCT_ROWS, LINE_LENGTH)
    ways = np.stack([digits, digits[..., ::-1]])
    stones = np.concatenate([ways == MOVER, ways == OPPONENT], axis=-1, dtype=np.float32)
    both_ways = np.maximum(stones @ first + weights["pattern1.bias"], 0).sum(axis=0)
    hidden = np.maximum(both_ways @ second + weights["pattern2.bias"], 0)
    rows = (hidden @ third).reshape(PATTERNS, CHANNELS)
    return rows - rows[0]
