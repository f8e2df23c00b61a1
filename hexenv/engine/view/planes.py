"""What the view shows: the observation's planes and the action mask, from the view cache.

Arrays that are *kept* still hold what was last written from the same cache. In those, only what
has changed since is written.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

from hexenv.engine.cells import AXES, room_to_limit
from hexenv.engine.jit import helper, inline, simd
from hexenv.engine.jit.memory import address_of, bytes_of, flat
from hexenv.engine.jit.simd import FIFTHS, WIDTH, Bytes
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import STONES_PER_TURN, Board, is_bounded, is_over, now, stone_count
from hexenv.engine.view.cache import (
    HALF_BYTE,
    LOW_HALF,
    REACH,
    REACH_LAYER,
    STONE,
    ViewCache,
    layer_at,
    refresh,
)
from hexenv.engine.view.placement import action_of, catch_up, cell_of

Planes = npt.NDArray[Any]  # float32 or uint8; compiled code has them flat
Mask = npt.NDArray[np.int8]  # (size * size,)

PLANES = 7
OWN, ENEMY, RECENT, MOVER, STONES_LEFT, OWN_WINDOWS, ENEMY_WINDOWS = range(PLANES)
RECENT_SHOWN = 4
BYTE_ONE = 255  # 1 in a uint8 observation

_EITHER_STONE = STONE | STONE << HALF_BYTE


@helper
def show_view(board: Board, cache: ViewCache, planes: Planes, mask: Mask) -> int:
    """Place, cache and write the mover's view, as wide as the cache. Gives its corner."""
    corner = catch_up(board, cache[0].size)
    refresh(cache, board)
    write_planes(cache, board, now(board).mover, flat(planes), False)
    if is_over(board):
        fill_mask(mask, 0)
    else:
        write_mask(cache, board, mask, False)
    return corner


@inline
def write_planes(cache: ViewCache, board: Board, side: int, planes: Planes, kept: bool) -> None:
    """Fill `planes` as `side` sees the game. The player who is not to move has no stones left."""
    state, area = cache[0], cache[0].size * cache[0].size
    stones_left = now(board).stones_left if side == now(board).mover else 0
    is_current = kept and state.kept_stones_left > 0
    if is_current and side == state.kept_side:
        _write_players(cache, side, planes, state.first_changed, state.end_changed)
    else:
        _write_players(cache, side, planes, 0, area)
        _fill(planes, MOVER, area, _scaled(planes, side, 1))
    if is_bounded(board):
        _blank_edge(planes, state.size, board[0].board_radius)
    if not is_current or stones_left + 1 != state.kept_stones_left:
        _fill(planes, STONES_LEFT, area, _scaled(planes, stones_left, STONES_PER_TURN))
    if is_current:
        for age in range(RECENT_SHOWN):
            planes[RECENT * area + state.kept_recent[age]] = 0
    else:
        _fill(planes, RECENT, area, _scaled(planes, 0, 1))
    for age in range(RECENT_SHOWN):
        action = _recent_action(cache, board, age)
        state.kept_recent[age] = max(action, 0)
        if action >= 0:
            planes[RECENT * area + action] = _scaled(planes, RECENT_SHOWN - age, RECENT_SHOWN)
    state.first_changed, state.end_changed = area, 0
    state.kept_side, state.kept_stones_left = side, kept * (stones_left + 1)


