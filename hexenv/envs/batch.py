"""A batch of games and their episodes: everything the environments do but their interfaces."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy import empty

from hexenv import checks
from hexenv.batch import GameBatch
from hexenv.checks import Cell
from hexenv.engine import batched
from hexenv.engine.board import at_least, bounded, with_room
from hexenv.engine.cells import AXES, ORIGIN, Cells, Integers, pack, unpack
from hexenv.engine.jit.memory import aligned_zeros
from hexenv.engine.lines import count_outer
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    FEW_SLOTS,
    NOBODY,
    PLY,
    Boards,
    board_rows,
    copy_of,
    has_setup,
    new_boards,
)
from hexenv.engine.symmetry import IDENTITY, MATRICES, SYMMETRIES, inverse, transform_cell
from hexenv.engine.view.cache import VIEW_CACHE, new_view_caches, view_cache_rows
from hexenv.engine.view.planes import PLANES, Mask, Planes
from hexenv.envs.episodes import (
    ANY_SEAT,
    BEGIN,
    CRAMPED,
    EPISODE,
    IDLE,
    IN_PYTHON,
    LOOK,
    LOOK_ASIDE,
    NEEDS_RESET,
    NO_FAULT,
    OPPONENT,
    REPLY,
    RETRIES,
    SETTINGS,
    SOME_ILLEGAL,
    STEP_STONES,
    UNSTARTED,
    WAITING,
    Settings,
    bound_advance,
    bound_advance_one,
    bound_take_actions,
    draw_symmetries,
    give_position,
)
from hexenv.envs.opponents import Opponents, refereeing
from hexenv.envs.options import Options
from hexenv.envs.threads import ALONE, CALLER, Team, usable_threads
from hexenv.game import HexGame, IllegalMoveError
from hexenv.policies import protocol
from hexenv.view import action_of_cell, cell_of_action

Results = tuple[np.ndarray, np.ndarray, np.ndarray]  # the rewards, flags and infos of `advance`

STATE_VERSION = 3
NO_RESULTS: Results = np.empty(0), np.empty((0, 0), bool), np.empty((0, 0), np.int64)
SOME_WAIT = 1 << WAITING  # in an outcome
NEEDS_ANSWER = SOME_WAIT | SOME_ILLEGAL

_BYTE = np.dtype(np.int8)
_FIRST_CAPACITY = 255
_UNKNOWN = -1  # An outcome with every bit set, for a run that may have been interrupted.
_NEEDS_LOCK = CRAMPED | SOME_WAIT  # The boards will grow, or a step is still under way.
_CENTRAL_OPENING = 4  # So many stones of an opening cannot leave the centre's line table.
_FORFEITS_TO_WARN = 10  # The libraries' checkers, which ignore the mask, stay below this.
_MASK_ADVICE = (
    f"{_FORFEITS_TO_WARN} episodes were forfeited by an illegal action, so the learner seems to "
    'ignore the action mask. Choose among the actions that {}["action_mask"] marks; with '
    "Stable-Baselines3, use sb3_contrib.MaskablePPO. If it cannot mask, make the env with "
    'illegal="retry"'
)


class Batch:
    """Games that `run` steps together, by the `commands` of `episodes.advance`.

    Observations and masks have no axis for the games, which follow one another. So a batch of one
    gives just what a single env hands out.

    Attributes:
        episodes: An `EPISODE` row for each game, which holds the results of the last run.
        commands: What the next run does with each game.
        report: The rows as bytes.
        outcome: That of the last run.
    """

    def __init__(self, size: int, options: Options, threads: int = 1) -> None:
        checks.fits_in_memory(size, "envs", bytes_per_game(options))
        self.options = options
        self.opponents = Opponents()
        self.episodes = aligned_zeros(size, EPISODE)
        self.episodes["noise"] = np.random.default_rng().integers(1 << 63, size=size)
        self.commands = np.full(size, IDLE, np.int64)
        self.report = self.episodes.view(np.uint8).data
        self._epsilons = self.episodes["epsilon"]
        self.outcome = _UNKNOWN
        self._lock = threading.Lock()
        self._forfeits = 0

        capacity = min(options.stone_limit, _FIRST_CAPACITY)
        boards = new_boards(size, capacity, options.stone_limit, DEFAULT_RADIUS, FEW_SLOTS)
        self._boards = bounded(boards, options.board_radius)
        self._view_caches = new_view_caches(size, options.window)
        self._dtype = np.dtype(options.dtype)
        self._planes_shape = (size * PLANES, options.window, options.window)
        self._masks_size = size * options.window**2
        self._no_planes = np.empty((0, 0, 0), self._dtype)
        self._kept: tuple[Planes, Mask] | None = None  # with `copy=False`, what every run writes
        self._read_only: tuple[Planes, Mask] | None = None
        if not options.copy:
            planes = aligned_zeros(self._planes_shape, self._dtype)
            self._kept = planes, aligned_zeros(self._masks_size, _BYTE)
            self._read_only = self.by_game(*self._kept)
            for array in self._read_only:
                array.setflags(write=False)  # A step rewrites only what it knows to have changed.

        self._threads, usable = threads, usable_threads(threads, size)
        self._team = Team(bound_advance(self._dtype), usable, size) if usable > 1 else None
        opening = options.opening_stones
        self._reserve(opening, max(opening - _CENTRAL_OPENING, 0))

    def seed(self, game: int, seed: int) -> None:
        self.episodes["noise"][game] = np.random.default_rng(seed).integers(1 << 63)

    def policy_seed(self, game: int) -> int:
        """A seed for a policy that follows from the game's own, and leaves that as it is."""
        return int(self.episodes["noise"][game]) % (1 << 32)

    def reset_opponent(self) -> None:
        """Tell the first game's opponent that a new game begins, unless the kernel plays for it."""
        if self._epsilons[0] == IN_PYTHON:
            policy = self.opponents.policies[self.episodes["opponent_id"][0]]
            protocol.reset(policy, self.policy_seed(0))

    def set_opponent(self, opponent: Any, weights: Any = None) -> None:
        episodes = self.episodes
        playing = (episodes["phase"] != UNSTARTED) & (episodes["opponent_index"] != NOBODY)
        in_play = set(episodes["opponent_id"][playing].tolist())
        self.opponents.replace(opponent, weights, in_play, self.policy_seed(0))
        self._unbind()

    # Stepping

    def positions_from(self, reset_options: Any, envs: int | None = None) -> list[HexGame]:
        return self.options.start_from(reset_options, envs)

    def start(self, games: Integers, positions: Sequence[HexGame]) -> None:
        """Have the next run begin `games` each from its own position, or all from one."""
        draw_symmetries(self.episodes, games, SYMMETRIES if self.options.random_symmetry else 1)
        seen = cache(lambda index, symmetry: _image(positions[index], symmetry))
        indices = games.tolist() if len(positions) > 1 else [0] * len(games)
        self._give(games, list(map(seen, indices, self.episodes["symmetry"][games].tolist())))
        self.commands[games] = BEGIN

    def _give(self, games: Iterable[int], positions: Sequence[HexGame]) -> None:
        cells = [position._cells() for position in set(positions)]
        with self._lock:
            self._reserve(max(map(len, cells)), max(map(count_outer, cells)))
            for game, position in zip(games, positions, strict=True):
                give_position(self._boards[game], position._board, self.options.window)

    def run(
        self, into: tuple[Planes, Mask] | None = None, results: Results = NO_RESULTS
    ) -> tuple[Planes, Mask]:
        """Carry out the commands, into new arrays or the kept ones. Games may be left to `answer`.

        `into` is what an earlier run of this step gave.
        """
        planes, masks = into or self._kept or self._new_arrays()
        with self._lock:  # The kernel releases the GIL.
            if self.outcome & CRAMPED:
                self._take(with_room(self._boards, STEP_STONES))
            self.outcome = _UNKNOWN
            if results is NO_RESULTS and len(self.commands) == 1:
                self.outcome = self._advance_one(self.commands[0], planes, masks)
            else:
                self.outcome = self._advance(*results, planes, masks)
        return planes, masks

    def act(self, command: int) -> tuple[Planes, Mask]:
        """`run` with one command, for a batch of one. This is the single envs' hot path."""
        planes, mask = empty(self._planes_shape, self._dtype), empty(self._masks_size, _BYTE)
        if self.outcome & _NEEDS_LOCK:
            self.commands[0] = command
            return self.run(into=(planes, mask))
        self.outcome = _UNKNOWN
        self.outcome = self._advance_one(command, planes, mask)
        return planes, mask

    def by_game(self, planes: Planes, masks: Mask) -> tuple[Planes, Mask]:
        """What a run gave, with an axis for the games. Kept arrays are read-only."""
        width = self.options.window
        return self._read_only or (
            planes.reshape(-1, PLANES, width, width),
            masks.reshape(-1, width * width),
        )

    def _new_arrays(self) -> tuple[Planes, Mask]:
        return empty(self._planes_shape, self._dtype), empty(self._masks_size, _BYTE)

    def answer(self, planes: Planes, masks: Mask, results: Results = NO_RESULTS) -> None:
        """Play the stones of the opponents that are not built in, until no game waits.

        This also tells a learner that keeps forfeiting about the mask.
        """
        episodes = self.episodes
        forfeited = self.outcome & SOME_ILLEGAL and self.options.illegal == "forfeit"
        while self.outcome & SOME_WAIT:
            waiting = np.flatnonzero(episodes["phase"] == WAITING)
            ids, replies = episodes["opponent_id"][waiting], episodes["reply"]
            for id_ in sorted(set(ids.tolist())):
                games = waiting[ids == id_]
                if self.opponents.batched(id_):
                    replies[games] = self._batched_replies(id_, games)
                    continue
                cells = self.opponents.ask(id_, [self.game(game) for game in games], self.options)
                for game, cell in zip(games, cells, strict=True):
                    replies[game] = transform_cell(pack(*cell), self._symmetry(game))
            self.commands[:] = np.where(episodes["phase"] == WAITING, REPLY, IDLE)
            self.run(into=(planes, masks), results=results)
        if forfeited and self._forfeits < _FORFEITS_TO_WARN:
            self._forfeits += int(episodes["illegal_action"].sum())
            if self._forfeits >= _FORFEITS_TO_WARN:
                holder = "observation" if self.options.mask_in_observation else "info"
                warnings.warn(_MASK_ADVICE.format(holder), stacklevel=1)  # Python shows it once.

    def _batched_replies(self, id_: int, games: Integers) -> Cells:
        """The legal stones of a policy that has `best_moves_in_batch`."""
        seeds, cells = self.episodes["noise"][games], np.empty(len(games), np.int64)
        pairs = self.opponents.ask_batched(id_, self._copies(games), seeds)
        if batched.direct.pack_replies(self._boards, games, pairs, cells) >= 0:
            with refereeing(self.opponents.policies[id_]):
                self._copies(games).place(pairs)
        return cells

    def _copies(self, games: Integers) -> GameBatch:
        """Some of the games, as the learner sees them."""
        with self._lock:
            batch = GameBatch._gathered(self._boards, self._view_caches, games, self.options.window)
        batch._games = np.zeros((len(games), 2), np.int32)
        batch._games[:, 0] = self.options.max_stones or 0
        batch._games[:, 1] = has_setup(batch._boards)
        batched.direct.place_views(batch._boards, batch.window)
        return batch

    def look(self, aside: bool = False) -> tuple[Planes, Mask]:
        """The present observations and masks; `aside`, those of the waiting player."""
        self._require_playable()
        self.commands[:] = LOOK_ASIDE if aside else LOOK
        return self.run()

    def masks(self) -> Mask:
        """The present masks alone, `by_game`."""
        self._require_playable()
        self.commands[:] = LOOK
        masks = self._kept[1] if self._kept else empty(self._masks_size, _BYTE)
        return self.by_game(*self.run(into=(self._no_planes, masks)))[1]

    def take_actions(self, actions: Integers, restart: bool) -> None:
        """Make `actions` the commands, or raise. With `restart`, finished games are restarted."""
        options = self.options
        state = self._boards, self.episodes, self.commands, options.window, self.outcome
        fault, game = bound_take_actions()(*state, actions, restart, options.illegal == "raise")
        if fault == NO_FAULT:
            return
        where = f" in env {game}" if len(self.episodes) > 1 else ""
        if fault == NEEDS_RESET:
            self._require_playable()
            raise ResetNeeded(f"the episode{where} is over: call reset()")
        action = checks.integer(f"action{where}", actions[game], 0, self.options.window**2 - 1)
        refusal = f"action {action}{where} is illegal"
        try:
            self.game(game).place(*self.action_to_cell(game, action))
        except IllegalMoveError as error:
            refusal += f": {error}"
        raise IllegalMoveError(refusal)

    def _require_playable(self) -> None:
        if not self.outcome & (SOME_WAIT | 1 << UNSTARTED):
            return
        if (self.episodes["phase"] == WAITING).any():
            raise ResetNeeded("the opponent failed to move: call reset()")
        if not self.episodes["phase"].all():
            raise ResetNeeded("call reset() first")

    def views(self) -> tuple[Boards, Integers]:
        """The boards as the learner sees them, with their views placed; and their symmetries."""
        self._require_playable()
        return self._boards, self.episodes["symmetry"].astype(np.int64)

    # One game, in its true coordinates

    def game(self, game: int) -> HexGame:
        """A copy of a game."""
        if self._symmetry(game) != IDENTITY and not has_setup(self._boards[game]):
            copy = HexGame(**self.options.rules)
            self.update(copy, game)
            return copy
        return _image(self._as_seen(game), inverse(self._symmetry(game)))

    def _as_seen(self, game: int) -> HexGame:
        with self._lock:
            board = copy_of(self._boards[game])
        return HexGame._around(board, self.options.max_stones, bool(has_setup(board)))

    def update(self, copy: HexGame, game: int) -> None:
        """Bring a copy of a game up to date."""
        with self._lock:
            copy._follow(self._boards[game], inverse(self._symmetry(game)))

    def action_to_cell(self, game: int, action: int) -> Cell:
        seen = cell_of_action(self._view_origin(game), self.options.window, action)
        if self._boards[game]["stones"][0] == 0 and not self.options.board_radius:
            return unpack(ORIGIN)
        return unpack(int(transform_cell(pack(*seen), inverse(self._symmetry(game)))))

    def cell_to_action(self, game: int, cell: Cell) -> int | None:
        q, r = checks.cell("cell", cell)
        matrix = MATRICES[self._symmetry(game)].tolist()
        q, r = (along_q * q + along_r * r for along_q, along_r in matrix)
        return action_of_cell(self._view_origin(game), self.options.window, (q, r))

    def _view_origin(self, game: int) -> Cell:
        """The cell of action 0, as the learner sees the board."""
        if self.episodes["phase"][game] == UNSTARTED:
            raise ResetNeeded("call reset() first")
        board = self._boards[game]
        return unpack(int(board["corner"][board["stones"][0]]))

    def _symmetry(self, game: int) -> int:
        return int(self.episodes["symmetry"][game])

    # Memory and threads

    def close(self) -> None:
        self.opponents.close()
        if self._team:
            self._team.close()

    def _reserve(self, stones: int, outer: int) -> None:
        """Make room for games of `stones`, so many of them outside the centre, and for a step."""
        self._take(at_least(self._boards, stones + STEP_STONES, AXES * (outer + STEP_STONES)))

    def _take(self, boards: Boards) -> None:
        if boards is not self._boards:
            self._boards = boards
            self._unbind()

    # The kernels, with the arguments that stay the same from step to step.

    @cached_property
    def _advance(self) -> Callable[..., int]:
        kernel = self._team or partial(bound_advance(self._dtype), ALONE, 0, CALLER)
        state = self._boards, self.episodes, self._view_caches, settings_of(self.options)
        return partial(kernel, *state, self.opponents.pool, self.commands)

    @cached_property
    def _advance_one(self) -> Callable[..., int]:
        state = self._boards[0], self.episodes, self._view_caches[0], settings_of(self.options)
        return partial(bound_advance_one(self._dtype), *state, self.opponents.pool)

    def _unbind(self) -> None:
        for name in ("_advance", "_advance_one"):
            vars(self).pop(name, None)

    # Pickles hold moves and named values, so that they outlive changes to the arrays' layout.

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": STATE_VERSION,
            "options": asdict(self.options),
            "threads": self._threads,
            "policies": self.opponents.policies,
            "pool": _columns(self.opponents.pool),
            "episodes": _columns(self.episodes),
            "games": [self._as_seen(game).to_dict() for game in range(len(self._boards))],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > STATE_VERSION:
            raise ValueError("this environment was pickled by a newer hexenv: upgrade to load it")
        options, episodes = Options(**state["options"]), state["episodes"]
        if state["version"] == 1:  # It knew only whether a step had been taken.
            episodes = episodes | {"steps": episodes["begun"]}
        if state["version"] < 3:  # Those knew no set-ups and no puzzles.
            episodes = episodes | {"last_stone": 0}
            state = state | {"games": [{"moves": moves} for moves in state["moves"]]}
        games = [HexGame.from_dict(game | options.rules) for game in state["games"]]
        Batch.__init__(self, len(games), options, state["threads"])
        self.opponents.policies = state["policies"]
        self.opponents.pool = np.zeros(len(state["pool"]["id"]), OPPONENT)
        _fill(self.opponents.pool, state["pool"])
        _fill(self.episodes, episodes)
        self._give(range(len(games)), games)


