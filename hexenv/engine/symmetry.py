"""The 12 symmetries of the grid about the origin.

Symmetry k swaps q and r if k is 6 or more, and then makes `k % 6` turns of 60 degrees.
"""

from typing import Any

import numpy as np

from hexenv.engine.cells import pack, unpack
from hexenv.engine.jit import inline

ROTATIONS = 6
SYMMETRIES = 2 * ROTATIONS
IDENTITY = 0

_TURN = np.array([[0, -1], [1, 1]])
_SWAP = np.array([[0, 1], [1, 0]])
_TURNS = [np.linalg.matrix_power(_TURN, turns) for turns in range(ROTATIONS)]
MATRICES = np.array(_TURNS + [turns @ _SWAP for turns in _TURNS])


def inverse(symmetry: int) -> int:
    return symmetry if symmetry >= ROTATIONS else -symmetry % ROTATIONS


INVERSES = np.array([inverse(symmetry) for symmetry in range(SYMMETRIES)])


@inline
def transform(q: Any, r: Any, symmetry: int) -> tuple[Any, Any]:
    """The image of coordinates, which may be arrays. It may lie past the coordinate limit."""
    matrix = MATRICES[symmetry]
    return matrix[0, 0] * q + matrix[0, 1] * r, matrix[1, 0] * q + matrix[1, 1] * r


@inline
def transform_cell(cell: Any, symmetry: int) -> Any:
    """The image of a cell, or of an array of cells. It must lie within the coordinate limit."""
    q, r = unpack(cell)
    q, r = transform(q, r, symmetry)
    return pack(q, r)
