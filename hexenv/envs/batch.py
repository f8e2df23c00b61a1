"""A batch of games and their episodes: everything the environments do but their interfaces."""

import threading
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from hexenv import checks
from hexenv.checks import Cell
from hexenv.engine import calls
from hexenv.engine.canvas import CANVAS
from hexenv.engine.cells import ORIGIN, Cells, pack, unpack
from hexenv.engine.planes import PLANES, Mask, Planes
from hexenv.engine.state import DEFAULT_RADIUS, NOBODY, copy_of, new_boards
from hexenv.engine.symmetry import IDENTITY, SYMMETRIES, inverse, transform_cell
from hexenv.envs.episodes import (
    ANY_SEAT,
    EPISODE,
    IDLE,
    LOOK,
    LOOK_ASIDE,
    NEEDS_RESET,
    NO_FAULT,
    OPPONENT,
    REPLY,
    RETRIES,
    UNSTARTED,
    WAITING,
)
from hexenv.envs.opponents import Opponents
from hexenv.envs.options import Options
from hexenv.envs.stepping import OnThreads, bound_advance, bound_take_actions
from hexenv.game import HexGame, IllegalMoveError
from hexenv.view import cell_of_action

STATE_VERSION = 1
NO_START: Cells = np.empty(0, np.int64)

_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)
_FIRST_CAPACITY = 255
_STEP_STONES = 3  # the learner's stone and the opponent's turn


