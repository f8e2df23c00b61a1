"""The compiled step that all three environments share.

Python gives a command for each game, and `advance` carries them out: the learner's stone, a
compiled opponent's reply, the reward, and the next observation. A game whose opponent lives in
Python is left `WAITING`, and goes on when it is given that opponent's stone.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import numpy.typing as npt

from hexenv.engine.batched import fill_from
from hexenv.engine.bits import GOLDEN, below, fraction, mix, wrapping_add
from hexenv.engine.board import empty_out, place
from hexenv.engine.cells import AXES, NO_CELL, Integers
from hexenv.engine.jit import bound, helper, inline, kernel, threaded_kernel
from hexenv.engine.jit.memory import CACHE_LINE, flat, part, prefetch
from hexenv.engine.lines import prefetch_place
from hexenv.engine.players import heuristic_move, opening_move
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import (
    NOBODY,
    PLAYERS,
    PLY,
    STONES_PER_TURN,
    Board,
    Boards,
    Record,
    has_room,
    is_full,
    is_over,
    now,
    stone_count,
)
from hexenv.engine.view.cache import VIEW_CACHE, ViewCache, ViewCaches, layer_at, refresh
from hexenv.engine.view.placement import RECENT_STONES, catch_up, cell_of, place_view, played_cell
from hexenv.engine.view.planes import (
    OWN,
    OWN_WINDOWS,
    PLANES,
    Mask,
    Planes,
    fill_mask,
    is_marked_legal,
    write_mask,
    write_planes,
)
from hexenv.envs.threads import CALLER, CHUNK, Shared, begin_step, claim, end_share

# Commands. Any number from 0 up is an action.
IDLE, LOOK, RESTART, REPLY = -1, -2, -3, -4
LOOK_ASIDE = -5  # `LOOK`, from the side of the player who is not to move
BEGIN = -6  # `RESTART`, from the position and the symmetry that the game has been given
# Phases.
UNSTARTED, PLAYING, WAITING, FINISHED = range(4)
# An outcome has the bit of each phase that some game is in, and this one if any is short of room.
CRAMPED = 1 << (FINISHED + 1)
SOME_ILLEGAL = CRAMPED << 1  # and this one if any took an illegal action
# Faults in a batch of actions.
NO_FAULT, NEEDS_RESET, OUT_OF_RANGE, ILLEGAL = range(4)

ANY_SEAT = -1
IN_PYTHON = -1.0  # in place of a compiled opponent's epsilon
RETRY_PENALTY = 0.01
RETRIES = 50  # per episode, with `illegal="retry"`
STEP_STONES = 1 + STONES_PER_TURN  # the learner's stone and the opponent's turn

EPISODE = np.dtype(
    [
        # What the last command led to.
        ("reward", np.float64),
        ("terminated", np.int8),
        ("truncated", np.int8),
        ("illegal_action", np.int8),
        ("seat", np.int8),
        ("opponent_index", np.int32),  # NOBODY in self-play
        ("current_player", np.int8),
        ("phase", np.int8),
        # The episode.
        ("symmetry", np.int8),  # The board is kept as the learner sees it.
        ("retries_left", np.int8),
        ("last_stone", np.int32),  # in a puzzle, the one that must make six
        ("steps", np.int64),
        ("noise", np.int64),
        ("opponent_id", np.int64),
        ("epsilon", np.float64),
        ("reply", np.int64),  # the cell for `REPLY`
    ],
    align=True,
)
REPORT_FORMAT = "d??bbibb"  # of the fields up to `phase`, for `struct`
INFO_FIELDS = ("seat", "opponent_index", "current_player", "illegal_action")  # as `infos` has them
SETTINGS = np.dtype(
    [
        ("view_width", np.int64),
        ("seat", np.int64),
        ("opening_stones", np.int64),
        ("symmetries", np.int64),
        ("retries", np.int64),
        ("most_steps", np.int64),
        ("keeps_arrays", np.int64),
    ],
    align=True,
)
OPPONENT = np.dtype(
    [("id", np.int64), ("epsilon", np.float64), ("chance_so_far", np.float64)], align=True
)
Episodes = npt.NDArray[np.void]  # an `EPISODE` for each game
Settings = npt.NDArray[np.void]  # one row of `SETTINGS`
Pool = npt.NDArray[np.void]  # of `OPPONENT` rows

_CACHED_GAMES = 2048  # More come from main memory at each step, and so prefetch more.
_BOARDS, _EPISODES, _INTEGERS = (PLY, 2), (EPISODE, 1), (np.int64, 1)


def bound_advance(dtype: np.dtype) -> Callable[..., int]:
    state = _BOARDS, _EPISODES, (VIEW_CACHE, 2), (SETTINGS, 1), (OPPONENT, 1)
    results = (np.float64, 1), (np.bool_, 2), (np.int64, 2)
    team, orders, views = (_INTEGERS, int, int), _INTEGERS, ((dtype, 3), (np.int8, 1))
    return bound(advance, *team, *state, orders, *results, *views)


def bound_advance_one(dtype: np.dtype) -> Callable[..., int]:
    state = (PLY, 1), _EPISODES, (VIEW_CACHE, 1), (SETTINGS, 1), (OPPONENT, 1)
    return bound(advance_one, *state, int, (dtype, 3), (np.int8, 1))


@cache
def bound_take_actions() -> Callable[..., tuple[int, int]]:
    return bound(take_actions, _BOARDS, _EPISODES, _INTEGERS, int, int, _INTEGERS, bool, bool)


@threaded_kernel
def advance(
    shared: Shared,
    step: int,
    thread: int,
    boards: Boards,
    episodes: Episodes,
    view_caches: ViewCaches,
    settings: Settings,
    pool: Pool,
    commands: Integers,
    rewards: np.ndarray,
    flags: np.ndarray,
    infos: np.ndarray,
    planes: Planes,
    masks: Mask,
) -> int:
    """Carry out each game's command, and give the outcome. An action restarts a finished game.

    Args:
        shared, step, thread: From a `Team`; or `ALONE`.
        boards: `(games, rows)`, each with room for a restart and for `STEP_STONES`.
        episodes: `(games,)` of `EPISODE`.
        view_caches: `(games, rows)`.
        settings: One `SETTINGS`.
        pool: The `OPPONENT` rows that a restart draws from; empty for self-play.
        commands: `(games,)`.
        rewards, flags, infos: The results by field, unless they are empty: `(games,)`, `(2, games)`
            for terminated and truncated, and `(len(INFO_FIELDS), games)`.
        planes: `(games * PLANES, window, window)`, or empty. Not written if a game idles or waits.
        masks: `(games * window**2,)`, written likewise.
    """
    games, is_shared = len(episodes), len(shared) > 0
    if is_shared and thread == CALLER:
        begin_step(shared, step, games)
    outcome, done, area = 0, 0, settings[0].view_width * settings[0].view_width
    for turn in range(-(-games // CHUNK)):
        first = claim(shared, step, thread, turn) if is_shared else turn * CHUNK
        for game in range(first, min(first + CHUNK, games) if first >= 0 else first):
            board, episode, view_cache = boards[game], episodes[game], view_caches[game]
            command, following = commands[game], min(game + 1, games - 1)
            _prefetch_step(boards[following], view_caches[following], commands[following])
            obey(board, episode, view_cache, settings[0], pool, command)
            if games > _CACHED_GAMES:
                _prefetch_view(boards[following], view_caches[following])
            observation = part(planes, game, PLANES * area if len(planes) else 0)
            mask = part(masks, game, area)
            _show(board, episode, view_cache, settings[0], command, observation, mask)
            if games > _CACHED_GAMES:
                prefetch(episodes, (game + 2) * CACHE_LINE)
                _prefetch_planes(planes, following * PLANES, area)
            if len(rewards):
                _report(episode, game, rewards, flags, infos)
            outcome, done = outcome | _outcome(board, episode), done + 1
    return end_share(shared, step, thread, done, outcome) if is_shared else outcome


@kernel
def advance_one(
    board: Board,
    episodes: Episodes,
    view_cache: ViewCache,
    settings: Settings,
    pool: Pool,
    command: int,
    planes: Planes,
    mask: Mask,
) -> int:
    """`advance` for a batch of one. It is quicker to call, and to compile."""
    obey(board, episodes[0], view_cache, settings[0], pool, command)
    _show(board, episodes[0], view_cache, settings[0], command, flat(planes), mask)
    return _outcome(board, episodes[0])


@kernel
def take_actions(
    boards: Boards,
    episodes: Episodes,
    commands: Integers,
    width: int,
    outcome: int,
    actions: Integers,
    restart: bool,
    strict: bool,
) -> tuple[int, int]:
    """Make `actions` the commands; or give the first fault and its game.

    With `restart`, finished games are restarted. With `strict`, an illegal action is a fault.
    The `outcome` of the last step mostly saves a look at each game.
    """
    all_well = not strict and outcome & ~(1 << PLAYING | restart << FINISHED) == 0
    for game in range(len(actions)):
        commands[game] = actions[game]
        all_well &= (actions[game] >= 0) & (actions[game] < width * width)
    for game in range(0 if all_well else len(episodes)):
        board, episode, action = boards[game], episodes[game], actions[game]
        if episode.phase != PLAYING:
            if not (restart and episode.phase == FINISHED):
                return NEEDS_RESET, game
            commands[game] = RESTART
        elif not 0 <= action < width * width:
            return OUT_OF_RANGE, game
        elif strict and not (is_over(board) or _is_legal(board, played_cell(board, action))):
            return ILLEGAL, game
    return NO_FAULT, 0


@inline
def _prefetch_step(board: Board, view_cache: ViewCache, command: int) -> None:
    """Start to load what a game's step will need: a batch's output pushes it out of the cache."""
    state = view_cache[0]
    prefetch(view_cache, len(view_cache) * CACHE_LINE)  # the next game's `state`
    prefetch_place(board, state.stones, cell_of(state.corner, state.size, command))


@helper
def _prefetch_view(board: Board, view_cache: ViewCache) -> None:
    for at in range(layer_at(view_cache, 0), layer_at(view_cache, AXES), CACHE_LINE):
        prefetch(view_cache, at)
    for age in range(1, RECENT_STONES):
        prefetch(board, (view_cache[0].stones - age) * CACHE_LINE)


@helper
def _prefetch_planes(planes: Planes, first: int, area: int) -> None:
    """Those of both players' stones and windows, where the game's planes begin at `first`."""
    plane_bytes = area * planes.itemsize
    for at in range(0, PLAYERS * plane_bytes, CACHE_LINE):
        prefetch(planes, (first + OWN) * plane_bytes + at)
        prefetch(planes, (first + OWN_WINDOWS) * plane_bytes + at)


@kernel
def draw_symmetries(episodes: Episodes, games: Integers, symmetries: int) -> None:
    """What a restart does first, for games that are about to be given a position."""
    for index in range(len(games)):
        episodes[games[index]].symmetry = below(draw(episodes[games[index]]), symmetries)


@kernel
def give_position(board: Board, position: Board, width: int) -> None:
    """Make `board`, which has room for it, a copy of `position`."""
    empty_out(board)
    fill_from(board, position)
    for ply in range(stone_count(board) + 1):
        board[ply].view_size = 0
    catch_up(board, width)


@inline
def draw(episode: Record) -> int:
    episode.noise = wrapping_add(episode.noise, GOLDEN)
    return mix(episode.noise)


@inline
def obey(
    board: Board, episode: Record, view_cache: ViewCache, settings: Record, pool: Pool, command: int
) -> None:
    """A stone that is not due is left out. Only racing threads could give one."""
    is_action, cell = 0 <= command < settings.view_width * settings.view_width, episode.reply
    if command in (RESTART, BEGIN) or (is_action and episode.phase == FINISHED):
        _restart(board, episode, settings, pool, command == BEGIN)
        cell = NO_CELL
    elif is_action and episode.phase == PLAYING:
        episode.steps += 1
        cell = played_cell(board, command)
        is_marked = is_marked_legal(view_cache, board, command)
        episode.illegal_action = not (is_marked or is_over(board) or _is_legal(board, cell))
        if episode.illegal_action:
            _punish(episode)
            _apply_step_limit(episode, settings)
            return
    elif not (command == REPLY and episode.phase == WAITING and _is_legal(board, cell)):
        return
    _play(board, episode, settings.view_width, cell)
    _settle(board, episode)
    _apply_step_limit(episode, settings)


@helper
def _is_legal(board: Board, cell: int) -> bool:
    return legality(board, cell) == LEGAL


@helper
def _restart(board: Board, episode: Record, settings: Record, pool: Pool, is_given: bool) -> None:
    if not is_given:
        empty_out(board)
        place_view(board, settings.view_width)
        episode.symmetry = below(draw(episode), settings.symmetries)
        for _ in range(settings.opening_stones):
            place(board, opening_move(board, draw(episode)))
            place_view(board, settings.view_width)

    episode.seat = settings.seat
    if episode.seat == ANY_SEAT:
        episode.seat = now(board).mover if is_given else below(draw(episode), PLAYERS)
    episode.opponent_index = NOBODY
    chance = fraction(draw(episode))
    for index in range(len(pool)):
        if chance < pool[index].chance_so_far:
            episode.opponent_index = index
            episode.opponent_id, episode.epsilon = pool[index].id, pool[index].epsilon
            break
    episode.retries_left = settings.retries
    episode.steps = episode.terminated = episode.truncated = episode.illegal_action = 0


@inline
def _play(board: Board, episode: Record, width: int, cell: int) -> None:
    """Place a stone on `cell`, unless that is `NO_CELL`, and then those of a compiled opponent."""
    episode.phase = PLAYING
    while not is_over(board):
        if cell == NO_CELL:
            if episode.opponent_index == NOBODY or now(board).mover == episode.seat:
                break
            if episode.epsilon == IN_PYTHON:
                episode.phase = WAITING
                break
            cell = heuristic_move(board, episode.epsilon, draw(episode))
        place(board, cell)
        place_view(board, width)
        cell = NO_CELL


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
    if episode.steps and is_over(board):
        episode.phase = FINISHED
        episode.terminated = winner != NOBODY or is_full(board)
        episode.truncated = not episode.terminated
        if winner != NOBODY:
            episode.reward = 1.0 if winner == episode.seat else -1.0
    episode.current_player = now(board).mover
    if episode.opponent_index == NOBODY:
        episode.seat = episode.current_player


@inline
def _apply_step_limit(episode: Record, settings: Record) -> None:
    """As Gymnasium's `TimeLimit` does, this also truncates a step that terminates."""
    if episode.steps >= settings.most_steps and episode.phase != WAITING:
        episode.truncated, episode.phase = 1, FINISHED


