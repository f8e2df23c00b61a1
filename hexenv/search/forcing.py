"""The turns that force the opponent's whole reply, and those replies.

A *hot* cell is a gap of an open window with three stones: one stone there makes a threat. A turn
can leave threats that take two stones to block in only four ways:

- two hot cells;
- a hot cell, and a partner on one of its lines;
- a hot cell that takes two blocks by itself, and a *spare* stone anywhere;
- two cells that are not hot, which make two windows on one line into threats.

Turns are picked by the blocks that each line needs, added up. Lines that cross can share a block,
so that is an upper bound: no forcing turn is lost, and the search checks each on the board.
"""

import numpy as np

from hexenv.engine.bits import count_bits, highest_bit, lowest_bit
from hexenv.engine.board import still_open
from hexenv.engine.cells import AXES, NO_CELL, STEPS, alignment, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import patterns_at, stones_along
from hexenv.engine.patterns import (
    ALL_WINDOWS,
    ARM,
    BYTE_BITS,
    COVERED,
    EMPTY_WINDOWS,
    LINE_LENGTH,
    MIDDLE,
    PAIR,
    THREAT,
    TIER_STONES,
    TRIPLE,
    WHOLE_BYTE,
    WHOLE_WINDOW,
    WIN_LENGTH,
    open_by_stones,
)
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, open_windows, stone_count
from hexenv.engine.threats import (
    MOST_BLOCKABLE,
    TOO_MANY,
    first_unblocked,
    list_gaps,
    new_gap_list,
    smallest_blocks,
)
from hexenv.search.turns import (
    FIRST,
    MOST_CELLS,
    MOST_TURNS,
    SCORE,
    SECOND,
    add_cell,
    add_gaps,
    add_line_cells,
    clear_cells,
    index_of_cell,
    is_turn,
    push_turn,
)

FORCING = 2  # blocks
MAY_WIN = 1 << 20  # in the score of a turn whose threats may be too many to block
# What a stone is worth to the attack for each open window that had 1, 2 or 3 stones.
PROMISE = np.array([0, 2, 5, 1])

_CENTRE = 2 * ARM  # the bit of a hot cell in its lines, which are twice a pattern's reach
_THREAT_STONES = TIER_STONES[THREAT]
_PAIR_STONES = TIER_STONES[PAIR]

FORCING_FIELDS = [
    ("wide", np.int64),  # whether spare stones go on every useful cell, or only on the best
    ("has_spare", np.int64),  # set whenever there is such a stone to place
    ("wanted", np.int64),  # blocks that a listed turn must be able to take
    ("ceiling", np.int64),  # One list takes at most half the room left on the stack.
    ("hot_count", np.int64),  # The hot cells come first in the set.
    ("danger_length", np.int64),
    ("dangers", np.int64, 2 * MOST_BLOCKABLE),  # the defender's threats, as a gap list
    ("blocks", np.int64, (MOST_CELLS, AXES + 1)),  # per hot cell: on each axis, and in all
    ("lines", np.int64, (MOST_CELLS, AXES, 2)),  # per hot cell: own and enemy stones
]


@helper
def push_forcing_turns(board: Board, work: Record, wanted: int) -> None:
    """Push each turn that blocks every threat and may need `wanted` blocks in reply.

    The mover must have no win this turn.
    """
    position = now(board)
    attacker, defender = position.mover, 1 - position.mover
    if open_windows(position, defender, THREAT) > MOST_BLOCKABLE:
        return
    work.wanted, work.ceiling = wanted, (work.top + MOST_TURNS) // 2
    work.danger_length = list_gaps(board, defender, STONES_PER_TURN, work.dangers)
    clear_cells(work)
    add_gaps(board, work, attacker, TRIPLE)
    work.hot_count = work.cell_count
    if position.stones_left == 1:
        _push_last_stones(board, work)
        return
    has_spare = is_free = False
    for hot in range(work.hot_count):
        if _study_hot_cell(board, work, hot) >= wanted:
            has_spare = True
            is_free |= _stops_dangers(work, work.cells[hot], NO_CELL)
    if has_spare:
        _add_spare_cells(board, work, is_free)
    for hot in range(work.hot_count):
        _push_with_hot_cell(work, hot)
    if wanted == FORCING:  # Without a hot cell, two blocks always do.
        _push_cold_pairs(board, work)


