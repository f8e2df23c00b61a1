"""Plays one game, keeps its clocks and decides forfeits."""

import math
import random
import signal
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from time import perf_counter
from traceback import extract_tb, format_exception
from typing import NoReturn

import numpy as np

from agents.arena.openings import Opening, is_full
from agents.arena.settings import Clock, seat_of
from hexenv import HexGame, Policy, checks
from hexenv.policies.engines.errors import EngineError, EngineMoveError, EngineTimeoutError
from hexenv.policies.protocol import reset, tell
from hexenv.records import Record

SIX, STONE_LIMIT, FULL_BOARD = "six-in-a-row", "stone-limit", "full-board"
ERROR, ILLEGAL_MOVE, CHANGED_GAME, TIMEOUT = "error", "illegal-move", "changed-game", "timeout"
FORFEITS = (ERROR, ILLEGAL_MOVE, CHANGED_GAME, TIMEOUT)
_ENGINE_FORFEITS = {EngineTimeoutError: TIMEOUT, EngineMoveError: ILLEGAL_MOVE}

_GRACE_SECONDS = 1.0  # Past the time limit, before a bot that is still thinking is broken off.
_SETUP_SECONDS = 120.0  # For a warm-up or a reset, when the game is timed.
_LONGEST_DETAIL = 300


@dataclass(frozen=True)
class GameTask:
    """A game to play. Pairs are by seat: Player 0, then Player 1."""

    index: int
    bots: tuple[int, int]  # Places in the lineup.
    seeds: tuple[int, int]
    global_seed: int
    opening: Opening
    time_limit: float | None
    clock: Clock | None = field(default=None, kw_only=True)

    def play(self, policies: list[Policy]) -> "PlayedGame":
        """What a worker calls. A subclass may note more of the game."""
        return play_game(self, policies)


@dataclass(frozen=True)
class PlayedGame:
    """A finished game. Its record's metadata has the `reason`, and for a forfeit the `detail`.

    An exception's `message` and `traceback` can hold anything, so they are never saved or served.
    """

    index: int
    record: Record
    seconds: tuple[list[float], list[float]]  # By seat, for each turn.
    bots: tuple[int, int] = (0, 1)  # As in its task.
    message: str = ""
    traceback: str = ""

    @property
    def cause(self) -> str:
        """Of a forfeit, for the user who ran the match."""
        return ": ".join(filter(None, (self.record.metadata["detail"], self.message)))

    @property
    def winning_side(self) -> int | None:
        """0 for the match's first bot, 1 for its second, and None for a draw."""
        return None if self.record.winner is None else seat_of(self.record.winner, self.index)

    @property
    def identity(self) -> Hashable:
        """Equal for games that went exactly alike."""
        return str(self.record.setup), tuple(self.record.moves), self.record.winner


class _Forfeit(Exception):
    def __init__(
        self, seat: int, reason: str, detail: str, error: BaseException | None = None
    ) -> None:
        self.seat, self.reason, self.detail = seat, reason, detail[:_LONGEST_DETAIL]
        self.message = self.traceback = ""
        if isinstance(error, EngineError):
            self.message, self.traceback = error.said, error.log
        elif error is not None:
            self.message = str(error)[:_LONGEST_DETAIL]
            self.traceback = "".join(format_exception(error)).rstrip()


class _Alarm(BaseException):
    """Breaks into a bot that hangs. Not an `Exception`, which the bot itself might catch."""


class _Timer:
    """One seat's time in a game: what its turns took, and what the next may take."""

    def __init__(self, turn_limit: float | None, clock: Clock | None) -> None:
        self.turns: list[float] = []
        self.remaining, self.increment = clock or (math.inf, 0.0)
        self._turn_limit = turn_limit or math.inf

    @property
    def limit(self) -> float:
        return min(self._turn_limit, self.remaining)

    @property
    def overrun(self) -> str | None:
        """How the present turn has taken too long, if it has."""
        if (taken := self.turns[-1]) > self._turn_limit:
            return f"took {taken:.3g} s of a turn's {self._turn_limit:g} s"
        if taken >= self.remaining:
            return f"took {taken:.3g} s with {self.remaining:.3g} s on its clock"
        return None

    @contextmanager
    def running(self) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.turns[-1] += perf_counter() - start

    def end_turn(self) -> None:
        self.remaining = self.remaining - self.turns[-1] + self.increment


