"""The runner that spreads games over a Ray cluster."""

import os
import pickle
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from agents.arena.players import Lineup
from agents.arena.referee import GameTask, PlayedGame
from agents.arena.runners import LocalRunner, WorkerError, finished
from agents.arena.shipping import packed
from agents.arena.worker import IN_WORKER
from agents.cluster.pool import Pool

_GAMES_PER_CPU = 2  # One is queued behind each, so that no CPU waits for this process.


class RayRunner:
    """Plays up to `workers` games at once, or with None, one on each CPU of the cluster."""

    def __init__(self, lineup: Lineup, workers: int | None, address: str) -> None:
        self.players, self._workers = lineup.players, workers
        self._lineup = packed(lineup), Path.cwd()
        self._pool = Pool(address, workers)

    def play(self, tasks: Iterable[GameTask]) -> Generator[PlayedGame]:
        shared = self._pool.share(self._lineup, _local_runner)
        most = self._workers or _GAMES_PER_CPU * max(self._pool.cpus(), 1)
        busy: dict[Future[PlayedGame], GameTask] = {}
        try:
            for task in tasks:
                busy[self._pool.submit(_play, shared, task)] = task
                while len(busy) == most:
                    yield from _games(busy)
            while busy:
                yield from _games(busy)
        finally:
            self._pool.drop()

    def close(self) -> None:
        self._pool.close()


def _games(busy: dict[Future[PlayedGame], GameTask]) -> Generator[PlayedGame]:
    for future in finished(busy):
        number = busy.pop(future).index + 1
        if (error := future.exception()) is not None:
            cause = f"{type(error).__name__}: {error}"
            raise WorkerError(f"a worker could not play game {number}: {cause}") from error
        yield future.result()


def _local_runner(sent: tuple[bytes, Path]) -> LocalRunner:
    """Paths in specs start from the caller's folder, on each node that has it."""
    lineup, folder = sent
    os.environ[IN_WORKER] = "1"
    with suppress(OSError):
        os.chdir(folder)
    return LocalRunner(pickle.loads(lineup))


def _play(runner: LocalRunner, task: GameTask) -> PlayedGame:
    (game,) = runner.play([task])
    return game
