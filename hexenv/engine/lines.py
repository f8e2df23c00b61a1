"""The stones of every line, as bits: a board with no edge.

Each line is cut into *stretches* of 64 cells, and a stretch has one word for each player. The
stretches around the origin, where nearly all games stay, have fixed places in the centre's table.
Any other that holds a stone has a slot in the outer table: the two words, and its key. A slot with
no stones is free. Stones are only removed newest first, so that never breaks a chain of probes.

On a bounded board, the centre's other cells are its *edge*, and have the bits of both players. So
a window that leaves the board is open for neither, and nothing that looks at windows needs a test.
The real stones of two such words are their exclusive or.
"""

import numpy as np

from hexenv.engine.bits import GOLDEN, below, shift_down, wrapping_multiply
from hexenv.engine.cells import AXES, DIAGONAL, Q_AXIS, R_AXIS, STEPS, Cells, unpack
from hexenv.engine.jit import helper, inline
from hexenv.engine.jit.memory import CACHE_LINE, prefetch, words_of
from hexenv.engine.patterns import ARM, LINE_LENGTH
from hexenv.engine.state import (
    CENTRE_WORDS,
    PLAYERS,
    ROW_WORDS,
    SLOT_WORDS,
    STRETCH,
    STRETCH_BITS,
    Board,
    is_bounded,
    outer_slots,
    stone_count,
)

_HALF_STRETCH = STRETCH // 2
_NEXT_STRETCH = 1 << 35  # in a key; the bits below it name the line and the axis
_KEY = PLAYERS  # its place in a slot


@inline
def stones_along(board: Board, cell: int, axis: int, length: int, player: int) -> tuple[int, int]:
    """The stones of `player` and of the other, as bits, on up to 63 cells from `cell` onward."""
    line, along = _locate(cell, axis)
    if (line | along | along + length - 1) >> STRETCH_BITS:
        own, enemy = _outer_stones(board, axis, line, along, player)
    else:
        words, at = words_of(board), _in_centre(board, axis, line)
        own, enemy = words[at + player] >> along, words[at + (player ^ 1)] >> along
    wanted = ~(-1 << length)
    return own & wanted, enemy & wanted


@inline
def patterns_at(board: Board, cell: int, axis: int, player: int) -> tuple[int, int]:
    """The patterns of `player` and of the other on the 11 cells around `cell`."""
    return stones_along(board, cell - ARM * STEPS[axis], axis, LINE_LENGTH, player)


@inline
def occupied_along(board: Board, cell: int, length: int) -> int:
    """All stones and the edge, as bits, on `length` cells from `cell` towards greater r."""
    first, second = stones_along(board, cell, R_AXIS, length, 0)
    return first | second


@inline
def flip_stone(board: Board, cell: int, player: int) -> int:
    """Enter a stone in its three lines, or remove the newest. Gives the slots that it takes."""
    (line, along), diagonal = _locate(cell, Q_AXIS), _locate(cell, AXES - 1)[0]
    if (line | along | diagonal) >> STRETCH_BITS:
        return _flip_outer_stone(board, cell, player)
    for axis in range(AXES):
        line, along = _locate(cell, axis)
        words_of(board)[_in_centre(board, axis, line) + player] ^= 1 << along
    return 0


@inline
def enter_stones(board: Board) -> None:
    """Fill the empty line tables of a board from its rows."""
    if is_bounded(board):
        enter_edge(board)
    for ply in range(1, stone_count(board) + 1):
        flip_stone(board, board[ply].cell, board[ply].owner)


@helper
def enter_edge(board: Board) -> None:
    """Make the centre's table that of the empty board."""
    words, radius = words_of(board), board[0].board_radius
    for axis in range(AXES):
        for line in range(STRETCH):
            across = (line - _HALF_STRETCH) * (1 if axis == DIAGONAL else -1)
            first, length = max(across, 0) - radius, 2 * radius + 1 - abs(across)
            on_board = ~(-1 << length) << first + _HALF_STRETCH if abs(across) <= radius else 0
            at = _in_centre(board, axis, line)
            words[at] = words[at + 1] = ~on_board if is_bounded(board) else 0


def count_outer(cells: Cells) -> int:
    """How many of `cells` may take slots of the outer table, under any symmetry."""
    q, r = unpack(cells)
    return int(np.count_nonzero(abs(q) + abs(r) + abs(q + r) >= STRETCH))


@inline
def prefetch_place(board: Board, stones: int, cell: int) -> None:
    """Start to load what a stone on `cell` will touch, in a board that holds `stones`."""
    for row in (0, stones, stones + 1):
        prefetch(board, row * CACHE_LINE)
    for axis in range(AXES):
        word = _in_centre(board, axis, _locate(cell, axis)[0] & STRETCH - 1)
        prefetch(board, word * (CACHE_LINE // ROW_WORDS))


@inline
def _locate(cell: int, axis: int) -> tuple[int, int]:
    """A cell's line on `axis`, and its place along it. In the centre, both are from 0 to 63."""
    q, r = unpack(cell)
    line = r if axis == Q_AXIS else q if axis == R_AXIS else q + r
    return line + _HALF_STRETCH, (r if axis == R_AXIS else q) + _HALF_STRETCH


@inline
def _in_centre(board: Board, axis: int, line: int) -> int:
    return len(board) * ROW_WORDS - CENTRE_WORDS + (axis * STRETCH + line) * PLAYERS


@helper
def _find(board: Board, axis: int, line: int, stretch: int) -> tuple[int, int]:
    """Where a stretch's words are, or would go; and its key, which is 0 in the centre."""
    if line >> STRETCH_BITS | stretch == 0:
        return _in_centre(board, axis, line), 0
    key = stretch * _NEXT_STRETCH + line * AXES + axis
    words, slots = words_of(board), outer_slots(len(board), board[0].capacity)
    slot = below(wrapping_multiply(key, GOLDEN), slots)
    while True:
        at = (board[0].capacity + 1) * ROW_WORDS + slot * SLOT_WORDS
        if words[at + _KEY] == key or words[at] | words[at + 1] == 0:
            return at, key
        slot = slot + 1 if slot + 1 < slots else 0


@helper
def _outer_stones(board: Board, axis: int, line: int, along: int, player: int) -> tuple[int, int]:
    words, stretch, bit = words_of(board), along >> STRETCH_BITS, along & STRETCH - 1
    low, high = _find(board, axis, line, stretch)[0], _find(board, axis, line, stretch + 1)[0]
    own = _join(words[low + player], words[high + player], bit)
    return own, _join(words[low + 1 - player], words[high + 1 - player], bit)


@inline
def _join(low: int, high: int, bit: int) -> int:
    return shift_down(low, bit) | high << 1 << (STRETCH - 1 - bit)


@helper
def _flip_outer_stone(board: Board, cell: int, player: int) -> int:
    words, taken = words_of(board), 0
    removes = stones_along(board, cell, R_AXIS, 1, player)[0]
    for index in range(AXES):
        axis = AXES - 1 - index if removes else index  # Slots too are freed newest first.
        line, along = _locate(cell, axis)
        at, key = _find(board, axis, line, along >> STRETCH_BITS)
        if key and words[at] | words[at + 1] == 0:
            words[at + _KEY], taken = key, taken + 1
        words[at + player] ^= 1 << (along & STRETCH - 1)
    return taken
