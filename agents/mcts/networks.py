"""The compiled networks behind one function: either generation, alone or several as one.

Several give the mean of their values and of their policies. They share an accumulator, which
depends on the stones alone. A model's axes say what it is, and each kernel is compiled once for
each kind, so that none pays for another.
"""

import math
from collections.abc import Sequence

import numpy as np

from agents.hexline import accumulator as first_accumulator
from agents.hexline import evaluate as first_generation
from agents.hexline2 import accumulator as second_accumulator
from agents.hexline2 import evaluate as second_generation
from agents.mcts.moves import soften
from agents.mcts.tree import MOST_MOVES
from hexenv.engine.cells import Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import aligned_zeros, scratch
from hexenv.engine.reach import is_free
from hexenv.engine.state import Board, now

Model = np.ndarray
Accumulator = np.ndarray
Layers = np.ndarray
Network = tuple[Accumulator, Layers, Model]

# A model's axes: any number of `hex-line-2`, one `hex-line`, and several of that.
SECOND, FIRST, FIRST_STACK = 1, 2, 3
ANY_DANGER = math.inf  # from a network that does not judge it
LEAST_SHARE = 1e-30  # keeps the logarithm of a probability finite

_follow_first, _evaluate_first = first_accumulator.follow, first_generation.evaluate
_follow_second, _evaluate_second = second_accumulator.follow, second_generation.evaluate
_left_out = second_accumulator.stones_left_out
_new_logits = scratch(MOST_MOVES, np.float32)


def stacked(models: Sequence[Model]) -> Model | None:
    """One array for them all, if they are of one generation.

    Smaller heads of `hex-line` are filled up with units of weight 0.
    """
    if all(model.ndim == SECOND for model in models):
        return aligned_copy(np.concatenate(models))
    if any(model.ndim != FIRST for model in models):
        return None
    stack = aligned_zeros((len(models), max(map(len, models)), models[0].shape[1]), np.float32)
    for rows, model in zip(stack, models, strict=True):
        rows[: len(model)] = model
    return stack


def members_of(model: Model) -> list[Model]:
    if model.ndim == SECOND:
        return np.split(model, len(model))
    return [model] if model.ndim == FIRST else list(model)


def aligned_copy(model: Model) -> Model:
    copy = aligned_zeros(model.shape, model.dtype)
    copy[:] = model
    return copy


def new_memory(model: Model, stones: int) -> tuple[Accumulator, Layers]:
    """What one thread needs to evaluate a model, on boards of up to so many stones."""
    if model.ndim == SECOND:
        return second_generation.new_memory(len(model))
    stones = min(stones, 2 * second_accumulator.MOST_STONES)
    layers = first_generation.new_layers(stones)
    layers = aligned_zeros((*model.shape[:-2], len(layers)), layers.dtype)
    return first_accumulator.new_accumulator(stones), layers


@inline
def evaluate(
    board: Board,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    root_stones: int,
    margin: float,
    cells: Cells,
    logits: np.ndarray,
) -> tuple[float, float, int]:
    """The mover's value and danger, and how many moves were put in `cells` and `logits`.

    Moves whose logit is more than `margin` below the best may be left out.
    """
    if model.ndim == SECOND:  # Decided when it is compiled.
        _follow_second(accumulator[now(board).mover], board, _left_out(root_stones))
        if len(model) == 1:
            return _evaluate_member(board, accumulator, layers, model, 0, margin, cells, logits)
    else:
        _follow_first(accumulator, board, _left_out(root_stones))
    if model.ndim == FIRST:
        value, count = _evaluate_first(accumulator, layers, model, now(board), cells, logits)
        danger = ANY_DANGER
    else:
        value, danger, count = _average(board, accumulator, layers, model, cells, logits)
    if model.ndim != SECOND and _left_out(root_stones):
        count = _drop_taken(board, cells, logits, count)
    return value, danger, count


@helper
def _drop_taken(board: Board, cells: Cells, logits: np.ndarray, count: int) -> int:
    """`hex-line` does not know of the stones that it leaves out."""
    kept = 0
    for index in range(count):
        cells[kept], logits[kept] = cells[index], logits[index]
        kept += is_free(board, cells[index])
    return kept


@inline
def _evaluate_member(
    board: Board,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    member: int,
    margin: float,
    cells: Cells,
    logits: np.ndarray,
) -> tuple[float, float, int]:
    if model.ndim == SECOND:
        own, own_layers = accumulator[now(board).mover], layers[member, now(board).mover]
        return _evaluate_second(board, own, own_layers, model[member], margin, cells, logits)
    turn = now(board)
    value, count = _evaluate_first(accumulator, layers[member], model[member], turn, cells, logits)
    return value, ANY_DANGER, count


@helper
def _average(
    board: Board,
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    cells: Cells,
    shares: np.ndarray,
) -> tuple[float, float, int]:
    """With no margin, all members give the same cells in the same order."""
    logits, total, worst, count = _new_logits(), 0.0, -math.inf, 0
    for member in range(len(model)):
        value, danger, count = _evaluate_member(
            board, accumulator, layers, model, member, math.inf, cells, logits
        )
        total, worst = total + value, max(worst, danger)
        soften(logits, count, 1.0)
        for index in range(count):
            shares[index] = (shares[index] if member else LEAST_SHARE) + logits[index]
    for index in range(count):
        shares[index] = math.log(shares[index])
    return total / len(model), worst, count
