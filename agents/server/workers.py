"""The processes in which bots think, games are analysed and files are read, and their queue.

A search on a thread would keep taking the interpreter's lock from the event loop. A process can
also be given a lower priority, and be stopped.
"""

import asyncio
import multiprocessing
import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from agents.cluster.cores import THREADS_VARIABLE, threads_for
from agents.server.errors import Refusal
from agents.server.limits import Limits
from hexenv import imports

Answer = TypeVar("Answer")

_LONGEST_SOCKET_FOLDER = 70  # bytes. A fork server's socket lies there, and its path has a limit.
_NICENESS = 5  # A third of a normal share of a core. With less, busy cores break time limits.
_CROWDED_SHARE = 0.1  # Of a core, for the event loop: about 50 stones a second.
_LOAD_SECONDS = 3.0  # That share is measured over so long that a page's loading is no crowd.
_SAFE_PATH = "PYTHONSAFEPATH"
_starting = threading.Lock()


class JobError(RuntimeError):
    """A job failed, or its process did. The cause may name paths, so it is for the log alone."""


class Workers:
    """As many as there have been calls at once. Threads may share it.

    `preload` names a module that each has imported, and whose `warm_up` it has called.
    """

    def __init__(self, seconds: float, preload: str, threads: int = 1) -> None:
        self._seconds, self._preload, self._threads = seconds, preload, threads
        self._idle: deque[_Worker] = deque()
        self._all: set[_Worker] = set()
        self._is_closed = False

    def start(self, count: int) -> None:
        """Have some ready before they are needed."""
        self._idle.extend([self._new() for _ in range(count)])

    def call(self, job: Callable[..., Answer], *arguments: Any) -> Answer:
        """`job(*arguments)` in a worker. It raises the job's `Refusal`, or else a `JobError`."""
        worker = self._take()
        try:
            failure, answer = worker.ask((job, arguments), self._seconds)
        except BaseException:
            self._all.discard(worker)
            worker.stop()
            raise
        self._idle.append(worker)
        if failure:
            raise failure
        return answer

    def close(self) -> None:
        self._is_closed = True
        for worker in list(self._all):
            worker.stop()

    def _take(self) -> "_Worker":
        """The latest to be used, whose caches are warm. One may have died while it was idle."""
        with suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive():
                self._all.discard(worker)
            return worker
        return self._new()

    def _new(self) -> "_Worker":
        worker = _Worker(self._preload, self._threads)
        self._all.add(worker)
        if self._is_closed:
            worker.stop()
        return worker


class _Worker:
    def __init__(self, preload: str, threads: int) -> None:
        context: Any = multiprocessing.get_context("spawn")
        has_socket = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_FOLDER
        if has_socket and "forkserver" in multiprocessing.get_all_start_methods():
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload([preload])
        try:
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(
                target=_work, args=[far_end, preload, threads, imports.requested()], daemon=True
            )
            with far_end, _without_current_folder():
                self._process.start()
            self._pipe.recv()  # It is ready.
        except (EOFError, OSError) as error:
            raise JobError(f"a worker process cannot start: {error!r}") from None

    def ask(self, question: Any, seconds: float) -> Any:
        try:
            self._pipe.send(question)
            if self._pipe.poll(seconds):
                return self._pipe.recv()
        except (EOFError, OSError):
            raise JobError("its process has died") from None
        raise JobError(f"it was still thinking after {seconds:g} s")

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def stop(self) -> None:
        if self.is_alive():
            self._process.kill()


@contextmanager
def _without_current_folder() -> Iterator[None]:
    """A new interpreter would import a user's own `agents.py` in place of this package."""
    with _starting:
        before = os.environ.get(_SAFE_PATH)
        os.environ[_SAFE_PATH] = "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_SAFE_PATH]
            else:
                os.environ[_SAFE_PATH] = before


def _give_way() -> None:
    """In Linux's batch class, a worker that wakes never takes the core from the event loop."""
    with suppress(AttributeError, OSError):  # Not every system has these, or allows them.
        os.nice(_NICENESS)
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@cache
def _idle_thread() -> ThreadPoolExecutor:
    """A priority cannot be raised again, but on Linux each thread has its own."""
    return ThreadPoolExecutor(1, initializer=_become_idle)


def _become_idle() -> None:
    with suppress(AttributeError, OSError):  # Only Linux has the class.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _at_idle_priority(job: Callable[..., Answer], *arguments: Any) -> Answer:
    return _idle_thread().submit(job, *arguments).result()


def _work(pipe: Connection, preload: str, threads: int, modules: list[str]) -> None:
    """Answer until the pipe closes, as it does however the server ends."""
    os.environ[THREADS_VARIABLE] = str(threads)  # In time: only a bot imports PyTorch.
    imports.bring_in(*modules)
    import_module(preload).warm_up()  # A second time, to touch the memory shared by the fork.
    _give_way()
    with suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            job, arguments = pipe.recv()
            pipe.send(_outcome(job, arguments))


def _outcome(job: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Exception | None, Any]:
    try:
        return None, job(*arguments)
    except Refusal as refusal:
        return refusal, None
    except Exception as error:
        return JobError(f"{type(error).__name__}: {error}"), None


class Thinking:
    """Runs a few jobs at once, as `Workers.call` does. A thread waits for each.

    While many people keep the event loop busy, jobs take only the time that their moves leave.
    """

    def __init__(self, limits: Limits, preload: str) -> None:
        self.workers = Workers(limits.stuck_seconds, preload, threads_for(limits.thinkers))
        self._limits = limits
        self._threads = ThreadPoolExecutor(limits.thinkers, "hexenv-thinking")
        self._free = asyncio.Semaphore(limits.thinkers)
        self._waiting = 0
        self._is_crowded = False

    async def watch_load(self) -> None:
        """Measure the event loop's share of a core, until this is cancelled."""
        while True:
            wall, cpu = time.monotonic(), time.thread_time()
            await asyncio.sleep(_LOAD_SECONDS)
            self._is_crowded = time.thread_time() - cpu > _CROWDED_SHARE * (time.monotonic() - wall)

    async def run(
        self, job: Callable[..., Answer], *arguments: Any, patience: float | None = None
    ) -> Answer:
        """`job(*arguments)` for a request: 429 if no worker is free within `patience` seconds."""
        busy = Refusal(HTTPStatus.TOO_MANY_REQUESTS, "the server is busy thinking: try again")
        if self._waiting >= self._limits.waiting_requests:
            raise busy
        longest = self._limits.thinking_seconds
        self._waiting += 1
        try:
            async with asyncio.timeout(longest if patience is None else min(patience, longest)):
                await self._free.acquire()
        except TimeoutError:
            raise busy from None
        finally:
            self._waiting -= 1
        return await self._start(job, arguments)

    async def run_in_turn(self, job: Callable[..., Answer], *arguments: Any) -> Answer:
        """`job(*arguments)` for a table, which waits however long the queue is."""
        await self._free.acquire()
        return await self._start(job, arguments)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.workers.close()

    async def _start(self, job: Callable[..., Answer], arguments: tuple[Any, ...]) -> Answer:
        if self._is_crowded:
            job, arguments = _at_idle_priority, (job, *arguments)
        work = asyncio.wrap_future(self._threads.submit(self.workers.call, job, *arguments))
        work.add_done_callback(self._finish)
        return await asyncio.shield(work)  # A caller that leaves does not free the thread.

    def _finish(self, work: asyncio.Future[Any]) -> None:
        self._free.release()
        if not work.cancelled():
            work.exception()  # If the caller has left, no one need hear of it.
