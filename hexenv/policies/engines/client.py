"""A program that speaks the protocol, as a policy."""

import os
import shutil
import sysconfig
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hexenv import checks
from hexenv.checks import Cell, quote
from hexenv.game import HexGame, IllegalMoveError
from hexenv.policies.engines.errors import IN_PLAY, EngineError, EngineMoveError
from hexenv.policies.engines.lines import (
    MILLISECONDS,
    MOST_LIMIT,
    Limits,
    position_line,
    read_cells,
)
from hexenv.policies.engines.process import EngineProcess
from hexenv.policies.grammar import Spec, public_name
from hexenv.policies.protocol import Timed, TurnKeeper, in_play

DEFAULT_TIME = 1.0
START_SECONDS = 30.0  # For `sixok` and for `readyok`, as in Six's runner.

_AUTO = "auto"
_FLUSH_HINT = ": an engine must flush its output after each line"


class EngineBot(Timed):
    """Asks the engine for each turn. It starts at the first game, and anew after any fault.

    Args:
        command: The program and its arguments.
        time: Seconds for a whole turn. By default 1, unless there is a `depth`, `nodes` or a
            clock. With `None`, the engine's own setting decides.
        depth: Whole turns to look ahead.
        nodes: Positions to search.
        timeout: Seconds to wait for a turn. By default 5 more than `time` or the clock, or else 60.
        settings: Whole numbers, each sent by `setoption`.
    """

    def __init__(
        self,
        command: Sequence[str],
        /,
        time: float | None = _AUTO,  # type: ignore[assignment]
        depth: int | None = None,
        nodes: int | None = None,
        timeout: float | None = None,
        **settings: int,
    ) -> None:
        self._name = public_name(str(Spec.of_engine(command)))
        self._time = None if time in (None, _AUTO) else checks.positive("time", time)
        self._limits = Limits(_limit("depth", depth), None, _limit("nodes", nodes))
        self._default_time = DEFAULT_TIME if time == _AUTO and not any(self._limits) else None
        self._timeout = None if timeout is None else checks.positive("timeout", timeout)
        self._settings = [_setting(name, value) for name, value in settings.items()]
        self._command = _resolved(command)
        self._turns = TurnKeeper()
        self._process: EngineProcess | None = None
        self._thinking: EngineProcess | None = None

    @property
    def is_running(self) -> bool:
        """False before the first game, after a fault and after `close`."""
        return self._running() is not None

    def reset(self, seed: int | None = None) -> None:
        """The protocol has no seed."""
        self._turns = TurnKeeper()
        self._forget_clock()
        if self.is_running:
            with self._talking() as process:
                _new_game(process)
        else:
            self._start()

    def best_move(self, game: HexGame) -> Cell:
        if in_play(game).board_radius:
            raise ValueError(
                f"{self!r} cannot play with board_radius={game.board_radius}: "
                "the engine protocol has no way to say that the board is bounded"
            )
        return self._turns.next_stone(game, self._turn)

    def stop(self) -> None:
        """From another thread: have the engine answer the turn under way at once."""
        if process := self._thinking:
            process.send("stop")

    def close(self) -> None:
        """End the program. A further game starts it again."""
        process, self._process = self._process, None
        if process:
            self._finalizer.detach()
            process.quit()

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts a process of its own."""
        return vars(self) | dict.fromkeys(("_process", "_thinking", "_finalizer"))

    def __repr__(self) -> str:
        return self._name

    def _turn(self, game: HexGame) -> list[Cell]:
        seconds = self._seconds or self._default_time
        limits = Limits() if self._given_time else self._limits
        if seconds:
            limits = limits._replace(
                movetime=min(max(round(seconds * MILLISECONDS), 1), MOST_LIMIT)
            )
        with self._talking() as process:
            process.send(position_line(game), limits.line())
            self._thinking = process
            words = process.expect("bestmove", self._timeout or self._patience(seconds))
            return _checked_turn(words, game)

    def _running(self) -> EngineProcess | None:
        return self._process if self._process and self._process.is_ours else None

    def _start(self) -> EngineProcess:
        try:
            self._process = EngineProcess(self._command)
        except OSError as error:
            raise EngineError(f"the program could not be run: {error.strerror}") from None
        self._finalizer = weakref.finalize(self, self._process.quit)
        try:
            with self._talking() as process:
                patience = max(START_SECONDS, self._timeout or 0)
                process.send("six")
                process.expect("sixok", patience, _FLUSH_HINT)
                process.send(*self._settings)
                _new_game(process, patience)
                return process
        except EngineError as error:
            raise EngineError(f"at its start, {error.cause}", error.said, error.log) from None

    @contextmanager
    def _talking(self) -> Iterator[EngineProcess]:
        """After any exception, Ctrl-C included, its next line could answer an old question."""
        process = self._running() or self._start()
        try:
            yield process
        except BaseException:
            process.kill()
            self.close()
            raise
        finally:
            self._thinking = None


def _new_game(process: EngineProcess, patience: float = START_SECONDS) -> None:
    process.send("newgame", "isready")
    process.expect("readyok", patience)


def _checked_turn(words: list[str], game: HexGame) -> list[Cell]:
    """As in Six's runner, a stone that ends the game ends the turn, whatever follows it."""
    said, later = quote(" ".join(["bestmove", *words])), game.clone()
    try:
        cells = [] if words == ["none"] else read_cells(words)
    except ValueError:
        raise EngineMoveError(
            f"{IN_PLAY}gave a bestmove that is not cells, as Q R Q R", said
        ) from None
    fault = f"gave a turn of length {len(cells)}, not {game.stones_left}"
    if len(cells) <= game.stones_left:
        try:
            for count, cell in enumerate(cells, 1):
                later.place(*cell)
                if later.is_over or count == game.stones_left:
                    return cells[:count]
        except IllegalMoveError as error:
            fault = f"gave an illegal move: {error}"
    if game._is_set_up:
        fault += ". The game has a set-up, which older engines skip"
    raise EngineMoveError(IN_PLAY + fault, said)


def _limit(name: str, value: Any) -> int | None:
    return None if value is None else checks.integer(name, value, 1, MOST_LIMIT)


def _setting(name: str, value: Any) -> str:
    if type(value) is not int:
        raise ValueError(
            f"engine has no option {name!r}; its options: time, depth, nodes, timeout, "
            f"and the engine's own, which are whole numbers, unlike {quote(value)}"
        )
    return f"setoption {name} {value}"


def _resolved(command: Sequence[str]) -> list[str]:
    """With the program's path. Python's own scripts are found in an environment not activated."""
    if not command:
        raise ValueError("name the engine's command, as in engine:./sixengine")
    program, *arguments = (os.path.expanduser(word) for word in command)  # noqa: PTH111
    found = shutil.which(program) or shutil.which(program, path=sysconfig.get_path("scripts"))
    if found is None:
        raise FileNotFoundError(f"there is no program {quote(program)} to run{_advice(program)}")
    return [os.fspath(Path(found).absolute()), *arguments]


def _advice(program: str) -> str:
    if "=" in program:
        return ": options go in front, each with a comma, as in engine:time=0.1,./sixengine"
    if Path(program).is_file():
        if os.access(program, os.X_OK):
            return f": for the one in this folder, write ./{program}"
        return ': the file is not executable, so name what runs it, as in "engine:python bot.py"'
    if program.isidentifier() and Path("engine.py").is_file():
        return f": for a class or function in engine.py, write engine.py:{program}"
    return ""
