"""Lists of cells: those near the stones, the best of them, and the gaps of open windows."""

import numpy as np

from hexenv.engine.bits import count_bits, lowest_bit
from hexenv.engine.board import still_open
from hexenv.engine.cells import (
    AXES,
    HALF_BITS,
    LOW_HALF,
    NEAR,
    ORIGIN,
    Q_STEP,
    STEPS,
    Cells,
    Integers,
    room_to_limit,
    unpack,
)
from hexenv.engine.jit import helper, inline
from hexenv.engine.patterns import ARM, THREAT, WHOLE_WINDOW
from hexenv.engine.scoring import score
from hexenv.engine.state import Board, is_bounded, is_off_board, is_over, now, stone_count

_PAST_ALL = np.iinfo(np.int64).max  # greater than any cell


@inline
def room_for_near(stones: int, radius: int) -> int:
    """The length of the array that `list_near` needs. This also runs in Python."""
    return 3 * radius * (radius + 1) * stones + stones + 2 * (2 * radius + 1)


@helper
def list_near(board: Board, radius: int, cells: Cells) -> int:
    """Begin `cells` with the empty ones within `radius` of a stone, in order; and count them.

    A finished game has none, and an empty board has the origin. The rest of `cells` is used up.
    """
    count, rows = stone_count(board), 2 * radius + 1
    if is_over(board) or count == 0:
        cells[0] = ORIGIN
        return 0 if is_over(board) else 1
    cursors = cells[len(cells) - rows :]
    stones = cells[len(cells) - rows - count - 1 :]
    for index in range(count):
        stones[index] = board[index + 1].cell
    sort_greatest(stones, count, count)
    stones[count] = _PAST_ALL - (radius + 1) * Q_STEP
    for row in range(rows):
        cursors[row] = 0
    found = _merge_runs(stones, count, radius, cursors, cells)
    return _keep_on_board(board, cells, found) if is_bounded(board) else found


@inline
def _keep_on_board(board: Board, cells: Cells, count: int) -> int:
    kept = 0
    for index in range(count):
        cells[kept] = cells[index]
        kept += not is_off_board(board, cells[index])
    return kept


@inline
def _merge_runs(stones: Cells, count: int, radius: int, cursors: Integers, cells: Cells) -> int:
    """A stone reaches a run of cells in each row around it.

    The runs at one distance from the sorted stones are in order, and have a cursor.
    """
    found = listed_to = next_stone = 0
    for _ in range(count * len(cursors)):
        first, chosen = _PAST_ALL, 0
        for row in range(len(cursors)):
            start = stones[cursors[row]] + (row - radius) * Q_STEP - min(row, radius)
            first, chosen = min(first, start), row if start < first else chosen
        cursors[chosen] += 1
        end = first + len(cursors) - abs(chosen - radius)
        for cell in range(max(first, listed_to), end):
            is_stone = stones[next_stone] == cell
            cells[found] = cell
            next_stone += is_stone
            found += (room_to_limit(cell) >= 0) & ~is_stone
        listed_to = max(listed_to, end)
    return found


@helper
def list_best(board: Board, most: int, cells: Cells, ranks: Integers, rows: Integers) -> int:
    """Give `rows` the q, r and score of up to `most` candidates, best first; and count them.

    `cells` is as for `list_near`, and `ranks` is as long. Equal scores keep the cells' order.
    """
    count = list_near(board, NEAR, cells)
    most = min(most, count)
    for index in range(count):
        ranks[index] = score(board, cells[index]) << HALF_BITS | LOW_HALF - index
    sort_greatest(ranks, count, most)
    for index in range(most):
        rank = ranks[count - 1 - index]
        rows[3 * index], rows[3 * index + 1] = unpack(cells[LOW_HALF - (rank & LOW_HALF)])
        rows[3 * index + 2] = rank >> HALF_BITS
    return most


@helper
def sort_greatest(numbers: Integers, count: int, most: int) -> None:
    """Put the `most` greatest of the first `count` numbers in order, at their end: a heapsort."""
    for root in range(count // 2 - 1, -1, -1):
        _sift_down(numbers, root, count)
    for end in range(count - 1, count - 1 - most, -1):
        numbers[0], numbers[end] = numbers[end], numbers[0]
        _sift_down(numbers, 0, end)


@inline
def _sift_down(heap: Cells, parent: int, end: int) -> None:
    number = heap[parent]
    while 2 * parent + 1 < end:
        child = 2 * parent + 1
        child += heap[min(child + 1, end - 1)] > heap[child]
        if heap[child] <= number:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = number


@helper
def add_gaps(board: Board, player: int, tier: int, most_gaps: int, cells: Cells, count: int) -> int:
    """Add to `count` cells the gaps of the player's open windows that have up to `most_gaps`.

    Gives the new count, repeats included. It goes on counting when `cells` is full.
    """
    ply = now(board).latest[player, tier]
    while ply:
        for axis in range(AXES):
            (windows, own), gaps = still_open(board, ply, tier, axis), 0
            while windows:
                empty = ~own & WHOLE_WINDOW << lowest_bit(windows)
                gaps |= empty if count_bits(empty) <= most_gaps else 0
                windows &= windows - 1
            while gaps:
                if count < len(cells):
                    cells[count] = board[ply].cell + (lowest_bit(gaps) - ARM) * STEPS[axis]
                gaps, count = gaps & gaps - 1, count + 1
        ply = board[ply - 1].latest[player, tier]
    return count


@helper
def list_threats(board: Board, player: int, found: Cells) -> None:
    """Give each row of `found` a threat's first cell and its step."""
    ply, count = now(board).latest[player, THREAT], 0
    while ply:
        for axis in range(AXES):
            windows = still_open(board, ply, THREAT, axis)[0]
            while windows and count < len(found):
                found[count, 0] = board[ply].cell + (lowest_bit(windows) - ARM) * STEPS[axis]
                found[count, 1] = STEPS[axis]
                windows, count = windows & (windows - 1), count + 1
        ply = board[ply - 1].latest[player, THREAT]
