"""The search for any forcing win: recursive best-first search, over the levels of `proof`.

Each of the attacker's turns has a *cost*, from `ordering` at first. The cheapest is searched until
it wins, or until all of its lines cost more than the next best turn, or more than the level's
*bound*. Its cost is then that of its cheapest line. The defender tries blocks until one holds.

In the scope `MERGED`, the defender gets the cells of all blocks at once: the conservative defence.
A win against that holds against each block, since a stone less never helps the defender. Such a
proof is a single line. Such a search also fails early, but its failure settles nothing.

A *result* is a cost, or minus a row of `solver.proofs`. That row has the winning turn, its `TURNS`
and the number of `BLOCKS`. A row for each block follows, with its cells and the `NEXT` proof.
Blocks that were merged all have the same.
"""

import numpy as np

from hexenv.engine.bits import mix
from hexenv.engine.board import place, position_hash, stone_hash
from hexenv.engine.cells import NO_CELL
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import occupied_along
from hexenv.engine.patterns import TRIPLE
from hexenv.engine.scoring import score
from hexenv.engine.state import (
    NOBODY,
    STONES_PER_TURN,
    Board,
    Record,
    is_over,
    now,
    open_windows,
    stone_count,
)
from hexenv.engine.threats import TOO_MANY, list_gaps, new_gap_list, smallest_blocks
from hexenv.search.forcing import FORCING, MAY_WIN, push_blocks, push_forcing_turns
from hexenv.search.ordering import SCALE, WEIGHTS, rate_turns
from hexenv.search.proof import (
    ENTRY,
    KEY,
    LEVELS,
    MOST_PROOF_TURNS,
    NODE_WORK,
    begin,
    has_room_to_win,
    may_force,
    turns_left,
)
from hexenv.search.turns import (
    FIRST,
    MOST_TURNS,
    SCORE,
    SECOND,
    bring_best_to,
    is_turn,
    play_turn,
    undo_to,
)

# Scopes: merged blocks; each block; and that with every useful spare stone. A search is complete
# in the last if `solver.wide` is set, and else in the second.
MERGED, NARROW, WIDE = range(3)

UNSETTLED = 0
_LEAST_COST = 1
NO_BOUND = 1 << 20  # Costs past it failed, but with blocks merged or with turns left out.
NO_WIN = 1 << 30

# The columns of `proofs`, after `FIRST` and `SECOND`. `VISIT` is for whoever walks a proof.
TURNS, BLOCKS, VISIT = range(2, 5)
NEXT = 2
_MOST_MERGED = 4  # cells in all blocks of a turn

_PROOF_ROWS = 1 << 20
_LAST_ROW = _PROOF_ROWS - LEVELS * (1 + _MOST_MERGED)  # One node can settle every level.
_INCOMPLETE = NO_BOUND + 1
_TURN_BITS = MOST_PROOF_TURNS.bit_length()
_TURN_COST = 1  # for each turn of a line
_KILLER_BONUS = 2 * SCALE
# A turn is left when it costs this much more than the next best, and such a share more.
_SLACK, _SLACK_SHARE = 6, 4
_SCAN_WORK = 4 * NODE_WORK  # costs compared in about the time of a node

BEST_FIRST_FIELDS = [
    ("attacker", np.int64),
    ("scope", np.int64),
    ("result", np.int64),  # of the last search
    ("proof_rows", np.int64),  # in use. Row 0 never is.
    # Per level: the stones on the board, the bound, and the last turn that won there.
    ("stones", np.int64, LEVELS),
    ("bound", np.int64, LEVELS),
    ("killers", np.int64, (LEVELS, 2)),
    ("results", np.int64, MOST_TURNS),  # of each turn on the stack
    ("proofs", np.int64, (_PROOF_ROWS, VISIT + 1)),
]


@inline
def forget(solver: Record) -> None:
    """Empty the table and drop all proofs, so that no earlier search bears on the next."""
    solver.proof_rows, solver.salt = 0, mix(solver.salt)


@helper
def begin_search(board: Board, solver: Record, most_turns: int, bound: int, scope: int) -> None:
    """Set up a search, which gives up on lines that cost more than `bound`.

    It takes no more turns than the board's array has rows for.
    """
    if solver.proof_rows > _PROOF_ROWS // 2:
        forget(solver)
    for level in range(0 if scope == MERGED else LEVELS):
        solver.killers[level, FIRST] = solver.killers[level, SECOND] = NO_CELL
    fitting = (board[0].capacity - stone_count(board)) // (STONES_PER_TURN + _MOST_MERGED)
    begin(solver, min(most_turns, fitting, MOST_PROOF_TURNS))
    solver.bound[0], solver.scope, solver.stones[0] = bound, scope, stone_count(board)
    solver.attacker = now(board).mover
    solver.result = _keep_six(board, solver) if most_turns > 0 else NO_WIN


