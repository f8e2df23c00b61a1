"""The stones of every line, as bits in a hash table: a board with no edge.

Each line is cut into *stretches* of 64 cells, and a stretch that holds a stone has a slot: its
key and one word for each player. A slot with no stones is free. Stones are only ever removed
newest first, so freeing a slot never breaks a chain of probes.
"""

from hexenv.engine.bits import GOLDEN, below, shift_down, wrapping_multiply
from hexenv.engine.cells import AXES, BIAS, HALF_BITS, LOW_HALF, Q_AXIS, R_AXIS, STEPS
from hexenv.engine.jit import helper, inline
from hexenv.engine.memory import prefetch
from hexenv.engine.patterns import ARM, LINE_LENGTH, WHOLE_LINE
from hexenv.engine.state import PLY, SLOT_BITS, SLOTS_PER_ROW, Board

STRETCH_BITS = 6
STRETCH = 1 << STRETCH_BITS
NEXT_STRETCH = 1 << 34  # added to a key; the bits below it name the line and the axis
KEY, FIRST_PLAYER, SECOND_PLAYER = range(3)

_ROW_BYTES = PLY.itemsize
_LINES_AT = _ROW_BYTES - PLY["lines"].itemsize
_SLOT_BYTES = PLY["lines"].itemsize // SLOTS_PER_ROW


@inline
def locate(cell: int, axis: int) -> tuple[int, int]:
    """The key of the stretch that holds `cell` on `axis`, and the cell's bit in it."""
    q, r = cell >> HALF_BITS, cell & LOW_HALF
    along = r if axis == R_AXIS else q
    line = (BIAS if axis == Q_AXIS else q) + (BIAS if axis == R_AXIS else r)
    group, member = (line >> SLOT_BITS) * AXES + axis, line & (SLOTS_PER_ROW - 1)
    key = (along >> STRETCH_BITS) * NEXT_STRETCH + (group << SLOT_BITS) + member
    return key, along & (STRETCH - 1)


@inline
def home_slot(board: Board, key: int) -> int:
    """Where the search for `key` begins. Neighbouring lines share a row, and so a cache line."""
    row = below(wrapping_multiply(key >> SLOT_BITS, GOLDEN), len(board))
    return row << SLOT_BITS | key & (SLOTS_PER_ROW - 1)


@inline
def prefetch_place(board: Board, stones: int, cell: int) -> None:
    """Start to load what a stone on `cell` will touch, in a board that holds `stones`."""
    for row in (0, stones, stones + 1):
        prefetch(board, row * _ROW_BYTES)
        prefetch(board, row * _ROW_BYTES + _LINES_AT - 1)
    for axis in range(AXES):
        slot = home_slot(board, locate(cell, axis)[0])
        start = (slot >> SLOT_BITS) * _ROW_BYTES + _LINES_AT + slot % SLOTS_PER_ROW * _SLOT_BYTES
        prefetch(board, start)
        prefetch(board, start + _SLOT_BYTES - 1)


@inline
def read_slot(board: Board, slot: int, player: int) -> tuple[int, int, int]:
    """A slot's key, its stones of `player`, and its stones of the other."""
    words = board[shift_down(slot, SLOT_BITS)].lines[slot & (SLOTS_PER_ROW - 1)]
    return words[KEY], words[FIRST_PLAYER + player], words[SECOND_PLAYER - player]


@inline
def find_slot(board: Board, key: int) -> int:
    """The slot of the stretch `key`, or the free slot that it would take."""
    slots = len(board) * SLOTS_PER_ROW
    slot = home_slot(board, key)
    while True:
        found, first, second = read_slot(board, slot, 0)
        if found == key or first | second == 0:
            return slot
        slot = slot + 1 if slot + 1 < slots else 0


@inline
def stones_along(board: Board, cell: int, axis: int, length: int, player: int) -> tuple[int, int]:
    """The stones of `player` and of the other, as bits, on up to 63 cells from `cell` onward."""
    key, bit = locate(cell, axis)
    _, own, enemy = read_slot(board, find_slot(board, key), player)
    own, enemy = shift_down(own, bit), shift_down(enemy, bit)
    if bit + length > STRETCH:
        _, more_own, more_enemy = read_slot(board, find_slot(board, key + NEXT_STRETCH), player)
        own |= more_own << (STRETCH - bit)
        enemy |= more_enemy << (STRETCH - bit)
    wanted = ~(-1 << length)
    return own & wanted, enemy & wanted


@inline
def patterns_at(board: Board, cell: int, axis: int, player: int) -> tuple[int, int]:
    """The patterns of `player` and of the other on the 11 cells around `cell`."""
    return stones_along(board, cell - ARM * STEPS[axis], axis, LINE_LENGTH, player)


@inline
def patterns_of_stone(board: Board, ply: int, axis: int) -> tuple[int, int]:
    """`patterns_at` the stone of row `ply`, for its owner. Mostly that needs no search."""
    stone = board[ply]
    start = locate(stone.cell, axis)[1] - ARM
    if not 0 <= start <= STRETCH - LINE_LENGTH:
        return _patterns_across_stretches(board, stone.cell, axis, stone.owner)
    _, own, enemy = read_slot(board, stone.slots[axis], stone.owner)
    return own >> start & WHOLE_LINE, enemy >> start & WHOLE_LINE


@helper
def _patterns_across_stretches(board: Board, cell: int, axis: int, player: int) -> tuple[int, int]:
    return patterns_at(board, cell, axis, player)


@inline
def occupied_along(board: Board, cell: int, length: int) -> int:
    """Both players' stones, as bits, on `length` cells from `cell` towards greater r."""
    first, second = stones_along(board, cell, R_AXIS, length, 0)
    return first | second


@inline
def write_stone(board: Board, ply: int) -> None:
    """Enter the stone of row `ply` in its three lines."""
    stone = board[ply]
    for axis in range(AXES):
        key, bit = locate(stone.cell, axis)
        stone.slots[axis] = find_slot(board, key)
        _flip(board, stone.slots[axis], key, stone.owner, bit)


@inline
def erase_stone(board: Board, ply: int) -> None:
    """Remove the stone of row `ply`, which must be the newest, from its three lines."""
    stone = board[ply]
    for axis in range(AXES):
        key, bit = locate(stone.cell, axis)
        _flip(board, stone.slots[axis], key, stone.owner, bit)


@inline
def _flip(board: Board, slot: int, key: int, player: int, bit: int) -> None:
    words = board[shift_down(slot, SLOT_BITS)].lines[slot & (SLOTS_PER_ROW - 1)]
    words[KEY] = key
    words[FIRST_PLAYER + player] ^= 1 << bit
