"""`ArenaResult`: what a match showed."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from agents.arena import storage
from agents.arena.pairing import identity, sample_of, seat_of, winning_side
from agents.arena.players import Player, players_from
from agents.arena.referee import FORFEITS, PlayedGame
from agents.arena.report import match_report
from agents.arena.settings import Settings
from agents.arena.statistics import Interval, Sample
from hexenv import checks
from hexenv.records import Record
from hexenv.records.matches import make_public
from hexenv.records.site import NAME_KEYS

_SIDES = (0, 1)


class TurnTimes(NamedTuple):
    """The seconds that a bot took for a turn."""

    mean: float
    p99: float
    max: float


class ArenaResult:
    """A match. Lists of two are in the order the bots were given; scores are the first bot's.

    Attributes:
        verdict: "low" or "high" if the sequential test chose one of its bounds, else None.
        interrupted: Whether the match was cut short, or is still being played.
    """

    def __init__(
        self,
        players: tuple[Player, Player],
        settings: Settings,
        played: Iterable[PlayedGame],
        verdict: str | None = None,
        interrupted: bool = False,
    ) -> None:
        self._players, self._settings, self._played = players, settings, list(played)
        self.verdict, self.interrupted = verdict, interrupted

    @property
    def names(self) -> list[str]:
        return [player.name for player in self._players]

    @property
    def seed(self) -> int:
        """The seed that was given, or else drawn."""
        return self._settings.seed

    @property
    def games(self) -> list[Record]:
        """The games in order. Their metadata holds the bots' names and why each game ended."""
        return [game.record for game in self._played]

    @property
    def total_games(self) -> int:
        return len(self._played)

    @property
    def distinct_games(self) -> int:
        return len(set(map(identity, self.games)))

    @property
    def wins(self) -> list[int]:
        """Wins by forfeit included."""
        return [sum(winning_side(game) == side for game in self._played) for side in _SIDES]

    @property
    def draws(self) -> int:
        """The games that reached `max_stones`."""
        return self.total_games - sum(self.wins)

    @property
    def forfeits(self) -> list[int]:
        """How many games each bot forfeited."""
        return [len(self._forfeited_by(side)) for side in _SIDES]

    @property
    def win_rate(self) -> list[float]:
        return [wins / max(self.total_games, 1) for wins in self.wins]

    @property
    def avg_length(self) -> float:
        """In stones, the opening's moves included."""
        return sum(len(game.moves) for game in self.games) / max(self.total_games, 1)

    @property
    def score(self) -> float:
        """The share of the points, with half a point for a draw."""
        return self._sample.score

    @property
    def score_interval(self) -> Interval:
        """The 95% interval of `score`."""
        return self._sample.score_interval

    @property
    def elo(self) -> float:
        """The first bot's lead. Always finite: a sweep is rated as if a draw had followed."""
        return self._sample.elo

    @property
    def elo_interval(self) -> Interval:
        """The 95% interval of `elo`. After a sweep, one end is infinite."""
        return self._sample.elo_interval

    @property
    def turn_times(self) -> list[TurnTimes]:
        return [_turn_times(self._seconds(side)) for side in _SIDES]

    def to_dict(self) -> dict[str, Any]:
        """The figures, the settings and the games, fit for JSON."""
        return self._to_dict(Path.cwd())

    def save(self, path: storage.StrPath) -> None:
        """Write `to_dict()` as JSON. If that fails, an existing file stays as it was."""
        storage.write(path, self._to_dict)

    @classmethod
    def load(cls, path: storage.StrPath) -> Self:
        """The result in a file that `save` wrote. Loading runs no code from it."""
        return storage.read(path, storage.MATCH, cls._from_dict)

    def __str__(self) -> str:
        return match_report(self)

    def __repr__(self) -> str:
        (first, second), (wins, losses) = self.names, self.wins
        return f"<ArenaResult: {first} {wins}, {second} {losses}, drawn {self.draws}>"

    @cached_property
    def _sample(self) -> Sample:
        return sample_of(self._played)

    def _forfeited_by(self, side: int) -> list[PlayedGame]:
        lost = (game for game in self._played if winning_side(game) == 1 - side)
        return [game for game in lost if game.record.metadata["reason"] in FORFEITS]

    def _seconds(self, side: int) -> list[float]:
        return [turn for game in self._played for turn in game.seconds[seat_of(side, game.index)]]

    def _to_dict(self, folder: Path) -> dict[str, Any]:
        """For a file in `folder`."""
        return self._summary(folder) | {
            "openings": list(self._settings.openings),
            "turn_seconds": [list(game.seconds) for game in self._played],
            "games": [record.to_dict() for record in self.games],
        }

    def _summary(self, folder: Path) -> dict[str, Any]:
        """`to_dict` without its long lists."""
        settings = self._settings
        return storage.header(storage.MATCH) | {
            "players": [player.to_dict(folder) for player in self._players],
            "settings": {
                "num_games": settings.num_games,
                "seed": settings.seed,
                "max_stones": settings.max_stones,
                "time_limit": settings.time_limit,
                "sprt": settings.sprt and list(settings.sprt),
            },
            "total_games": self.total_games,
            "distinct_games": self.distinct_games,
            "wins": self.wins,
            "draws": self.draws,
            "forfeits": self.forfeits,
            "win_rate": self.win_rate,
            "avg_length": self.avg_length,
            "score": self.score,
            "score_interval": list(self.score_interval),
            "elo": self.elo,
            "elo_interval": storage.bounds(self.elo_interval),
            "turn_times": [times._asdict() for times in self.turn_times],
            "verdict": self.verdict,
            "interrupted": self.interrupted,
        }

    @classmethod
    def _from_dict(cls, data: storage.Data, appended: list[storage.Data], folder: Path) -> Self:
        return cls._between(players_from(data["players"], folder), data, appended)

    @classmethod
    def _between(
        cls, players: list[Player], data: storage.Data, appended: list[storage.Data]
    ) -> Self:
        first, second = players
        settings = Settings.checked(**data["settings"], openings=data["openings"])
        games = [
            *zip(data["games"], data["turn_seconds"], strict=True),
            *((line, line["turn_seconds"]) for line in appended),
        ]
        read = (_played_game(game, seconds, (first, second)) for game, seconds in games)
        played = {game.index: game for game in read}
        in_order = [played[index] for index in sorted(played)]
        interrupted = data["interrupted"] and len(played) < settings.num_games
        return cls((first, second), settings, in_order, data["verdict"], interrupted)


def game_line(game: PlayedGame, match: int) -> storage.Data:
    """What is added to a result's file when a game ends. `match` is its place in a round robin."""
    return game.record.to_dict() | {"match": match, "turn_seconds": list(game.seconds)}


def _turn_times(seconds: list[float]) -> TurnTimes:
    if not seconds:
        return TurnTimes(0.0, 0.0, 0.0)
    return TurnTimes(float(np.mean(seconds)), float(np.percentile(seconds, 99)), max(seconds))


def _played_game(
    data: storage.Data, seconds: list[list[float]], players: tuple[Player, Player]
) -> PlayedGame:
    options = {name: data[name] for name in ("max_stones", "radius", "setup") if name in data}
    record = Record(data["moves"], data["winner"], data["metadata"], **options)
    notes, message = record.metadata, make_public(record.metadata)
    index = checks.integer("a game's number", notes["game"], 1) - 1
    for side, player in enumerate(players):
        notes[NAME_KEYS[seat_of(side, index)]] = player.name
    first, second = seconds
    return PlayedGame(index, record, (first, second), message=message)