@helper
def search_on(board: Board, solver: Record, node_limit: int) -> int:
    """Search until there is a result, `solver.nodes` reaches the limit, or `proofs` is full.

    Without a result, the line being tried stays on the board.
    """
    while (
        solver.result == UNSETTLED and solver.nodes < node_limit and solver.proof_rows < _LAST_ROW
    ):
        solver.nodes += 1
        solver.start[solver.level], solver.stones[solver.level] = solver.top, stone_count(board)
        result = _open_defence(board, solver) if solver.level % 2 else _open_attack(board, solver)
        while result != UNSETTLED and solver.level:
            solver.level -= 1
            undo_to(board, solver.stones[solver.level])
            if solver.level % 2:
                result = _back_up_block(solver, result)
            else:
                result = _back_up_turn(board, solver, result)
        solver.result = result
        if result == UNSETTLED:
            _descend(board, solver)
    return solver.result


@helper
def add_block(board: Board, stones: int, first: int, second: int) -> None:
    """Give a block's empty cells to the defender, whose turn began after so many `stones`."""
    defender = board[stones].mover
    for cell in (first, second):
        if occupied_along(board, cell, 1) == 0:
            now(board).mover = defender
            winner = now(board).winner
            place(board, cell)
            now(board).winner = max(winner, now(board).winner)  # Merged blocks can make six.
    now(board).mover, now(board).stones_left = 1 - defender, STONES_PER_TURN


@inline
def _descend(board: Board, solver: Record) -> None:
    level = solver.level
    if level % 2 and solver.scope == MERGED:
        for index in range(solver.start[level], solver.end[level]):
            block = solver.turns[index]
            add_block(board, solver.stones[level], block[FIRST], block[SECOND])
    else:
        play_turn(board, solver, solver.current[level])
    solver.top, solver.level = solver.end[level], level + 1


@inline
def _keep_six(board: Board, solver: Record) -> int:
    """The proof of a six that the mover can make in this turn; else `UNSETTLED`."""
    position, gaps = now(board), new_gap_list()
    stones = min(position.stones_left, board[0].max_stones - stone_count(board))
    if is_over(board) or not list_gaps(board, position.mover, stones, gaps):
        return UNSETTLED
    result = _keep_proof(solver, 0, 0)
    proof = solver.proofs[-result]
    proof[FIRST], proof[SECOND] = gaps[0], NO_CELL if gaps[0] == gaps[1] else gaps[1]
    proof[TURNS] = 1
    return result


@inline
def _open_attack(board: Board, solver: Record) -> int:
    level, turns, position = solver.level, turns_left(solver), now(board)
    if turns < 2 or not may_force(board) or position.winner != NOBODY:
        return NO_WIN
    if turns == 2 and open_windows(position, position.mover, TRIPLE) == 0:
        return NO_WIN
    known = _recall(board, solver, position_hash(board))
    if known < 0 or known > solver.bound[level]:
        return known
    _list_turns(board, solver, TOO_MANY if turns == 2 else FORCING)
    if _has_unblockable_turn(board, solver):
        return _back_up_turn(board, solver, _keep_proof(solver, 0, 0))
    if turns == 2 or solver.top == solver.start[level]:
        return solver.fallback[level]
    _set_costs(board, solver, known != UNSETTLED)
    return _choose_turn(board, solver)


@inline
def _list_turns(board: Board, solver: Record, wanted: int) -> None:
    """Push the forcing turns in the scope, and note what it means if they all fail."""
    level, wide = solver.level, solver.wide
    solver.wide, solver.overflowed, solver.has_spare = solver.scope == WIDE, False, False
    push_forcing_turns(board, solver, wanted)
    is_partial = solver.overflowed or (solver.has_spare and wide > solver.wide)
    solver.wide, solver.fallback[level] = wide, _INCOMPLETE if is_partial else NO_WIN
    solver.nodes += (solver.hot_count**2 + solver.top - solver.start[level]) // NODE_WORK


@inline
def _has_unblockable_turn(board: Board, solver: Record) -> bool:
    """Try the turns that may leave too many threats. Any that does not even force is dropped."""
    level = solver.level
    for index in range(solver.top - 1, solver.start[level] - 1, -1):
        if solver.turns[index, SCORE] == MAY_WIN:
            play_turn(board, solver, index)
            blocks = smallest_blocks(board, now(board).owner, new_gap_list())[0]
            wins = blocks == TOO_MANY and has_room_to_win(board)
            undo_to(board, solver.stones[level])
            if wins:
                solver.current[level] = index
                return True
            if blocks != FORCING:
                solver.top -= 1
                for side in (FIRST, SECOND):
                    solver.turns[index, side] = solver.turns[solver.top, side]
    solver.end[level] = solver.top
    return False


@inline
def _set_costs(board: Board, solver: Record, was_searched: bool) -> None:
    level, killer = solver.level, solver.killers[solver.level]
    rate_turns(board, solver, solver.start[level], level == 0, WEIGHTS, solver.results)
    for index in range(solver.start[level], solver.end[level]):
        turn, cost = solver.turns[index], solver.results[index]
        if solver.scope != MERGED and is_turn(solver, index, killer[FIRST], killer[SECOND]):
            cost -= _KILLER_BONUS
        if was_searched:
            cost = max(cost, _recall(board, solver, _hash_after(board, turn[FIRST], turn[SECOND])))
        solver.results[index] = max(cost, _LEAST_COST)


