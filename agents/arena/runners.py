"""Who plays a match's games: the interface, and the runner that stays in this process."""

from collections.abc import Generator, Iterable
from typing import Any, Protocol

from agents.arena.players import Lineup, Player
from agents.arena.referee import GameTask, PlayedGame, play_game, warm_up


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
