"""The value and the policy of a position. `agents.nets.lines` says the same in PyTorch.

A cell's feature is kept from one position to the next for as long as its lines stay the same.
"""

import math

import numpy as np
import numpy.typing as npt

from agents.hexline.accumulator import SEEN_PER_STONE, Accumulator, codes_at, is_move
from agents.hexline.model import (
    BLOCK_ROWS,
    CELL_WEIGHTS,
    FIRST_BLOCK,
    HIDDEN_BIAS,
    LINE_WEIGHTS,
    MESSAGE_WEIGHTS,
    POLICY_BIAS,
    POLICY_WEIGHTS,
    POOLED,
    SUM_SCALE,
    VALUE_BIAS,
    VALUE_WEIGHTS,
    Model,
)
from agents.hexline.patterns import code_of, pattern_of
from agents.hexline.vectors import (
    CHANNELS,
    Vector,
    add,
    load,
    maximum,
    multiply,
    spread,
    store,
    total,
)
from hexenv.engine.cells import AXES, DIAGONAL, Q_AXIS, R_AXIS, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import aligned_zeros, scratch
from hexenv.engine.state import PLAYERS, Record

Layers = npt.NDArray[np.void]

# Row i has what the network has worked out for seen cell i, and for seen line i.
LAYERS = np.dtype(
    [
        ("features", np.float32, (PLAYERS, CHANNELS)),
        ("own", np.float32, (PLAYERS, CHANNELS)),  # the feature's part in the outcome
        ("outcome", np.float32, CHANNELS),
        ("line", np.float32, CHANNELS),  # first its cells' sum, and then its message to them
        ("codes", np.int64, PLAYERS),  # of the lines that the features are for
        ("changed", np.int64),  # a list of its own: rows with new features
        ("lines", np.int32, AXES),
        ("padding", np.int32, 7),  # to whole cache lines
    ],
    align=True,
)

_new_floats = scratch(POOLED, np.float32)


def new_layers(stones: int) -> Layers:
    """Working memory for one model, on boards of up to so many stones."""
    return aligned_zeros(stones * SEEN_PER_STONE + 1, LAYERS)


@helper
def evaluate(
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    turn: Record,
    cells: Cells,
    logits: np.ndarray,
) -> tuple[float, int]:
    """The value for the mover of `turn`, and how many moves were put in `cells` and `logits`."""
    mover, pooled = turn.mover, _new_floats()
    _weigh_features(layers, model, mover, _renew_features(accumulator, layers, model, mover))
    _sum_along_lines(accumulator, layers, mover)
    _make_messages(accumulator, layers, model, pooled)
    _combine(accumulator, layers, mover, pooled[2 * CHANNELS :])
    pooled[POOLED - 1] = turn.stones_left - 1
    value, direction = _head(model, pooled)
    return value, _score_moves(accumulator, layers, direction, cells, logits)


@inline
def _relu(vector: Vector) -> Vector:
    return maximum(vector, spread(0))


@inline
def _products(
    one: np.ndarray, other: np.ndarray, model: Model, start: int
) -> tuple[Vector, Vector]:
    """Two rows times the matrix at `start`. One alone would leave the processor half idle."""
    first = second = spread(0)
    for index in range(CHANNELS):
        weights = load(model[start + index])
        first = add(first, multiply(spread(one[index]), weights))
        second = add(second, multiply(spread(other[index]), weights))
    return first, second


@inline
def _store_pool(pooled: np.ndarray, sums: Vector, peaks: Vector) -> None:
    store(pooled, multiply(sums, spread(SUM_SCALE)))
    store(pooled[CHANNELS:], peaks)


@inline
def _renew_features(accumulator: Accumulator, layers: Layers, model: Model, mover: int) -> int:
    """Look up the features of the cells whose lines have changed. Gives how many those are."""
    changed, board_radius = 0, accumulator[0].board_radius
    for index in range(accumulator[0].seen_cells):
        entry, row = accumulator[accumulator[index].seen], layers[index]
        layers[changed].changed = index
        codes = codes_at(entry, mover, board_radius)
        changed += row.codes[mover] != codes
        row.codes[mover] = codes
        for axis in range(AXES):
            row.lines[axis] = entry.lines[axis]
    for index in range(changed):
        row = layers[layers[index].changed]
        codes = row.codes[mover]
        rows = add(_row(model, codes, Q_AXIS), _row(model, codes, R_AXIS))
        store(row.features[mover], _relu(add(rows, _row(model, codes, DIAGONAL))))
    return changed


