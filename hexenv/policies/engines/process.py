"""A running engine. No wait for it is without a deadline, and nothing that it starts outlives it.

A thread serves each of its three pipes, since Windows cannot wait for a pipe with a timeout.
"""

import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import IO, Any

from hexenv.policies.engines.errors import IN_PLAY, EngineError, EngineTimeoutError
from hexenv.render import shortened

MOST_OUTPUT = 8_000_000  # bytes from one answer to the next, on both outputs together

_CHUNK = 1 << 16
_LONGEST_LINE = 4_096  # The rest of a line is not needed to judge it.
_LONGEST_QUOTE = 200
_POLL_SECONDS = 0.2
_EXIT_SECONDS = 2.0
_BYTE_ORDER_MARK = "\ufeff".encode()
# Leads the engine's process group, and ends the group when we end, even by `kill -9`.
_GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class EngineProcess:
    """The program, from its start until `kill`."""

    def __init__(self, command: Sequence[str]) -> None:
        self._owner, self._is_killed = os.getpid(), False
        self._commands: SimpleQueue[bytes | None] = SimpleQueue()
        self._chunks: SimpleQueue[bytes] = SimpleQueue()  # An empty one follows the last.
        self._lines: deque[bytes] = deque()
        self._unfinished_line = self._log = b""
        self._received = 0
        self._patience = 0.0  # The seconds that are left of the present `expect`.
        self._guard, self._process = _start(command)
        _in_background(self._write, self._process.stdin)
        _in_background(self._read, self._process.stdout, self._chunks.put)
        self._logger = _in_background(self._read, self._process.stderr, self._keep_log)

    @property
    def is_ours(self) -> bool:
        """False in a forked copy of the process that started it."""
        return os.getpid() == self._owner

    def send(self, *lines: str) -> None:
        """Any thread may. It never waits."""
        self._commands.put("".join(f"{line}\n" for line in lines).encode())

    def expect(self, word: str, seconds: float, if_silent: str = "") -> list[str]:
        """The other words of the next line that begins with `word`. Other lines are passed over.

        `if_silent` ends the error's cause if the engine writes nothing at all.
        """
        self._patience, wanted, latest = seconds, word.encode(), b""
        while self._lines or self._receive(word):
            if not (line := self._lines.popleft().removeprefix(_BYTE_ORDER_MARK).strip()):
                continue
            latest = line
            if line.startswith(b"error"):
                raise self._failure("reported an error", line)
            if line.startswith(wanted) and line.split()[0] == wanted:
                self._received = 0
                return line.decode(errors="replace").split()[1:]
        said = self._unfinished_line or latest
        cause = f"gave no {word} in {seconds:.3g} s"
        cause += ", only other output" if said else if_silent
        raise self._failure(cause, said, EngineTimeoutError)

    def quit(self) -> None:
        """Ask it to, and end whatever is then left."""
        try:
            if self.is_ours and not self._is_killed:
                self.send("quit")
                self._commands.put(None)
                self._exit_code(_EXIT_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        if self._is_killed or not self.is_ours:
            return
        self._is_killed = True
        if self._guard:
            _kill_group(self._guard)
            _kill_group(self._process)  # It may have made a group of its own.
            self._guard.communicate()
        self._process.kill()
        self._process.wait()
        self._commands.put(None)

    def _receive(self, word: str) -> bool:
        """Wait for more lines. False if the time runs out first."""
        while not self._lines:
            if self._received > MOST_OUTPUT:
                raise self._failure(f"flooded its output, with over {MOST_OUTPUT:,} bytes")
            if self._patience <= 0:
                return False
            if chunk := self._next_chunk():
                *lines, rest = (self._unfinished_line + chunk).split(b"\n")
                self._lines += filter(None, lines)
                self._unfinished_line = rest[:_LONGEST_LINE]
            elif chunk is not None and self._received <= MOST_OUTPUT:
                raise self._failure(f"{self._fate()} before its {word}")
        return True

    def _next_chunk(self) -> bytes | None:
        """Empty at the end of the output, which a child of a dead engine may hold open."""
        has_exited = self._process.poll() is not None
        start, seconds = monotonic(), min(self._patience, _POLL_SECONDS)
        try:
            return self._chunks.get(timeout=seconds)
        except Empty:
            return b"" if has_exited else None
        finally:  # If it took longer, we were suspended, which is not the engine's fault.
            self._patience -= min(monotonic() - start, seconds)

    def _fate(self) -> str:
        if (code := self._exit_code(_EXIT_SECONDS)) is None:
            return "closed its output"
        if code < 0:
            return f"died of signal {-code}, {signal.strsignal(-code)},"
        return f"exited with code {code}"

    def _exit_code(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def _failure(
        self, cause: str, said: bytes = b"", kind: type[EngineError] = EngineError
    ) -> EngineError:
        """The engine is ended first, so that its log is whole."""
        self.kill()
        self._logger.join(_POLL_SECONDS)
        log = self._log.decode(errors="replace").strip()
        line = said.decode(errors="replace") or log.rpartition("\n")[-1]
        return kind(IN_PLAY + cause, shortened(line[:_LONGEST_LINE], _LONGEST_QUOTE), log)

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:  # If it has died, the wait for its answer says so.
            for data in iter(self._commands.get, None):
                stream.write(data)
                stream.flush()

    def _read(self, stream: Any, take: Callable[[bytes], None]) -> None:
        with stream:
            while self._received <= MOST_OUTPUT and (chunk := stream.read1(_CHUNK)):
                self._received += len(chunk)
                take(chunk)
        take(b"")

    def _keep_log(self, chunk: bytes) -> None:
        self._log = (self._log + chunk)[-_LONGEST_LINE:]


def _start(
    command: Sequence[str],
) -> tuple[subprocess.Popen[bytes] | None, subprocess.Popen[bytes]]:
    """The guard, where there are process groups, and the engine."""
    pipe, guard = subprocess.PIPE, None
    if os.name == "posix":
        nowhere = subprocess.DEVNULL
        guard = subprocess.Popen(_GUARD, stdin=pipe, stdout=nowhere, process_group=0)
    try:
        group = guard.pid if guard else None
        engine = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, process_group=group
        )
    except BaseException:
        if guard:
            guard.communicate()
        raise
    return guard, engine


def _kill_group(leader: subprocess.Popen[bytes]) -> None:
    if leader.returncode is None:  # Else its number may be another's by now.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader.pid, signal.SIGKILL)


def _in_background(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
