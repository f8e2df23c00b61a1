"""The entry points of `GameBatch`, on a 2-D array of boards whose views are placed.

Those that can fail look at every `chosen` game first. They give the first that is at fault, having
changed nothing, or else -1.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated

import numpy as np
import numpy.typing as npt

from hexenv.engine.board import clear, place, position_hash, undo
from hexenv.engine.calls import GAME_OVER, NO_ROOM
from hexenv.engine.cells import COORDINATE_LIMIT, Cells, Integers, pack, unpack
from hexenv.engine.jit import Direct, bound, inline, kernel, threaded_kernel
from hexenv.engine.jit.memory import words_of
from hexenv.engine.lines import enter_edge, enter_stones
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import (
    PLY,
    ROW_WORDS,
    Board,
    Boards,
    has_room,
    is_bounded,
    is_over,
    now,
    stone_count,
)
from hexenv.engine.view.cache import VIEW_CACHE, ViewCaches
from hexenv.engine.view.placement import catch_up, place_view, played_cell
from hexenv.engine.view.planes import Mask, Planes, show_view

Flags = npt.NDArray[np.bool_]
FlagLists = Annotated[Flags, "a row for each game"]
Pairs = Annotated[Integers, "a row of q and r for each cell"]
PairLists = Annotated[Integers, "pairs for each game"]

MOVER, STONES_LEFT, WINNER, IS_OVER, HASH = range(5)
_TOO_FAR = COORDINATE_LIMIT + 1

direct = Direct(
    globals(),
    {
        Board: (PLY, 1),
        Boards: (PLY, 2),
        ViewCaches: (VIEW_CACHE, 2),
        Cells: (np.int64, 1),
        Pairs: (np.int64, 2),
        PairLists: (np.int64, 3),
        Flags: (bool, 1),
        FlagLists: (bool, 2),
    },
)


@cache
def bound_observe(dtype: str) -> Callable[..., int]:
    return bound(observe_each, (PLY, 2), (VIEW_CACHE, 2), (dtype, 4), (np.int8, 2))


@kernel
def copy_into(board: Board, source: Board) -> None:
    fill_from(board, source)


@inline
def fill_from(board: Board, source: Board) -> None:
    """Fill an empty board, which has room for it, from one of any size."""
    capacity, had_edge = board[0].capacity, is_bounded(board)
    _copy_rows(board, source, 0, stone_count(source) + 1)
    board[0].capacity = capacity
    if had_edge:
        enter_edge(board)
    enter_stones(board)


@kernel
def gather(
    boards: Boards, view_caches: ViewCaches, sources: Boards, cached: ViewCaches, indices: Integers
) -> int:
    """Fill `boards` and `view_caches`, which may hold anything, from others of the same size."""
    for game in range(len(indices)):
        if not -len(sources) <= indices[game] < len(sources):
            return game
        index = indices[game] + (len(sources) if indices[game] < 0 else 0)
        board, source = boards[game], sources[index]
        _copy_rows(board, source, 0, stone_count(source) + 1)
        _copy_rows(board, source, source[0].capacity + 1, len(source))
        _copy_rows(view_caches[game], cached[index], 0, view_caches.shape[1])
    return -1


@inline
def _copy_rows(board: Board, source: Board, first: int, end: int) -> None:
    for word in range(first * ROW_WORDS, end * ROW_WORDS):
        words_of(board)[word] = words_of(source)[word]


@kernel
def all_have_room(boards: Boards, stones: int) -> bool:
    roomy = True
    for game in range(len(boards)):
        roomy &= has_room(boards[game], stones)
    return roomy


@kernel
def place_views(boards: Boards, size: int) -> None:
    """Place the view of every move that has none of this size, so that `undo` finds them all."""
    for game in range(len(boards)):
        board, is_placed = boards[game], True
        for ply in range(board[0].setup_stones, stone_count(board) + 1):
            is_placed &= board[ply].view_size == size
            board[ply].view_size *= is_placed
        catch_up(board, size)


@kernel
def cells_of_actions(boards: Boards, chosen: Flags, actions: Integers, cells: Cells) -> int:
    for game in range(len(boards)):
        board = boards[game]
        if chosen[game] and not is_over(board):
            if not 0 <= actions[game] < now(board).view_size * now(board).view_size:
                return game
            cells[game] = played_cell(board, actions[game])
    return -1


@kernel
def place_each(boards: Boards, chosen: Flags, cells: Cells, size: int) -> tuple[int, int]:
    """Also gives the verdict of `try_place`."""
    for game in range(len(boards)):
        board = boards[game]
        if chosen[game] and not is_over(board):
            verdict = legality(board, cells[game]) if has_room(board, 1) else NO_ROOM
            if verdict != LEGAL:
                return game, verdict
    for game in range(len(boards)):
        if chosen[game] and not is_over(boards[game]):
            place(boards[game], cells[game])
            place_view(boards[game], size)
    return -1, LEGAL


@threaded_kernel
def play_each(
    boards: Boards, moves: Pairs, starts: Integers, ends: Integers, size: int
) -> tuple[int, int]:
    """Play `moves[start:end]` in each game, and count `starts` up. Gives a verdict as above.

    Unlike the others, this keeps the stones before a fault.
    """
    for game in range(len(boards)):
        board = boards[game]
        while starts[game] < ends[game]:
            cell = _packed(moves[starts[game], 0], moves[starts[game], 1])
            verdict = legality(board, cell) if has_room(board, 1) else NO_ROOM
            if is_over(board) or verdict != LEGAL:
                return game, GAME_OVER if is_over(board) else verdict
            place(board, cell)
            place_view(board, size)
            starts[game] += 1
    return -1, LEGAL


@threaded_kernel
def keep_legal(boards: Boards, cells: PairLists, marks: FlagLists) -> None:
    """Clear the mark of each cell that its game would refuse."""
    for game in range(len(boards)):
        board = boards[game]
        for index in range(marks.shape[1]):
            if marks[game, index]:
                cell = _packed(cells[game, index, 0], cells[game, index, 1])
                marks[game, index] = not is_over(board) and legality(board, cell) == LEGAL


@kernel
def pack_replies(boards: Boards, games: Integers, pairs: Pairs, cells: Cells) -> int:
    """Pack a cell for each of `boards[games]`. Gives the first that is illegal, or -1."""
    for index in range(len(games)):
        cells[index] = _packed(pairs[index, 0], pairs[index, 1])
        if legality(boards[games[index]], cells[index]) != LEGAL:
            return index
    return -1


@kernel
def list_view_cells(boards: Boards, size: int, cells: PairLists) -> None:
    for game in range(len(boards)):
        q, r = unpack(now(boards[game]).corner)
        for i in range(size):
            for j in range(size):
                cells[game, i * size + j, 0], cells[game, i * size + j, 1] = q + i, r + j


@inline
def _packed(q: int, r: int) -> int:
    """Any coordinates. Those past the limit stay past it."""
    return pack(min(max(q, -_TOO_FAR), _TOO_FAR), min(max(r, -_TOO_FAR), _TOO_FAR))


@kernel
def undo_each(boards: Boards, chosen: Flags) -> int:
    for game in range(len(boards)):
        if chosen[game] and stone_count(boards[game]) == boards[game, 0].setup_stones:
            return game
    for game in range(len(boards)):
        if chosen[game]:
            undo(boards[game])
    return -1


@kernel
def clear_each(boards: Boards, chosen: Flags) -> None:
    for game in range(len(boards)):
        if chosen[game]:
            clear(boards[game])


@kernel
def observe_each(boards: Boards, view_caches: ViewCaches, planes: Planes, masks: Mask) -> int:
    """Gives the radius of a board that is wider than its view, or 0."""
    for game in range(len(boards)):
        if 2 * boards[game, 0].board_radius >= view_caches[game, 0].size:
            return boards[game, 0].board_radius
        show_view(boards[game], view_caches[game], planes[game], masks[game])
    return 0


@kernel
def status_of_each(boards: Boards, field: int, values: Integers) -> None:
    for game in range(len(boards)):
        board, position = boards[game], now(boards[game])
        if field == HASH:
            values[game] = position_hash(board)
        else:
            small = position.mover, position.stones_left, position.winner, np.int8(is_over(board))
            values[game] = small[field]
