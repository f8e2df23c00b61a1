"""The cells near stones, their lines for one mover, and which of those a move has changed.

Each cell that a stone has touched has an *entry*, with links to the entries around it. The
accumulator follows a board from one position to another, at a cost that goes by the stones in
which they differ. A cell is *active*, and has a feature, while it is empty, a stone supports it,
and a window through it is live.
"""

import numpy as np
import numpy.typing as npt

from agents.hexline2.lines import CLOSE_STEPS, IS_LIVE, IS_TAKEN, line_of
from agents.hexline2.vectors import BLOCK
from hexenv.engine.bits import GOLDEN, shift_down, wrapping_multiply
from hexenv.engine.cells import AXES, NEAR_STEPS, STEPS, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import patterns_at, stones_along
from hexenv.engine.patterns import ARM, LINE_LENGTH
from hexenv.engine.state import NOBODY, Board, Record, now, stone_count

Accumulators = npt.NDArray[np.void]

# Of a larger game, only the newest stones support cells. The older ones are still in the lines.
MOST_STONES = 1_024
_STONES_DROPPED = 256  # at a time
_MOST_FOLLOWED = MOST_STONES + 128  # with those that a search adds
_MOST_REMOVED = 64  # Past this, it is quicker to begin anew.

# A stone's links: the 11 cells of each of its lines, and then the near cells on none of them.
_AXIS, _PLACE = np.divmod(np.arange(AXES * LINE_LENGTH), LINE_LENGTH)
_LINE_STEPS = (_PLACE - ARM) * STEPS[_AXIS]
_LINK_STEPS = np.concatenate([_LINE_STEPS, np.setdiff1d(NEAR_STEPS, _LINE_STEPS)])
_LINE_LINKS, _LINKS = len(_LINE_STEPS), len(_LINK_STEPS)
_BACK_LINKS = _AXIS * LINE_LENGTH + LINE_LENGTH - 1 - _PLACE
NEIGHBOUR_LINKS = np.flatnonzero(abs(_PLACE - ARM) == 1)
# A stone supports the cells that are close along its lines, and all within two steps.
SUPPORTED_LINKS = np.r_[np.flatnonzero(abs(_PLACE - ARM) <= CLOSE_STEPS), _LINE_LINKS:_LINKS]
SUPPORTED_LINKS = SUPPORTED_LINKS[_LINK_STEPS[SUPPORTED_LINKS] != 0]

NO_ENTRY = 0
BLOCKS = _MOST_FOLLOWED * _LINKS // BLOCK | 1  # Odd, so that the layers' rows share no cache set.
ENTRIES = BLOCKS * BLOCK
_SPARE_ENTRIES = 1_024
_BUCKET_BITS = 14

# A change is an entry times `KINDS`, plus the axis of its line, or else `SUPPORT`.
SUPPORT, KINDS = AXES, AXES + 1

_COUNTS = ("entries", "entry_limit", "first", "stones", "changes", "restarts", "board_radius")
ACCUMULATOR = np.dtype(
    [
        *((name, np.int64) for name in _COUNTS),
        # By the number of stones followed.
        ("hashes", np.int64, _MOST_FOLLOWED + 1),
        ("stone_entries", np.uint16, _MOST_FOLLOWED),
        # By entry.
        ("cells", np.int64, ENTRIES),
        ("lines", np.int32, (ENTRIES, KINDS)),
        ("links", np.uint16, (ENTRIES, _LINKS + 1)),  # All have their neighbours' and partners'.
        ("next", np.uint16, ENTRIES),  # in its bucket
        ("supporters", np.int8, ENTRIES),
        ("held", np.int8, ENTRIES),  # by how many of the followed stones: 2 while one replaces one
        ("owners", np.int8, ENTRIES),
        ("buckets", np.uint16, 1 << _BUCKET_BITS),
        ("changed", np.uint32, ENTRIES * KINDS),  # by the last `follow`
    ],
    align=True,
)


