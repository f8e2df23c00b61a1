"""The entry points that Python calls. The caller gives the arrays for their results."""

import numpy as np

from hexenv.engine.board import place, position_hash, undo
from hexenv.engine.cells import AXES, NO_CELL, STEPS, Cells, Integers, pack
from hexenv.engine.jit import Direct, inline, kernel
from hexenv.engine.lines import stones_along
from hexenv.engine.listing import add_gaps, list_best, list_near, list_threats
from hexenv.engine.patterns import THREAT, TRIPLE, WIN_LENGTH
from hexenv.engine.players import heuristic_move
from hexenv.engine.reach import LEGAL, PAST_LIMIT, legality
from hexenv.engine.state import (
    NOBODY,
    PLY,
    STONES_PER_TURN,
    Board,
    has_room,
    is_off_board,
    is_over,
    now,
    stone_count,
)
from hexenv.engine.symmetry import transform_cell
from hexenv.engine.threats import new_gap_list, smallest_blocks, winning_cell
from hexenv.engine.view.cache import ViewCache
from hexenv.engine.view.planes import Mask, Planes, show_view

# For calls that are over in less time than Numba takes to look at their arguments.
direct = Direct(globals(), {Board: (PLY, 1), Cells: (np.int64, 1)})

MOVER = -1  # in place of a player
GAME_OVER, NO_ROOM = PAST_LIMIT + 1, PAST_LIMIT + 2  # These continue the results of `legality`.


@kernel
def try_place(board: Board, q: int, r: int) -> int:
    """Place a stone and give `LEGAL`, or give the reason against it."""
    if is_over(board):
        return GAME_OVER
    if not has_room(board, 1):
        return NO_ROOM
    verdict = legality(board, pack(q, r))
    if verdict == LEGAL:
        place(board, pack(q, r))
    return verdict


@kernel
def try_undo(board: Board) -> bool:
    if stone_count(board) == board[0].setup_stones:
        return False
    undo(board)
    return True


@kernel
def set_up(board: Board, cells: Cells, owners: Integers, mover: int, stones_left: int) -> int:
    """Fill an empty board with distinct cells. Gives the index of one that makes six, or -1."""
    for index in range(len(cells)):
        now(board).mover = owners[index]
        place(board, cells[index])
        if now(board).winner != NOBODY:
            return index
    now(board).mover, now(board).stones_left = mover, stones_left
    board[0].setup_stones = len(cells)
    return -1


@kernel
def status(board: Board) -> tuple[int, int, int, int, bool]:
    """Stones, mover, stones left in the turn, winner, and whether the game is over."""
    position = now(board)
    return stone_count(board), position.mover, position.stones_left, position.winner, is_over(board)


@kernel
def hash_of(board: Board) -> int:
    return position_hash(board)


@kernel
def longest_run(board: Board, q: int, r: int, player: int) -> tuple[int, int, int]:
    """The longest run through a cell if `player` held it: its length, first cell and step."""
    best = 0, 0, 0
    for axis in range(0 if is_off_board(board, pack(q, r)) else AXES):
        behind = _run_from(board, pack(q, r), -STEPS[axis], _or_mover(board, player))
        length = behind + 1 + _run_from(board, pack(q, r), STEPS[axis], _or_mover(board, player))
        if length > best[0]:
            best = length, pack(q, r) - behind * STEPS[axis], STEPS[axis]
    return best


@inline
def _run_from(board: Board, cell: int, step: int, player: int) -> int:
    length = 0
    while stones_along(board, cell + (length + 1) * step, 0, 1, player) == (1, 0):
        length += 1
    return length


@inline
def _or_mover(board: Board, player: int) -> int:
    return now(board).mover if player == MOVER else player


@kernel
def threat_windows(board: Board, player: int, found: Cells) -> None:
    list_threats(board, player, found)


@kernel
def near_cells(board: Board, radius: int, cells: Cells) -> int:
    return list_near(board, radius, cells)


@kernel
def best_cells(board: Board, most: int, cells: Cells, ranks: Integers, rows: Integers) -> int:
    return list_best(board, most, cells, ranks, rows)


@kernel
def forcing_cells(board: Board, player: int, cells: Cells) -> int:
    """`add_gaps` for the cells where a stone of `player` is in a threat, or blocks one."""
    player = _or_mover(board, player)
    if is_over(board):
        return 0
    count = add_gaps(board, player, TRIPLE, WIN_LENGTH, cells, 0)
    return add_gaps(board, 1 - player, THREAT, WIN_LENGTH, cells, count)


@kernel
def winning_cells(board: Board, player: int, cells: Cells) -> int:
    """`add_gaps` for the cells where one stone of `player` makes six."""
    return 0 if is_over(board) else add_gaps(board, _or_mover(board, player), THREAT, 1, cells, 0)


@kernel
def winning_move(board: Board) -> int:
    return NO_CELL if is_over(board) else winning_cell(board)


@kernel
def must_lose(board: Board) -> bool:
    """Whether a mover who has no win faces threats that this turn cannot block."""
    position = now(board)
    room = board[0].max_stones - stone_count(board) - position.stones_left
    needed = smallest_blocks(board, 1 - position.mover, new_gap_list())[0]
    return needed > position.stones_left and room >= STONES_PER_TURN


@kernel
def choose_cell(board: Board, epsilon: float, noise: int) -> int:
    return heuristic_move(board, epsilon, noise)


@kernel
def observe_into(board: Board, view_cache: ViewCache, planes: Planes, mask: Mask) -> int:
    return show_view(board, view_cache, planes, mask)


@kernel
def try_follow(board: Board, leader: Board, symmetry: int) -> int:
    """Give `board` the moves of `leader` under a symmetry. It has the same set-up already.

    Gives how many of its own stones it kept; or -1 if it ran out of room on the way.
    """
    kept, both = board[0].setup_stones + 0, min(stone_count(board), stone_count(leader))
    while kept < both and board[kept + 1].cell == transform_cell(leader[kept + 1].cell, symmetry):
        kept += 1
    while stone_count(board) > kept:
        undo(board)
    for ply in range(kept + 1, stone_count(leader) + 1):
        if not has_room(board, 1):
            return -1
        place(board, transform_cell(leader[ply].cell, symmetry))
    return kept
