"""The compiled step that all three environments share.

Python writes a command for each game, and `advance` carries them out: the learner's stone, a
compiled opponent's reply, the reward, and the next observation. A game whose opponent lives in
Python is left `WAITING`, and goes on when it is given that opponent's stone.
"""

import numpy as np

from hexenv.engine.aim import aim
from hexenv.engine.bits import GOLDEN, below, fraction, mix, wrapping_add
from hexenv.engine.board import place, undo
from hexenv.engine.canvas import paint
from hexenv.engine.cells import ORIGIN, Cells
from hexenv.engine.jit import helper, inline, kernel, threaded_kernel
from hexenv.engine.lines import prefetch_place
from hexenv.engine.memory import CACHE_LINE, prefetch
from hexenv.engine.planes import PLANES, Mask, Planes, cell_of, write_mask, write_planes
from hexenv.engine.players import heuristic_move, opening_move
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import NOBODY, PLAYERS, Board, Record, is_over, now, stone_count
from hexenv.engine.symmetry import transform_cell
from hexenv.envs.sides import change_sides

# Commands. Any number from 0 up is an action.
IDLE, LOOK, RESTART, REPLY = -1, -2, -3, -4
LOOK_ASIDE = -5  # `LOOK`, from the side of the player who is not to move
# Phases.
UNSTARTED, PLAYING, WAITING, FINISHED = range(4)
# Faults in a batch of actions.
NO_FAULT, NEEDS_RESET, OUT_OF_RANGE, ILLEGAL = range(4)

ANY_SEAT = -1
IN_PYTHON = -1.0  # in place of a compiled opponent's epsilon
RETRY_PENALTY = 0.01
RETRIES = 50  # per episode, with `illegal="retry"`

EPISODE = np.dtype(
    [
        # What the last command led to.
        ("reward", np.float64),
        ("terminated", np.int64),
        ("truncated", np.int64),
        ("illegal_action", np.int64),
        ("seat", np.int64),
        ("opponent_index", np.int64),  # NOBODY in self-play
        ("current_player", np.int64),
        ("phase", np.int64),
        # What to do next.
        ("command", np.int64),
        ("reply", np.int64),
        # The episode.
        ("noise", np.int64),
        ("begun", np.int64),  # whether the learner has acted yet
        ("symmetry", np.int64),  # The board is kept as the learner sees it.
        ("retries_left", np.int64),
        ("opponent_id", np.int64),
        ("epsilon", np.float64),
        # The options.
        ("window", np.int64),
        ("chosen_seat", np.int64),
        ("opening_stones", np.int64),
        ("symmetries", np.int64),
        ("retries", np.int64),
    ],
    align=True,
)
INFO_FIELDS = ("seat", "opponent_index", "current_player", "illegal_action")  # as `report` has them
OPPONENT = np.dtype(
    [("id", np.int64), ("epsilon", np.float64), ("chance_so_far", np.float64)], align=True
)


@threaded_kernel
def advance(
    boards: Board,
    episodes: Board,
    canvases: Board,
    pool: Board,
    start: Cells,
    planes: Planes,
    masks: Mask,
) -> tuple[int, int]:
    """Carry out each game's command. Gives the games now waiting, and the most stones in any.

    Args:
        boards: `(games, rows)`, each with room for a restart and for three more stones.
        episodes: `(games,)` of `EPISODE`.
        canvases: `(games,)` of `CANVAS`.
        pool: The `OPPONENT` rows that a restart draws from; empty for self-play.
        start: The legal moves that a restart begins with, and `NO_CELL`; empty for an opening.
        planes: `(games, PLANES, window, window)`, written unless a game is idle or waiting.
        masks: `(games, window**2)`, likewise.
    """
    waiting = most_stones = 0
    for game in range(len(episodes)):
        board, episode = boards[game], episodes[game]
        if game + 1 < len(episodes):
            _prefetch_step(boards[game + 1], episodes[game + 1], canvases, game + 1)
        command = episode.command
        if command == RESTART:
            _restart(board, episode, pool, start)
        if command == RESTART or _is_due(board, episode, command):
            _play(board, episode, command)
        if episode.phase == WAITING:
            waiting, episode.command = waiting + 1, IDLE
        elif episode.command != IDLE:
            paint(canvases[game], board)
        most_stones = max(most_stones, stone_count(board))

    # Writing comes last, because it sweeps everything else out of the processor's cache.
    flat_planes = planes.reshape(len(masks), PLANES, masks.shape[1])
    for game in range(len(episodes)):
        board, episode = boards[game], episodes[game]
        if episode.command != IDLE:
            _write_view(canvases[game], board, episode, flat_planes[game], masks[game])
        episode.command = IDLE
    return waiting, most_stones


@kernel
def take_actions(
    boards: Board, episodes: Board, actions: Cells, restart: bool, strict: bool
) -> tuple[int, int]:
    """Make `actions` the commands; or change nothing, and give the first fault and its game.

    With `restart`, finished games are restarted. With `strict`, an illegal action is a fault.
    """
    for game in range(len(episodes)):
        board, episode, action = boards[game], episodes[game], actions[game]
        if episode.phase != PLAYING:
            if not (restart and episode.phase == FINISHED):
                return NEEDS_RESET, game
        elif not 0 <= action < episode.window**2:
            return OUT_OF_RANGE, game
        elif strict and not is_over(board) and legality(board, _cell_of(board, action)) != LEGAL:
            return ILLEGAL, game
    for game in range(len(episodes)):
        episodes[game].command = actions[game] if episodes[game].phase == PLAYING else RESTART
    return NO_FAULT, 0


