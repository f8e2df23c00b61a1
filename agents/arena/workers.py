"""Where games run: in this process, in worker processes, or on Ray. Untimed ones come out alike.

Workers are new interpreters. Unlike those of `multiprocessing` they never import the caller's
script, so it needs no `if __name__ == "__main__"`. They are not loky's, whose workers outlive
a killed parent and share its process group, so that Ctrl-C breaks into them while they start.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from agents.arena.players import Lineup
from agents.arena.referee import GameTask, PlayedGame, warm_up
from agents.cluster.cores import THREADS_VARIABLE, threads_for
from agents.cluster.streams import take_standard_streams
from agents.loading import CPU
from hexenv.policies.engines.client import EngineBot
from hexenv.policies.protocol import close_all

MOST_WORKERS = 1024

_IN_WORKER = "HEXENV_ARENA_WORKER"  # The environment variable that marks a worker.
_POLL_SECONDS = 0.2  # Windows delivers Ctrl-C only between waits.
_EXIT_SECONDS = 5.0
_GAMES_PER_RAY_CPU = 2  # One is queued behind each, so that no CPU waits for this process.
_BOOTSTRAP = """\
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from agents.arena.workers import serve
serve()
"""

Runner = Callable[[Iterable[GameTask]], Iterator[PlayedGame]]  # The games may come in any order.


class WorkerError(RuntimeError):
    """A worker process died or could not start. `result` holds the games finished until then."""

    result: Any = None


class LocalRunner:
    """Plays one game after another, right here. Every worker has one."""

    def __init__(self, lineup: Lineup) -> None:
        self._policies = lineup.policies
        self._warm: set[int] = set()

    def __call__(self, tasks: Iterable[GameTask]) -> Iterator[PlayedGame]:
        return (self.play(task) for task in tasks)

    def play(self, task: GameTask) -> PlayedGame:
        for bot in task.bots:
            if bot not in self._warm or _restarts_on_the_clock(self._policies[bot], task):
                warm_up(self._policies[bot], task)
                self._warm.add(bot)
        return task.play(self._policies)


def _restarts_on_the_clock(policy: object, task: GameTask) -> bool:
    """Unwarmed, an engine with a slow first search would be killed in every game after a fault."""
    is_timed = bool(task.clock or task.time_limit)
    return is_timed and isinstance(policy, EngineBot) and not policy.is_running


@contextmanager
def runner_for(
    lineup: Lineup, workers: int | None, ray: str | None, device: str | None = None
) -> Iterator[Runner]:
    """Leaving the block drops the games under way, closes the policies and ends the workers.

    `device` is for the lineup's `movable` bots. By default it is the CPU, or a Ray node's GPU.
    """
    with lineup:
        if ray is None and (workers or 1) == 1:
            yield LocalRunner(lineup.move_to(device or CPU))
        else:
            with _in_workers(lineup, workers, ray, device) as runner:
                yield runner


def _in_workers(
    lineup: Lineup, workers: int | None, ray: str | None, device: str | None
) -> AbstractContextManager[Runner]:
    if _IN_WORKER in os.environ:
        raise RuntimeError(
            "a worker cannot start workers of its own: in a file that workers import, "
            'put the match under if __name__ == "__main__"'
        )
    pickled = lineup.pickled()
    if ray is None:
        return _in_processes(pickled, workers or 1, device or CPU)
    prefers_gpus = lineup.names_a_gpu or (device != CPU and bool(lineup.movable))
    return _on_ray(pickled, workers, ray, device, prefers_gpus)


def _as_finished(
    submit: Callable[[GameTask], Future[PlayedGame]], most: int, tasks: Iterable[GameTask]
) -> Iterator[PlayedGame]:
    """Keeps `most` games under way. Failures come last, so that no finished game is lost."""
    waiting, busy = iter(tasks), dict[Future[PlayedGame], int]()
    while True:
        busy |= {submit(task): task.index + 1 for task in islice(waiting, most - len(busy))}
        if not busy:
            return
        done, _ = wait(busy, _POLL_SECONDS, FIRST_COMPLETED)
        for future in sorted(done, key=lambda future: future.exception() is not None):
            yield _game_of(future, busy.pop(future))


def _game_of(future: Future[PlayedGame], number: int) -> PlayedGame:
    if (error := future.exception()) is None or isinstance(error, WorkerError):
        return future.result()
    cause = f"{type(error).__name__}: {error}"
    raise WorkerError(f"a worker could not play game {number}: {cause}") from error


@contextmanager
def _on_ray(
    lineup: bytes, workers: int | None, address: str, device: str | None, prefers_gpus: bool
) -> Iterator[Runner]:
    from agents.cluster.pool import Pool

    with closing(Pool(address, workers, prefers_gpus)) as pool:
        shared = pool.share((lineup, device or pool.device, Path.cwd()), _start_on_ray)
        most = workers or _GAMES_PER_RAY_CPU * max(pool.cpus(), 1)
        yield partial(_as_finished, partial(pool.submit, LocalRunner.play, shared), most)


def _start_on_ray(sent: tuple[bytes, str, Path]) -> LocalRunner:
    """Paths in specs start from the caller's folder, on each node that has it."""
    lineup, device, folder = sent
    os.environ[_IN_WORKER] = "1"
    with suppress(OSError):
        os.chdir(folder)
    runner = LocalRunner(pickle.loads(lineup).move_to(device))
    weakref.finalize(runner, close_all, runner._policies)  # Ray does not tell of a match's end.
    return runner


