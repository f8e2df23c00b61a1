"""A canvas keeps the view between steps, in layers that have a byte for each cell.

Each axis has a layer. Its byte holds a number for each player, Player 0's in the low half: the
stones in the fullest open window along that axis, plus `STONE` if the cell is that player's. The
fourth layer marks the cells that are within reach.

While the view stands still, a new stone repaints only its own three lines. When it moves, the
whole canvas is painted again.
"""

import numpy as np

from hexenv.engine import simd
from hexenv.engine.aim import LARGEST_SIZE
from hexenv.engine.bits import shift_down
from hexenv.engine.cells import AXES, DIAGONAL, DIRECTIONS, Q_AXIS, Q_STEP, R_AXIS, STEPS, offset
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import stones_along
from hexenv.engine.memory import CACHE_LINE, aligned_zeros, bytes_of, scratch, words_of
from hexenv.engine.patterns import ARM, LINE_LENGTH, WIN_LENGTH
from hexenv.engine.simd import WIDTH, Bytes
from hexenv.engine.state import DEFAULT_RADIUS, ROW_WORDS, Board, now, stone_count

Canvas = Board  # Row 0 is a `CANVAS`. The layers follow, and then a word of reach for each row.

REACH = DEFAULT_RADIUS
REACH_LAYER, LAYERS = AXES, AXES + 1
HALF_BYTE = 4
LOW_HALF, HIGH_HALF = 0x0F, 0xF0
STONE_SHIFT = 3
STONE = 1 << STONE_SHIFT
FEW_STONES = 4  # So many are painted one by one sooner than the whole canvas is.