@kernel
def report(episodes: Board, rewards: np.ndarray, flags: np.ndarray, infos: np.ndarray) -> None:
    """Gather the results by field: `flags` gets terminated, truncated and then rows of `True`."""
    for game in range(len(episodes)):
        episode = episodes[game]
        rewards[game] = episode.reward
        flags[0, game], flags[1, game] = episode.terminated, episode.truncated
        for row in range(2, len(flags)):
            flags[row, game] = True
        infos[0, game], infos[1, game] = episode.seat, episode.opponent_index
        infos[2, game], infos[3, game] = episode.current_player, episode.illegal_action


@inline
def _prefetch_step(board: Board, episode: Record, canvases: Board, game: int) -> None:
    """Start to load what a game's step will need: a batch's output pushes it out of the cache."""
    canvas, size = canvases[game], episode.window
    prefetch(canvases, (game + 1) * canvases.itemsize)
    prefetch_place(board, canvas.stones, cell_of(canvas.corner, size, episode.command))
    for byte in range(0, size * size * canvas.cells.itemsize, CACHE_LINE):
        prefetch(canvas.cells, byte)


@inline
def _draw(episode: Record) -> int:
    episode.noise = wrapping_add(episode.noise, GOLDEN)
    return mix(episode.noise)


@inline
def _cell_of(board: Board, action: int) -> int:
    """On the empty board all cells are alike, so every action opens in the centre."""
    if stone_count(board) == 0:
        return ORIGIN
    return cell_of(now(board).corner, now(board).view_size, action)


@inline
def _write_view(canvas: Record, board: Board, episode: Record, planes: Planes, mask: Mask) -> None:
    write_planes(canvas, board, planes)
    if episode.command == LOOK_ASIDE or _is_cut_off_in_opponents_turn(board, episode):
        change_sides(planes)
    write_mask(canvas, board, mask)
    if episode.phase == FINISHED or is_over(board):
        for action in range(len(mask)):
            mask[action] = 1


@inline
def _is_cut_off_in_opponents_turn(board: Board, episode: Record) -> bool:
    """A learner bootstraps from such a position, so it must see it from its own side."""
    return now(board).mover != episode.seat and is_over(board) and now(board).winner == NOBODY


@inline
def _is_due(board: Board, episode: Record, command: int) -> bool:
    """Whether the game can take this stone. Only racing threads could give one that it cannot."""
    if command == REPLY:
        return episode.phase == WAITING and legality(board, episode.reply) == LEGAL
    return command >= 0 and episode.phase == PLAYING


@helper
def _restart(board: Board, episode: Record, pool: Board, start: Cells) -> None:
    while stone_count(board):
        undo(board)
    aim(board, episode.window)
    episode.symmetry = below(_draw(episode), episode.symmetries)
    for index in range(len(start) - 1 if len(start) else episode.opening_stones):
        if len(start):
            place(board, transform_cell(start[index], episode.symmetry))
        else:
            place(board, opening_move(board, _draw(episode)))
        aim(board, episode.window)

    episode.seat = episode.chosen_seat
    if episode.seat == ANY_SEAT:
        episode.seat = now(board).mover if len(start) else below(_draw(episode), PLAYERS)
    episode.opponent_index = NOBODY
    chance = fraction(_draw(episode))
    for index in range(len(pool) - 1, -1, -1):
        if chance < pool[index].chance_so_far:
            episode.opponent_index = index
            episode.opponent_id, episode.epsilon = pool[index].id, pool[index].epsilon
    episode.retries_left = episode.retries
    episode.begun = episode.terminated = episode.truncated = episode.illegal_action = 0
    episode.reward = 0.0


@inline
def _play(board: Board, episode: Record, command: int) -> None:
    """Place the stone that the command gives, if any, and then those of a compiled opponent."""
    given = command != RESTART
    cell = episode.reply
    if command >= 0:
        episode.begun = 1
        cell = _cell_of(board, command)
        episode.illegal_action = not is_over(board) and legality(board, cell) != LEGAL
        if episode.illegal_action:
            _punish(episode)
            return
    episode.phase = PLAYING
    while not is_over(board):
        if not given:
            if episode.opponent_index == NOBODY or now(board).mover == episode.seat:
                break
            if episode.epsilon == IN_PYTHON:
                episode.phase = WAITING
                break
            cell = heuristic_move(board, episode.epsilon, _draw(episode))
        place(board, cell)
        aim(board, episode.window)
        given = False
    _settle(board, episode)


@inline
def _punish(episode: Record) -> None:
    episode.reward = -RETRY_PENALTY
    episode.retries_left -= 1
    if episode.retries_left < 0:
        episode.reward, episode.terminated, episode.phase = -1.0, 1, FINISHED


@inline
def _settle(board: Board, episode: Record) -> None:
    """Report the game's state. One that ended during the restart is reported by the first step."""
    winner = now(board).winner
    episode.reward = 0.0
    if episode.begun and is_over(board):
        episode.phase = FINISHED
        episode.terminated, episode.truncated = winner != NOBODY, winner == NOBODY
        if winner != NOBODY:
            episode.reward = 1.0 if winner == episode.seat else -1.0
    episode.current_player = now(board).mover
    if episode.opponent_index == NOBODY:
        episode.seat = episode.current_player
