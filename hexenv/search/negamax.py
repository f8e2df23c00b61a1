"""Alpha-beta's kernel: a principal-variation search over whole turns, with the solver at leaves.

Depth counts stones. Stones that a threat forces cost none, which is the threat extension. Scores
are for the mover; a win is `WIN` less the level at which it is seen.
"""

import numpy as np

from hexenv.engine.board import position_hash
from hexenv.engine.cells import NO_CELL
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, stone_count
from hexenv.engine.threats import list_gaps, new_gap_list, smallest_blocks
from hexenv.search.candidates import CANDIDATE_FIELDS, push_candidates
from hexenv.search.evaluation import EVALUATION_FIELDS, evaluate
from hexenv.search.forcing import FORCING
from hexenv.search.proof import quick_proof
from hexenv.search.turns import (
    FIRST,
    SCORE,
    SECOND,
    TURN_FIELDS,
    bring_best_to,
    is_turn,
    play_turn,
    take_back_turn,
)

WIN = 1_000_000
DECIDED = WIN - 1_000  # Scores beyond this are wins.
INFINITY = WIN + 1
NO_SCORE = WIN + 2
LEVELS = 40

SETTINGS = {
    "root_cells": 32,
    "inner_cells": 12,
    "root_forcing": 16,
    "inner_forcing": 3,
    "full_turns": 4,  # Later turns are first searched a turn less deep.
    "proof_turns": 8,
    "leaf_nodes": 40,  # of the solver, at a leaf
    "depth_nodes": 60,  # and more for each stone of depth above one
}

_FROM_TABLE, _KILLER = 1 << 30, 1 << 8  # added to a turn's score, to have it tried sooner
_REDUCED, _PROBING, _FULL = range(3)  # how the turn being tried is searched
_AT_LEAST, _AT_MOST = 1, 2  # An exact score is both.
_TABLE_ROWS = 1 << 17
_KEY, _DEPTH, _VALUE, _BOUND, _BEST_FIRST, _BEST_SECOND = range(6)

SEARCH = np.dtype(
    [
        *((name, np.int64) for name in SETTINGS),
        ("nodes", np.int64),
        ("salt", np.int64),  # in every key: a new one empties the table
        ("level", np.int64),
        # Per level.
        *((name, np.int64, LEVELS) for name in ("start", "end", "current", "best_turn")),
        *((name, np.int64, LEVELS) for name in ("alpha", "beta", "best", "depth", "child_depth")),
        ("stage", np.int64, LEVELS),
        ("killer", np.int64, (LEVELS, 2)),
        ("line_length", np.int64, LEVELS + 1),
        ("line", np.int64, (LEVELS + 1, LEVELS, 2)),  # the best turns from that level on
        *EVALUATION_FIELDS,
        *CANDIDATE_FIELDS,
        *TURN_FIELDS,
        ("table", np.int64, (_TABLE_ROWS, 6)),
    ],
    align=True,
)


@threaded_kernel
def search_slice(
    board: Board, searches: Board, solvers: Board, depth: int, node_limit: int
) -> tuple[bool, int]:
    """Search on, or to a new `depth` if that is not 0. Gives whether it is done, and the nodes.

    The best score so far is `best[0]`, and its turns are `line[0]`. At the root the mover must have
    no win this turn, and be able to block.
    """
    search, solver = searches[0], solvers[0]
    if depth:
        _begin(board, search, solver, depth)
        _try_turn(board, search)
    while search.nodes + solver.nodes < node_limit:
        search.nodes += 1
        score = _open_level(board, search, solver)
        while score != NO_SCORE:
            if search.level == 0:
                return True, search.nodes + solver.nodes
            search.level -= 1
            take_back_turn(board, search, search.current[search.level])
            score = _back_up(board, search, -score)
        _try_turn(board, search)
    return False, search.nodes + solver.nodes


@inline
def _begin(board: Board, search: Record, solver: Record, depth: int) -> None:
    """The root keeps its turns from one depth to the next, with the best moved to the front."""
    if search.end[0] == 0:
        push_candidates(board, search, solver, search.root_cells, search.root_forcing)
        search.end[0] = search.top
        bring_best_to(search, 0, search.top)
        _record_line(search, 0)
    search.level = search.start[0] = 0
    search.alpha[0], search.beta[0], search.depth[0] = -INFINITY, INFINITY, depth
    _prepare(search, max(depth - now(board).stones_left, 0))


@inline
def _prepare(search: Record, child_depth: int) -> None:
    level = search.level
    search.current[level], search.child_depth[level] = search.start[level], child_depth
    search.best[level], search.best_turn[level] = -INFINITY, -1
    _next_turn(search)


@helper
def _next_turn(search: Record) -> None:
    level = search.level
    bring_best_to(search, search.current[level], search.end[level])
    tried = search.current[level] - search.start[level]
    late = tried >= search.full_turns and search.child_depth[level] > STONES_PER_TURN
    search.stage[level] = _REDUCED if late else _PROBING if tried else _FULL


@helper
def _try_turn(board: Board, search: Record) -> None:
    level, child = search.level, search.level + 1
    stage, alpha = search.stage[level], search.alpha[level]
    play_turn(board, search, search.current[level])
    search.depth[child] = search.child_depth[level] - STONES_PER_TURN * (stage == _REDUCED)
    search.alpha[child] = -search.beta[level] if stage == _FULL else -alpha - 1
    search.beta[child] = -alpha
    search.top, search.level = search.end[level], child


