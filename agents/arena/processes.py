"""The runner that spreads games over worker processes.

Workers are new interpreters. Unlike those of `multiprocessing` they never import the caller's
script, so it needs no `if __name__ == "__main__"`.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from agents.arena.players import Lineup
from agents.arena.referee import GameTask, PlayedGame
from agents.arena.runners import WorkerError, finished
from agents.arena.shipping import packed
from agents.arena.worker import IN_WORKER, send
from agents.cluster.cores import THREADS_VARIABLE, threads_for

_EXIT_SECONDS = 5.0
_BOOTSTRAP = """\
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from agents.arena.worker import serve
serve()
"""


class ProcessRunner:
    """Plays up to `workers` games at once. Processes start when needed, and last until `close`."""

    def __init__(self, lineup: Lineup, workers: int) -> None:
        self.players = lineup.players
        self._lineup, self._size = packed(lineup), workers
        self._workers: list[_Worker] = []

    def play(self, tasks: Iterable[GameTask]) -> Generator[PlayedGame]:
        busy: dict[Future[PlayedGame], _Worker] = {}
        with ThreadPoolExecutor(self._size) as threads:
            try:
                for task in tasks:
                    worker = self._free_worker(busy.values())
                    busy[threads.submit(worker.play, task)] = worker
                    while len(busy) == self._size:
                        yield from _games(busy)
                while busy:
                    yield from _games(busy)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _free_worker(self, busy: Iterable["_Worker"]) -> "_Worker":
        if idle := set(self._workers).difference(busy):
            return idle.pop()
        self._workers.append(_Worker(self._lineup, threads_for(self._size)))
        return self._workers[-1]


def _games(busy: "dict[Future[PlayedGame], _Worker]") -> Generator[PlayedGame]:
    for future in finished(busy):
        del busy[future]
        yield future.result()


class _Worker:
    def __init__(self, lineup: bytes, threads: int) -> None:
        self._unsent = [lineup]
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {IN_WORKER: "1", THREADS_VARIABLE: str(threads)},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def play(self, task: GameTask) -> PlayedGame:
        try:
            if self._unsent:
                send(self._requests, self._unsent.pop())
            send(self._requests, task)
            answer = pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkerError(f"a worker died in game {task.index + 1} ({self._fate()})") from None
        if isinstance(answer, str):
            raise WorkerError(f"a worker could not play game {task.index + 1}: {answer}")
        return answer

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()
        self._answers.close()

    def _fate(self) -> str:
        try:
            code = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "it stopped answering"
        return f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"
