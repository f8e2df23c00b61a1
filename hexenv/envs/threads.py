"""Threads that share the games of one step.

A step takes a few hundred microseconds, and waking a thread about fifty. So a worker spins for a
moment after each step, in case another follows. Nobody waits for one that is asleep: the games
are in chunks, and each thread claims chunks until none is left.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np
import numpy.typing as npt

from hexenv.engine.jit import atomics, inline
from hexenv.engine.jit.memory import aligned_zeros
from hexenv.engine.state import ROW_WORDS

Shared = npt.NDArray[np.int64]

CALLER = 0  # the number of the thread that takes the step
ALONE: Shared = np.zeros(0, np.int64)  # for a step on one thread
CHUNK = 16  # games
SPINS = 5_000  # about 0.1 ms
UNFINISHED = -1

# The places in `Shared`. A chunk's claim, from `_CLAIMS` on, is the last step that took it.
_STEP, _THREADS = 0, 1
_GAMES_LEFT, _OUTCOME = ROW_WORDS, ROW_WORDS + 1
_CLAIMS = 2 * ROW_WORDS


@inline
def begin_step(shared: Shared, step: int, games: int) -> None:
    """For the caller, once it has released the GIL, which spinning workers will now want."""
    shared[_GAMES_LEFT], shared[_OUTCOME] = games, 0
    atomics.exchange(shared, _STEP, step)


@inline
def claim(shared: Shared, step: int, thread: int, turn: int) -> int:
    """The first game of the chunk that a thread tries at its `turn`; -1 if that is taken.

    Neighbouring threads work towards each other, so most games stay in one core's cache.
    """
    if atomics.load(shared, _STEP) != step:
        return -1
    chunks, threads = len(shared) - _CLAIMS, shared[_THREADS]
    if thread % 2:
        chunk = ((thread + 1) * chunks // threads - 1 - turn) % chunks
    else:
        chunk = (thread * chunks // threads + turn) % chunks
    if atomics.load(shared, _CLAIMS + chunk) >= step:
        return -1
    return chunk * CHUNK if atomics.fetch_max(shared, _CLAIMS + chunk, step) < step else -1


@inline
def end_share(shared: Shared, step: int, thread: int, games: int, outcome: int) -> int:
    """Report a thread's `games`, and spin. The caller gets all outcomes ORed, or `UNFINISHED`."""
    if games:
        atomics.fetch_or(shared, _OUTCOME, outcome)
        atomics.fetch_add(shared, _GAMES_LEFT, -games)
    for _ in range(SPINS):
        if thread == CALLER and atomics.load(shared, _GAMES_LEFT) == 0:
            return shared[_OUTCOME]
        if thread != CALLER and atomics.load(shared, _STEP) > step:
            break
        atomics.pause()
    return UNFINISHED


class Team:
    """Calls `kernel(shared, step, thread, *arguments)` on each of `threads`."""

    def __init__(self, kernel: Callable[..., int], threads: int, games: int) -> None:
        self._kernel, self._threads, self._games = kernel, threads, games
        self._process: int | None = None  # A fork has no threads, and starts its own.
        self.close: Callable[[], Any] = lambda: None

    def __call__(self, *arguments: Any) -> int:
        if self._process != os.getpid() or not self._stop.alive:
            self._start()
        self._step += 1
        try:
            for jobs in self._queues:
                jobs.put((self._step, arguments))
            outcome = self._kernel(self._shared, self._step, CALLER, *arguments)
            return self._wait() if outcome == UNFINISHED else outcome
        except BaseException:
            self.close()  # After Ctrl-C too, the workers must finish before the next step.
            raise

    def _start(self) -> None:
        self._shared = aligned_zeros(_CLAIMS + -(-self._games // CHUNK), np.int64)
        self._shared[_THREADS] = self._threads
        self._step, self._process = 0, os.getpid()
        self._errors: list[Exception] = []
        self._queues: list[SimpleQueue[Any]] = [SimpleQueue() for _ in range(self._threads - 1)]
        workers = [
            threading.Thread(
                target=_work,
                args=(self._kernel, self._shared, thread, jobs, self._errors),
                daemon=True,
            )
            for thread, jobs in enumerate(self._queues, CALLER + 1)
        ]
        for worker in workers:
            worker.start()
        self.close = self._stop = weakref.finalize(self, _stop, self._queues, workers)

    def _wait(self) -> int:
        """For a worker that was interrupted, or is slow."""
        while self._shared[_GAMES_LEFT]:
            if self._errors:
                raise self._errors.pop()
            time.sleep(0)
        return int(self._shared[_OUTCOME])


def usable_threads(threads: int, games: int) -> int:
    """More threads than cores or chunks would only spin."""
    wanted = min(threads, -(-games // CHUNK))
    return min(wanted, usable_cores()) if wanted > 1 else wanted


def usable_cores() -> int:
    """Those that this process may run on, or fewer if its container has a CPU quota."""
    from joblib import cpu_count  # It is slow to import, and most programs never ask.

    return int(cpu_count())


def _work(
    kernel: Callable[..., int],
    shared: Shared,
    thread: int,
    jobs: SimpleQueue[Any],
    errors: list[Exception],
) -> None:
    while job := jobs.get():
        try:
            kernel(shared, job[0], thread, *job[1])
        except Exception as error:
            errors.append(error)
        del job  # It holds a step's arrays.


def _stop(queues: list[SimpleQueue[Any]], workers: list[threading.Thread]) -> None:
    for jobs in queues:
        jobs.put(None)
    for worker in workers:
        if worker is not threading.current_thread():  # The collector may run on any thread.
            worker.join()
