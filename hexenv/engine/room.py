"""Boards grow outside the kernels, which report when they are out of room."""

import numpy as np

from hexenv.engine.cells import AXES
from hexenv.engine.jit import kernel
from hexenv.engine.lines import enter_stones
from hexenv.engine.memory import aligned_zeros
from hexenv.engine.state import (
    PLY,
    SLOTS_PER_STONE,
    Board,
    board_rows,
    outer_slots,
)


def resized(boards: Board, capacity: int, slots: int | None = None) -> Board:
    """A copy of a 2-D array of boards, with the room of `board_rows`, which must hold them."""
    result = aligned_zeros((len(boards), board_rows(capacity, slots)), PLY)
    kept = (int(boards["stones"][:, 0].max(initial=0)) + 1) * PLY.itemsize
    result.view(np.uint8)[:, :kept] = boards.view(np.uint8)[:, :kept]
    result["capacity"][:, 0] = capacity
    _rebuild_lines(result)
    return result


def at_least(boards: Board, stones: int, used_slots: int) -> Board:
    """`boards`, or a larger copy if they lack room for so many stones, which take so many slots."""
    capacity, limit = int(boards["capacity"][0, 0]), int(boards["max_stones"][:, 0].max())
    slots = outer_slots(boards.shape[1], capacity)
    stones, needed = min(stones, limit), -(-used_slots * SLOTS_PER_STONE // AXES)
    if stones <= capacity and needed <= slots:
        return boards
    capacity = capacity if stones <= capacity else min(max(stones, 2 * capacity), limit)
    return resized(boards, capacity, slots if needed <= slots else max(needed, slots * 3 // 2))


def with_room(boards: Board, more: int) -> Board:
    """`boards`, or a larger copy, in which each `has_room` for `more` stones."""
    stones = boards["stones"][:, 0]
    used_slots = boards["used_slots"][np.arange(len(boards)), stones]
    return at_least(boards, int(stones.max()) + more, int(used_slots.max()) + AXES * more)


@kernel
def _rebuild_lines(boards: Board) -> None:
    for index in range(len(boards)):
        enter_stones(boards[index])
