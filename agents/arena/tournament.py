"""`RoundRobinResult`: a match between every two bots, and a rating table."""

from collections.abc import Iterable
from itertools import combinations, islice
from math import comb
from pathlib import Path
from typing import Any, NamedTuple, Self

from agents.arena import storage
from agents.arena.players import players_from
from agents.arena.ratings import fit_ratings
from agents.arena.report import round_robin_report
from agents.arena.result import ArenaResult
from agents.arena.statistics import EVEN, Interval


class Rating(NamedTuple):
    """A row of the table. Elo is relative to the field's average, and its interval is 95%."""

    name: str
    elo: float
    elo_interval: Interval
    score: float
    games: int


class RoundRobinResult:
    """A round robin.

    Attributes:
        names: The bots, in the order given.
        matches: An `ArenaResult` for each pairing: 1-2, 1-3, ..., 2-3, ...
        seed: The seed of every match.
        interrupted: Whether it was cut short, or is still being played.
    """

    def __init__(self, names: Iterable[str], matches: Iterable[ArenaResult], seed: int) -> None:
        self.names, self.matches, self.seed = list(names), list(matches), seed
        is_missing = len(self.matches) < comb(len(self.names), 2)
        self.interrupted = is_missing or any(match.interrupted for match in self.matches)

    @property
    def ratings(self) -> list[Rating]:
        """The table of the bots that have played, best first."""
        played = [match for match in self.matches if match.total_games]
        names = [name for name in self.names if any(name in match.names for match in played)]
        samples = {
            (names.index(match.names[0]), names.index(match.names[1])): match._sample
            for match in played
        }
        fitted = fit_ratings(len(names), samples) if names else []
        rows = [self._rating(name, *fit) for name, fit in zip(names, fitted, strict=True)]
        return sorted(rows, key=lambda row: -row.elo)

    def to_dict(self) -> dict[str, Any]:
        """The table, the matches, and all their games in one list, fit for JSON."""
        return self._to_dict(Path.cwd())

    def save(self, path: storage.StrPath) -> None:
        """Write `to_dict()` as JSON. If that fails, an existing file stays as it was."""
        storage.write(path, self._to_dict)

    @classmethod
    def load(cls, path: storage.StrPath) -> Self:
        """The result in a file that `save` wrote. Loading runs no code from it."""
        return storage.read(path, storage.ROUND_ROBIN, cls._from_dict)

    def __str__(self) -> str:
        return round_robin_report(self)

    def __repr__(self) -> str:
        return f"<RoundRobinResult: {', '.join(row.name for row in self.ratings)}>"

    def _rating(self, name: str, elo: float, margin: float) -> Rating:
        matches = [match for match in self.matches if name in match.names]
        games = sum(match.total_games for match in matches)
        points = sum(match.wins[match.names.index(name)] + EVEN * match.draws for match in matches)
        return Rating(name, elo, (elo - margin, elo + margin), points / games, games)

    def _to_dict(self, folder: Path) -> dict[str, Any]:
        matches = [match._to_dict(folder) for match in self.matches]
        games = [game for match in matches for game in match.pop("games")]
        return self._summary(folder) | {"matches": matches, "games": games}

    def _summary(self, folder: Path) -> dict[str, Any]:
        """`to_dict` without the matches' long lists."""
        return storage.header(storage.ROUND_ROBIN) | {
            "names": self.names,
            "seed": self.seed,
            "interrupted": self.interrupted,
            "ratings": [
                row._asdict() | {"elo_interval": list(row.elo_interval)} for row in self.ratings
            ],
            "matches": [match._summary(folder) for match in self.matches],
        }

    @classmethod
    def _from_dict(cls, data: storage.Data, appended: list[storage.Data], folder: Path) -> Self:
        saved = {each["name"]: each for match in data["matches"] for each in match["players"]}
        listed = [saved.get(name, {"name": name, "spec": None}) for name in data["names"]]
        players, games, matches = players_from(listed, folder), iter(data["games"]), []
        pairings = zip(combinations(players, 2), data["matches"], strict=False)
        for number, (pair, match) in enumerate(pairings):
            own = list(islice(games, match["total_games"]))
            lines = [line for line in appended if line["match"] == number]
            matches.append(ArenaResult._between(list(pair), match | {"games": own}, lines))
        return cls([player.name for player in players], matches, data["seed"])
