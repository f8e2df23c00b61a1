"""A policy as an engine.

The caller's thread makes the policy and plays it. Another reads the commands, so that it can stop
a search, and can answer the host while kernels still compile.
"""

import gc
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from queue import SimpleQueue
from time import perf_counter
from typing import IO, Any

from hexenv import checks
from hexenv.checks import Cell, quote
from hexenv.engine.state import STONES_PER_TURN
from hexenv.game import HexGame
from hexenv.policies.engines.lines import (
    MILLISECONDS,
    Limits,
    added_moves,
    cells_text,
    read_position,
    with_moves,
)
from hexenv.policies.grammar import Spec, public_name
from hexenv.policies.protocol import Policy, close_all, has, reset, tell
from hexenv.policies.specs import make_policy, options_of
from hexenv.search.alphabeta import MOST_DEPTH

# Six's runner ends its whole run unless each answer comes in 30 s, Python's start included. So
# they are given after these seconds even if the policy is not ready, and its first turn waits.
SIXOK_SECONDS = 15.0
READYOK_SECONDS = 25.0

_STOP_SECONDS = 0.002  # `stop()` is repeated, since the search may not have begun.
_WARM_UP_SECONDS = 0.01
_WARM_UP = "moves 0 0 1 0 0 1"
_WARM_UP_SETUP = "setup x 0 0"  # A set-up has kernels of its own.
_ENDS_SEARCH = ("isready", "newgame", "position", "setoption", "go", "stop")


def serve(spec: str, inbox: Iterable[bytes], outbox: IO[bytes], seed: int | None = None) -> None:
    """Answer the lines of `inbox` until `quit`, or until they end."""
    player = _Player(spec, seed)
    try:
        _Session(player, outbox).run(inbox)
    finally:
        player.close()


class _Player:
    """The policy of a spec, which is made anew whenever a command changes its options."""

    def __init__(self, spec: str, seed: int | None) -> None:
        self.name, self._spec, self._seed = public_name(spec), Spec.parse(spec), seed
        self._policy: Policy | None = None
        self._made_from: Spec | None = None
        self._defaults: dict[str, Any] = {}
        self._seconds: float | None = None

    def load(self) -> None:
        """Play a turn that does not count, so that no real one's time goes on compiling."""
        self._use(self._spec)
        self._defaults = options_of(self._spec)
        read_position(_WARM_UP_SETUP.split())
        with suppress(Exception):  # If a real turn fails too, the host is told.
            self.turn(read_position(_WARM_UP.split()), _WARM_UP_SECONDS)
        self.new_game()

    def new_game(self) -> None:
        """The spec's own seed goes first, as it does in `make_policy`."""
        own = self._made_from.options.get("seed", "") if self._made_from else ""
        reset(self._policy, int(own) if own.isdecimal() else self._seed)

    @property
    def needs_stopping(self) -> bool:
        """Whether `stop` is the only way to hold it to a time."""
        return has(self._policy, "stop") and not has(self._policy, "set_time")

    def options(self) -> dict[str, str]:
        """Those that are whole numbers, which are all that the protocol lists."""
        values = {name: str(value) for name, value in self._defaults.items()} | self._spec.options
        return {name: text for name, text in values.items() if text.removeprefix("-").isdecimal()}

    def set_option(self, name: str, text: str) -> None:
        spec = replace(self._spec, options=self._spec.options | {name: text})
        self._use(spec)
        self._spec = spec

    def limit(self, limits: Limits) -> list[str]:
        """Search by their depth and nodes where the spec has such options. Gives those it took."""
        wanted = {
            "depth": ("depth", min(STONES_PER_TURN * (limits.depth or 0), MOST_DEPTH)),
            "nodes": ("sims", limits.nodes),
        }
        taken = {
            limit: (option, str(value))
            for limit, (option, value) in wanted.items()
            if value and option in self._defaults
        }
        options = self._spec.options | dict(taken.values())
        if taken:
            options.pop("time", None)
        self._use(replace(self._spec, options=options))
        return list(taken)

    def turn(self, game: HexGame, seconds: float | None) -> list[Cell]:
        assert self._policy is not None
        if seconds != self._seconds:
            tell(self._policy, "set_time", seconds)
            self._seconds = seconds
        game, mover, cells = game.clone(), game.current_player, []
        while game.current_player == mover and not game.is_over:
            cells.append(checks.cell("a move", self._policy.best_move(game.clone())))
            game.place(*cells[-1])
        return cells

    def stop(self) -> None:
        tell(self._policy, "stop")

    def close(self) -> None:
        close_all([self._policy])

    def _use(self, spec: Spec) -> None:
        if spec != self._made_from:
            policy = make_policy(str(spec), self._seed)
            close_all([self._policy], but=[policy])
            self._policy, self._made_from, self._seconds = policy, spec, None
            self.new_game()