@inline
def _row(model: Model, codes: int, axis: int) -> Vector:
    return load(model[pattern_of(code_of(codes, axis))])


@helper
def _weigh_features(layers: Layers, model: Model, mover: int, changed: int) -> None:
    for index in range(0, changed, 2):
        one = layers[layers[index].changed]
        other = layers[layers[min(index + 1, changed - 1)].changed]
        first, second = _products(one.features[mover], other.features[mover], model, CELL_WEIGHTS)
        store(one.own[mover], first)
        store(other.own[mover], second)


@inline
def _sum_along_lines(accumulator: Accumulator, layers: Layers, mover: int) -> None:
    for index in range(accumulator[0].seen_lines + 1):  # An empty one completes the last pair.
        store(layers[index].line, spread(0))
    for index in range(accumulator[0].seen_cells):
        feature = load(layers[index].features[mover])
        for axis in range(AXES):
            line = layers[layers[index].lines[axis]].line
            store(line, add(load(line), feature))


@helper
def _make_messages(
    accumulator: Accumulator, layers: Layers, model: Model, pooled: np.ndarray
) -> None:
    sums = peaks = spread(0)
    for index in range(0, accumulator[0].seen_lines, 2):
        one, other = layers[index].line, layers[index + 1].line
        first, second = _products(one, other, model, LINE_WEIGHTS)
        first, second = _relu(first), _relu(second)
        sums, peaks = add(sums, add(first, second)), maximum(maximum(first, second), peaks)
        store(one, first)
        store(other, second)
    _store_pool(pooled, sums, peaks)
    for index in range(0, accumulator[0].seen_lines, 2):
        one, other = layers[index].line, layers[index + 1].line
        first, second = _products(one, other, model, MESSAGE_WEIGHTS)
        store(one, first)
        store(other, second)


@inline
def _combine(accumulator: Accumulator, layers: Layers, mover: int, pooled: np.ndarray) -> None:
    sums = peaks = spread(0)
    for index in range(accumulator[0].seen_cells):
        row = layers[index]
        outcome = load(row.own[mover])
        for axis in range(AXES):
            outcome = add(outcome, load(layers[row.lines[axis]].line))
        outcome = _relu(outcome)
        store(row.outcome, outcome)
        sums, peaks = add(sums, outcome), maximum(outcome, peaks)
    _store_pool(pooled, sums, peaks)


@inline
def _head(model: Model, pooled: np.ndarray) -> tuple[float, Vector]:
    """The value, and the vector whose product with a cell's outcome is its logit."""
    value, direction, units = model[VALUE_BIAS, 0], load(model[POLICY_BIAS]), _new_floats()
    for block in range(FIRST_BLOCK, len(model), BLOCK_ROWS):
        hidden = load(model[block + HIDDEN_BIAS])
        for index in range(POOLED):
            hidden = add(hidden, multiply(spread(pooled[index]), load(model[block + index])))
        hidden = _relu(hidden)
        value += total(multiply(hidden, load(model[block + VALUE_WEIGHTS])))
        store(units, hidden)
        for unit in range(CHANNELS):
            weights = load(model[block + POLICY_WEIGHTS + unit])
            direction = add(direction, multiply(spread(units[unit]), weights))
    return math.tanh(value), direction


@inline
def _score_moves(
    accumulator: Accumulator, layers: Layers, direction: Vector, cells: Cells, logits: np.ndarray
) -> int:
    """With more moves than fit, those of the newest stones are kept."""
    count = 0
    for index in range(accumulator[0].seen_cells - 1, -1, -1):
        if count == len(cells):
            break
        entry = accumulator[accumulator[index].seen]
        cells[count] = entry.cell
        logits[count] = total(multiply(load(layers[index].outcome), direction))
        count += is_move(entry)
    return count
