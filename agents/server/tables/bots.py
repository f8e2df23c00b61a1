"""The opponents on offer. A request chooses one by name, and a name is only ever looked up."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from agents.bot import Bot
from agents.levels import LEVELS, Level
from agents.loading import MODEL_SUFFIXES
from agents.server.errors import Refusal
from agents.server.tables.turns import MakePolicy, at_level, champion, searching
from hexenv import Policy
from hexenv.checks import quote

HUMAN = "human"
Kind = Literal["level", "agent", "baseline", "model"]


@dataclass(frozen=True)
class Opponent:
    name: str
    kind: Kind
    label: str
    description: str
    make: Callable[..., Policy]
    seconds: float | None = None  # A turn's time, if `make` takes one.

    def within(self, seconds: float) -> MakePolicy:
        """`make`, for a turn that should take no longer. The untimed bots are quick anyway."""
        if self.seconds is None:
            return self.make
        return partial(self.make, time=min(self.seconds, seconds))


class Bots:
    """The built-in opponents, and the models that are in a folder when it is asked."""

    def __init__(self, models: Path | None, turn_seconds: float) -> None:
        self._models, self._seconds = models, turn_seconds
        self._built_in = [*map(_level, LEVELS), *_others(turn_seconds)]

    def listing(self) -> list[Opponent]:
        return self._built_in + [self._model(file) for file in self._model_files()]

    def find(self, name: str) -> Opponent:
        for opponent in self.listing():
            if opponent.name == name:
                return opponent
        detail = f"no bot is named {quote(name)}: a seat is {HUMAN!r} or a name from /api/bots"
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, detail)

    def _model_files(self) -> list[Path]:
        with suppress(OSError):  # The folder may have gone.
            files = sorted(self._models.iterdir()) if self._models else []
            return [file for file in files if _is_model(file)]
        return []

    def _model(self, file: Path) -> Opponent:
        description = f"A model in the tree search, for {self._seconds:g} s a turn."
        make = partial(searching, file, time=self._seconds)
        return Opponent(f"model:{file.name}", "model", file.stem, description, make, self._seconds)


def _level(level: Level) -> Opponent:
    make = partial(at_level, level)
    return Opponent(f"level-{level.number}", "level", level.name, level.description, make)


def _others(seconds: float) -> list[Opponent]:
    timed = f"for {seconds:g} s a turn."
    orca, alphabeta = partial(champion, time=seconds), partial(Bot.alphabeta, time=seconds)
    classical = f"A classical search, {timed}"
    greedy = "Wins, blocks or takes the best-scored cell."
    return [
        Opponent("orca", "agent", "Orca", f"The shipped agent, {timed}", orca, seconds),
        Opponent("random", "baseline", "Random", "Any cell near a stone.", Bot.random),
        Opponent("heuristic", "baseline", "Heuristic", greedy, Bot.heuristic),
        Opponent("alphabeta", "baseline", "Alpha-beta", classical, alphabeta, seconds),
    ]


def _is_model(file: Path) -> bool:
    is_plain = file.name.isprintable() and not file.name.startswith(".")
    return is_plain and file.suffix.lower() in MODEL_SUFFIXES and file.is_file()
