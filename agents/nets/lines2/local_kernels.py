"""The kernels of `local`: one position at a time, so that its rows stay in the processor's cache.

The backward pass works the forward one out again. `work` has a plane of rows for each stage.
"""

import numpy as np

from agents.hexline.vectors import (
    CHANNELS,
    Vector,
    add,
    less,
    load,
    maximum,
    minimum,
    multiply,
    same,
    spread,
    store,
)
from agents.hexline2.model import MOST_ACTIVATION
from agents.hexline2.vectors import SCORES
from agents.nets.lines.sparse_kernels import Floats, Ints
from agents.nets.lines2.encoder import CELL_COLUMNS, SEGMENT_COLUMNS
from hexenv.engine.cells import AXES
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.jit.memory import scratch

CELL, NEIGHBOURS, SEGMENT, MESSAGE = range(4)  # the matrices, each `(inputs, outputs)`
SUMS, PEAKS, SQUARES = range(3)  # the pools
PLANES = 8
FEATURES, AROUND, GATHERED, STATES, MESSAGES, OUTCOMES, D_OUTCOMES, D_FEATURES = range(PLANES)
TOGETHER = 4  # rows in a product. Each plane has room for so many more.

_new_row = scratch(CHANNELS, np.float32)


@threaded_kernel
def forward(
    table: Floats,
    matrices: Floats,
    cells: Ints,
    segments: Ints,
    offsets: Ints,
    work: Floats,
    pools: Floats,
    scores: Floats,
) -> None:
    for game in range(len(pools)):
        start, end = offsets[0, game], offsets[0, game + 1]
        own_segments = segments[offsets[1, game] : offsets[1, game + 1]]
        _run_layers(table, matrices, cells[start:end], own_segments, work)
        _pool(work, end - start, len(own_segments), pools[game])
        for index in range(end - start):
            row = work[OUTCOMES, index]
            for k in range(SCORES):
                first, second = row[k] + row[k + SCORES], row[k + 2 * SCORES] - row[k + 3 * SCORES]
                scores[start + index, k] = first + second


@threaded_kernel
def backward(
    table: Floats,
    matrices: Floats,
    cells: Ints,
    segments: Ints,
    offsets: Ints,
    work: Floats,
    transposed: Floats,
    pools: Floats,
    d_pools: Floats,
    d_scores: Floats,
    d_table: Floats,
    d_matrices: Floats,
) -> None:
    """`d_table` and `d_matrices` must start as zeros."""
    for game in range(len(pools)):
        start, end = offsets[0, game], offsets[0, game + 1]
        own_segments = segments[offsets[1, game] : offsets[1, game + 1]]
        _run_layers(table, matrices, cells[start:end], own_segments, work)
        _outcomes_backward(work, pools[game, PEAKS], d_pools[game], d_scores[start:end])
        _cells_backward(transposed, cells[start:end], work, d_matrices)
        d_squares = d_pools[game, SQUARES]
        _segments_backward(transposed, own_segments, work, d_squares, d_table, d_matrices)
        for index in range(1, end - start):
            change = _through(work[FEATURES, index], load(work[D_FEATURES, index]))
            for axis in range(AXES):
                _add_to(d_table[cells[start + index, axis]], change)


@inline
def _add_to(row: Floats, change: Vector) -> None:
    store(row, add(load(row), change))


@inline
def _activated(vector: Vector) -> Vector:
    return minimum(maximum(vector, spread(0)), spread(MOST_ACTIVATION))


@inline
def _through(row: Floats, gradient: Vector) -> Vector:
    """A gradient, back through the activation that gave `row`."""
    passes = multiply(less(spread(0), load(row)), less(load(row), spread(MOST_ACTIVATION)))
    return multiply(gradient, passes)


@inline
def _sum_of(rows: Floats, picks: Ints, start: int, end: int) -> Vector:
    total = load(rows[picks[start]])
    for column in range(start + 1, end):
        total = add(total, load(rows[picks[column]]))
    return total


@inline
def _add_to_cells(rows: Floats, segment: Ints, change: Vector) -> None:
    for column in range(1, SEGMENT_COLUMNS):
        if segment[column] == 0:
            break
        _add_to(rows[segment[column]], change)


@helper
def _multiply(rows: Floats, count: int, matrix: Floats, products: Floats, adds: bool) -> None:
    """Write, or add, the first `count` rows times a matrix. The last few after them are spoilt."""
    for at in range(0, count, TOGETHER):
        a = b = c = d = spread(0)
        if adds:
            a, b = load(products[at]), load(products[at + 1])
            c, d = load(products[at + 2]), load(products[at + 3])
        for index in range(CHANNELS):
            weights = load(matrix[index])
            a = add(a, multiply(spread(rows[at, index]), weights))
            b = add(b, multiply(spread(rows[at + 1, index]), weights))
            c = add(c, multiply(spread(rows[at + 2, index]), weights))
            d = add(d, multiply(spread(rows[at + 3, index]), weights))
        store(products[at], a)
        store(products[at + 1], b)
        store(products[at + 2], c)
        store(products[at + 3], d)