@helper
def _choose_turn(board: Board, solver: Record) -> int:
    """Make the cheapest turn the current one, or give its cost if that is past the bound."""
    level = solver.level
    best, least, second = 0, solver.fallback[level], solver.fallback[level]
    for index in range(solver.start[level], solver.end[level]):
        cost = solver.results[index]
        second = min(second, max(cost, least))
        if cost < least:
            best, least = index, cost
    solver.nodes += (solver.end[level] - solver.start[level]) // _SCAN_WORK
    if least > solver.bound[level]:
        _remember(board, solver, position_hash(board), least)
        return least
    bound = min(solver.bound[level], second + _SLACK + second // _SLACK_SHARE)
    solver.current[level] = best
    solver.bound[level + 1] = max(bound - _TURN_COST, _LEAST_COST)
    return UNSETTLED


@helper
def _back_up_turn(board: Board, solver: Record, result: int) -> int:
    """Take in the result of the attacker's current turn. Gives this level's, once it has one."""
    level = solver.level
    turn = solver.turns[solver.current[level]]
    if result < 0:
        for side in (FIRST, SECOND):
            solver.proofs[-result, side] = solver.killers[level, side] = turn[side]
        _remember(board, solver, position_hash(board), result)
        return result
    cost = solver.results[solver.current[level]] = min(result + _TURN_COST, NO_WIN)
    _remember(board, solver, _hash_after(board, turn[FIRST], turn[SECOND]), cost)
    return _choose_turn(board, solver)


@inline
def _open_defence(board: Board, solver: Record) -> int:
    level = solver.level
    if push_blocks(board, solver) != FORCING:
        return NO_WIN
    if solver.top == MOST_TURNS:  # A full stack may lack a block.
        return _INCOMPLETE
    solver.current[level], solver.end[level] = solver.start[level], solver.top
    solver.bound[level + 1] = solver.bound[level]
    if solver.scope != MERGED:
        for index in range(solver.start[level], solver.top):
            block = solver.turns[index]
            block[SCORE] = score(board, block[FIRST]) + score(board, block[SECOND])
        bring_best_to(solver, solver.start[level], solver.top)
    return UNSETTLED


@inline
def _back_up_block(solver: Record, result: int) -> int:
    """As `_back_up_turn`, for the defender's current block, or for all blocks merged."""
    level = solver.level
    start, end = solver.start[level], solver.end[level]
    if result > 0:
        return min(result, _INCOMPLETE) if solver.scope == MERGED and end - start > 1 else result
    heard = end if solver.scope == MERGED else solver.current[level] + 1
    for index in range(solver.current[level], heard):
        solver.results[index] = result
    if heard == end:
        return _keep_proof(solver, start, end)
    solver.current[level] = heard
    bring_best_to(solver, heard, end)
    return UNSETTLED


@helper
def _keep_proof(solver: Record, start: int, end: int) -> int:
    """A new proof, as yet without its turn, from the blocks between `start` and `end`."""
    row, longest = solver.proof_rows + 1, 1
    for index in range(start, end):
        block, later = solver.proofs[row + 1 + index - start], -solver.results[index]
        block[FIRST], block[SECOND] = solver.turns[index, FIRST], solver.turns[index, SECOND]
        block[NEXT], longest = later, max(longest, solver.proofs[later, TURNS])
    solver.proofs[row, TURNS], solver.proofs[row, BLOCKS] = longest + 1, end - start
    solver.proof_rows = row + end - start
    return -row


@inline
def _hash_after(board: Board, first: int, second: int) -> int:
    """A hash of the position after a turn, which need not be played."""
    mover = now(board).mover
    return now(board).hash ^ stone_hash(first, mover) ^ stone_hash(second, mover) ^ mover


@inline
def _row_and_key(board: Board, solver: Record, position: int) -> tuple[int, int]:
    """Results depend on the stone limit, which a pass lowers, and on the kind of search."""
    position ^= board[0].max_stones << 3 | solver.scope << 1
    return position & solver.table_mask, position ^ solver.salt


@inline
def _remember(board: Board, solver: Record, position: int, result: int) -> None:
    row, key = _row_and_key(board, solver, position)
    solver.table[row, KEY], solver.table[row, ENTRY] = (
        key,
        result << _TURN_BITS | turns_left(solver),
    )


@inline
def _recall(board: Board, solver: Record, position: int) -> int:
    row, key = _row_and_key(board, solver, position)
    if solver.table[row, KEY] != key:
        return UNSETTLED
    result, turns = divmod(solver.table[row, ENTRY], 1 << _TURN_BITS)
    if result < 0:
        return result if solver.proofs[-result, TURNS] <= turns_left(solver) else UNSETTLED
    return result if turns >= turns_left(solver) else UNSETTLED
