"""A canvas keeps the view between steps, as one word for each cell.

While the view stands still, a new stone repaints only its own three lines. When it moves, the
whole canvas is painted again, by loops over a grid of bytes that become vector code.
"""

from typing import Any

import numpy as np

from hexenv.engine.aim import LARGEST_SIZE, in_view
from hexenv.engine.bits import lowest_bit
from hexenv.engine.cells import AXES, DIAGONAL, Q_AXIS, Q_STEP, R_AXIS, STEPS, offset
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import stones_along
from hexenv.engine.memory import scratch
from hexenv.engine.patterns import ARM, BYTE_BITS, WIN_LENGTH, fullest
from hexenv.engine.state import DEFAULT_RADIUS, PLAYERS, Board, Record, now, stone_count

REACH = DEFAULT_RADIUS

# A cell of the canvas has a byte for each axis, with each player's fullest window in one half
# of it. Three bits follow: a stone of either player, and whether one is within `REACH`.
HALF_BYTE = BYTE_BITS // 2
HALF_BYTE_MASK = (1 << HALF_BYTE) - 1
STONE_BIT = AXES * BYTE_BITS
REACH_BIT = STONE_BIT + PLAYERS

_VECTOR = 32  # bytes; loops over the grid are rounded up to whole vectors
_GRID_BYTES = (LARGEST_SIZE + 2 * REACH + WIN_LENGTH) * (LARGEST_SIZE + 2 * REACH) + 2 * _VECTOR
_new_rows = scratch(LARGEST_SIZE + 3 * REACH, np.int64)
_new_grid = scratch(_GRID_BYTES, np.uint8)

# The rows of a stone's reach, as bits, with the stone at bit `REACH` of the middle row.
_HEXAGON = np.array(
    [((2 << (2 * REACH - abs(dq))) - 1) << max(-dq, 0) for dq in range(-REACH, REACH + 1)]
)
_DRAGS = (1, 2, 4, 1)  # They add up to `REACH`.

_FIELDS = {
    "corner": np.int64,
    "size": np.int64,
    "stones": np.int64,
    "hash": np.int64,
    "unreached_rows": np.int64,  # a bit for each row in which `unreached` has any
    "unreached": (np.int64, LARGEST_SIZE),  # per row, a bit for each cell out of reach
    "cells": (np.int32, LARGEST_SIZE**2),
}
_PLAIN: Any = np.dtype(list(_FIELDS.items()), align=True)
# `cell_bytes` is the same memory as `cells`, lowest byte first, so one axis can be written alone.
CANVAS = np.dtype(
    {
        "names": [*_FIELDS, "cell_bytes"],
        "formats": [*(_PLAIN[name] for name in _FIELDS), (np.int8, (LARGEST_SIZE**2, AXES + 1))],
        "offsets": [_PLAIN.fields[name][1] for name in (*_FIELDS, "cells")],
        "itemsize": _PLAIN.itemsize,
    },
    align=True,
)


@helper
def paint(canvas: Record, board: Board) -> None:
    """Bring `canvas` up to date with the board's view, which must be aimed."""
    position, stones = now(board), stone_count(board)
    corner, size = position.corner, position.view_size
    reusable = (
        canvas.corner == corner
        and canvas.size == size
        and canvas.stones <= stones
        and canvas.hash == board[canvas.stones].hash
    )
    for ply in range(canvas.stones + 1, stones + 1):
        reusable = reusable and in_view(corner, size, board[ply].cell)
        if reusable:
            _paint_stone(canvas, board, board[ply])
    canvas.corner, canvas.size, canvas.stones, canvas.hash = corner, size, stones, position.hash
    if not reusable:
        _paint_all(canvas, board)


@inline
def _paint_stone(canvas: Record, board: Board, stone: Record) -> None:
    i, j = offset(canvas.corner, stone.cell)
    last = canvas.size - 1
    canvas.cells[i * canvas.size + j] |= 1 << (STONE_BIT + stone.owner)
    for axis in range(AXES):
        behind = i if axis == Q_AXIS else j if axis == R_AXIS else min(i, last - j)
        ahead = min(last - i, j) if axis == DIAGONAL else last - behind
        behind, ahead = min(behind, ARM), min(ahead, ARM)
        _paint_line(canvas, board, stone.cell - behind * STEPS[axis], axis, behind + 1 + ahead)
    _paint_reach(canvas, i, j)


@inline
def _paint_line(canvas: Record, board: Board, cell: int, axis: int, length: int) -> None:
    """Repaint both players' fullest windows on `axis`, for `length` cells from `cell`."""
    first, second = stones_along(board, cell - ARM * STEPS[axis], axis, length + 2 * ARM, 0)
    i, j = offset(canvas.corner, cell)
    index = i * canvas.size + j
    stride = _stride(axis, canvas.size)
    for _ in range(length):
        both = fullest(first, second) | fullest(second, first) << HALF_BYTE
        canvas.cell_bytes[index, axis] = both
        first, second, index = first >> 1, second >> 1, index + stride


