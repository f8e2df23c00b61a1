"""`RoundRobinResult`: the matches of a round robin or a gauntlet, and the table of ratings."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from pathlib import Path
from typing import NamedTuple, Self

from agents.arena.players import players_from
from agents.arena.result import FORMAT_VERSION, ArenaResult, BaseResult, Data, elo_range, table
from agents.arena.settings import pairings_of
from agents.arena.statistics import EVEN, Interval, fit_ratings
from hexenv import checks
from hexenv.records.matches import ROUND_ROBIN

_HEADER_BYTES = 64


class Rating(NamedTuple):
    """A row of the table. Elo is relative to the field's average, and its interval is 95%."""

    name: str
    elo: float
    elo_interval: Interval
    score: float
    games: int


class RoundRobinResult(BaseResult):
    """A round robin, or a gauntlet.

    Attributes:
        names: The bots, in the order given.
        matches: An `ArenaResult` for each pairing: 1-2, 1-3, ..., 2-3, ...
        seed: The seed of every match.
        gauntlet: Whether only the first bot's pairings are played.
        interrupted: Whether it was cut short, or is still being played.
    """

    _FORMAT = ROUND_ROBIN

    def __init__(
        self,
        names: Iterable[str],
        matches: Iterable[ArenaResult],
        seed: int,
        gauntlet: bool = False,
    ) -> None:
        self.names, self.matches, self.seed = list(names), list(matches), seed
        self.gauntlet = gauntlet
        is_missing = len(self.matches) < len(pairings_of(len(self.names), gauntlet))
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

    def __repr__(self) -> str:
        return f"<RoundRobinResult: {', '.join(row.name for row in self.ratings)}>"

    @property
    def _version(self) -> int:
        needed = max((match._version for match in self.matches), default=1)
        return FORMAT_VERSION if self.gauntlet else needed

    def _rating(self, name: str, elo: float, margin: float) -> Rating:
        matches = [match for match in self.matches if name in match.names]
        games = sum(match.total_games for match in matches)
        points = sum(match.wins[match.names.index(name)] + EVEN * match.draws for match in matches)
        return Rating(name, elo, (elo - margin, elo + margin), points / games, games)

    def _lines(self, is_public: bool) -> Iterator[str]:
        ratings = self.ratings
        yield from table(("Bot", "Elo", "95% interval", "Score", "Games"), map(_bot_row, ratings))
        yield ""
        rows = [_match_row(match) for match in self.matches if match.total_games]
        yield from table(("Match", "Won", "Lost", "Drawn", "Distinct", "Score, 95% interval"), rows)
        yield ""
        for match in self.matches:
            yield from match._forfeit_lines(is_public)
        rated = {rating.name for rating in ratings}
        yield from (f"{name} has not played" for name in self.names if name not in rated)
        conditions = self.matches[0]._conditions if self.matches else ""
        yield f"Elo is relative to the field's average. Seed {self.seed}{conditions}"
        if self.interrupted:
            yield "Interrupted before all games were played"

    def _to_dict(self, folder: Path) -> Data:
        matches = [match._to_dict(folder) for match in self.matches]
        games = [game for match in matches for game in match.pop("games")]
        return self._summary(folder) | {"matches": matches, "games": games}

    def _summary(self, folder: Path) -> Data:
        """`to_dict` without the matches' long lists."""
        return self._header() | {
            "names": self.names,
            "seed": self.seed,
            **({"gauntlet": True} if self.gauntlet else {}),
            "interrupted": self.interrupted,
            "ratings": [
                row._asdict() | {"elo_interval": list(row.elo_interval)} for row in self.ratings
            ],
            "matches": [match._summary(folder) for match in self.matches],
        }

    @classmethod
    def _from_dict(cls, data: Data, appended: list[Data], folder: Path) -> Self:
        saved = {each["name"]: each for match in data["matches"] for each in match["players"]}
        listed = [saved.get(name, {"name": name, "spec": None}) for name in data["names"]]
        players, games, matches = players_from(listed, folder), iter(data["games"]), []
        pairings = zip(combinations(players, 2), data["matches"], strict=False)
        for number, (pair, match) in enumerate(pairings):
            own = list(islice(games, match["total_games"]))
            lines = [line for line in appended if line["match"] == number]
            matches.append(ArenaResult._between(list(pair), match | {"games": own}, lines))
        gauntlet = checks.flag("gauntlet", data.get("gauntlet", False))
        return cls([player.name for player in players], matches, data["seed"], gauntlet)


Result = ArenaResult | RoundRobinResult


def kind_of(path: Path) -> type[Result] | None:
    """The class whose `save` begins a file as this one begins, if any."""
    if not path.is_file():  # A pipe could not be read again.
        return None
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    kinds: list[type[Result]] = [ArenaResult, RoundRobinResult]
    return next((kind for kind in kinds if f'"format": "{kind._FORMAT}"'.encode() in start), None)


def load_result(path: Path) -> Result | None:
    """The match or round robin in the file, or None if it holds neither."""
    return kind.load(path) if (kind := kind_of(path)) else None


def matches_in(result: Result) -> list[ArenaResult]:
    return result.matches if isinstance(result, RoundRobinResult) else [result]


def _bot_row(row: Rating) -> list[str]:
    interval = elo_range(row.elo_interval)
    return [row.name, f"{row.elo:+z.0f}", interval, f"{row.score:.1%}", str(row.games)]


def _match_row(match: ArenaResult) -> list[str]:
    counts = map(str, (*match.wins, match.draws, match.distinct_games))
    return [" vs ".join(match.names), *counts, "{:.1%} to {:.1%}".format(*match.score_interval)]
