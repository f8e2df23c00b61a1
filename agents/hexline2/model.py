"""The weights as fixed-point numbers, with the pattern MLP baked into a table."""

from collections.abc import Mapping

import numpy as np
import numpy.typing as npt

from agents.hexline.model import pattern_table, require_finite
from agents.hexline.patterns import PATTERNS
from agents.hexline.vectors import CHANNELS
from agents.hexline2.vectors import SCORES
from hexenv.engine.jit.memory import aligned_zeros
from hexenv.engine.state import STONES_PER_TURN

Models = npt.NDArray[np.void]  # of `MODEL`: one network, or several that play as one

# The bits after the point: of a weight, of the local layers' channels, and of the head's.
WEIGHT_BITS, LOCAL_BITS, HEAD_BITS = 12, 8, 10
# Training keeps to these bounds too. Local sums wrap at 128, and the head's saturate at 32.
MOST_WEIGHT, MOST_ROW, MOST_ACTIVATION, MOST_OUTPUT = 7.99, 40.0, 12.0, 32.0

SEGMENT_SCALE = 1 / 4  # keeps the sum over a segment near the size of a feature
NEIGHBOUR_SCALE = 1 / 4  # and that over a cell's neighbours
# A sum over the board is read as `sqrt(sum / POOL_SIZE + POOL_FLOOR)`.
POOL_SIZE, POOL_FLOOR = 64, 1 / 16
POOLS = 3  # the cells' sums and maxima, and the segments' sums of squares
HEAD = 2 * CHANNELS
COLONY = SCORES  # among the policy's outputs, after the weight of each score

_MATRIX = CHANNELS // 2, CHANNELS, 2  # as `vectors.product` takes it
_SQUARE_LAYERS = {"cell": 1, "neighbours": NEIGHBOUR_SCALE, "segment": SEGMENT_SCALE, "message": 1}
_HEAD_BLOCKS = HEAD // CHANNELS
MODEL = np.dtype(
    [
        *((name, np.int16, _MATRIX) for name in _SQUARE_LAYERS),
        # The head's matrices go by the blocks of their outputs, and then of their inputs.
        ("trunk", np.int16, (_HEAD_BLOCKS, POOLS, *_MATRIX)),
        ("policy", np.int16, (_HEAD_BLOCKS, *_MATRIX)),
        ("hidden", np.int16, (_HEAD_BLOCKS, *_MATRIX)),
        ("value", np.int16, (1, *_MATRIX)),
        ("trunk_bias", np.int32, (STONES_PER_TURN, _HEAD_BLOCKS, CHANNELS)),  # by the stones left
        *((f"{name}_bias", np.int32, CHANNELS) for name in ("policy", "hidden", "value")),
        ("table", np.int16, (PATTERNS, CHANNELS)),
    ]
)


def bake(weights: Mapping[str, np.ndarray]) -> Models:
    """The model for the weights of a `hex-line-2` network."""
    require_finite(weights)
    models = aligned_zeros(1, MODEL)
    model, bias_bits = models[0], WEIGHT_BITS + HEAD_BITS
    # In single precision, some entries would round differently from one processor to the next.
    table = pattern_table({name: each.astype(np.float64) for name, each in weights.items()})
    model["table"] = _fixed(table.clip(-MOST_ROW, MOST_ROW), LOCAL_BITS)
    for name, scale in _SQUARE_LAYERS.items():
        model[name] = _blocks(weights[f"{name}.weight"] * scale)[0, 0]
    model["trunk"] = _blocks(weights["trunk.weight"][:, :-1])
    by_stones_left = np.outer(
        range(STONES_PER_TURN), weights["trunk.weight"][:, -1].clip(-MOST_WEIGHT, MOST_WEIGHT)
    )
    trunk_bias = _fixed(weights["trunk.bias"] + by_stones_left, bias_bits)
    model["trunk_bias"] = trunk_bias.reshape(model["trunk_bias"].shape)
    for name in ("policy", "hidden", "value"):
        model[name], bias = _blocks(weights[f"{name}.weight"])[0], weights[f"{name}.bias"]
        model[f"{name}_bias"][: len(bias)] = _fixed(bias, bias_bits)
    return models


def _fixed(numbers: np.ndarray, bits: int) -> np.ndarray:
    return np.rint(numbers * 2.0**bits).astype(np.int64)


def _blocks(weight: np.ndarray) -> np.ndarray:
    """A layer's weights `(outputs, inputs)` as square matrices, with 0 for the outputs it lacks."""
    weight = np.pad(weight.clip(-MOST_WEIGHT, MOST_WEIGHT), ((0, -len(weight) % CHANNELS), (0, 0)))
    blocks = weight.reshape(len(weight) // CHANNELS, CHANNELS, -1, CHANNELS // 2, 2)
    return _fixed(blocks.transpose(0, 2, 3, 1, 4), WEIGHT_BITS)
