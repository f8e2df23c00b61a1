"""One iteration's self-play: the tasks that go out, and the games that come back."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any

from agents.train.config import TrainConfig
from agents.train.episode import Episode
from agents.train.errors import WorkerFailure
from agents.train.games import Task
from agents.train.observers import Observer
from agents.train.selfplay import Pending, SelfPlay
from agents.train.state import SELF_PLAY, RunState

_SECONDS_PER_POLL = 0.05


def tasks_for(config: TrainConfig, state: RunState) -> list[Task]:
    firsts = range(0, config.games_per_iter, config.games_per_task)
    return [
        Task(config, min(config.games_per_task, config.games_per_iter - first), seed)
        for first, seed in zip(firsts, state.seeds(SELF_PLAY, len(firsts)), strict=True)
    ]


class Harvest:
    """Starts the tasks at once. Games are told to the observer as they come in."""

    def __init__(
        self, self_play: SelfPlay, net: Any, tasks: list[Task], observer: Observer
    ) -> None:
        self._self_play, self._observer = self_play, observer
        self._games: dict[Pending, list[Episode]] = {
            future: [] for future in self_play.submit(net, tasks)
        }
        self._waiting = set(self._games)

    def poll(self) -> None:
        """Take in the tasks that have ended, and raise `WorkerFailure` if one failed."""
        for future in [future for future in self._waiting if future.done()]:
            self._waiting.remove(future)
            if future.cancelled():
                continue
            if (error := future.exception()) is not None:
                cause = f"{type(error).__name__}: {error}"
                raise WorkerFailure(f"a self-play worker failed with {cause}") from error
            self._games[future] = future.result()
            for episode in self._games[future]:
                self._observer.on_game_complete(episode.record())

    def finish(
        self, should_stop: Callable[[], bool], meanwhile: Callable[[], None] = lambda: None
    ) -> list[Episode]:
        """Wait for the games, and give them in the order of their tasks, whoever was first."""
        while self._waiting and not should_stop():
            wait(self._waiting, _SECONDS_PER_POLL, FIRST_COMPLETED)
            self.poll()
            meanwhile()
        if self._waiting:
            self._self_play.close()
            self.poll()
        return self.episodes

    @property
    def episodes(self) -> list[Episode]:
        """The games that have come in."""
        return [episode for games in self._games.values() for episode in games]
