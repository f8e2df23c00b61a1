"""Who plays a match's games: the interface, and the runner that stays in this process."""

from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Protocol

from agents.arena.players import Lineup, Player
from agents.arena.referee import GameTask, PlayedGame, play_game, warm_up

_POLL_SECONDS = 0.2  # Windows delivers Ctrl-C only between waits.


class WorkerError(RuntimeError):
    """A worker process died or could not start. `result` holds the games finished until then."""

    result: Any = None


class Runner(Protocol):
    """Plays games between the bots of one lineup."""

    players: list[Player]

    def play(self, tasks: Iterable[GameTask]) -> Generator[PlayedGame]:
        """Yield each task's game, in any order. Closing the generator drops the unfinished ones."""

    def close(self) -> None:
        """Give back whatever the runner holds."""


class LocalRunner:
    """Plays one game after another, right here."""

    def __init__(self, lineup: Lineup) -> None:
        self.players = lineup.players
        self._policies = lineup.policies
        self._warm: set[int] = set()

    def play(self, tasks: Iterable[GameTask]) -> Generator[PlayedGame]:
        for task in tasks:
            for bot in task.bots:
                if bot not in self._warm:
                    warm_up(self._policies[bot], task)
                    self._warm.add(bot)
            yield play_game(task, self._policies)

    def close(self) -> None:
        self._warm.clear()


def finished(futures: Iterable[Future[PlayedGame]]) -> list[Future[PlayedGame]]:
    """Those that are done after a short wait. Failures come last, so that no game is lost."""
    done, _ = wait(futures, _POLL_SECONDS, FIRST_COMPLETED)
    return sorted(done, key=lambda future: future.exception() is not None)