@inline
def _open_level(board: Board, search: Record, solver: Record) -> int:
    """The score of a new position, or `NO_SCORE` once it has turns to try."""
    level, position, cells = search.level, now(board), new_gap_list()
    depth, room = search.depth[level], board[0].max_stones - stone_count(board)
    search.line_length[level] = 0
    if list_gaps(board, position.mover, min(room, STONES_PER_TURN), cells):
        return WIN - level
    if room < 2 * STONES_PER_TURN:
        return 0
    forced = smallest_blocks(board, 1 - position.mover, cells)[0]
    if forced > STONES_PER_TURN:
        return level + 1 - WIN
    score = _recall(board, search)
    if score != NO_SCORE:
        return score
    budget = search.leaf_nodes + search.depth_nodes * depth
    turns = quick_proof(board, solver, search.proof_turns, budget) if forced < FORCING else 0
    if turns:
        return WIN - level - 2 * (turns - 1)
    if level == LEVELS - 1 or (depth <= 0 and not forced):
        return evaluate(board, search)

    search.start[level] = search.top
    width = search.inner_cells if depth > 0 else 1
    push_candidates(board, search, solver, width, search.inner_forcing if depth > 0 else 0)
    search.end[level] = search.top
    if search.top == search.start[level]:
        return evaluate(board, search)
    _favour_known_turns(board, search)
    _prepare(search, max(depth - (0 if forced == FORCING else STONES_PER_TURN), 0))
    return NO_SCORE


@inline
def _back_up(board: Board, search: Record, score: int) -> int:
    """Take in the score of the turn just tried. Gives this level's, once it has one."""
    level = search.level
    index, stage = search.current[level], search.stage[level]
    unsure = stage == _REDUCED or (stage == _PROBING and score < search.beta[level])
    if unsure and score > search.alpha[level]:
        search.stage[level] = stage + 1
        return NO_SCORE
    search.best[level] = max(search.best[level], score)
    if level == 0:
        _rank_root_turn(search, score)
    if score > search.alpha[level]:
        search.alpha[level], search.best_turn[level] = score, index
        _record_line(search, search.line_length[level + 1])
    if score >= search.beta[level]:
        search.killer[level, 0] = search.turns[index, FIRST]
        search.killer[level, 1] = search.turns[index, SECOND]
    elif index + 1 < search.end[level]:
        search.current[level] += 1
        _next_turn(search)
        return NO_SCORE
    _remember(board, search)
    return search.best[level]


@inline
def _rank_root_turn(search: Record, score: int) -> None:
    """For the next depth: the turns that led come first, the latest foremost, and losers last."""
    turn = search.turns[search.current[0]]
    if score > search.alpha[0]:
        turn[SCORE] = _FROM_TABLE + search.nodes
    elif score < -DECIDED:
        turn[SCORE] = score


@helper
def _record_line(search: Record, rest: int) -> None:
    level, line = search.level, search.line
    turn = search.turns[search.current[level]]
    line[level, 0, 0], line[level, 0, 1] = turn[FIRST], turn[SECOND]
    for index in range(rest):
        line[level, index + 1, 0] = line[level + 1, index, 0]
        line[level, index + 1, 1] = line[level + 1, index, 1]
    search.line_length[level] = rest + 1


@inline
def _favour_known_turns(board: Board, search: Record) -> None:
    level, key = search.level, position_hash(board)
    row = search.table[key & (_TABLE_ROWS - 1)]
    first = row[_BEST_FIRST] if row[_KEY] == key ^ search.salt else NO_CELL
    for index in range(search.start[level], search.end[level]):
        if is_turn(search, index, first, row[_BEST_SECOND]):
            search.turns[index, SCORE] += _FROM_TABLE
        elif is_turn(search, index, search.killer[level, 0], search.killer[level, 1]):
            search.turns[index, SCORE] += _KILLER


@inline
def _from_here(score: int, levels: int) -> int:
    """A score with any win in it counted from `levels` further down."""
    return score + levels if score > DECIDED else score - levels if score < -DECIDED else score


@inline
def _remember(board: Board, search: Record) -> None:
    level, key = search.level, position_hash(board)
    row, best, index = (
        search.table[key & (_TABLE_ROWS - 1)],
        search.best[level],
        search.best_turn[level],
    )
    row[_KEY], row[_DEPTH] = key ^ search.salt, search.depth[level]
    row[_VALUE] = _from_here(best, level)
    row[_BOUND] = _AT_LEAST * (index >= 0) | _AT_MOST * (best < search.beta[level])
    turn = search.turns[max(index, search.start[level])]
    row[_BEST_FIRST], row[_BEST_SECOND] = turn[FIRST], turn[SECOND]


@inline
def _recall(board: Board, search: Record) -> int:
    level, key = search.level, position_hash(board)
    if search.depth[level] == 0:  # A leaf costs less than a miss in the processor's cache.
        return NO_SCORE
    row = search.table[key & (_TABLE_ROWS - 1)]
    score = _from_here(row[_VALUE], -level)
    settles = (row[_BOUND] & _AT_LEAST != 0 and score >= search.beta[level]) or (
        row[_BOUND] & _AT_MOST != 0 and score <= search.alpha[level]
    )
    usable = row[_KEY] == key ^ search.salt and row[_DEPTH] >= search.depth[level]
    return score if usable and settles else NO_SCORE
