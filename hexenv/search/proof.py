"""The solver's kernel: is there a win within so many turns, each of which forces the reply?

Even levels of the stack are the attacker's, who needs one turn that wins. Odd levels are the
defender's, who needs one block that holds. A turn whose threats leave the defender a free stone
is never counted as forcing, and a threat made by a block must itself be blocked, so a proof holds
against every defence.
"""

import numpy as np

from hexenv.engine.board import position_hash
from hexenv.engine.cells import NO_CELL
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.patterns import PAIR, TRIPLE
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, open_windows, stone_count
from hexenv.engine.threats import TOO_MANY, list_gaps, new_gap_list
from hexenv.search.forcing import (
    FORCING,
    push_blocks,
    push_forcing_turns,
    rank_by_promise,
)
from hexenv.search.turns import (
    FIRST,
    MOST_TURNS,
    SECOND,
    bring_best_to,
    play_turn,
    take_back_turn,
    undo_to,
)

# Verdicts, all for the attacker. TOO_DEEP: no win within the turns allowed, but maybe with more.
UNDECIDED, WON, FAILED, TOO_DEEP = range(4)

MOST_PROOF_TURNS = 40
LEVELS = 2 * MOST_PROOF_TURNS
_TABLE_ROWS = 1 << 20
KEY, ENTRY = range(2)
_VERDICT_BITS = 2
_VERDICT_MASK = (1 << _VERDICT_BITS) - 1
NODE_WORK = 128  # pairs of cells weighed, or turns listed, in about the time of a node
_RANKED_TURNS = 12  # Past these, finding the next best turn costs more than it saves.

PROOF_FIELDS = [
    ("nodes", np.int64),
    ("salt", np.int64),  # in every key: a new one empties the table
    ("table_mask", np.int64),  # A small search keeps to a part that stays in the cache.
    ("turns_allowed", np.int64),  # at level 0, the completing turn included
    ("level", np.int64),
    # Per level: its turns on the stack, the one being tried, and its verdict if none settles.
    ("start", np.int64, LEVELS),
    ("end", np.int64, LEVELS),
    ("current", np.int64, LEVELS),
    ("fallback", np.int64, LEVELS),
    ("table", np.int64, (_TABLE_ROWS, 2)),
]


@inline
def begin(solver: Record, turns: int) -> None:
    solver.turns_allowed, solver.level, solver.top = turns, 0, 0


@helper
def prove(board: Board, solver: Record, node_limit: int) -> int:
    """Search on until there is a verdict, or until `solver.nodes` reaches the limit.

    Without a verdict, the line being tried stays on the board. After a win of two turns or more,
    the first is at `solver.current[0]`.
    """
    while solver.nodes < node_limit:
        solver.nodes += 1
        verdict = _open_level(board, solver)
        while verdict != UNDECIDED:
            if solver.level == 0:
                return verdict
            solver.level -= 1
            take_back_turn(board, solver, solver.current[solver.level])
            verdict = _back_up(board, solver, verdict)
        level = solver.level
        if level % 2 == 0 and solver.current[level] - solver.start[level] < _RANKED_TURNS:
            bring_best_to(solver, solver.current[level], solver.end[level])
        play_turn(board, solver, solver.current[level])
        solver.top, solver.level = solver.end[level], level + 1
    return UNDECIDED


@helper
def quick_proof(board: Board, solver: Record, most_turns: int, nodes: int) -> int:
    """The turns of the shortest win found within `nodes` more nodes, or 0. For other searches."""
    stones, node_limit = stone_count(board), solver.nodes + nodes
    for turns in range(2, most_turns + 1):
        begin(solver, turns)
        verdict = prove(board, solver, node_limit)
        if verdict == WON:
            return turns
        if verdict != TOO_DEEP:
            break
    undo_to(board, stones)
    return 0


@threaded_kernel
def prove_slice(board: Board, solvers: Board, turns: int, node_limit: int) -> tuple[int, int, int]:
    """`prove` for Python: anew if `turns` is not 0. Gives the verdict, and a win's first turn."""
    solver = solvers[0]
    if turns:
        begin(solver, turns)
    verdict = prove(board, solver, node_limit)
    turn = solver.turns[solver.current[0] if verdict == WON else 0]
    return verdict, turn[FIRST], turn[SECOND]


@threaded_kernel
def list_blocks(board: Board, solvers: Board) -> int:
    """Put each two-stone block at the bottom of the stack of turns, and give their number."""
    solvers[0].top = 0
    push_blocks(board, solvers[0])
    return solvers[0].top


