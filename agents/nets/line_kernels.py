"""Compiled passes over the cells of a `hex-line` batch, and their gradients.

A batch has some 90,000 cells. Summing a cell's three rows again is far cheaper than writing its
feature to memory and reading it back, so no pass keeps anything the size of cells x channels.

Throughout, `rows` is `(K, 32)`, `slots` is `(N, 3)` indices into it, and position `p` has the cells
from `offsets[p]` to `offsets[p + 1]`. `scratch` is `(32,)`. Outputs must start as zeros.
"""

import numpy as np
import numpy.typing as npt

from hexenv.engine.jit import inline, threaded_kernel

LINE = 11
CODES = 3**LINE
UNSEEN = -1
ZERO = np.float32(0)

Floats = npt.NDArray[np.float32]
Ints = npt.NDArray[np.integer]


@threaded_kernel
def assign_slots(codes: Ints, slot_of: Ints, slots: Ints, distinct: Ints) -> int:
    """List the distinct `codes`, a line and its reverse as one, and give how many there are."""
    count = 0
    for index in range(len(codes)):
        code = codes[index]
        if slot_of[code] == UNSEEN:
            slot_of[code] = slot_of[_reversed(code)] = count
            distinct[count] = code
            count += 1
        slots[index] = slot_of[code]
    return count


@threaded_kernel
def pool(rows: Floats, slots: Ints, offsets: Ints, sums: Floats, peaks: Floats) -> None:
    """Each position's sum and maximum of features."""
    for position in range(len(offsets) - 1):
        for cell in range(offsets[position], offsets[position + 1]):
            a, b, c = slots[cell, 0], slots[cell, 1], slots[cell, 2]
            for channel in range(rows.shape[1]):
                feature = _feature(rows, a, b, c, channel)
                sums[position, channel] += feature
                peaks[position, channel] = np.fmax(peaks[position, channel], feature)


@threaded_kernel
def pool_backward(
    rows: Floats,
    slots: Ints,
    offsets: Ints,
    peaks: Floats,
    d_sums: Floats,
    d_peaks: Floats,
    scratch: Floats,
    d_rows: Floats,
) -> None:
    """The gradient of `pool`. `d_peaks` is used up, by the first cell that reaches each peak."""
    for position in range(len(offsets) - 1):
        for cell in range(offsets[position], offsets[position + 1]):
            a, b, c = slots[cell, 0], slots[cell, 1], slots[cell, 2]
            for channel in range(rows.shape[1]):
                feature = _feature(rows, a, b, c, channel)
                unspent = d_peaks[position, channel]
                spent = unspent if feature == peaks[position, channel] else ZERO
                d_peaks[position, channel] = unspent - spent
                d_feature = d_sums[position, channel] + spent
                scratch[channel] = d_feature if feature > ZERO else ZERO
            _add_to_rows(d_rows, a, b, c, scratch)


@threaded_kernel
def score(
    rows: Floats, slots: Ints, offsets: Ints, queries: Floats, scratch: Floats, logits: Floats
) -> None:
    """Each cell's feature dotted with its position's query."""
    for position in range(len(offsets) - 1):
        for cell in range(offsets[position], offsets[position + 1]):
            a, b, c = slots[cell, 0], slots[cell, 1], slots[cell, 2]
            for channel in range(rows.shape[1]):
                scratch[channel] = _feature(rows, a, b, c, channel) * queries[position, channel]
            logits[cell] = _total(scratch)


@threaded_kernel
def score_backward(
    rows: Floats,
    slots: Ints,
    offsets: Ints,
    queries: Floats,
    d_logits: Floats,
    scratch: Floats,
    d_rows: Floats,
    d_queries: Floats,
) -> None:
    """The gradient of `score`."""
    for position in range(len(offsets) - 1):
        for cell in range(offsets[position], offsets[position + 1]):
            d_logit = d_logits[cell]
            if d_logit == ZERO:  # As for every cell that the loss masks.
                continue
            a, b, c = slots[cell, 0], slots[cell, 1], slots[cell, 2]
            for channel in range(rows.shape[1]):
                feature = _feature(rows, a, b, c, channel)
                d_queries[position, channel] += d_logit * feature
                d_feature = d_logit * queries[position, channel]
                scratch[channel] = d_feature if feature > ZERO else ZERO
            _add_to_rows(d_rows, a, b, c, scratch)


@inline
def _reversed(code: int) -> int:
    result = 0
    for _ in range(LINE):
        result = 3 * result + code % 3
        code //= 3
    return result


@inline
def _feature(rows: Floats, a: int, b: int, c: int, channel: int) -> np.float32:
    total = rows[a, channel] + rows[b, channel] + rows[c, channel]
    return ZERO if total < ZERO else total


@inline
def _total(values: Floats) -> np.float32:
    """The sum of a multiple of four values, in four chains that the processor can overlap."""
    a = b = c = d = ZERO
    for start in range(0, len(values), 4):
        a += values[start]
        b += values[start + 1]
        c += values[start + 2]
        d += values[start + 3]
    return (a + b) + (c + d)


@inline
def _add_to_rows(rows: Floats, a: int, b: int, c: int, values: Floats) -> None:
    for slot in (a, b, c):  # One at a time, since they may be the same row.
        for channel in range(rows.shape[1]):
            rows[slot, channel] += values[channel]