@inline
def _stride(axis: int, width: int) -> int:
    """A step along `axis`, in an array of rows that are `width` long."""
    return width if axis == Q_AXIS else 1 if axis == R_AXIS else width - 1


@helper
def _paint_all(canvas: Record, board: Board) -> None:
    size = canvas.size
    width = size + 2 * REACH
    grid, windows, by_q, by_r, by_diagonal = (
        _new_grid(), _new_grid(), _new_grid(), _new_grid(), _new_grid()
    )  # fmt: skip
    _read_surroundings(canvas, board, grid)
    view = REACH * width + REACH  # where it starts in the grid
    _find_fullest(grid[view - ARM * width :], width, size * width, windows, by_q)
    _find_fullest(grid[view - ARM :], 1, size * width, windows, by_r)
    _find_fullest(grid[view - ARM * (width - 1) :], width - 1, size * width, windows, by_diagonal)
    for i in range(size):
        row, stones, reached = (
            canvas.cells[i * size :],
            grid[view + i * width :],
            ~canvas.unreached[i],
        )
        q, r, diagonal = by_q[i * width :], by_r[i * width :], by_diagonal[i * width :]
        for j in range(size):
            flags = stones[j] & 1 | stones[j] >> (HALF_BYTE - 1) | (reached >> j & 1) << PLAYERS
            lines = q[j] | r[j] << BYTE_BITS | diagonal[j] << 2 * BYTE_BITS
            row[j] = lines * (stones[j] == 0) | flags << STONE_BIT


@helper
def _read_surroundings(canvas: Record, board: Board, grid: np.ndarray) -> None:
    """Find the reach, and fill `grid` with the view and `REACH` cells around it.

    A stone is a 1 in its player's half of the byte, so that a sum counts both players' stones.
    """
    size = canvas.size
    width = size + 2 * REACH
    for index in range(width * width):
        grid[index] = 0
    reached = _new_rows()
    for i in range(len(reached)):
        reached[i] = 0
    for i in range(width):
        start = canvas.corner + (i - REACH) * Q_STEP - REACH
        first, second = stones_along(board, start, R_AXIS, width, 0)
        stones = first | second
        reached[i] = stones
        while stones:
            j = lowest_bit(stones)
            grid[i * width + j] = 1 << (second >> j & 1) * HALF_BYTE
            stones &= stones - 1
    _spread_reach(reached, width)
    canvas.unreached_rows = 0
    for i in range(size):
        canvas.unreached[i] = ~reached[i] & (1 << size) - 1
        canvas.unreached_rows |= (canvas.unreached[i] != 0) << i


@helper
def _find_fullest(
    grid: np.ndarray, stride: int, length: int, windows: np.ndarray, found: np.ndarray
) -> None:
    """Both players' fullest open windows along `stride`, for cells `ARM` strides into `grid`."""
    length = -(-length // _VECTOR) * _VECTOR
    for start in range(-(-(length + ARM * stride) // _VECTOR) * _VECTOR):
        stones = np.uint8(0)
        for k in range(WIN_LENGTH):
            stones = np.uint8(stones + grid[start + k * stride])
        windows[start] = 0 if (stones > HALF_BYTE_MASK) & (stones & HALF_BYTE_MASK != 0) else stones
    for cell in range(length):
        first = second = np.uint8(0)
        for k in range(WIN_LENGTH):
            first = max(first, np.uint8(windows[cell + k * stride] & HALF_BYTE_MASK))
            second = max(second, windows[cell + k * stride])
        found[cell] = first | second & ~HALF_BYTE_MASK


@inline
def _spread_reach(rows: np.ndarray, count: int) -> None:
    """Turn the stones around the view, as bits, into the cells of the view that they reach.

    A hexagon is a point dragged along each axis in turn, and each drag is done by doubling.
    """
    for step in _DRAGS:
        for i in range(count):
            bits = rows[i] | rows[i + step]
            rows[i] = bits | bits >> step
    for step in _DRAGS:
        for i in range(count):
            rows[i] |= rows[i + step] << step
    for i in range(count):
        rows[i] >>= REACH


@inline
def _paint_reach(canvas: Record, i: int, j: int) -> None:
    """Add the reach of a stone in row `i` and column `j`."""
    rows = canvas.unreached_rows
    while rows:
        row = lowest_bit(rows)
        rows &= rows - 1
        if abs(row - i) <= REACH:
            gained = canvas.unreached[row] & _HEXAGON[row - i + REACH] << j >> REACH
            canvas.unreached[row] ^= gained
            canvas.unreached_rows ^= (canvas.unreached[row] == 0) << row
            while gained:
                canvas.cells[row * canvas.size + lowest_bit(gained)] |= 1 << REACH_BIT
                gained &= gained - 1