@contextmanager
def _in_processes(lineup: bytes, workers: int, device: str) -> Iterator[Runner]:
    """A process starts only when a game finds none idle. A thread waits for each game."""
    idle: list[_Process] = []

    def play(process: _Process, task: GameTask) -> PlayedGame:
        game = process.play(task)
        idle.append(process)
        return game

    def submit(task: GameTask) -> Future[PlayedGame]:
        if not idle:
            process = _Process(lineup, device, threads_for(workers))
            idle.append(started.enter_context(closing(process)))
        return threads.submit(play, idle.pop(), task)

    # The processes end first, which frees the threads.
    with ThreadPoolExecutor(workers) as threads, ExitStack() as started:
        try:
            yield partial(_as_finished, submit, workers)
        finally:
            for process in idle.copy():
                process.dismiss()


class _Process:
    """Is sent the lineup with its device, and then tasks. It answers with games, or an error.

    `None` in place of a task has it close its policies and exit.
    """

    def __init__(self, lineup: bytes, device: str, threads: int) -> None:
        self._unsent, self._is_dismissed = [(lineup, device)], False
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {_IN_WORKER: "1", THREADS_VARIABLE: str(threads)},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout

    def play(self, task: GameTask) -> PlayedGame:
        try:
            if self._unsent:
                _send(self._requests, self._unsent.pop())
            _send(self._requests, task)
            answer = pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkerError(f"a worker died in game {task.index + 1} ({self._fate()})") from None
        if isinstance(answer, str):
            raise WorkerError(f"a worker could not play game {task.index + 1}: {answer}")
        return answer

    def dismiss(self) -> None:
        """Only when it is idle."""
        with suppress(OSError):
            _send(self._requests, None)
            self._is_dismissed = True

    def close(self) -> None:
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS if self._is_dismissed else 0)
        finally:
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


def serve() -> None:
    """The inside of a `_Process`."""
    inbox, outbox = take_standard_streams()
    messages = _messages(inbox)
    try:
        pickled, device = next(messages)
        with pickle.loads(pickled) as lineup:
            for game in LocalRunner(lineup.move_to(device))(messages):
                _send(outbox, game)
    except Exception as error:
        with suppress(OSError):
            _send(outbox, f"{type(error).__name__}: {error}")
    finally:
        os._exit(1)  # An orderly exit would wait for the thread that reads the inbox.


def _send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _messages(inbox: IO[bytes]) -> Iterator[Any]:
    """Reads on a thread, so that the worker ends with its parent even in the middle of a game."""
    queue: SimpleQueue[Any] = SimpleQueue()

    def listen() -> NoReturn:
        try:
            while True:
                queue.put(pickle.load(inbox))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    return iter(queue.get, None)
