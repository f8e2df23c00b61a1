"""A cell as one positive integer, so that moving along a line is an addition.

The high half holds q and the low half r, each plus `BIAS`. These functions also run in Python,
on integers and on int64 arrays.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

from hexenv.engine.jit import inline

Integers = npt.NDArray[np.int64]
Cells = npt.NDArray[np.int64]

COORDINATE_LIMIT = 1_000_000_000
HALF_BITS = 32
LOW_HALF = (1 << HALF_BITS) - 1
BIAS = (1 << 30) + 32  # Seeded episodes and `zhash` depend on this very number.

NO_CELL = 0
ORIGIN = (BIAS << HALF_BITS) + BIAS
Q_STEP = 1 << HALF_BITS
R_STEP = 1

WIN_LENGTH = 6
AXES = 3
Q_AXIS, R_AXIS, DIAGONAL = range(AXES)
DIRECTIONS = ((1, 0), (0, 1), (1, -1))
STEPS = np.array([dq * Q_STEP + dr * R_STEP for dq, dr in DIRECTIONS])

NEAR = 2  # Candidate moves lie this close to a stone.


def steps_within(radius: int) -> np.ndarray:
    """What to add to a cell to reach each other cell within `radius`."""
    dq, dr = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    steps = dq * Q_STEP + dr * R_STEP
    return steps[(abs(dq + dr) <= radius) & (steps != 0)]


NEAR_STEPS = steps_within(NEAR)


@inline
def cells_within(radius: int) -> int:
    """The cells of a hexagon, its centre included."""
    return 3 * radius * (radius + 1) + 1


@inline
def pack(q: Any, r: Any) -> Any:
    return ORIGIN + q * Q_STEP + r


@inline
def unpack(cell: Any) -> tuple[Any, Any]:
    return (cell >> HALF_BITS) - BIAS, (cell & LOW_HALF) - BIAS


@inline
def offset(start: int, end: int) -> tuple[int, int]:
    """How far `end` lies from `start`, in q and in r."""
    return (end >> HALF_BITS) - (start >> HALF_BITS), (end & LOW_HALF) - (start & LOW_HALF)


@inline
def distance(start: int, end: int) -> int:
    dq, dr = offset(start, end)
    return (abs(dq) + abs(dr) + abs(dq + dr)) >> 1


@inline
def alignment(start: int, end: int) -> tuple[int, int]:
    """The axis and the steps from `start` to `end`. The steps are 0 unless a window holds both."""
    dq, dr = offset(start, end)
    axis = Q_AXIS if dr == 0 else R_AXIS if dq == 0 else DIAGONAL
    steps = dr if axis == R_AXIS else dq
    return axis, steps if abs(steps) < WIN_LENGTH and end - start == steps * STEPS[axis] else 0


@inline
def room_to_limit(cell: int) -> int:
    """Steps from `cell` to the coordinate limit; negative beyond it."""
    q, r = unpack(cell)
    return COORDINATE_LIMIT - max(abs(q), abs(r))