@helper
def rank_by_promise(board: Board, work: Record, start: int) -> None:
    """Add to the score of each turn from `start` on how much it builds for later turns."""
    for index in range(start, work.top):
        for side in (FIRST, SECOND):
            if work.turns[index, side] != NO_CELL:
                work.turns[index, SCORE] += _promise(board, work.turns[index, side])


@helper
def push_blocks(board: Board, work: Record) -> int:
    """The stones it takes to stop the waiting player's threats. If two, push each way to."""
    attacker, threats = 1 - now(board).mover, new_gap_list()
    if open_windows(now(board), attacker, THREAT) > MOST_BLOCKABLE:
        return TOO_MANY
    length, start = list_gaps(board, attacker, STONES_PER_TURN, threats), work.top
    if length == 0:
        return 0
    for first in (threats[0], threats[1]):
        other = first_unblocked(threats, length, first, NO_CELL)
        if other == length:
            work.top = start
            return 1
        for second in (threats[other], threats[other + 1]):
            if first_unblocked(threats, length, first, second) == length:
                push_new_turn(work, start, first, second, 0)
    return FORCING if work.top > start or work.top == MOST_TURNS else TOO_MANY


@helper
def push_new_turn(work: Record, start: int, first: int, second: int, score: int) -> None:
    """Push a turn unless it is among those from `start` on."""
    for index in range(start, work.top):
        if is_turn(work, index, first, second):
            return
    push_turn(work, first, second, score)


@inline
def _stops_dangers(work: Record, first: int, second: int) -> bool:
    return first_unblocked(work.dangers, work.danger_length, first, second) == work.danger_length


@helper
def _push(work: Record, first: int, second: int, blocks: int) -> None:
    if blocks < work.wanted or not _stops_dangers(work, first, second):
        return
    if work.top >= work.ceiling:
        work.overflowed = True
    else:
        push_turn(work, first, second, MAY_WIN if blocks > FORCING else 0)


@inline
def _line_blocks(own: int, enemy: int, low: int, high: int) -> int:
    """Stones it takes to block the threats through bits `low` to `high` of a line."""
    blocks = 0
    for start in range(low - ARM, high + 1):  # The last gap of the first threat is the best block.
        window = WHOLE_WINDOW << start
        if (enemy & window == 0) & (count_bits(own & window) >= _THREAT_STONES):
            blocks += 1
            enemy |= 1 << highest_bit(window & ~own)
    return blocks


@inline
def _study_hot_cell(board: Board, work: Record, hot: int) -> int:
    """Note the lines of a hot cell, and the blocks that a stone on it takes. Gives their sum."""
    total = 0
    for axis in range(AXES):
        start = work.cells[hot] - _CENTRE * STEPS[axis]
        own, enemy = stones_along(board, start, axis, 2 * _CENTRE + 1, now(board).mover)
        work.lines[hot, axis, 0], work.lines[hot, axis, 1] = own, enemy
        work.blocks[hot, axis] = _line_blocks(own | 1 << _CENTRE, enemy, _CENTRE, _CENTRE)
        total += work.blocks[hot, axis]
    work.blocks[hot, AXES] = total
    return total


@helper
def _blocks_with_partner(work: Record, hot: int, axis: int, steps: int) -> int:
    """The blocks on all lines of a hot cell, with a second stone `steps` along `axis`."""
    own = work.lines[hot, axis, 0] | 1 << _CENTRE | 1 << (_CENTRE + steps)
    low, high = _CENTRE + min(steps, 0), _CENTRE + max(steps, 0)
    shared = _line_blocks(own, work.lines[hot, axis, 1], low, high)
    return work.blocks[hot, AXES] - work.blocks[hot, axis] + shared


