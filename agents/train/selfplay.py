"""Who plays the self-play games: the interface, and the threads of this process."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Any, Protocol

from agents.mcts import make_evaluator
from agents.train.episode import Episode
from agents.train.games import Task, play_task

Pending = Future[list[Episode]]


class SelfPlay(Protocol):
    """Runs `games.play_task`, wherever it likes, while the learner works."""

    workers: int  # How many tasks it plays at once,
    workers_here: int  # and how many of them on this machine.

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
        self._device = device
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="self-play")
        self._closing = Event()

    def submit(self, net: Any, tasks: Sequence[Task]) -> list[Pending]:
        evaluator = make_evaluator(net, self._device)
        return [
            self._pool.submit(play_task, evaluator, task, self._closing.is_set) for task in tasks
        ]

    def close(self) -> None:
        self._closing.set()
        self._pool.shutdown(cancel_futures=True)
