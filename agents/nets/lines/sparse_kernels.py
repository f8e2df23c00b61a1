"""The kernels of `sparse`. Every row has 32 channels, and outputs come last."""

import numpy as np
import numpy.typing as npt

from agents.hexline.patterns import PATTERNS, pattern_of
from agents.hexline.vectors import add, load, maximum, multiply, same, spread, store, total
from hexenv.engine.cells import AXES
from hexenv.engine.jit import threaded_kernel
from hexenv.engine.jit.memory import scratch

_UNSEEN = -1
_new_slots = scratch(PATTERNS, np.int32)

Floats = npt.NDArray[np.float32]
Ints = npt.NDArray[np.integer]


@threaded_kernel
def assign_slots(codes: Ints, slots: Ints, distinct: Ints) -> int:
    """List the empty pattern and then the others of `codes`, and give how many there are."""
    slot_of, count = _new_slots(), 1
    for pattern in range(PATTERNS):
        slot_of[pattern] = _UNSEEN
    slot_of[0] = distinct[0] = 0
    for index in range(len(codes)):
        pattern = pattern_of(codes[index])
        if slot_of[pattern] == _UNSEEN:
            slot_of[pattern], distinct[count] = count, pattern
            count += 1
        slots[index] = slot_of[pattern]
    return count


@threaded_kernel
def gather(rows: Floats, picks: Ints, sums: Floats) -> None:
    for index in range(len(picks)):
        first, second = load(rows[picks[index, 0]]), load(rows[picks[index, 1]])
        store(sums[index], add(add(first, second), load(rows[picks[index, 2]])))


@threaded_kernel
def scatter(rows: Floats, picks: Ints, sums: Floats) -> None:
    """`sums` must start as zeros."""
    for index in range(len(picks)):
        row = load(rows[index])
        for axis in range(AXES):
            store(sums[picks[index, axis]], add(load(sums[picks[index, axis]]), row))


@threaded_kernel
def pool(rows: Floats, offsets: Ints, sums: Floats, peaks: Floats) -> None:
    for run in range(len(offsets) - 1):
        so_far = peak = spread(0)
        for index in range(offsets[run], offsets[run + 1]):
            so_far, peak = add(so_far, load(rows[index])), maximum(load(rows[index]), peak)
        store(sums[run], so_far)
        store(peaks[run], peak)


@threaded_kernel
def pool_backward(
    rows: Floats, offsets: Ints, peaks: Floats, d_sums: Floats, d_peaks: Floats, d_rows: Floats
) -> None:
    """A peak's gradient goes to the first row that reaches it."""
    for run in range(len(offsets) - 1):
        unspent = load(d_peaks[run])
        for index in range(offsets[run], offsets[run + 1]):
            spent = multiply(unspent, same(load(rows[index]), load(peaks[run])))
            unspent = add(unspent, multiply(spent, spread(-1)))
            store(d_rows[index], add(load(d_sums[run]), spent))


@threaded_kernel
def score(rows: Floats, offsets: Ints, queries: Floats, scores: Floats) -> None:
    for run in range(len(offsets) - 1):
        for index in range(offsets[run], offsets[run + 1]):
            scores[index] = total(multiply(load(rows[index]), load(queries[run])))


@threaded_kernel
def score_backward(
    rows: Floats,
    offsets: Ints,
    queries: Floats,
    d_scores: Floats,
    d_rows: Floats,
    d_queries: Floats,
) -> None:
    for run in range(len(offsets) - 1):
        d_query = spread(0)
        for index in range(offsets[run], offsets[run + 1]):
            d_query = add(d_query, multiply(spread(d_scores[index]), load(rows[index])))
            store(d_rows[index], multiply(spread(d_scores[index]), load(queries[run])))
        store(d_queries[run], d_query)
