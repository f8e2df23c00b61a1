"""Plays one game, keeps its clocks and decides forfeits."""

import random
import signal
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter
from traceback import extract_tb, format_exception
from typing import NoReturn

import numpy as np

from agents.arena.openings import Opening, is_full
from agents.arena.settings import seat_of
from hexenv import HexGame, Policy, checks
from hexenv.policies.protocol import reset
from hexenv.records import Record

SIX, STONE_LIMIT, FULL_BOARD = "six-in-a-row", "stone-limit", "full-board"
ERROR, ILLEGAL_MOVE, CHANGED_GAME, TIMEOUT = "error", "illegal-move", "changed-game", "timeout"
FORFEITS = (ERROR, ILLEGAL_MOVE, CHANGED_GAME, TIMEOUT)

_GRACE_SECONDS = 1.0  # Past the time limit, before a bot that is still thinking is broken off.
_SETUP_SECONDS = 120.0  # For a warm-up or a reset, when there is a time limit.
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
        self.message = "" if error is None else str(error)[:_LONGEST_DETAIL]
        self.traceback = "" if error is None else "".join(format_exception(error)).rstrip()


class _Alarm(BaseException):
    """Breaks into a bot that hangs. Not an `Exception`, which the bot itself might catch."""


def play_game(task: GameTask, policies: list[Policy]) -> PlayedGame:
    """Play `task` to its end. Whatever a bot does wrong costs it this game and no more."""
    game = HexGame.from_dict(task.opening)
    seconds: tuple[list[float], list[float]] = ([], [])
    try:
        with seeded_globals(task.global_seed):
            for seat in (0, 1):
                _reset(policies[task.bots[seat]], seat, task)
            while not game.is_over:
                seat = game.current_player
                _play_turn(policies[task.bots[seat]], game, task.time_limit, seconds[seat])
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
        _play_turn(policy, game, _setup_limit(task), [])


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


def _setup_limit(task: GameTask) -> float | None:
    return None if task.time_limit is None else max(task.time_limit, _SETUP_SECONDS)


def _reset(policy: Policy, seat: int, task: GameTask) -> None:
    with _blaming(seat, _setup_limit(task)):
        reset(policy, task.seeds[seat])


def _play_turn(policy: Policy, game: HexGame, limit: float | None, clock: list[float]) -> None:
    """Place the mover's stones, and add the time it thought to `clock`."""
    seat = game.current_player
    clock.append(0.0)
    while game.current_player == seat and not game.is_over:
        copy = game.clone()
        with _blaming(seat, limit):
            start = perf_counter()
            try:
                move = policy.best_move(copy)
            finally:
                clock[-1] += perf_counter() - start
        if limit is not None and clock[-1] > limit:
            raise _Forfeit(seat, TIMEOUT, f"took {clock[-1]:.3g} s of a turn's {limit:g} s")
        if copy.zhash != game.zhash or copy.moves != game.moves:
            raise _Forfeit(seat, CHANGED_GAME, "did not leave the game as it was")
        try:
            game.place(*checks.cell("a move", move))
        except TypeError as error:  # Its message quotes whatever the bot gave.
            raise _Forfeit(seat, ILLEGAL_MOVE, "gave no cell", error) from None
        except ValueError as error:
            raise _Forfeit(seat, ILLEGAL_MOVE, str(error)) from None


@contextmanager
def _blaming(seat: int, limit: float | None) -> Iterator[None]:
    """Run a bot's code. If it raises, exits or runs far past `limit`, `seat` forfeits."""
    try:
        with _alarm_after(None if limit is None else limit + _GRACE_SECONDS):
            yield
    except (Exception, SystemExit, _Alarm) as error:
        if _comes_from(error, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        if _comes_from(error, _Alarm):
            raise _Forfeit(seat, TIMEOUT, f"was still thinking long after {limit:g} s") from None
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
def _alarm_after(seconds: float | None) -> Iterator[None]:
    """Raise `_Alarm` in the block after `seconds`, where the system's timer is ours to use."""
    if seconds is None or not _timer_is_free():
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
