"""Several `hex-line` networks as one: the mean of their values and of their policies.

Their models are stacked along a first axis, and so are their layers. They share one accumulator,
which depends on the stones alone. Each kernel is compiled once for a model and once for a stack,
so a single network pays nothing for this.
"""

import math
from collections.abc import Sequence

import numpy as np

from agents.hexline.accumulator import Accumulator
from agents.hexline.evaluate import Layers, evaluate_accumulator
from agents.hexline.model import Model
from agents.mcts.expansion import soften
from agents.mcts.tree import MOST_MOVES
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import aligned_zeros, scratch
from hexenv.engine.state import Record

LEAST_SHARE = 1e-30  # keeps the logarithm of a probability finite

_new_logits = scratch(MOST_MOVES, np.float32)


def stacked(models: Sequence[Model]) -> Model:
    """One array for them all. Smaller heads are filled up with units of weight 0."""
    shape = len(models), max(map(len, models)), models[0].shape[1]
    stack = aligned_zeros(shape, np.float32)
    for rows, model in zip(stack, models, strict=True):
        rows[: len(model)] = model
    return stack


@inline
def evaluate_members(
    accumulator: Accumulator, layers: Layers, model: Model, turn: Record, tree: Record
) -> tuple[float, int]:
    """`evaluate_accumulator` for a model or a stack, with the moves put in the tree's lists."""
    if model.ndim == 2:  # Decided when it is compiled.
        return evaluate_accumulator(accumulator, layers, model, turn, tree.cells, tree.logits)
    return _average(accumulator, layers, model, turn, tree)


@helper
def _average(
    accumulator: Accumulator, layers: Layers, models: Model, turn: Record, tree: Record
) -> tuple[float, int]:
    logits, shares, total, count = _new_logits(), tree.logits, 0.0, 0
    for member in range(len(models)):
        own_layers, model = layers[member], models[member]
        value, count = evaluate_accumulator(
            accumulator, own_layers, model, turn, tree.cells, logits
        )
        total += value
        soften(logits, count, 1.0)
        for index in range(count):
            shares[index] = (shares[index] if member else LEAST_SHARE) + logits[index]
    for index in range(count):
        tree.logits[index] = math.log(shares[index])
    return total / len(models), count
