"""The value and the policy of a position: the head, on top of the local layers."""

import math

import numpy as np

from agents.hexline.vectors import CHANNELS
from agents.hexline2.accumulator import ACCUMULATOR, Accumulators
from agents.hexline2.layers import LAYERS, Layers, block_count, clipped_relu, rounded, update
from agents.hexline2.model import (
    COLONY,
    HEAD,
    HEAD_BITS,
    LOCAL_BITS,
    MOST_ACTIVATION,
    POOL_FLOOR,
    POOL_SIZE,
    POOLS,
    WEIGHT_BITS,
)
from agents.hexline2.vectors import (
    BLOCK,
    Vector,
    add,
    bits_above,
    highest,
    load,
    load_logits,
    load_wide,
    maximum,
    multiply,
    narrow,
    product,
    scaled_root,
    spread,
    spread_logits,
    store,
    weigh_scores,
    where,
)
from hexenv.engine.bits import lowest_bit
from hexenv.engine.cells import NO_CELL, ORIGIN, Q_STEP, R_STEP, Cells, offset, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import aligned_zeros, part, scratch
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    PLAYERS,
    Board,
    Record,
    is_off_board,
    now,
    stone_count,
)

_CEILING = int(MOST_ACTIVATION) << HEAD_BITS
_SQUARE_BITS = LOCAL_BITS * 3 // 2
_LOGIT_UNIT = 1 << LOCAL_BITS + HEAD_BITS
_OUTPUT_UNIT = 1 << WEIGHT_BITS + HEAD_BITS
_NO_LOGIT = -(1 << 31)

# The six ways out from the stones: the weights of q and r in how far out a cell is, and a step.
_OUTWARDS = np.array([(1, 0, Q_STEP), (0, 1, R_STEP), (-1, -1, -Q_STEP)])
_OUTWARDS = np.concatenate([_OUTWARDS, -_OUTWARDS])

_PLY_BITS = 16

_new_reaches = scratch(len(_OUTWARDS), np.int64)
_new_rows = scratch(POOLS * CHANNELS, np.int16)
_new_sums = scratch(CHANNELS, np.int32)


def new_memory(members: int) -> tuple[Accumulators, Layers]:
    """For each mover, an accumulator and each member's layers. Most of it is never touched."""
    return np.zeros(PLAYERS, ACCUMULATOR), aligned_zeros((members, PLAYERS), LAYERS)


@helper
def evaluate(
    board: Board,
    accumulator: Record,
    layers: Record,
    model: Record,
    margin: float,
    cells: Cells,
    logits: np.ndarray,
) -> tuple[float, float, int]:
    """After each `follow`: the mover's value and danger, and the moves put in `cells` and `logits`.

    The danger is the logit of the opponent's having a forced win if the mover passed. The moves
    are those whose logit is within `margin` of the best, in no fixed order.
    """
    update(accumulator, layers, model)
    summary, outputs = _new_rows(), _new_rows()
    _summarise(layers, model, now(board).stones_left, summary)
    weights = rounded(_dense(summary, model.policy, model.policy_bias))
    store(outputs, weights)
    colony, best = outputs[COLONY] * (1 << LOCAL_BITS), _score_cells(layers, weights)
    floor = int(max(best - margin * _LOGIT_UNIT, _NO_LOGIT))
    count = _list_moves(accumulator, layers, floor, cells, logits)
    while count == len(cells) and floor < best - 1 and margin < math.inf:
        floor = (floor + best) // 2  # The poorest are left out, until the rest fit.
        count = _list_moves(accumulator, layers, floor, cells, logits)
    cell = colony_cell(board) if colony > floor and count < len(cells) else NO_CELL
    if cell != NO_CELL:
        cells[count], logits[count], count = cell, colony / _LOGIT_UNIT, count + 1
    value, danger = _judge(model, summary)
    return value, danger, count