@inline
def turns_left(solver: Record) -> int:
    """The attacker's turns still allowed, with the one just played or about to be."""
    return solver.turns_allowed - solver.level // 2


@inline
def may_force(board: Board) -> bool:
    """Whether the mover has the windows for a forcing turn, and room for a six after it."""
    position, room = now(board), board[0].max_stones - stone_count(board)
    has_windows = open_windows(position, position.mover, PAIR) >= FORCING
    return has_windows and room > position.stones_left + FORCING


@inline
def _open_level(board: Board, solver: Record) -> int:
    """The verdict on a new position, or `UNDECIDED` once it has turns to try."""
    level = solver.level
    solver.start[level] = solver.current[level] = solver.top
    verdict = _open_defence(board, solver) if level % 2 else _open_attack(board, solver)
    solver.end[level] = solver.top
    if verdict == UNDECIDED and solver.top == solver.start[level]:
        return solver.fallback[level] if level % 2 == 0 else FAILED
    return verdict


@inline
def _open_attack(board: Board, solver: Record) -> int:
    position, turns = now(board), turns_left(solver)
    room = board[0].max_stones - stone_count(board)
    if list_gaps(board, position.mover, min(position.stones_left, room), new_gap_list()):
        return WON
    if not may_force(board):
        return FAILED
    if turns < 2 or (turns == 2 and open_windows(position, position.mover, TRIPLE) == 0):
        return TOO_DEEP
    known = _recall(board, solver)
    if known != UNDECIDED and solver.level > 0:
        return known
    solver.fallback[solver.level] = TOO_DEEP if turns == 2 else FAILED
    push_forcing_turns(board, solver, TOO_MANY if turns == 2 else FORCING)
    # A crowded position counts as several nodes, so that a budget also bounds the time.
    solver.nodes += (solver.hot_count**2 + solver.top - solver.start[solver.level]) // NODE_WORK
    if turns > 3:
        rank_by_promise(board, solver, solver.start[solver.level])
    return UNDECIDED


@inline
def _open_defence(board: Board, solver: Record) -> int:
    solver.fallback[solver.level] = WON
    blocks = push_blocks(board, solver)
    if blocks < FORCING or solver.top == MOST_TURNS:  # A full stack may lack a block.
        return FAILED
    if blocks == FORCING:
        return UNDECIDED if turns_left(solver) > 2 else TOO_DEEP
    return WON if has_room_to_win(board) else FAILED


@inline
def has_room_to_win(board: Board) -> bool:
    """Whether threats that the mover cannot block give a six before the stone limit."""
    room = board[0].max_stones - stone_count(board)
    return room >= 2 * STONES_PER_TURN or _wins_with_last_stone(board)


@helper
def _wins_with_last_stone(board: Board) -> bool:
    """Whether the waiting player has more one-stone wins than a turn can block."""
    fives, first, second = new_gap_list(), NO_CELL, NO_CELL
    for index in range(list_gaps(board, 1 - now(board).mover, 1, fives)):
        if fives[index] != first and fives[index] != second:
            if second != NO_CELL:
                return True
            first, second = fives[index], first
    return False


@inline
def _back_up(board: Board, solver: Record, verdict: int) -> int:
    """Take in the verdict on the turn just tried. Gives this level's, once it has one."""
    level = solver.level
    attacking = level % 2 == 0
    if (verdict == WON) != attacking:
        if verdict == TOO_DEEP:
            solver.fallback[level] = TOO_DEEP
        solver.current[level] += 1
        if solver.current[level] < solver.end[level]:
            return UNDECIDED
        verdict = solver.fallback[level]
    if attacking:
        row = solver.table[position_hash(board) & solver.table_mask]
        row[KEY] = position_hash(board) ^ solver.salt
        row[ENTRY] = turns_left(solver) << _VERDICT_BITS | verdict
    return verdict


@inline
def _recall(board: Board, solver: Record) -> int:
    key = position_hash(board) ^ solver.salt
    row = solver.table[position_hash(board) & solver.table_mask]
    turns, verdict = row[ENTRY] >> _VERDICT_BITS, row[ENTRY] & _VERDICT_MASK
    holds = (
        verdict == FAILED
        or (verdict == WON and turns <= turns_left(solver))
        or (verdict == TOO_DEEP and turns >= turns_left(solver))
    )
    return verdict if row[KEY] == key and holds else UNDECIDED
