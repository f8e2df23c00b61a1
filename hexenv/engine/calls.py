"""The entry points that Python calls. Arrays of results are filled in, and never overrun."""

import numpy as np

from hexenv.engine.aim import catch_up
from hexenv.engine.bits import lowest_bit
from hexenv.engine.board import place, position_hash, still_open, undo
from hexenv.engine.canvas import paint
from hexenv.engine.cells import AXES, NO_CELL, STEPS, Cells, pack
from hexenv.engine.jit import kernel
from hexenv.engine.lines import patterns_at, stones_along, write_stone
from hexenv.engine.patterns import ARM, MIDDLE, THREAT, TIER_BITS, open_by_tier
from hexenv.engine.planes import Mask, Planes, write_mask, write_planes
from hexenv.engine.players import heuristic_move
from hexenv.engine.reach import LEGAL, PAST_LIMIT, legality
from hexenv.engine.scoring import score
from hexenv.engine.state import NOBODY, PLY, STONES_PER_TURN, Board, is_over, now, stone_count
from hexenv.engine.threats import new_gap_list, smallest_blocks, winning_cell

GAME_OVER, NO_ROOM = PAST_LIMIT + 1, PAST_LIMIT + 2  # These continue the results of `legality`.


@kernel
def try_place(board: Board, q: int, r: int) -> int:
    """Place a stone and give `LEGAL`, or give the reason against it."""
    if is_over(board):
        return GAME_OVER
    if stone_count(board) + 1 >= len(board):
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
def set_up(board: Board, cells: Cells, owners: Cells, mover: int, stones_left: int) -> int:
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
def owner_of(board: Board, cell: int) -> int:
    first, second = stones_along(board, cell, AXES - 1, 1, 0)
    return 0 if first else 1 if second else NOBODY


@kernel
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


@kernel
def find_forcing(board: Board, cells: Cells, forcing: Cells) -> None:
    """Mark the empty cells where the mover's stone would be in a threat, or would block one."""
    for index in range(len(cells)):
        windows = 0
        for axis in range(AXES):
            own, enemy = patterns_at(board, cells[index], axis, now(board).mover)
            windows |= open_by_tier(own | MIDDLE, enemy) | open_by_tier(enemy, own)
        forcing[index] = windows >> (THREAT * TIER_BITS)


@kernel
def score_cells(board: Board, cells: Cells, scores: Cells) -> None:
    for index in range(len(cells)):
        scores[index] = score(board, cells[index])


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
def aim_view(board: Board, size: int) -> None:
    catch_up(board, size)


@kernel
def observe_into(board: Board, size: int, canvases: Board, planes: Planes, mask: Mask) -> int:
    """Write the view of `size`, using `canvases[0]`, and give its corner. `mask` starts clear."""
    corner = catch_up(board, size)
    paint(canvases[0], board)
    write_planes(canvases[0], board, planes)
    if not is_over(board):
        write_mask(canvases[0], board, mask)
    return corner


@kernel
def _rebuild_lines(boards: Board) -> None:
    for index in range(len(boards)):
        for ply in range(1, stone_count(boards[index]) + 1):
            write_stone(boards[index], ply)


def resized(boards: Board, capacity: int) -> Board:
    """A copy of a 2-D array of boards with room for `capacity` stones, which must hold theirs."""
    result = np.zeros((len(boards), capacity + 1), PLY)
    kept = min(boards.shape[1], capacity + 1) * PLY.itemsize
    result.view(np.uint8)[:, :kept] = boards.view(np.uint8)[:, :kept]
    result["lines"] = 0
    _rebuild_lines(result)
    return result