@helper
def _push_with_hot_cell(work: Record, hot: int) -> None:
    cell, alone = work.cells[hot], work.blocks[hot, AXES]
    spare = alone >= work.wanted
    for other in range(hot + 1, work.cell_count if spare else work.hot_count):
        axis, steps = alignment(cell, work.cells[other])
        blocks = alone if steps == 0 else _blocks_with_partner(work, hot, axis, steps)
        if other < work.hot_count:
            blocks += work.blocks[other, AXES] - (work.blocks[other, axis] if steps else 0)
        _push(work, cell, work.cells[other], blocks)

    listed = work.cell_count if spare else work.hot_count
    least_stones = _PAIR_STONES - (spare and work.wanted == FORCING) * (1 + work.wide)
    for axis in range(AXES):
        own, enemy = work.lines[hot, axis, 0] >> ARM, work.lines[hot, axis, 1] >> ARM
        partners = COVERED[_windows_with(own, enemy, least_stones)] & ~own & ~MIDDLE
        while partners:
            steps = lowest_bit(partners) - ARM
            partner = cell + steps * STEPS[axis]
            if index_of_cell(work, partner) >= listed and room_to_limit(partner) >= 0:
                _push(work, cell, partner, _blocks_with_partner(work, hot, axis, steps))
            partners &= partners - 1


@inline
def _windows_with(own: int, enemy: int, least_stones: int) -> int:
    """The open windows of a pattern that hold at least so many of its stones."""
    by_stones, windows = open_by_stones(own, enemy) >> (least_stones * BYTE_BITS), 0
    for stones in range(WIN_LENGTH):
        windows |= by_stones >> (stones * BYTE_BITS)
    return windows & ALL_WINDOWS


@helper
def _add_spare_cells(board: Board, work: Record, is_free: bool) -> None:
    """Where a stone that the threats do not need can help: it blocks, or if free it builds."""
    attacker, work.has_spare = now(board).mover, True
    for index in range(work.danger_length):
        add_cell(work, work.dangers[index])
    if not is_free or work.wanted > FORCING:
        return
    add_gaps(board, work, attacker, PAIR)
    if not work.wide:
        return
    add_gaps(board, work, 1 - attacker, PAIR)  # A forced block there could make a counter-threat.
    for ply in range(stone_count(board), 0, -1):
        for axis in range(AXES if board[ply].owner == attacker else 0):
            own, enemy = patterns_at(board, board[ply].cell, axis, attacker)
            add_line_cells(work, board[ply].cell, axis, COVERED[EMPTY_WINDOWS[enemy]] & ~own)


@helper
def _push_last_stones(board: Board, work: Record) -> None:
    """With one stone left there are few turns, and the search checks them all."""
    if smallest_blocks(board, now(board).mover, new_gap_list())[0] >= work.wanted:
        _add_spare_cells(board, work, work.danger_length == 0)
    for index in range(work.cell_count):
        _push(work, work.cells[index], NO_CELL, TOO_MANY if index < work.hot_count else work.wanted)


@helper
def _push_cold_pairs(board: Board, work: Record) -> None:
    attacker = now(board).mover
    ply = now(board).latest[attacker, PAIR]
    while ply:
        for axis in range(AXES):
            windows = still_open(board, ply, PAIR, axis)[0]
            if windows:
                start = board[ply].cell - ARM * STEPS[axis]
                own, enemy = stones_along(board, start, axis, LINE_LENGTH + ARM, attacker)
            while windows:
                window = lowest_bit(windows)
                first_cell = start + window * STEPS[axis]
                _push_overlaps(work, first_cell, axis, own >> window, enemy >> window)
                windows &= windows - 1
        ply = board[ply - 1].latest[attacker, PAIR]


@inline
def _push_overlaps(work: Record, start: int, axis: int, own: int, enemy: int) -> None:
    """Fill the overlap of the open pair at `start` with a later one, if that takes two stones.

    The two threats then share no gap.
    """
    for shift in range(STONES_PER_TURN, ARM):
        later = WHOLE_WINDOW << shift
        empty = WHOLE_WINDOW & later & ~own
        fits = (count_bits(empty) == STONES_PER_TURN) & (count_bits(own & later) >= _PAIR_STONES)
        if fits & (enemy & later == 0):
            first = start + lowest_bit(empty) * STEPS[axis]
            second = start + highest_bit(empty) * STEPS[axis]
            if min(index_of_cell(work, first), index_of_cell(work, second)) >= work.hot_count:
                _push(work, first, second, FORCING)


@helper
def _promise(board: Board, cell: int) -> int:
    total = 0
    for axis in range(AXES):
        own, enemy = patterns_at(board, cell, axis, now(board).mover)
        by_stones = open_by_stones(own, enemy)
        for stones in range(1, len(PROMISE)):
            total += PROMISE[stones] * count_bits(by_stones & WHOLE_BYTE << (stones * BYTE_BITS))
    return total
