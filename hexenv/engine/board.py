"""Place and undo, the open windows that they keep track of, and growing a board.

Each stone records which windows it raised into each tier, and links to the same player's last
stone that did. Walking those links finds every open window of a tier without a look at the rest
of the board. Windows blocked since are still on the walk: `still_open` leaves them out.
"""

import numpy as np

from hexenv.engine.bits import GOLDEN, count_bits, mix
from hexenv.engine.cells import AXES, HALF_BITS, STEPS, cells_within, room_to_limit
from hexenv.engine.jit import helper, inline, kernel
from hexenv.engine.jit.memory import aligned_zeros
from hexenv.engine.lines import enter_stones, flip_stone, patterns_at
from hexenv.engine.patterns import (
    ALL_WINDOWS,
    ARM,
    EMPTY_WINDOWS,
    EVERY_TIER,
    HAS_SIX,
    MIDDLE,
    TIER_BITS,
    TIERS,
    WHOLE_TIER,
    WIN_LENGTH,
    open_by_tier,
)
from hexenv.engine.state import (
    NOBODY,
    PLY,
    SLOTS_PER_STONE,
    STONES_PER_TURN,
    Board,
    Boards,
    Record,
    board_rows,
    now,
    open_windows,
    outer_slots,
    stone_count,
)

OWNER_SHIFT = HALF_BITS - 1  # a bit that no cell uses
_HASH_PER_RADIUS = GOLDEN >> 6  # so that no product overflows


@helper
def place(board: Board, cell: int) -> None:
    """Put the mover's stone on an empty cell, and pass the turn when it is used up."""
    ply = stone_count(board) + 1
    if ply > board[0].capacity:
        raise IndexError("the board is out of room")
    before, after = board[ply - 1], board[ply]
    player = before.mover
    raised, blocked, six = _effects(board, cell, player)

    after.cell = cell
    after.owner = player
    after.raised = raised
    after.hash = before.hash ^ stone_hash(cell, player)
    after.winner = player if six else NOBODY
    after.mover = player if before.stones_left > 1 else 1 - player
    after.stones_left = 1 if before.stones_left > 1 else STONES_PER_TURN
    after.view_size = 0
    _count_windows(before, after, ply, blocked)
    after.used_slots = before.used_slots + flip_stone(board, cell, player)
    board[0].stones = ply


@inline
def undo(board: Board) -> None:
    """Take back the newest stone. Its row stays readable until the next `place`."""
    flip_stone(board, now(board).cell, now(board).owner)
    board[0].stones -= 1


@helper
def clear(board: Board) -> None:
    """Take back every stone that is not part of a set-up."""
    while stone_count(board) > board[0].setup_stones:
        undo(board)


@inline
def empty_out(board: Board) -> None:
    """Take back every stone, and any set-up."""
    board[0].setup_stones, board[0].mover, board[0].stones_left = 0, 0, 1
    clear(board)


@inline
def stone_hash(cell: int, player: int) -> int:
    return mix(cell | player << OWNER_SHIFT)


@inline
def position_hash(board: Board) -> int:
    """A hash of the stones, the mover and the stones left in the turn."""
    position = now(board)
    return position.hash ^ mix(position.mover * STONES_PER_TURN + position.stones_left)


@inline
def still_open(board: Board, ply: int, tier: int, axis: int) -> tuple[int, int]:
    """The open windows on `axis` that stone `ply` raised into `tier`, and its owner's pattern."""
    stone = board[ply]
    windows = stone.raised >> (tier * TIER_BITS + axis * WIN_LENGTH) & ALL_WINDOWS
    if windows == 0:
        return 0, 0
    own, enemy = patterns_at(board, stone.cell, axis, stone.owner)
    return windows & EMPTY_WINDOWS[enemy], own