@inline
def stones_left_out(stones: int) -> int:
    """The oldest stones that support no cell, in a search from a position of so many."""
    return -(-max(stones - MOST_STONES, 0) // _STONES_DROPPED) * _STONES_DROPPED


@helper
def follow(accumulator: Record, board: Board, first: int) -> None:
    """Follow the board's stones after the `first`, and list the changes."""
    stones, accumulator.changes = stone_count(board) - first, 0
    shared = _shared_stones(accumulator, board, first)
    is_new = shared < 0 or accumulator.entries + (stones - shared) * _LINKS > ENTRIES
    if is_new:
        _restart(accumulator, board, first)
        shared = 0
    # Adding comes first, so that a stone which is in both positions changes nothing.
    for ply in range(first + shared + 1, first + stones + 1):
        _add_stone(accumulator, board, board[ply].cell, board[ply].owner)
    for index in range(shared, accumulator.stones):
        _remove_stone(accumulator, board, accumulator.stone_entries[index])
    for index in range(shared, stones):
        accumulator.stone_entries[index] = _find(accumulator, board[first + index + 1].cell)
        accumulator.hashes[index + 1] = board[first + index + 1].hash
    accumulator.stones = stones
    if is_new:  # Entries that are left over from other positions slow each evaluation.
        accumulator.entry_limit = accumulator.entries * 3 // 2 + _SPARE_ENTRIES


@inline
def is_active(accumulator: Record, entry: int) -> bool:
    lines = accumulator.lines[entry]
    is_open = (lines[0] | lines[1] | lines[2]) & (IS_LIVE | IS_TAKEN) == IS_LIVE
    return is_open & (accumulator.supporters[entry] > 0)


@inline
def _shared_stones(accumulator: Record, board: Board, first: int) -> int:
    """How many of the followed stones the board begins with; -1 if it is better to begin anew."""
    if accumulator.first != first or not 0 < accumulator.entries <= accumulator.entry_limit:
        return -1
    shared = min(accumulator.stones, stone_count(board) - first)
    while shared >= max(accumulator.stones - _MOST_REMOVED, 0):
        if accumulator.hashes[shared] == board[first + shared].hash:
            return shared
        shared -= 1
    return -1


@helper
def _restart(accumulator: Record, board: Board, first: int) -> None:
    for bucket in range(len(accumulator.buckets)):
        accumulator.buckets[bucket] = NO_ENTRY
    accumulator.entries, accumulator.stones, accumulator.first = NO_ENTRY + 1, 0, first
    accumulator.hashes[0], accumulator.board_radius = board[first].hash, board[0].board_radius
    accumulator.restarts += 1


@inline
def _bucket_of(cell: int) -> int:
    return shift_down(wrapping_multiply(cell ^ cell >> 26, GOLDEN), 64 - _BUCKET_BITS)


@inline
def _find(accumulator: Record, cell: int) -> int:
    entry = accumulator.buckets[_bucket_of(cell)]
    while entry != NO_ENTRY and accumulator.cells[entry] != cell:
        entry = accumulator.next[entry]
    return entry


@inline
def _entry_of(accumulator: Record, board: Board, cell: int) -> int:
    entry = _find(accumulator, cell)
    return entry if entry != NO_ENTRY else _new_entry(accumulator, board, cell)


@helper
def _new_entry(accumulator: Record, board: Board, cell: int) -> int:
    entry, bucket = accumulator.entries, _bucket_of(cell)
    accumulator.entries += 1
    accumulator.cells[entry], accumulator.next[entry] = cell, accumulator.buckets[bucket]
    accumulator.buckets[bucket], accumulator.held[entry] = entry, 0
    # A cell past the limit of the coordinates never has support.
    accumulator.supporters[entry] = 0 if room_to_limit(cell) >= 0 else -len(SUPPORTED_LINKS)
    for link in range(_LINKS):
        accumulator.links[entry, link] = NO_ENTRY
    for index in range(len(NEIGHBOUR_LINKS)):
        link = NEIGHBOUR_LINKS[index]
        _link(accumulator, entry, link, _find(accumulator, cell + _LINK_STEPS[link]))
    for axis in range(AXES):
        own, enemy = patterns_at(board, cell, axis, now(board).mover)
        accumulator.lines[entry, axis] = line_of(own, enemy, cell, axis, accumulator.board_radius)
    return entry


@inline
def _link(accumulator: Record, entry: int, link: int, other: int) -> None:
    accumulator.links[entry, link] = other
    if link < _LINE_LINKS:
        accumulator.links[other, _BACK_LINKS[link]] = entry


@inline
def _add_stone(accumulator: Record, board: Board, cell: int, owner: int) -> None:
    entry = _entry_of(accumulator, board, cell)
    if accumulator.links[entry, ARM] == NO_ENTRY:  # the link to itself
        for link in range(_LINKS):
            _link(accumulator, entry, link, _entry_of(accumulator, board, cell + _LINK_STEPS[link]))
    accumulator.held[entry] += 1
    if accumulator.held[entry] == 1:
        _support(accumulator, entry, 1)
        accumulator.owners[entry] = NOBODY
        for axis in range(AXES):  # A line that it has never had, so that it counts as changed.
            accumulator.lines[entry, axis] = -1
    if accumulator.owners[entry] != owner:
        accumulator.owners[entry] = owner
        _read_lines(accumulator, board, entry)


@inline
def _remove_stone(accumulator: Record, board: Board, entry: int) -> None:
    accumulator.held[entry] -= 1
    if accumulator.held[entry] == 0:
        _support(accumulator, entry, -1)
        _read_lines(accumulator, board, entry)


@inline
def _support(accumulator: Record, stone: int, change: int) -> None:
    count = accumulator.changes
    for index in range(len(SUPPORTED_LINKS)):
        entry = accumulator.links[stone, SUPPORTED_LINKS[index]]
        before = accumulator.supporters[entry]
        accumulator.supporters[entry], accumulator.changed[count] = (
            before + change,
            entry * KINDS + SUPPORT,
        )
        count += min(before, before + change) == 0
    accumulator.changes = count


@helper
def _read_lines(accumulator: Record, board: Board, stone: int) -> None:
    """Bring the three lines through a stone's cell up to date with the board."""
    count, radius = accumulator.changes, accumulator.board_radius
    for axis in range(AXES):
        start, step = accumulator.cells[stone] - ARM * STEPS[axis], STEPS[axis]
        own, enemy = stones_along(board, start - ARM * step, axis, 4 * ARM + 1, now(board).mover)
        for place in range(LINE_LENGTH):
            entry = accumulator.links[stone, axis * LINE_LENGTH + place]
            line = line_of(own >> place, enemy >> place, start + place * step, axis, radius)
            accumulator.changed[count] = entry * KINDS + axis
            count += accumulator.lines[entry, axis] != line
            accumulator.lines[entry, axis] = line
    accumulator.changes = count