@inline
def write_mask(cache: ViewCache, board: Board, mask: Mask, kept: bool) -> None:
    """Mark the legal cells, in a game that is still on."""
    state, is_usual = cache[0], stone_count(board) > 0 and _shows_legality(cache, board)
    is_current, state.kept_mask = kept and is_usual and state.kept_mask, kept and is_usual
    first, end = (state.first_stone, state.end_stone) if is_current else (0, len(mask))
    state.first_stone, state.end_stone = len(mask), 0
    layers, stones, reach = bytes_of(cache), layer_at(cache, 0), layer_at(cache, REACH_LAYER)
    everywhere = state.all_reached  # Then one vector of that layer stands for all.
    for start in range(first, end, WIDTH):
        at = min(start, len(mask) - WIDTH)
        empty = simd.equal(simd.bit_and(simd.load(layers, stones + at), _EITHER_STONE), 0)
        reached = simd.load(layers, reach + (0 if everywhere else at))
        simd.store(mask, at, simd.bit_and(simd.bit_and(empty, reached), 1))
    if stone_count(board) == 0 and not is_bounded(board):
        mask[len(mask) // 2] = 1
    elif not is_usual:
        _test_each_cell(cache, board, mask)


@inline
def fill_mask(mask: Mask, value: int) -> None:
    for start in range(0, len(mask), WIDTH):
        simd.store_repeated(mask, min(start, len(mask) - WIDTH), value)


@inline
def is_marked_legal(cache: ViewCache, board: Board, action: int) -> bool:
    """A quick way to know that an action is legal. If it is false, `legality` has to decide."""
    state, layers = cache[0], bytes_of(cache)
    is_current = (state.hash == now(board).hash) & (state.corner == now(board).corner)
    is_empty = layers[layer_at(cache, 0) + action] & _EITHER_STONE == 0
    is_reached = state.all_reached or layers[layer_at(cache, REACH_LAYER) + action] != 0
    return is_current & is_empty & bool(is_reached) & _shows_legality(cache, board)


@inline
def _shows_legality(cache: ViewCache, board: Board) -> bool:
    return (board[0].radius == REACH) & (room_to_limit(cache[0].corner) >= cache[0].size)


@helper
def _test_each_cell(cache: ViewCache, board: Board, mask: Mask) -> None:
    for action in range(len(mask)):
        mask[action] = legality(board, cell_of(cache[0].corner, cache[0].size, action)) == LEGAL


@helper
def _blank_edge(planes: Planes, size: int, board_radius: int) -> None:
    """Take the edge, which the cache has as stones of both players, out of their planes."""
    area, middle = size * size, size // 2
    for i in range(size):
        q = i - middle
        first, end = middle - board_radius - min(q, 0), middle + board_radius + 1 - max(q, 0)
        if abs(q) > board_radius:
            first = end = 0
        for j in range(first):
            planes[OWN * area + i * size + j] = planes[ENEMY * area + i * size + j] = 0
        for j in range(end, size):
            planes[OWN * area + i * size + j] = planes[ENEMY * area + i * size + j] = 0


@inline
def _recent_action(cache: ViewCache, board: Board, age: int) -> int:
    """Where the move of that age is in the view; -1 if it is not."""
    ply = stone_count(board) - age
    if ply <= board[0].setup_stones:
        return -1
    return action_of(cache[0].corner, cache[0].size, board[ply].cell)


@inline
def _scaled(planes: Planes, part: int, whole: int) -> float:
    """`part / whole` as the planes hold it. Storing it in bytes rounds it half up."""
    return part * BYTE_ONE / whole + 0.5 if planes.itemsize == 1 else part / whole


@inline
def _fill(planes: Planes, plane: int, area: int, value: float) -> None:
    first, last = plane * area, (plane + 1) * area - WIDTH
    simd.store_repeated(planes, first, value)
    at = first + WIDTH - (address_of(planes) // planes.itemsize + first) % WIDTH
    while at < last:  # These stores are aligned, which makes them twice as fast.
        simd.store_repeated(planes, at, value)
        at += WIDTH
    simd.store_repeated(planes, last, value)


@helper
def _write_players(cache: ViewCache, side: int, planes: Planes, first: int, end: int) -> None:
    """Both players' stones and windows, for the cells from `first` up to `end`."""
    area, layers, apart = cache[0].size * cache[0].size, bytes_of(cache), cache[0].layer_bytes
    for start in range(first, end, WIDTH):
        at = min(start, area - WIDTH)
        low = high = simd.bit_and(0, 0)
        for axis in range(AXES):
            both = simd.load(layers, layer_at(cache, 0) + axis * apart + at)
            low = simd.maximum(low, simd.bit_and(both, LOW_HALF))
            high = simd.maximum(high, simd.shift_right(both, HALF_BYTE))
        _write_player(planes, area, side * area + at, low)
        _write_player(planes, area, (1 - side) * area + at, high)


@inline
def _write_player(planes: Planes, area: int, at: int, fullest: Bytes) -> None:
    stones = simd.bit_and(simd.greater(fullest, STONE - 1), FIFTHS)
    windows = simd.bit_and(simd.greater(STONE, fullest), fullest)
    simd.store_fifths(planes, OWN * area + at, stones)
    simd.store_fifths(planes, OWN_WINDOWS * area + at, windows)