@inline
def _effects(board: Board, cell: int, player: int) -> tuple[int, int, int]:
    """What a stone on `cell` does: the windows it raises, those it blocks, and whether it wins."""
    raised = blocked = six = 0
    for axis in range(AXES):
        own, enemy = patterns_at(board, cell, axis, player)
        shift = axis * WIN_LENGTH
        raised |= (open_by_tier(own | MIDDLE, enemy) ^ open_by_tier(own, enemy)) << shift
        blocked |= open_by_tier(enemy, own) << shift
        six |= HAS_SIX[own & ~enemy | MIDDLE]
    if room_to_limit(cell) < ARM:
        playable = _windows_within_limit(cell) * EVERY_TIER
        return raised & playable, blocked & playable, six
    return raised, blocked, six


@helper
def _windows_within_limit(cell: int) -> int:
    """The windows through `cell` that can be filled: none of their cells is past the limit."""
    windows = 0
    for index in range(TIER_BITS):
        step = STEPS[index // WIN_LENGTH]
        last = cell + index % WIN_LENGTH * step
        if room_to_limit(last) >= 0 and room_to_limit(last - ARM * step) >= 0:
            windows |= 1 << index
    return windows


@inline
def _count_windows(before: Record, after: Record, ply: int, blocked: int) -> None:
    player, enemy = after.owner, 1 - after.owner
    for tier in range(TIERS):
        gained = count_bits(after.raised >> (tier * TIER_BITS) & WHOLE_TIER)
        after.open[player, tier] = open_windows(before, player, tier) + gained
        after.latest[player, tier] = ply if gained else before.latest[player, tier]
        lost = count_bits(blocked >> (tier * TIER_BITS) & WHOLE_TIER)
        kept = open_windows(before, enemy, tier) - lost
        after.open[enemy, tier] = kept
        after.latest[enemy, tier] = before.latest[enemy, tier] if kept else 0


def bounded(boards: Boards, board_radius: int | None) -> Boards:
    """New `boards`, which are given an edge unless `board_radius` is `None`."""
    if board_radius is not None:
        first = boards[:, 0]
        first["board_radius"] = board_radius
        first["max_stones"] = first["max_stones"].clip(max=cells_within(board_radius))
        first["hash"] = board_radius * _HASH_PER_RADIUS  # No cache may mix up two boards.
        _rebuild_lines(boards)
    return boards


# Boards grow outside the kernels, which report when they are out of room.


def resized(boards: Boards, capacity: int, slots: int | None = None) -> Boards:
    """A copy of a 2-D array of boards, with the room of `board_rows`, which must hold them."""
    result = aligned_zeros((len(boards), board_rows(capacity, slots)), PLY)
    kept = (int(boards["stones"][:, 0].max(initial=0)) + 1) * PLY.itemsize
    result.view(np.uint8)[:, :kept] = boards.view(np.uint8)[:, :kept]
    result["capacity"][:, 0] = capacity
    _rebuild_lines(result)
    return result


def at_least(boards: Boards, stones: int, used_slots: int) -> Boards:
    """`boards`, or a larger copy if they lack room for so many stones, which take so many slots."""
    capacity, limit = int(boards["capacity"][0, 0]), int(boards["max_stones"][:, 0].max())
    slots = outer_slots(boards.shape[1], capacity)
    stones, needed = min(stones, limit), -(-used_slots * SLOTS_PER_STONE // AXES)
    if stones <= capacity and needed <= slots:
        return boards
    capacity = capacity if stones <= capacity else min(max(stones, 2 * capacity), limit)
    return resized(boards, capacity, slots if needed <= slots else max(needed, slots * 3 // 2))


def with_room(boards: Boards, more: int) -> Boards:
    """`boards`, or a larger copy, in which each `has_room` for `more` stones."""
    stones = boards["stones"][:, 0]
    used_slots = boards["used_slots"][np.arange(len(boards)), stones]
    return at_least(boards, int(stones.max()) + more, int(used_slots.max()) + AXES * more)


@kernel
def _rebuild_lines(boards: Boards) -> None:
    for index in range(len(boards)):
        enter_stones(boards[index])