CANVAS = np.dtype(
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

_UNUSED_BYTE = CANVAS.itemsize - 1  # takes the cells that are out of view
# A grid takes a whole page: else loads from one would seem to wait for stores to the next.
_GRID_ROWS = _GRID_WIDTH = 2 * WIDTH
_GRID_STRIDES = np.array(DIRECTIONS) @ (_GRID_WIDTH, 1)
_new_grid = scratch(_GRID_ROWS * _GRID_WIDTH, np.uint8)
_new_lines = scratch(AXES * WIDTH, np.uint8)
_new_rows = scratch(LARGEST_SIZE + 3 * REACH, np.int64)

# The rows of a stone's reach, as bits, with the stone at bit `REACH` of the middle row.
_HEXAGON = np.array(
    [((2 << (2 * REACH - abs(dq))) - 1) << max(-dq, 0) for dq in range(-REACH, REACH + 1)]
)
_DRAGS = (1, 2, 4, 1)  # They add up to `REACH`.


def new_canvases(count: int, size: int) -> Canvas:
    """`count` canvases in one array, for views of `size`."""
    canvases = aligned_zeros((count, canvas_rows(size)), CANVAS)
    canvases["size"][:, 0], canvases["layer_bytes"][:, 0] = size, _layer_rows(size) * CACHE_LINE
    return canvases


@inline
def open_canvas(canvas: Canvas, size: int) -> None:
    """Make a canvas of `canvas_rows` zeros, as `new_canvases` does in Python."""
    canvas[0].size, canvas[0].layer_bytes = size, _layer_rows(size) * CACHE_LINE


@inline
def canvas_rows(size: int) -> int:
    return 1 + LAYERS * _layer_rows(size) + -(-size // ROW_WORDS)


@inline
def _layer_rows(size: int) -> int:
    """A row of the view is written in whole vectors, so the last needs room to run over."""
    return -(-(size * size + -size % WIDTH) // CACHE_LINE)


@inline
def layer_at(canvas: Canvas, layer: int) -> int:
    """Where a layer begins in the canvas's bytes."""
    return CACHE_LINE + layer * canvas[0].layer_bytes


@inline
def paint(canvas: Canvas, board: Board) -> None:
    """Bring `canvas` up to date with the board's view, which must be aimed at the canvas's size."""
    state, position, stones = canvas[0], now(board), stone_count(board)
    painted = state.stones
    reusable = (
        state.corner == position.corner
        and 0 <= stones - painted <= FEW_STONES
        and state.hash == board[painted].hash
    )
    state.corner, state.stones, state.hash = position.corner, stones, position.hash
    if not reusable:
        state.first_changed, state.end_changed = 0, state.size * state.size
        state.kept_mask = False
        if stones > FEW_STONES:
            _paint_all(canvas, board)
            return
        _wipe(canvas)
        painted = 0
    gained = False
    for ply in range(painted + 1, stones + 1):
        gained |= _paint_stone(canvas, board, board[ply].cell)
    if gained:
        _paint_reach(canvas)


@inline
def _wipe(canvas: Canvas) -> None:
    canvas[0].all_reached = False
    for at in range(CACHE_LINE, len(canvas) * CACHE_LINE, WIDTH):
        simd.store_repeated(bytes_of(canvas), at, 0)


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
def _paint_stone(canvas: Canvas, board: Board, cell: int) -> bool:
    """Gives whether the stone brings cells within reach, which is left to `_paint_reach`."""
    state, size = canvas[0], canvas[0].size
    i, j = offset(state.corner, cell)
    if min(i, j) < -REACH or max(i, j) >= size + REACH:
        return False
    lines = _new_lines()
    for axis in range(AXES):
        start = cell - 2 * ARM * STEPS[axis]
        first, second = stones_along(board, start, axis, LINE_LENGTH + 2 * ARM, 0)
        simd.store(lines, axis * WIDTH, _along_a_line(_as_bytes(first, second)))
    _paint_lines(canvas, i, j, lines)
    state.first_changed = min(state.first_changed, max(i - ARM, 0) * size)
    state.end_changed = max(state.end_changed, min(i + ARM + 1, size) * size)
    state.first_stone = min(state.first_stone, max(i * size + j, 0))
    state.end_stone = max(state.end_stone, min(i * size + j + 1, size * size))
    return not state.all_reached and _add_reach(canvas, i, j)


@inline
def _paint_lines(canvas: Canvas, i: int, j: int, lines: np.ndarray) -> None:
    """Repaint the cells in view on the three lines through row `i` and column `j`."""
    size = canvas[0].size
    rows, columns = _steps_in_view(i, size), _steps_in_view(j, size)
    at, leftwards = i * size + j, _steps_in_view(size - 1 - j, size)
    _paint_line(canvas, lines, Q_AXIS, at, size, rows * (columns >> ARM & 1))
    _paint_line(canvas, lines, R_AXIS, at, 1, columns * (rows >> ARM & 1))
    _paint_line(canvas, lines, DIAGONAL, at, size - 1, rows & leftwards)


@inline
def _paint_line(
    canvas: Canvas, lines: np.ndarray, axis: int, middle: int, stride: int, shown: int
) -> None:
    at = layer_at(canvas, axis) + middle - ARM * stride
    for step in range(LINE_LENGTH):  # A loop of fixed length has no branch to mispredict.
        place = at + step * stride if shown >> step & 1 else _UNUSED_BYTE
        bytes_of(canvas)[place] = lines[axis * WIDTH + step]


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
def _paint_all(canvas: Canvas, board: Board) -> None:
    size = canvas[0].size
    grid, windows, rows = _new_grid(), _new_grid(), _new_rows()
    _read_surroundings(canvas, board, grid, rows)
    for axis in range(AXES):
        _find_windows(size, axis, grid, windows)
        _paint_layer(canvas, axis, grid, windows)
    _spread_reach(rows, size + 2 * REACH)
    for i in range(size):
        words_of(canvas)[_reach_at(canvas) + i] = rows[i] >> REACH
    _paint_reach(canvas)


@inline
def _read_surroundings(canvas: Canvas, board: Board, grid: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows` with bits, `REACH` cells around the view; and `grid` with bytes, `ARM` around."""
    size, start = canvas[0].size, canvas[0].corner - REACH * Q_STEP - REACH
    length, beyond = size + 2 * REACH, REACH - ARM
    for i in range(length):
        first, second = stones_along(board, start + i * Q_STEP, R_AXIS, length, 0)
        rows[i] = first | second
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
def _paint_layer(canvas: Canvas, axis: int, grid: np.ndarray, windows: np.ndarray) -> None:
    """A row runs over into the next. So the top comes first, and of a wide view the right part."""
    size, layer, stride = canvas[0].size, layer_at(canvas, axis), _GRID_STRIDES[axis]
    for j in range(size & WIDTH, -1, -WIDTH):
        for i in range(size):
            at = (i + ARM) * _GRID_WIDTH + ARM + j
            most = least = simd.load(windows, at)
            for step in range(1, WIN_LENGTH):
                window = simd.load(windows, at - step * stride)
                most, least = simd.maximum(most, window), simd.minimum(least, window)
            painted = _layer_bytes(most, least, simd.load(grid, at))
            simd.store(bytes_of(canvas), layer + i * size + j, painted)


# Reach.


@inline
def _reach_at(canvas: Canvas) -> int:
    return layer_at(canvas, LAYERS) // (CACHE_LINE // ROW_WORDS)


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
def _add_reach(canvas: Canvas, i: int, j: int) -> bool:
    """Add the reach of a stone in row `i` and column `j`. Gives whether any of it is new."""
    size, words, at, gained = canvas[0].size, words_of(canvas), _reach_at(canvas), 0
    for row in range(max(i - REACH, 0), min(i + REACH + 1, size)):
        reached = shift_down(_HEXAGON[row - i + REACH] << (j + REACH), 2 * REACH)
        gained |= reached & ~words[at + row]
        words[at + row] |= reached
    return gained & (1 << size) - 1 != 0


@helper
def _paint_reach(canvas: Canvas) -> None:
    size, at, layer = canvas[0].size, _reach_at(canvas), layer_at(canvas, REACH_LAYER)
    in_all_rows = (1 << size) - 1
    for i in range(size):
        reached = words_of(canvas)[at + i]
        in_all_rows &= reached
        simd.store(bytes_of(canvas), layer + i * size, simd.expand(reached))
        if size > WIDTH:
            simd.store(bytes_of(canvas), layer + i * size + WIDTH, simd.expand(reached >> WIDTH))
    canvas[0].kept_mask, canvas[0].all_reached = False, in_all_rows == (1 << size) - 1
