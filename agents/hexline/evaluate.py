"""The value and the policy of a position below a search's root.

The root's features are computed once. A leaf recomputes only the cells whose lines its own stones
change, and then pools over all.
"""

import math

import numpy as np

from agents.hexline.field import (
    LEAF,
    Field,
    code_of,
    is_move,
    lay_out,
    linked_spot,
    spot_of,
    toggle,
)
from agents.hexline.lanes import CHANNELS, Lanes, add, load, maximum, multiply, spread, store, total
from agents.hexline.model import (
    BLOCK_ROWS,
    FIRST_BLOCK,
    HIDDEN_BIAS,
    POLICY_BIAS,
    POLICY_WEIGHTS,
    POOLED,
    SUM_SCALE,
    VALUE_BIAS,
    VALUE_WEIGHTS,
    Model,
)
from hexenv.engine.cells import DIAGONAL, Q_AXIS, R_AXIS, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.memory import scratch
from hexenv.engine.state import PLAYERS, Board, Record, now, stone_count

_new_floats = scratch(POOLED, np.float32)


@helper
def set_root(field: Field, model: Model, board: Board) -> None:
    lay_out(field, board)
    for index in range(1, field[0].count):
        for mover in range(PLAYERS):
            store(field[index].features[mover], _feature(model, field[index], mover))


@helper
def evaluate(
    field: Field, model: Model, board: Board, root_stones: int, cells: Cells, logits: np.ndarray
) -> tuple[float, int]:
    """The mover's value, and how many moves were put in `cells` and `logits`.

    The field must have room for the stones that the board holds beyond its root's.
    """
    field[0].stamp += 1
    for ply in range(root_stones + 1, stone_count(board) + 1):
        toggle(field, linked_spot(field, board[ply].cell), board[ply].owner, 1)
    pooled = _new_floats()
    _pool(field, model, now(board).mover, pooled)
    pooled[POOLED - 1] = now(board).stones_left - 1
    value, direction = _head(model, pooled)
    count = _score_moves(field, now(board).mover, direction, cells, logits)
    for ply in range(root_stones + 1, stone_count(board) + 1):
        toggle(field, spot_of(field, board[ply].cell), board[ply].owner, -1)
    return value, count


@inline
def _feature(model: Model, spot: Record, mover: int) -> Lanes:
    rows = add(load(model[code_of(spot, Q_AXIS, mover)]), load(model[code_of(spot, R_AXIS, mover)]))
    return maximum(add(rows, load(model[code_of(spot, DIAGONAL, mover)])), spread(0))


@inline
def _pool(field: Field, model: Model, mover: int, pooled: np.ndarray) -> None:
    sums = peaks = spread(0)
    stamp = field[0].stamp
    for index in range(1, field[0].count):
        spot = field[index]
        if spot.stamp == stamp:
            feature = _feature(model, spot, mover)
            store(spot.features[LEAF], feature)
        else:
            feature = load(spot.features[mover])
        sums, peaks = add(sums, feature), maximum(feature, peaks)
    store(pooled, multiply(sums, spread(SUM_SCALE)))
    store(pooled[CHANNELS:], peaks)


@inline
def _head(model: Model, pooled: np.ndarray) -> tuple[float, Lanes]:
    """The value, and the vector whose product with a cell's feature is its logit."""
    value, direction, units = model[VALUE_BIAS, 0], load(model[POLICY_BIAS]), _new_floats()
    for block in range(FIRST_BLOCK, len(model), BLOCK_ROWS):
        hidden = load(model[block + HIDDEN_BIAS])
        for index in range(POOLED):
            hidden = add(hidden, multiply(spread(pooled[index]), load(model[block + index])))
        hidden = maximum(hidden, spread(0))
        value += total(multiply(hidden, load(model[block + VALUE_WEIGHTS])))
        store(units, hidden)
        for unit in range(CHANNELS):
            weights = load(model[block + POLICY_WEIGHTS + unit])
            direction = add(direction, multiply(spread(units[unit]), weights))
    return math.tanh(value), direction


@inline
def _score_moves(
    field: Field, mover: int, direction: Lanes, cells: Cells, logits: np.ndarray
) -> int:
    """With more moves than fit, those of the newest stones are kept."""
    count, stamp = 0, field[0].stamp
    for index in range(field[0].count - 1, 0, -1):
        spot = field[index]
        if is_move(spot) & (count < len(cells)):
            feature = load(spot.features[LEAF if spot.stamp == stamp else mover])
            cells[count], logits[count] = spot.cell, total(multiply(feature, direction))
            count += 1
    return count
