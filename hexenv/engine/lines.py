"""The stones of every line, as bits in a hash table: a board with no edge.

Each line is cut into *stretches* of 64 cells, and a stretch that holds a stone has a slot: its
key and one word for each player. A slot with no stones is free. Stones are only ever removed
newest first, so freeing a slot never breaks a chain of probes.
"""

from hexenv.engine.bits import GOLDEN, below, shift_down, wrapping_multiply
from hexenv.engine.cells import AXES, HALF_BITS, LOW_HALF, Q_AXIS, R_AXIS, STEPS
from hexenv.engine.jit import inline
from hexenv.engine.patterns import ARM, LINE_LENGTH
from hexenv.engine.state import SLOT_BITS, SLOTS_PER_ROW, Board

STRETCH_BITS = 6
STRETCH = 1 << STRETCH_BITS
NEXT_STRETCH = 1 << 34  # added to a key; the bits below it name the line and the axis
KEY, FIRST_PLAYER, SECOND_PLAYER = range(3)


@inline
def locate(cell: int, axis: int) -> tuple[int, int]:
    """The key of the stretch that holds `cell` on `axis`, and the cell's bit in it."""
    q, r = cell >> HALF_BITS, cell & LOW_HALF
    along = r if axis == R_AXIS else q
    line = r if axis == Q_AXIS else q if axis == R_AXIS else q + r
    return (along >> STRETCH_BITS) * NEXT_STRETCH + line * AXES + axis, along & (STRETCH - 1)


@inline
def read_slot(board: Board, slot: int, player: int) -> tuple[int, int, int]:
    """A slot's key, its stones of `player`, and its stones of the other."""
    words = board[shift_down(slot, SLOT_BITS)].lines[slot & (SLOTS_PER_ROW - 1)]
    return words[KEY], words[FIRST_PLAYER + player], words[SECOND_PLAYER - player]


@inline
def find_slot(board: Board, key: int) -> int:
    """The slot of the stretch `key`, or the free slot that it would take."""
    slots = len(board) * SLOTS_PER_ROW
    slot = below(wrapping_multiply(key, GOLDEN), slots)
    while True:
        found, first, second = read_slot(board, slot, 0)
        if found == key or first | second == 0:
            return slot
        slot = slot + 1 if slot + 1 < slots else 0


@inline
def stones_along(board: Board, cell: int, axis: int, length: int, player: int) -> tuple[int, int]:
    """The stones of `player` and of the other, as bits, on up to 63 cells from `cell` onward."""
    key, bit = locate(cell, axis)
    _, own, enemy = read_slot(board, find_slot(board, key), player & 1)
    own, enemy = shift_down(own, bit), shift_down(enemy, bit)
    if bit + length > STRETCH:
        _, more_own, more_enemy = read_slot(board, find_slot(board, key + NEXT_STRETCH), player & 1)
        own |= more_own << (STRETCH - bit)
        enemy |= more_enemy << (STRETCH - bit)
    wanted = ~(-1 << length)
    return own & wanted, enemy & wanted


@inline
def patterns_at(board: Board, cell: int, axis: int, player: int) -> tuple[int, int]:
    """The patterns of `player` and of the other on the 11 cells around `cell`."""
    return stones_along(board, cell - ARM * STEPS[axis], axis, LINE_LENGTH, player)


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
    words[FIRST_PLAYER + (player & 1)] ^= 1 << bit