def play_game(task: GameTask, policies: list[Policy]) -> PlayedGame:
    """Play `task` to its end. Whatever a bot does wrong costs it this game and no more."""
    game = HexGame.from_dict(task.opening)
    timers = [_Timer(task.time_limit, task.clock) for _ in (0, 1)]
    seconds = timers[0].turns, timers[1].turns
    try:
        with seeded_globals(task.global_seed):
            for seat in (0, 1):
                _reset(policies[task.bots[seat]], seat, task)
            while not game.is_over:
                seat = game.current_player
                _play_turn(policies[task.bots[seat]], game, timers[seat])
    except _Forfeit as forfeit:
        notes = {"reason": forfeit.reason, "detail": forfeit.detail}
        record = Record.from_game(game, 1 - forfeit.seat, notes)
        return PlayedGame(
            task.index, record, seconds, task.bots, forfeit.message, forfeit.traceback
        )
    draw = FULL_BOARD if is_full(game) else STONE_LIMIT
    reason = draw if game.winner is None else SIX
    record = Record.from_game(game, metadata={"reason": reason})
    return PlayedGame(task.index, record, seconds, task.bots)


def warm_up(policy: Policy, task: GameTask) -> None:
    """Have `policy` play a turn that does not count, to compile or load what it needs."""
    game = HexGame.from_dict(task.opening)
    with seeded_globals(task.global_seed), suppress(_Forfeit):
        _reset(policy, game.current_player, task)
        limit = _setup_limit(task)
        if task.clock:
            with _blaming(game.current_player, limit):
                tell(policy, "set_clock", *task.clock)
        _play_turn(policy, game, _Timer(limit, None))


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random`, which simple bots draw from, and restore them after."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _setup_limit(task: GameTask) -> float:
    limit = _Timer(task.time_limit, task.clock).limit
    return max(limit, _SETUP_SECONDS)


def _reset(policy: Policy, seat: int, task: GameTask) -> None:
    with _blaming(seat, _setup_limit(task)):
        reset(policy, task.seeds[seat])


def _play_turn(policy: Policy, game: HexGame, timer: _Timer) -> None:
    """Place the mover's stones. Only the time in the policy's own methods counts."""
    seat = game.current_player
    timer.turns.append(0.0)
    if math.isfinite(timer.remaining):
        with _blaming(seat, timer.limit), timer.running():
            tell(policy, "set_clock", timer.remaining, timer.increment)
    while game.current_player == seat and not game.is_over:
        copy = game.clone()
        with _blaming(seat, timer.limit), timer.running():
            move = policy.best_move(copy)
        if overrun := timer.overrun:
            raise _Forfeit(seat, TIMEOUT, overrun)
        if copy.zhash != game.zhash or copy.moves != game.moves:
            raise _Forfeit(seat, CHANGED_GAME, "did not leave the game as it was")
        try:
            game.place(*checks.cell("a move", move))
        except TypeError as error:  # Its message quotes whatever the bot gave.
            raise _Forfeit(seat, ILLEGAL_MOVE, "gave no cell", error) from None
        except ValueError as error:
            raise _Forfeit(seat, ILLEGAL_MOVE, str(error)) from None
    timer.end_turn()


@contextmanager
def _blaming(seat: int, limit: float) -> Iterator[None]:
    """Run a bot's code. If it raises, exits or runs far past `limit`, `seat` forfeits."""
    try:
        with _alarm_after(limit + _GRACE_SECONDS):
            yield
    except EngineError as error:
        raise _Forfeit(seat, _ENGINE_FORFEITS.get(type(error), ERROR), error.cause, error) from None
    except (Exception, SystemExit, _Alarm) as error:
        if _comes_from(error, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        if _comes_from(error, _Alarm):
            raise _Forfeit(
                seat, TIMEOUT, f"was still thinking long after the {limit:.3g} s that it had"
            ) from None
        raise _Forfeit(seat, ERROR, _describe(error), error) from None


def _comes_from(error: BaseException | None, kind: type[BaseException]) -> bool:
    """Compiled code wraps what a signal handler raises in a `SystemError`."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, kind)


def _describe(error: BaseException) -> str:
    frame = extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {frame.name}, line {frame.lineno}"


@contextmanager
def _alarm_after(seconds: float) -> Iterator[None]:
    """Raise `_Alarm` in the block after `seconds`, where the system's timer is ours to use."""
    if math.isinf(seconds) or not _timer_is_free():
        yield
        return
    handler = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _timer_is_free() -> bool:
    return (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and signal.getitimer(signal.ITIMER_REAL)[0] == 0
    )


def _ring(*_: object) -> NoReturn:
    raise _Alarm