@inline
def _show(
    board: Board,
    episode: Record,
    view_cache: ViewCache,
    settings: Record,
    command: int,
    planes: Planes,
    mask: Mask,
) -> None:
    if command == IDLE or episode.phase == WAITING or episode.phase == UNSTARTED:
        return
    refresh(view_cache, board)
    kept, side = settings.keeps_arrays != 0, now(board).mover
    if episode.terminated or is_over(board):
        fill_mask(mask, 1)
        view_cache[0].kept_mask = False
    else:
        write_mask(view_cache, board, mask, kept)
    if command == LOOK_ASIDE:
        side = 1 - side
    elif is_over(board) and now(board).winner == NOBODY and not is_full(board):
        side = episode.seat  # A learner bootstraps from a game that is cut off.
    if len(planes):
        write_planes(view_cache, board, side, planes, kept)


@inline
def _outcome(board: Board, episode: Record) -> int:
    cramped = 0 if has_room(board, STEP_STONES) else CRAMPED
    return 1 << episode.phase | cramped | episode.illegal_action * SOME_ILLEGAL


@inline
def _report(
    episode: Record, game: int, rewards: np.ndarray, flags: np.ndarray, infos: np.ndarray
) -> None:
    rewards[game] = episode.reward
    flags[0, game], flags[1, game] = episode.terminated, episode.truncated
    infos[0, game], infos[1, game] = episode.seat, episode.opponent_index
    infos[2, game], infos[3, game] = episode.current_player, episode.illegal_action
