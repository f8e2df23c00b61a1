"""The list of moves that an evaluator has put in `work.cells` and `work.logits`."""

import math

import numpy as np

from hexenv.engine.cells import Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.state import Record

_RANK_STEP = 0.01  # between the logits of cells that the evaluator did not offer


@helper
def keep_only(work: Record, count: int, wanted: Cells, wanted_count: int) -> int:
    """Make the moves those `wanted`, and give their number. Those not offered come last."""
    lowest, kept = work.logits[0] if count else 0.0, 0
    for index in range(count):
        lowest = min(lowest, work.logits[index])
    for index in range(wanted_count):
        found = 0
        while found < count and work.cells[found] != wanted[index]:
            found += 1
        if found == count:
            found = min(count, len(work.cells) - 1)
            work.cells[found], work.logits[found] = wanted[index], lowest - index * _RANK_STEP
            count = found + 1
        if found >= kept:
            work.cells[kept], work.cells[found] = work.cells[found], work.cells[kept]
            work.logits[kept], work.logits[found] = work.logits[found], work.logits[kept]
            kept += 1
    return kept


@helper
def keep_best(work: Record, count: int, most: int, margin: float) -> int:
    """Bring up to `most` moves to the front, best first, whose logits are within `margin` of it.

    Gives how many. Ties go by the cell, so the order in which they were offered never counts.
    """
    cells, logits, kept, floor = work.cells, work.logits, 0, -math.inf
    for index in range(count):
        floor = max(floor, logits[index] - margin)
    for index in range(count):
        cell, logit = cells[index], logits[index]
        if logit >= floor and (kept < most or _is_ahead(work, cell, logit, kept - 1)):
            kept = min(kept + 1, most)
            place = kept - 1
            while place and _is_ahead(work, cell, logit, place - 1):
                cells[place], logits[place] = cells[place - 1], logits[place - 1]
                place -= 1
            cells[place], logits[place] = cell, logit
    return kept


@inline
def _is_ahead(work: Record, cell: int, logit: float, other: int) -> bool:
    return (logit > work.logits[other]) | (logit == work.logits[other]) & (cell < work.cells[other])


@helper
def soften(logits: np.ndarray, count: int, sharpness: float) -> None:
    """Turn the first `count` logits, times `sharpness`, into probabilities."""
    highest, total = logits[0], 0.0
    for index in range(count):
        highest = max(highest, logits[index])
    for index in range(count):
        logits[index] = math.exp(np.float32((logits[index] - highest) * sharpness))
        total += logits[index]
    for index in range(count):
        logits[index] /= total
