"""The compiled step of the puzzle environments: dealing a puzzle, the defence, and the verdict."""

import numpy as np

from hexenv.engine.bits import below
from hexenv.engine.board import empty_out, place
from hexenv.engine.cells import NO_CELL, Cells, Integers
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.state import PLAYERS, STONES_PER_TURN, Board, Boards, Record, now, stone_count
from hexenv.engine.symmetry import transform_cell
from hexenv.engine.threats import new_gap_list, smallest_blocks, winning_cell
from hexenv.engine.view.cache import ViewCache, ViewCaches
from hexenv.engine.view.placement import place_view
from hexenv.envs.episodes import (
    BEGIN,
    FINISHED,
    IN_PYTHON,
    LOOK,
    OPPONENT,
    PLAYING,
    REPLY,
    RESTART,
    WAITING,
    Episodes,
    Pool,
    Settings,
    draw,
    obey,
)
from hexenv.search.defence import NEVER, best_defence, turns_to_win
from hexenv.search.solver import Solvers

ROUND_STONES = PLAYERS * STONES_PER_TURN
# `obey` leaves a game `WAITING` for this opponent's stones.
DEFENDER = np.array([(0, IN_PYTHON, 1.0)], OPPONENT)

_EXACT_TURNS = 2  # With more turns left, a quiet move that the solver never tries may still win.


@threaded_kernel
def play_puzzles(
    boards: Boards,
    episodes: Episodes,
    view_caches: ViewCaches,
    settings: Settings,
    defender: Pool,
    commands: Integers,
    cells: Cells,
    starts: Integers,
    turns: int,
    solvers: Solvers,
) -> None:
    """Carry out the commands that change a game, and leave `LOOK` in their place for `advance`.

    Args:
        boards: Each with room for any puzzle, and for a proof of `turns` on top of it.
        defender: `DEFENDER`.
        cells, starts: The moves of puzzle i are `cells[starts[i] : starts[i + 1]]`.
    """
    for game in range(len(commands)):
        board, episode, command = boards[game], episodes[game], commands[game]
        if command == RESTART or (command >= 0 and episode.phase == FINISHED):
            puzzle = below(draw(episode), len(starts) - 1)
            _deal(board, episode, settings[0], cells, starts[puzzle], starts[puzzle + 1])
            command = BEGIN
        if command == BEGIN:
            later_stones = now(board).stones_left + (turns - 1) * ROUND_STONES
            episode.last_stone = stone_count(board) + later_stones
        if command == BEGIN or command >= 0:
            _step(board, episode, view_caches[game], settings[0], defender, command, solvers[0])
            commands[game] = LOOK


@inline
def _deal(
    board: Board, episode: Record, settings: Record, cells: Cells, start: int, end: int
) -> None:
    episode.symmetry = below(draw(episode), settings.symmetries)
    empty_out(board)
    place_view(board, settings.view_width)
    for index in range(start, end):
        place(board, transform_cell(cells[index], episode.symmetry))
        place_view(board, settings.view_width)


@inline
def _step(
    board: Board,
    episode: Record,
    view_cache: ViewCache,
    settings: Record,
    defender: Pool,
    command: int,
    solver: Record,
) -> None:
    _obey(board, episode, view_cache, settings, defender, command)
    if episode.phase == WAITING:
        for cell in best_defence(board, solver, _turns_left(board, episode)):
            episode.reply = cell
            _obey(board, episode, view_cache, settings, defender, REPLY)
    is_on = episode.phase == PLAYING or (episode.truncated and not episode.terminated)
    if is_on and command != BEGIN and _has_failed(board, solver, _turns_left(board, episode)):
        episode.reward, episode.terminated, episode.phase = -1.0, 1, FINISHED


@helper
def _obey(
    board: Board, episode: Record, view_cache: ViewCache, settings: Record, pool: Pool, command: int
) -> None:
    """`obey`, expanded only once."""
    obey(board, episode, view_cache, settings, pool, command)


@inline
def _turns_left(board: Board, episode: Record) -> int:
    """The learner's, with the one under way."""
    return -((stone_count(board) - episode.last_stone) // ROUND_STONES)


@inline
def _has_failed(board: Board, solver: Record, turns_left: int) -> bool:
    """Whether the learner, who is to move, can no longer make six in time."""
    if turns_left <= _EXACT_TURNS:
        return turns_to_win(board, solver, turns_left) == NEVER
    blocks = smallest_blocks(board, 1 - now(board).mover, new_gap_list())[0]
    return blocks > now(board).stones_left and winning_cell(board) == NO_CELL