class _Session:
    """The commands, in the order that they came."""

    def __init__(self, player: _Player, outbox: IO[bytes]) -> None:
        self._player, self._outbox, self._writing = player, outbox, threading.Lock()
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._loaded = threading.Event()
        self._answered: threading.Event | None = None  # of the latest `go`
        self._game: HexGame | None = None  # None after a position that was refused
        self._position: list[str] = []  # its words

    def run(self, inbox: Iterable[bytes]) -> None:
        threading.Thread(target=self._listen, args=[inbox], daemon=True).start()
        self._player.load()
        self._game = HexGame()
        gc.freeze()  # A collection that walked the libraries would hold up a turn, or a `stop`.
        self._loaded.set()
        for job in iter(self._jobs.get, None):
            with self._reporting_errors():
                job()

    # On the thread that reads

    def _listen(self, inbox: Iterable[bytes]) -> None:
        try:
            with suppress(OSError):  # The host is gone.
                for line in inbox:
                    words = line.decode("utf-8-sig", errors="replace").split()
                    if words[:1] == ["quit"]:
                        break
                    if words:
                        self._take(words[0], words[1:])
            self._end_search(self._answered)
        finally:
            self._jobs.put(None)

    def _take(self, command: str, words: list[str]) -> None:
        if command in _ENDS_SEARCH:
            self._end_search(self._answered)
        match command:
            case "six":
                self._loaded.wait(SIXOK_SECONDS)
                name = f"id name hexenv {self._player.name}"
                self._send(name, f"id version {version('hexenv')}", "sixok")
            case "isready":
                self._jobs.put((reached := threading.Event()).set)
                reached.wait(READYOK_SECONDS)
                self._send("readyok")
            case "go":
                self._answered = threading.Event()
                self._jobs.put(partial(self._go, words, self._answered))
            case "stop":
                pass
            case _:
                self._jobs.put(partial(self._obey, command, words))

    def _end_search(self, answered: threading.Event | None) -> None:
        while answered and not answered.is_set():
            self._player.stop()
            answered.wait(_STOP_SECONDS)

    # On the thread that plays

    def _obey(self, command: str, words: list[str]) -> None:
        match command:
            case "newgame":
                self._player.new_game()
            case "position":
                self._set_position(words)
            case "setoption":
                if len(words) != 2 or not words[0].isidentifier() or "," in words[1]:
                    raise ValueError("setoption takes a name and a value")
                self._player.set_option(*words)
            case "options":
                options = self._player.options().items()
                self._send(*(f"option {name} {value}" for name, value in options), "optionsdone")
            case _:
                raise ValueError(f"unknown command {quote(command)}")

    def _set_position(self, words: list[str]) -> None:
        """Most positions are the one before and a few more moves, which alone are then placed."""
        game, known, self._game = self._game, self._position, None
        if game and (more := added_moves(known, words)) is not None:
            self._game = with_moves(game, more)
        else:
            self._game = read_position(words)
        self._position = words

    def _go(self, words: Sequence[str], answered: threading.Event) -> None:
        """There is one `bestmove` for each `go`, whatever happens."""
        start, cells = perf_counter(), []
        with self._reporting_errors():
            try:
                cells = self._search(Limits.read(words), answered)
            finally:
                answered.set()
        if not cells:
            self._send("bestmove none")
            return
        elapsed, turn = round((perf_counter() - start) * MILLISECONDS), cells_text(cells)
        self._send(f"info time {elapsed} pv {turn}", f"bestmove {turn}")

    def _search(self, limits: Limits, answered: threading.Event) -> list[Cell]:
        if self._game is None:
            raise ValueError("there is no position to search, since the last was refused")
        taken = self._player.limit(limits)
        for name in ("depth", "nodes"):
            if getattr(limits, name) and name not in taken:
                self._send(f"info string {self._player.name} has no limit on {name} to set")
        # `set_time` would replace a limit that was taken, and the first one reached must win.
        if limits.seconds and (taken or self._player.needs_stopping):
            with self._stopping_after(limits.seconds, answered):
                return self._player.turn(self._game, None)
        return self._player.turn(self._game, limits.seconds)

    @contextmanager
    def _stopping_after(self, seconds: float, answered: threading.Event) -> Iterator[None]:
        timer = threading.Timer(seconds, self._end_search, [answered])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            answered.set()
            timer.join()

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # The host is gone.
            raise
        except ValueError as error:
            self._send(f"error {error}")
        except Exception as error:
            traceback.print_exc()
            self._send(f"error {type(error).__name__}: {error}")

    def _send(self, *lines: str) -> None:
        text = "".join(" ".join(line.split()) + "\n" for line in lines)  # No message breaks a line.
        with self._writing:
            self._outbox.write(text.encode(errors="replace"))
            self._outbox.flush()