@helper
def colony_cell(board: Board) -> int:
    """The cell that stands for all those far from the stones; `NO_CELL` if the board has no room.

    It lies as far out as it may, on the side where the stones reach least far from the first.
    """
    if stone_count(board) == 0:
        return ORIGIN
    # For each way, how far the stones reach, and below that the oldest stone that does.
    reaches, stones = _new_reaches(), stone_count(board)
    for way in range(len(_OUTWARDS)):
        reaches[way] = 0
    for ply in range(1, stones + 1):
        dq, dr = offset(board[1].cell, board[ply].cell)
        for way in range(len(_OUTWARDS)):
            steps = dq * _OUTWARDS[way, 0] + dr * _OUTWARDS[way, 1]
            reaches[way] = max(reaches[way], steps << _PLY_BITS | stones - ply)
    best = 0
    for way in range(1, len(_OUTWARDS)):
        best = way if reaches[way] < reaches[best] else best
    outermost = board[stones - reaches[best] % (1 << _PLY_BITS)].cell
    cell = outermost + min(board[0].radius, DEFAULT_RADIUS) * _OUTWARDS[best, 2]
    return NO_CELL if is_off_board(board, cell) or room_to_limit(cell) < 0 else cell


@helper
def _dense(inputs: np.ndarray, matrices: np.ndarray, bias: np.ndarray) -> Vector:
    sums = load_wide(bias)
    for block in range(len(matrices)):
        sums = add(sums, product(part(inputs, block, CHANNELS), matrices[block]))
    return sums


@inline
def _pooled(sums: np.ndarray, bits: int) -> Vector:
    unit = POOL_SIZE << bits
    floored = add(load_wide(sums), int(POOL_FLOOR * unit))
    return clipped_relu(narrow(scaled_root(floored, (1 << HEAD_BITS) / math.sqrt(unit))), _CEILING)


@inline
def _summarise(layers: Record, model: Record, stones_left: int, summary: np.ndarray) -> None:
    pooled, peaks = _new_rows(), spread(0)
    for block in range(block_count(layers)):
        peaks = maximum(peaks, load(layers.block_peaks[block]))
    store(part(pooled, 0, CHANNELS), _pooled(layers.outcome_sum, LOCAL_BITS))
    store(part(pooled, 1, CHANNELS), multiply(peaks, 1 << HEAD_BITS - LOCAL_BITS))
    store(part(pooled, 2, CHANNELS), _pooled(layers.state_squares, _SQUARE_BITS))
    for block in range(HEAD // CHANNELS):
        sums = _dense(pooled, model.trunk[block], model.trunk_bias[stones_left - 1, block])
        store(part(summary, block, CHANNELS), clipped_relu(rounded(sums), _CEILING))


@inline
def _judge(model: Record, summary: np.ndarray) -> tuple[float, float]:
    hidden, sums = _new_rows(), _new_sums()
    store(hidden, clipped_relu(rounded(_dense(summary, model.hidden, model.hidden_bias)), _CEILING))
    store(sums, _dense(hidden, model.value, model.value_bias))
    return math.tanh(sums[0] / _OUTPUT_UNIT), sums[1] / _OUTPUT_UNIT


@inline
def _score_cells(layers: Record, weights: Vector) -> int:
    """Write every cell's logit, and give the highest."""
    none = peaks = spread_logits(_NO_LOGIT)
    for block in range(block_count(layers)):
        logits = where(layers.active[block], weigh_scores(layers.scores[block], weights), none)
        store(layers.logits[block], logits)
        peaks = maximum(peaks, logits)
    return highest(peaks)


@inline
def _list_moves(
    accumulator: Record, layers: Record, floor: int, cells: Cells, logits: np.ndarray
) -> int:
    """If they do not all fit, those of the newest entries are kept."""
    count = 0
    for block in range(block_count(layers) - 1, -1, -1):
        places = bits_above(load_logits(layers.logits[block]), floor)
        while places and count < len(cells):
            place = lowest_bit(places)
            cells[count] = accumulator.cells[block * BLOCK + place]
            logits[count] = layers.logits[block, place] / _LOGIT_UNIT
            count, places = count + 1, places & places - 1
    return count
