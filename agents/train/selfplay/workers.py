"""Who plays the self-play games, threads or Ray workers, and collecting what they finish."""

import pickle
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from threading import Event
from time import process_time
from typing import Any, Protocol

import cloudpickle  # type: ignore[import-untyped]

from agents.loading import make_evaluator, portable
from agents.mcts import Evaluator
from agents.train.config import TrainConfig
from agents.train.episode import Episode
from agents.train.observers import Observer
from agents.train.ranks import ALONE, Ranks
from agents.train.selfplay.games import Played, Task, play_task
from agents.train.state import SELF_PLAY, RunState, WorkerFailure

Pending = Future[Played]

_THREADS_PER_GPU_WORKER = 2  # One searches while the leaves of the other are evaluated.
_SECONDS_PER_POLL = 0.05
_SECONDS_TO_STOP = 1.0


class Meter:
    """Counts simulations, and the CPU time of this process's threads, remote tasks and ranks."""

    def __init__(self) -> None:
        self._clock, self._remote_seconds, self._simulations = process_time(), 0.0, 0
        self._told = self._clock

    def add(self, played: Played) -> None:
        self._remote_seconds += played.remote_seconds
        self._simulations += played.simulations

    def add_other_ranks(self, ranks: Ranks) -> None:
        if ranks.size == 1:
            return
        began, self._told = self._told, process_time()
        seconds = ranks.gather(self._told - began)
        self._remote_seconds += sum(seconds) - seconds[ranks.rank]

    def charge(self, state: RunState) -> None:
        """Add to the run's totals what was used since the last call."""
        began, self._clock = self._clock, process_time()
        if state.cpu_seconds is not None and state.simulations is not None:
            state.cpu_seconds += self._clock - began + self._remote_seconds
            state.simulations += self._simulations
        self._remote_seconds, self._simulations = 0.0, 0


class SelfPlay(Protocol):
    """Runs `games.play_task`, wherever it likes, while the learner works."""

    workers: int  # How many tasks it plays at once,
    workers_here: int  # and how many of them on this machine.
    meter: Meter

    def submit(self, net: Any, tasks: Sequence[Task]) -> list[Pending]:
        """Begin `tasks` with the weights that `net`, a network or an evaluator, has now.

        A failure is its future's error.
        """

    def close(self) -> None:
        """Stop soon. On return every future is cancelled, or holds the games that it finished."""


class ThreadedSelfPlay:
    """Threads that share one evaluator. The search and torch both release the GIL."""

    def __init__(self, workers: int, device: str) -> None:
        self.workers = self.workers_here = workers
        self.meter, self._device = Meter(), device
        self._pool = ThreadPoolExecutor(workers, "self-play")
        self._gpu_pool = ThreadPoolExecutor(_THREADS_PER_GPU_WORKER * workers, "self-play")
        self._closing = Event()

    def submit(self, net: Any, tasks: Sequence[Task]) -> list[Pending]:
        evaluator = make_evaluator(net, self._device)
        pool = self._gpu_pool if evaluator._gathers else self._pool
        return [pool.submit(play_task, evaluator, task, self._closing.is_set) for task in tasks]

    def close(self) -> None:
        self._closing.set()
        for pool in (self._pool, self._gpu_pool):
            pool.shutdown(cancel_futures=True)


def tasks_for(config: TrainConfig, state: RunState) -> list[Task]:
    firsts = range(0, config.games_per_iter, config.games_per_task)
    return [
        Task(config, min(config.games_per_task, config.games_per_iter - first), seed)
        for first, seed in zip(firsts, state.seeds(SELF_PLAY, len(firsts)), strict=True)
    ]


class PendingGames:
    """Starts this rank's tasks at once. The games of all are told to the observer as they come."""

    def __init__(
        self,
        self_play: SelfPlay,
        net: Any,
        tasks: list[Task],
        observer: Observer,
        ranks: Ranks = ALONE,
    ) -> None:
        self._self_play, self._observer, self._ranks = self_play, observer, ranks
        self._games: list[list[Episode]] = [[] for _ in tasks]
        self._waiting, own = len(tasks), range(ranks.rank, len(tasks), ranks.size)
        futures = self_play.submit(net, [tasks[number] for number in own])
        self._own = dict(zip(futures, own, strict=True))

    def poll(self) -> None:
        """Take in the tasks that have ended, and raise `WorkerFailure` if one failed here."""
        ended = {self._own.pop(future): future for future in list(self._own) if future.done()}
        gathered = self._ranks.gather({number: _played(ended[number]) for number in ended})
        played = {number: each for part in gathered for number, each in part.items()}
        self._waiting -= len(played)
        for number, each in played.items():
            self._games[number] = each.episodes
            self._self_play.meter.add(each)
        for episode in (episode for each in played.values() for episode in each.episodes):
            self._observer.on_game_complete(episode.record())
        for error in filter(None, map(_error_of, ended.values())):
            cause = f"{type(error).__name__}: {error}"
            raise WorkerFailure(f"a self-play worker failed with {cause}") from error

    def finish(
        self, should_stop: Callable[[], bool], meanwhile: Callable[[], None] = lambda: None
    ) -> list[Episode]:
        """Wait for the games, and give them in the order of their tasks, whoever was first."""
        while self._waiting and not should_stop():
            wait(self._own, _SECONDS_PER_POLL, FIRST_COMPLETED)
            self.poll()
            meanwhile()
        if self._waiting:
            self._self_play.close()
            self.poll()
        return self.episodes

    @property
    def episodes(self) -> list[Episode]:
        """The games that have come in."""
        return [episode for games in self._games for episode in games]


def _error_of(future: Pending) -> BaseException | None:
    return None if future.cancelled() else future.exception()


def _played(future: Pending) -> Played:
    return Played([], 0) if future.cancelled() or future.exception() else future.result()


class RaySelfPlay:
    """Every CPU of the cluster takes tasks. A `local` one has `workers` of them.

    With `prefers_gpus`, the cluster's GPUs do, if it has any.
    """

    def __init__(self, address: str, workers: int, prefers_gpus: bool = False) -> None:
        from agents.cluster.pool import Pool

        self.meter, self._pool = Meter(), Pool(address, workers, prefers_gpus)
        self.workers, self.workers_here = self._pool.cpus(), self._pool.cpus_here()

    def submit(self, net: Any, tasks: Sequence[Task]) -> list[Pending]:
        shared = self._pool.share(packed(net), partial(_unpacked, self._pool.device))
        return [self._pool.submit(_play, shared, task) for task in tasks]

    def close(self) -> None:
        try:
            self._pool.interrupt(_SECONDS_TO_STOP)
        finally:
            self._pool.close()


def packed(net: Any) -> bytes:
    """What goes into the object store for `net`, a network or an evaluator."""
    return cloudpickle.dumps(portable(net))


def _unpacked(device: str, data: bytes) -> Evaluator:
    return make_evaluator(pickle.loads(data), device)


def _play(evaluator: Evaluator, task: Task) -> Played:
    """When the pool interrupts, the games that are finished still go back."""
    interrupts: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        began, played = process_time(), play_task(evaluator, task, lambda: bool(interrupts))
        return played._replace(remote_seconds=process_time() - began)
    finally:
        signal.signal(signal.SIGINT, handler)