class Batch:
    """Games that `run` steps together, by the `commands` of `episodes.advance`.

    Attributes:
        episodes: An `EPISODE` row for each game, which holds the results of the last run.
        commands: The rows' commands. A run leaves them all `IDLE`.
        first_command: The first of them, in a form that is quicker to set.
        report: The rows as bytes.
        waiting: How many games wait for an opponent in Python.
    """

    def __init__(self, size: int, options: Options, threads: int = 1) -> None:
        self.options = options
        self.opponents = Opponents()
        self.episodes = np.zeros(size, EPISODE)
        self.commands = self.episodes["command"]
        self.commands[:] = IDLE
        self.first_command = self.commands[:1].data.cast("B").cast("q")
        self.report = self.episodes.view(np.uint8).data
        self.episodes["window"] = options.window
        self.episodes["chosen_seat"] = ANY_SEAT if options.seat == "random" else options.seat
        self.episodes["opening_stones"] = options.opening_stones
        self.episodes["symmetries"] = SYMMETRIES if options.random_symmetry else 1
        self.episodes["retries"] = RETRIES if options.illegal == "retry" else 0
        self.episodes["noise"] = np.random.default_rng().integers(1 << 63, size=size)
        self.waiting = 0
        self._lock = threading.Lock()

        capacity = min(options.stone_limit, _FIRST_CAPACITY)
        self._boards = new_boards(size, capacity, options.stone_limit, DEFAULT_RADIUS)
        self._canvases = np.zeros(size, CANVAS)
        self._planes_shape = (size, PLANES, options.window, options.window)
        self._masks_shape = (size, options.window**2)
        self._threads = min(threads, size)
        self._advance = OnThreads(self._threads) if self._threads > 1 else bound_advance()
        self._reserve(options.opening_stones)

    def seed(self, game: int, seed: int) -> None:
        self.episodes["noise"][game] = np.random.default_rng(seed).integers(1 << 63)

    def policy_seed(self, game: int) -> int:
        """A seed for a policy that follows from the game's own, and leaves that as it is."""
        return int(self.episodes["noise"][game]) % (1 << 32)

    def set_opponent(self, opponent: Any, weights: Any = None) -> None:
        episodes = self.episodes
        playing = (episodes["phase"] != UNSTARTED) & (episodes["opponent_index"] != NOBODY)
        in_play = set(episodes["opponent_id"][playing].tolist())
        self.opponents.replace(opponent, weights, in_play, self.policy_seed(0))

    # Stepping

    def run(
        self, start: Cells = NO_START, into: tuple[Planes, Mask] | None = None
    ) -> tuple[Planes, Mask]:
        """Carry out the commands, by default into new arrays. Games may be left to `answer`."""
        planes = into[0] if into else np.empty(self._planes_shape, _FLOAT)
        masks = into[1] if into else np.empty(self._masks_shape, _BYTE)
        with self._lock:  # The kernel releases the GIL.
            if start is not NO_START:
                self._reserve(len(start))
            pool = self.opponents.pool
            self.waiting, most_stones = self._advance(
                self._boards, self.episodes, self._canvases, pool, start, planes, masks
            )
            if most_stones > self._room_until:
                self._reserve(2 * most_stones)
        return planes, masks

    def answer(self, planes: Planes, masks: Mask) -> None:
        """Play the stones of the opponents that are not built in, until no game waits."""
        episodes = self.episodes
        while self.waiting:
            waiting = np.flatnonzero(episodes["phase"] == WAITING)
            ids, replies = episodes["opponent_id"][waiting], episodes["reply"]
            for id_ in np.unique(ids).tolist():
                games = waiting[ids == id_]
                if search := self.opponents.compiled_search(id_):
                    with self._lock:
                        replies[games] = search(self._boards, games, episodes["noise"][games])
                    continue
                cells = self.opponents.ask(id_, [self.game(game) for game in games], self.options)
                for game, cell in zip(games, cells, strict=True):
                    replies[game] = transform_cell(pack(*cell), self._symmetry(game))
            self.commands[waiting] = REPLY
            self.run(into=(planes, masks))

    def look(self, aside: bool = False) -> tuple[Planes, Mask]:
        """The present observations and masks, as new arrays; `aside`, the waiting player's."""
        self._require_playable()
        self.commands[:] = LOOK_ASIDE if aside else LOOK
        return self.run()

    def take_actions(self, actions: Cells, restart: bool) -> None:
        """Make `actions` the commands, or raise. With `restart`, finished games are restarted."""
        strict = self.options.illegal == "raise"
        fault, game = bound_take_actions()(self._boards, self.episodes, actions, restart, strict)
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
        if (self.episodes["phase"] == WAITING).any():
            raise ResetNeeded("the opponent failed to move: call reset()")
        if not self.episodes["phase"].all():
            raise ResetNeeded("call reset() first")

    # One game, in its true coordinates

    def game(self, game: int) -> HexGame:
        """A copy of a game."""
        with self._lock:
            seen = HexGame._around(copy_of(self._boards[game]), self.options.max_stones)
        symmetry = self._symmetry(game)
        return seen if symmetry == IDENTITY else seen.transformed(inverse(symmetry))

    def action_to_cell(self, game: int, action: int) -> Cell:
        seen = cell_of_action(self.view_origin(game), self.options.window, action)
        if self._boards[game]["stones"][0] == 0:
            return unpack(ORIGIN)
        return unpack(int(transform_cell(pack(*seen), inverse(self._symmetry(game)))))

    def view_origin(self, game: int) -> Cell:
        """The cell of action 0, as the learner sees the board."""
        if self.episodes["phase"][game] == UNSTARTED:
            raise ResetNeeded("call reset() first")
        board = self._boards[game]
        return unpack(int(board["corner"][board["stones"][0]]))

    def _symmetry(self, game: int) -> int:
        return int(self.episodes["symmetry"][game])

    # Memory and threads

    def close(self) -> None:
        if isinstance(self._advance, OnThreads):
            self._advance.close()

    def _reserve(self, stones: int) -> None:
        """Make room for `stones` and one more step."""
        limit, capacity = self.options.stone_limit, self._boards.shape[1] - 1
        if capacity < min(stones + _STEP_STONES, limit):
            capacity = min(stones + _STEP_STONES, limit)
            self._boards = calls.resized(self._boards, capacity)
        self._room_until = limit if capacity == limit else capacity - _STEP_STONES

    # Pickles hold moves and named values, so that they outlive changes to the arrays' layout.

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": STATE_VERSION,
            "options": asdict(self.options),
            "threads": self._threads,
            "policies": self.opponents.policies,
            "pool": _columns(self.opponents.pool),
            "episodes": _columns(self.episodes),
            "moves": [HexGame._around(board, None).moves for board in self._boards],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > STATE_VERSION:
            raise ValueError("this environment was pickled by a newer hexenv: upgrade to load it")
        Batch.__init__(self, len(state["moves"]), Options(**state["options"]), state["threads"])
        self.opponents.policies = state["policies"]
        self.opponents.pool = np.zeros(len(state["pool"]["id"]), OPPONENT)
        _fill(self.opponents.pool, state["pool"].items())
        _fill(self.episodes, state["episodes"].items())
        self.waiting = int(np.count_nonzero(self.episodes["phase"] == WAITING))
        self._reserve(max(map(len, state["moves"])))
        for board, moves in zip(self._boards, state["moves"], strict=True):
            for q, r in moves:
                calls.try_place(board, q, r)
            calls.aim_view(board, self.options.window)


def _columns(rows: np.ndarray) -> dict[str, list[Any]]:
    return {name: rows[name].tolist() for name in rows.dtype.names or ()}


def _fill(rows: np.ndarray, columns: Iterable[tuple[str, list[Any]]]) -> None:
    for name, values in columns:
        rows[name] = values
