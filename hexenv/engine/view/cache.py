"""The view cache keeps the view between steps, in layers that have a byte for each cell.

Each axis has a layer. Its byte holds a number for each player, Player 0's in the low half: the
stones in the fullest open window along that axis, plus `STONE` if the cell is that player's. The
edge is both players'. The fourth layer marks the cells that are within reach.

While the view stands still, a new stone updates only its own three lines. When it moves, the
whole cache is rebuilt.
"""

from typing import Annotated, Any

import numpy as np
import numpy.typing as npt

from hexenv.engine.bits import shift_down
from hexenv.engine.cells import AXES, DIAGONAL, DIRECTIONS, Q_AXIS, Q_STEP, R_AXIS, STEPS, offset
from hexenv.engine.jit import helper, inline, simd
from hexenv.engine.jit.memory import CACHE_LINE, aligned_zeros, bytes_of, scratch, words_of
from hexenv.engine.jit.simd import WIDTH, Bytes
from hexenv.engine.lines import stones_along
from hexenv.engine.patterns import ARM, LINE_LENGTH, WIN_LENGTH
from hexenv.engine.state import DEFAULT_RADIUS, ROW_WORDS, Board, is_bounded, now, stone_count
from hexenv.engine.view.placement import LARGEST_WIDTH

# Row 0 is a `VIEW_CACHE`. The layers follow, and then a word of reach for each row of the view.
ViewCache = npt.NDArray[Any]
ViewCaches = Annotated[ViewCache, "a cache for each game"]

REACH = DEFAULT_RADIUS
REACH_LAYER, LAYERS = AXES, AXES + 1
HALF_BYTE = 4
LOW_HALF, HIGH_HALF = 0x0F, 0xF0
STONE_SHIFT = 3
STONE = 1 << STONE_SHIFT
FEW_STONES = 4  # Adding so many one by one is quicker than a rebuild.

VIEW_CACHE = np.dtype(
    [
        ("corner", np.int64),
        ("hash", np.int64),
        ("size", np.int32),
        ("stones", np.int32),
        ("layer_bytes", np.int32),
        ("all_reached", np.int32),
        # What `planes` has noted of arrays that are kept, and the cells changed since.
        ("first_changed", np.int32),
        ("end_changed", np.int32),
        ("kept_side", np.int32),
        ("kept_stones_left", np.int32),  # plus 1; 0 while no arrays are kept
        ("kept_recent", np.int16, 4),
        ("first_stone", np.int16),  # The cells between these two hold the new stones.
        ("end_stone", np.int16),
        ("kept_mask", np.bool_),  # whether those are all that a kept mask lacks
        ("unused", np.int8, 3),
    ],
    align=True,
)

_UNUSED_BYTE = VIEW_CACHE.itemsize - 1  # takes the cells that are out of view
# A grid takes a whole page: else loads from one would seem to wait for stores to the next.
_GRID_ROWS = _GRID_WIDTH = 2 * WIDTH
_GRID_STRIDES = np.array(DIRECTIONS) @ (_GRID_WIDTH, 1)
_new_grid = scratch(_GRID_ROWS * _GRID_WIDTH, np.uint8)
_new_lines = scratch(AXES * WIDTH, np.uint8)
_new_rows = scratch(LARGEST_WIDTH + 3 * REACH, np.int64)

# The rows of a stone's reach, as bits, with the stone at bit `REACH` of the middle row.
_HEXAGON = np.array(
    [((2 << (2 * REACH - abs(dq))) - 1) << max(-dq, 0) for dq in range(-REACH, REACH + 1)]
)
_DRAGS = (1, 2, 4, 1)  # They add up to `REACH`.


def new_view_caches(count: int, size: int) -> ViewCaches:
    """`count` cachees in one array, for views of `size`."""
    cachees = aligned_zeros((count, view_cache_rows(size)), VIEW_CACHE)
    cachees["size"][:, 0], cachees["layer_bytes"][:, 0] = size, _layer_rows(size) * CACHE_LINE
    return cachees


@inline
def open_view_cache(cache: ViewCache, size: int) -> None:
    """Make a cache of `view_cache_rows` zeros, as `new_view_caches` does in Python."""
    cache[0].size, cache[0].layer_bytes = size, _layer_rows(size) * CACHE_LINE