@helper
def _add_outer_products(rows: Floats, gradients: Floats, count: int, d_matrix: Floats) -> None:
    for at in range(0, CHANNELS, TOGETHER):
        a = b = c = d = spread(0)
        for index in range(count):
            gradient = load(gradients[index])
            a = add(a, multiply(spread(rows[index, at]), gradient))
            b = add(b, multiply(spread(rows[index, at + 1]), gradient))
            c = add(c, multiply(spread(rows[index, at + 2]), gradient))
            d = add(d, multiply(spread(rows[index, at + 3]), gradient))
        _add_to(d_matrix[at], a)
        _add_to(d_matrix[at + 1], b)
        _add_to(d_matrix[at + 2], c)
        _add_to(d_matrix[at + 3], d)


@helper
def _run_layers(table: Floats, matrices: Floats, cells: Ints, segments: Ints, work: Floats) -> None:
    features, outcomes, states = work[FEATURES], work[OUTCOMES], work[STATES]
    for index in range(len(cells)):
        store(features[index], _activated(_sum_of(table, cells[index], 0, AXES)))
    for index in range(len(cells)):
        store(work[AROUND, index], _sum_of(features, cells[index], AXES, CELL_COLUMNS))
    _multiply(features, len(cells), matrices[CELL], outcomes, False)
    _multiply(work[AROUND], len(cells), matrices[NEIGHBOURS], outcomes, True)

    for index in range(len(segments)):
        store(work[GATHERED, index], _sum_of(features, segments[index], 1, SEGMENT_COLUMNS))
    _multiply(work[GATHERED], len(segments), matrices[SEGMENT], states, False)
    for index in range(len(segments)):
        store(states[index], _activated(add(load(states[index]), load(table[segments[index, 0]]))))
    _multiply(states, len(segments), matrices[MESSAGE], work[MESSAGES], False)
    for index in range(len(segments)):
        _add_to_cells(outcomes, segments[index], load(work[MESSAGES, index]))
    for index in range(len(cells)):
        store(outcomes[index], _activated(load(outcomes[index])))


@inline
def _pool(work: Floats, cells: int, segments: int, pools: Floats) -> None:
    sums = peaks = squares = spread(0)
    for index in range(cells):
        outcome = load(work[OUTCOMES, index])
        sums, peaks = add(sums, outcome), maximum(outcome, peaks)
    for index in range(segments):
        squares = add(squares, multiply(load(work[STATES, index]), load(work[STATES, index])))
    store(pools[SUMS], sums)
    store(pools[PEAKS], peaks)
    store(pools[SQUARES], squares)


@helper
def _outcomes_backward(work: Floats, peaks: Floats, d_pools: Floats, d_scores: Floats) -> None:
    """A peak's gradient goes to the first row that reaches it."""
    unspent, unfolded = load(d_pools[PEAKS]), _new_row()
    for index in range(len(d_scores)):
        for k in range(SCORES):
            unfolded[k] = unfolded[k + SCORES] = unfolded[k + 2 * SCORES] = d_scores[index, k]
            unfolded[k + 3 * SCORES] = -d_scores[index, k]
        spent = multiply(unspent, same(load(work[OUTCOMES, index]), load(peaks)))
        unspent = add(unspent, multiply(spent, spread(-1)))
        gradient = add(add(load(d_pools[SUMS]), spent), load(unfolded))
        store(work[D_OUTCOMES, index], _through(work[OUTCOMES, index], gradient))


@helper
def _cells_backward(transposed: Floats, cells: Ints, work: Floats, d_matrices: Floats) -> None:
    """A cell is its neighbours' neighbour, so the gradient is summed as the features were."""
    d_outcomes, d_around, count = work[D_OUTCOMES], work[AROUND], len(cells)
    for index in range(count):
        store(d_around[index], _sum_of(d_outcomes, cells[index], AXES, CELL_COLUMNS))
    _add_outer_products(work[FEATURES], d_outcomes, count, d_matrices[CELL])
    _add_outer_products(work[FEATURES], d_around, count, d_matrices[NEIGHBOURS])
    _multiply(d_outcomes, count, transposed[CELL], work[D_FEATURES], False)
    _multiply(d_around, count, transposed[NEIGHBOURS], work[D_FEATURES], True)


@helper
def _segments_backward(
    transposed: Floats,
    segments: Ints,
    work: Floats,
    d_squares: Floats,
    d_table: Floats,
    d_matrices: Floats,
) -> None:
    """The planes that are done with are used for gradients."""
    d_messages, d_states, d_gathered = work[MESSAGES], work[AROUND], work[OUTCOMES]
    count, twice = len(segments), multiply(load(d_squares), spread(2))
    for index in range(count):
        store(d_messages[index], _sum_of(work[D_OUTCOMES], segments[index], 1, SEGMENT_COLUMNS))
    _add_outer_products(work[STATES], d_messages, count, d_matrices[MESSAGE])
    _multiply(d_messages, count, transposed[MESSAGE], d_states, False)
    for index in range(count):
        gradient = add(load(d_states[index]), multiply(twice, load(work[STATES, index])))
        store(d_states[index], _through(work[STATES, index], gradient))
        _add_to(d_table[segments[index, 0]], load(d_states[index]))
    _add_outer_products(work[GATHERED], d_states, count, d_matrices[SEGMENT])
    _multiply(d_states, count, transposed[SEGMENT], d_gathered, False)
    for index in range(count):
        _add_to_cells(work[D_FEATURES], segments[index], load(d_gathered[index]))