def _image(game: HexGame, symmetry: int) -> HexGame:
    return game if symmetry == IDENTITY else game.transformed(symmetry)


def bytes_per_game(options: Options) -> int:
    """What a game takes at the start, with the observations and masks of the steps in use."""
    rows = board_rows(min(options.stone_limit, _FIRST_CAPACITY), FEW_SLOTS)
    state = (
        rows * PLY.itemsize
        + view_cache_rows(options.window) * VIEW_CACHE.itemsize
        + EPISODE.itemsize
    )
    output = options.window**2 * (PLANES * np.dtype(options.dtype).itemsize + 1)
    return state + output * (2 if options.copy else 1)


def settings_of(options: Options) -> Settings:
    settings = {
        "view_width": options.window,
        "seat": ANY_SEAT if options.seat == "random" else options.seat,
        "opening_stones": options.opening_stones,
        "symmetries": SYMMETRIES if options.random_symmetry else 1,
        "retries": RETRIES if options.illegal == "retry" else 0,
        "most_steps": options.max_episode_steps or sys.maxsize,
        "keeps_arrays": not options.copy,
    }
    return np.array([tuple(settings[name] for name in SETTINGS.names or ())], SETTINGS)


def _columns(rows: np.ndarray) -> dict[str, list[Any]]:
    return {name: rows[name].tolist() for name in rows.dtype.names or ()}


def _fill(rows: np.ndarray, columns: dict[str, list[Any]]) -> None:
    for name in rows.dtype.names or ():
        rows[name] = columns[name]