@inline
def view_cache_rows(size: int) -> int:
    return 1 + LAYERS * _layer_rows(size) + -(-size // ROW_WORDS)


@inline
def _layer_rows(size: int) -> int:
    """A row of the view is written in whole vectors, so the last needs room to run over."""
    return -(-(size * size + -size % WIDTH) // CACHE_LINE)


@inline
def layer_at(cache: ViewCache, layer: int) -> int:
    """Where a layer begins in the cache's bytes."""
    return CACHE_LINE + layer * cache[0].layer_bytes


@inline
def refresh(cache: ViewCache, board: Board) -> None:
    """Bring `cache` up to date with the board's view, which must be placed at the cache's size."""
    state, position, stones = cache[0], now(board), stone_count(board)
    cached = state.stones
    reusable = (
        state.corner == position.corner
        and 0 <= stones - cached <= FEW_STONES
        and state.hash == board[cached].hash
    )
    state.corner, state.stones, state.hash = position.corner, stones, position.hash
    if not reusable:
        state.first_changed, state.end_changed = 0, state.size * state.size
        state.kept_mask = False
        if stones > FEW_STONES or is_bounded(board):
            _rebuild(cache, board)
            return
        _wipe(cache)
        cached = 0
    gained = False
    for ply in range(cached + 1, stones + 1):
        gained |= _update_stone(cache, board, board[ply].cell)
    if gained:
        _update_reach(cache)


@inline
def _wipe(cache: ViewCache) -> None:
    cache[0].all_reached = False
    for at in range(CACHE_LINE, len(cache) * CACHE_LINE, WIDTH):
        simd.store_repeated(bytes_of(cache), at, 0)


# Windows, 32 at a time. A stone is a 1 in its player's half of a byte, so a sum counts both.


@inline
def _as_bytes(first: int, second: int) -> Bytes:
    low, high = simd.bit_and(simd.expand(first), 1), simd.bit_and(simd.expand(second), LOW_HALF + 1)
    return simd.bit_or(low, high)


@inline
def _open_windows(sums: Bytes) -> Bytes:
    """Each open window's sum, negated if it is Player 1's; 0 for a window with stones of both."""
    low, high = simd.bit_and(sums, LOW_HALF), simd.bit_and(sums, HIGH_HALF)
    return simd.bit_and(simd.subtract(low, high), simd.equal(simd.minimum(low, high), 0))


@inline
def _layer_bytes(most: Bytes, least: Bytes, stones: Bytes) -> Bytes:
    """From the greatest and the least of `_open_windows` through each cell."""
    fullest = simd.subtract(simd.maximum(most, 0), simd.minimum(least, 0))
    return simd.bit_or(fullest, simd.shift_left(stones, STONE_SHIFT))


# One stone.


@inline
def _update_stone(cache: ViewCache, board: Board, cell: int) -> bool:
    """Gives whether the stone brings cells within reach, which is left to `_update_reach`."""
    state, size = cache[0], cache[0].size
    i, j = offset(state.corner, cell)
    if min(i, j) < -REACH or max(i, j) >= size + REACH:
        return False
    lines = _new_lines()
    for axis in range(AXES):
        start = cell - 2 * ARM * STEPS[axis]
        first, second = stones_along(board, start, axis, LINE_LENGTH + 2 * ARM, 0)
        simd.store(lines, axis * WIDTH, _along_a_line(_as_bytes(first, second)))
    _update_lines(cache, i, j, lines)
    state.first_changed = min(state.first_changed, max(i - ARM, 0) * size)
    state.end_changed = max(state.end_changed, min(i + ARM + 1, size) * size)
    state.first_stone = min(state.first_stone, max(i * size + j, 0))
    state.end_stone = max(state.end_stone, min(i * size + j + 1, size * size))
    return not state.all_reached and _add_reach(cache, i, j)


@inline
def _update_lines(cache: ViewCache, i: int, j: int, lines: np.ndarray) -> None:
    """Update the cells in view on the three lines through row `i` and column `j`."""
    size = cache[0].size
    rows, columns = _steps_in_view(i, size), _steps_in_view(j, size)
    at, leftwards = i * size + j, _steps_in_view(size - 1 - j, size)
    _update_line(cache, lines, Q_AXIS, at, size, rows * (columns >> ARM & 1))
    _update_line(cache, lines, R_AXIS, at, 1, columns * (rows >> ARM & 1))
    _update_line(cache, lines, DIAGONAL, at, size - 1, rows & leftwards)


@inline
def _update_line(
    cache: ViewCache, lines: np.ndarray, axis: int, middle: int, stride: int, shown: int
) -> None:
    at = layer_at(cache, axis) + middle - ARM * stride
    for step in range(LINE_LENGTH):  # A loop of fixed length has no branch to mispredict.
        place = at + step * stride if shown >> step & 1 else _UNUSED_BYTE
        bytes_of(cache)[place] = lines[axis * WIDTH + step]


@inline
def _along_a_line(stones: Bytes) -> Bytes:
    """The layer's bytes for a line of `stones`, from its cell `ARM` on."""
    pairs = simd.add(stones, simd.skip(stones, 1))
    windows = _open_windows(simd.add(pairs, simd.add(simd.skip(pairs, 2), simd.skip(pairs, 4))))
    most = simd.maximum(windows, simd.skip(windows, 1))
    least = simd.minimum(windows, simd.skip(windows, 1))
    most = simd.maximum(most, simd.maximum(simd.skip(most, 2), simd.skip(most, 4)))
    least = simd.minimum(least, simd.minimum(simd.skip(least, 2), simd.skip(least, 4)))
    return _layer_bytes(most, least, simd.skip(stones, ARM))


@inline
def _steps_in_view(middle: int, size: int) -> int:
    """As a pattern, which of the 11 rows or columns around `middle` are in view."""
    return (1 << size) - 1 << ARM + REACH >> middle + REACH


# The whole view.


@helper
def _rebuild(cache: ViewCache, board: Board) -> None:
    size = cache[0].size
    grid, windows, rows = _new_grid(), _new_grid(), _new_rows()
    _read_surroundings(cache, board, grid, rows)
    for axis in range(AXES):
        _find_windows(size, axis, grid, windows)
        _update_layer(cache, axis, grid, windows)
    _spread_reach(rows, size + 2 * REACH)
    for i in range(size):
        words_of(cache)[_reach_at(cache) + i] = rows[i] >> REACH
    _update_reach(cache)


@inline
def _read_surroundings(cache: ViewCache, board: Board, grid: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows` with bits, `REACH` cells around the view; and `grid` with bytes, `ARM` around."""
    size, start = cache[0].size, cache[0].corner - REACH * Q_STEP - REACH
    length, beyond = size + 2 * REACH, REACH - ARM
    for i in range(length):
        first, second = stones_along(board, start + i * Q_STEP, R_AXIS, length, 0)
        rows[i] = first ^ second
        if beyond <= i < length - beyond:
            at = (i - beyond) * _GRID_WIDTH
            simd.store(grid, at, _as_bytes(first >> beyond, second >> beyond))
            if size + 2 * ARM > WIDTH:
                far = beyond + WIDTH
                simd.store(grid, at + WIDTH, _as_bytes(first >> far, second >> far))
    for i in range(REACH):
        rows[length + i] = 0


@inline
def _find_windows(size: int, axis: int, grid: np.ndarray, windows: np.ndarray) -> None:
    """Give each cell of the grid the `_open_windows` of the window that begins on it."""
    stride, apart = _GRID_STRIDES[axis], WIDTH if size + 2 * ARM > WIDTH else _GRID_WIDTH
    at = ARM * _GRID_WIDTH if axis == R_AXIS else 0
    while at < (size + ARM) * _GRID_WIDTH:
        sums = simd.load(grid, at)
        for step in range(1, WIN_LENGTH):
            sums = simd.add(sums, simd.load(grid, at + step * stride))
        simd.store(windows, at, _open_windows(sums))
        at += apart


@inline
def _update_layer(cache: ViewCache, axis: int, grid: np.ndarray, windows: np.ndarray) -> None:
    """A row runs over into the next. So the top comes first, and of a wide view the right part."""
    size, layer, stride = cache[0].size, layer_at(cache, axis), _GRID_STRIDES[axis]
    for j in range(size & WIDTH, -1, -WIDTH):
        for i in range(size):
            at = (i + ARM) * _GRID_WIDTH + ARM + j
            most = least = simd.load(windows, at)
            for step in range(1, WIN_LENGTH):
                window = simd.load(windows, at - step * stride)
                most, least = simd.maximum(most, window), simd.minimum(least, window)
            row = _layer_bytes(most, least, simd.load(grid, at))
            simd.store(bytes_of(cache), layer + i * size + j, row)


# Reach.


@inline
def _reach_at(cache: ViewCache) -> int:
    return layer_at(cache, LAYERS) // (CACHE_LINE // ROW_WORDS)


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


@helper
def _add_reach(cache: ViewCache, i: int, j: int) -> bool:
    """Add the reach of a stone in row `i` and column `j`. Gives whether any of it is new."""
    size, words, at, gained = cache[0].size, words_of(cache), _reach_at(cache), 0
    for row in range(max(i - REACH, 0), min(i + REACH + 1, size)):
        reached = shift_down(_HEXAGON[row - i + REACH] << (j + REACH), 2 * REACH)
        gained |= reached & ~words[at + row]
        words[at + row] |= reached
    return gained & (1 << size) - 1 != 0


@helper
def _update_reach(cache: ViewCache) -> None:
    size, at, layer = cache[0].size, _reach_at(cache), layer_at(cache, REACH_LAYER)
    in_all_rows = (1 << size) - 1
    for i in range(size):
        reached = words_of(cache)[at + i]
        in_all_rows &= reached
        simd.store(bytes_of(cache), layer + i * size, simd.expand(reached))
        if size > WIDTH:
            simd.store(bytes_of(cache), layer + i * size + WIDTH, simd.expand(reached >> WIDTH))
    cache[0].kept_mask, cache[0].all_reached = False, in_all_rows == (1 << size) - 1
