"""`ArenaResult`: what a match showed, as figures, as text and as a file.

A result's file is one JSON object. While it is being played, each game that ends is one more line
after it, so that saving a game costs the same however many there are.
"""

import json
import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from agents.arena.players import Player, players_from
from agents.arena.referee import FORFEITS, PlayedGame
from agents.arena.settings import GAMES_PER_PAIR, Settings, seat_of
from agents.arena.statistics import EVEN, HIGH, Group, Interval, Sample
from agents.checkpoints import StrPath
from hexenv import checks
from hexenv.atomic import write_atomically
from hexenv.records import Record
from hexenv.records.matches import MATCH, make_public, note_opening
from hexenv.records.site import NAME_KEYS
from hexenv.render import printable

# A file has the lowest version that holds it, so that older releases read what they can.
_PLAIN_VERSION = 1
_BOUNDED_VERSION = 2
FORMAT_VERSION = 3  # with a clock, or of a gauntlet
_RULES = ("max_stones", "radius", "board_radius", "setup")
_SIDES = (0, 1)

Data = dict[str, Any]


class TurnTimes(NamedTuple):
    """The seconds that a bot took for a turn."""

    mean: float
    p99: float
    max: float


class BaseResult(ABC):
    """Saving, loading and printing, which are alike for a match and a round robin."""

    _FORMAT: ClassVar[str]

    def to_dict(self) -> Data:
        """The figures, the settings and the games, fit for JSON."""
        return self._to_dict(Path.cwd())

    def save(self, path: StrPath) -> None:
        """Write `to_dict()` as JSON. If that fails, an existing file stays as it was."""
        path = checks.path("path", path)
        write_atomically(path, [_json_line(self._to_dict(path.resolve().parent))])

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """The result in a file that `save` wrote. Loading runs no code from it."""
        path = checks.path("path", path)
        try:
            data, appended = _parsed(path.read_bytes())
            if not isinstance(data, dict) or data.get("format") != cls._FORMAT:
                raise ValueError(f'its "format" is not "{cls._FORMAT}"')
            if checks.integer("version", data["version"], 1) > FORMAT_VERSION:
                raise ValueError(f"it has format version {data['version']}: upgrade hexenv")
            return cls._from_dict(data, appended, path.resolve().parent)
        except KeyError as error:
            raise ValueError(f"cannot read the result {path}: it lacks {error}") from None
        except (AttributeError, TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"cannot read the result {path}: {error}") from None

    def __str__(self) -> str:
        return self._report(is_public=False)

    def _report(self, is_public: bool) -> str:
        """A public report leaves out the messages of the bots' exceptions."""
        return "\n".join(map(printable, self._lines(is_public)))

    def _header(self) -> Data:
        return {"format": self._FORMAT, "version": self._version, "hexenv": version("hexenv")}

    @property
    @abstractmethod
    def _version(self) -> int: ...

    @abstractmethod
    def _lines(self, is_public: bool) -> Iterator[str]: ...

    @abstractmethod
    def _to_dict(self, folder: Path) -> Data:
        """For a file in `folder`."""

    @classmethod
    @abstractmethod
    def _from_dict(cls, data: Data, appended: list[Data], folder: Path) -> Self: ...


class ArenaResult(BaseResult):
    """A match. Lists of two are in the order the bots were given; scores are the first bot's.

    Attributes:
        verdict: "low" or "high" if the sequential test chose one of its bounds, else None.
        interrupted: Whether the match was cut short, or is still being played.
    """

    _FORMAT = MATCH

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
        return len({game.identity for game in self._played})

    @property
    def wins(self) -> list[int]:
        """Wins by forfeit included."""
        return [sum(game.winning_side == side for game in self._played) for side in _SIDES]

    @property
    def draws(self) -> int:
        """The games that reached `max_stones`, or filled the board."""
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
        return [self._turn_times(side) for side in _SIDES]

    def __repr__(self) -> str:
        (first, second), (wins, losses) = self.names, self.wins
        return f"<ArenaResult: {first} {wins}, {second} {losses}, drawn {self.draws}>"

    @cached_property
    def _sample(self) -> Sample:
        """The games in independent groups. A pair that repeats another adds no evidence."""
        pairs, alike = defaultdict(list), defaultdict(list)
        for game in self._played:
            pairs[game.index // GAMES_PER_PAIR].append(game)
        for pair in pairs.values():
            alike[tuple(game.identity for game in pair)].extend(pair)
        return Sample(Counter(map(group_of, alike.values())))

    @property
    def _version(self) -> int:
        if self._settings.clock:
            return FORMAT_VERSION
        return _BOUNDED_VERSION if self._settings.is_bounded else _PLAIN_VERSION

    @property
    def _conditions(self) -> str:
        """For the end of a report's line."""
        named = {"board radius": self._settings.board_radius, "clock": self._settings.clock}
        return "".join(f", {name} {value}" for name, value in named.items() if value)

    def _forfeited_by(self, side: int) -> list[PlayedGame]:
        lost = (game for game in self._played if game.winning_side == 1 - side)
        return [game for game in lost if game.record.metadata["reason"] in FORFEITS]

    def _turn_times(self, side: int) -> TurnTimes:
        turns = [turn for game in self._played for turn in game.seconds[seat_of(side, game.index)]]
        turns = turns or [0.0]
        return TurnTimes(float(np.mean(turns)), float(np.percentile(turns, 99)), max(turns))

    def _lines(self, is_public: bool) -> Iterator[str]:
        title, (wins, losses) = " vs ".join(self.names), self.wins
        if not self.total_games:
            yield f"{title}: interrupted before any game had ended"
            return
        yield f"{title}: won {wins}, lost {losses}, drawn {self.draws}"
        yield "Score {:.1%}, 95% interval {:.1%} to {:.1%}".format(self.score, *self.score_interval)
        yield f"Elo {self.elo:+z.0f}, 95% interval {elo_range(self.elo_interval)}"
        yield (
            f"{self.total_games} games, {self.distinct_games} distinct, "
            f"{self.avg_length:.1f} stones on average, seed {self.seed}{self._conditions}"
        )
        rows = [
            (name, *(f"{1000 * seconds:.2f}" for seconds in times))
            for name, times in zip(self.names, self.turn_times, strict=True)
        ]
        yield from table(("Milliseconds a turn", "mean", "99%", "max"), rows)
        yield from self._forfeit_lines(is_public)
        if self._settings.sprt:
            yield f"Sequential test: {_decision(self._settings.sprt, self.verdict)}"
        if self.interrupted:
            yield f"Interrupted after {self.total_games} of {self._settings.num_games} games"

    def _forfeit_lines(self, is_public: bool) -> Iterator[str]:
        for side, name in enumerate(self.names):
            if games := self._forfeited_by(side):
                notes = games[0].record.metadata
                cause = notes["detail"] if is_public else games[0].cause
                first = f"game {notes['game']}, {notes['reason']}: {cause}"
                yield f"{name} forfeited {len(games)} of {self.total_games} games; first in {first}"

    def _to_dict(self, folder: Path) -> Data:
        return self._summary(folder) | {
            "openings": list(self._settings.openings),
            "turn_seconds": [list(game.seconds) for game in self._played],
            "games": [record.to_dict() for record in self.games],
        }

    def _summary(self, folder: Path) -> Data:
        """`to_dict` without its long lists."""
        settings = self._settings
        bound = {"board_radius": settings.board_radius} if settings.board_radius else {}
        clock = {"clock": list(settings.clock)} if settings.clock else {}
        return self._header() | {
            "players": [player.to_dict(folder) for player in self._players],
            "settings": {
                "num_games": settings.num_games,
                "seed": settings.seed,
                "max_stones": settings.max_stones,
                "time_limit": settings.time_limit,
                "sprt": settings.sprt and list(settings.sprt),
                **bound,
                **clock,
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
            "elo_interval": finite_ends(self.elo_interval),
            "turn_times": [times._asdict() for times in self.turn_times],
            "verdict": self.verdict,
            "interrupted": self.interrupted,
        }

    @classmethod
    def _from_dict(cls, data: Data, appended: list[Data], folder: Path) -> Self:
        return cls._between(players_from(data["players"], folder), data, appended)

    @classmethod
    def _between(cls, players: list[Player], data: Data, appended: list[Data]) -> Self:
        first, second = players
        settings = Settings.checked(**data["settings"], openings=data["openings"])
        games = [
            *zip(data["games"], data["turn_seconds"], strict=True),
            *((line, line["turn_seconds"]) for line in appended),
        ]
        read = (_played_game(game, seconds, players) for game, seconds in games)
        played = {game.index: game for game in read}
        in_order = [played[index] for index in sorted(played)]
        for game in in_order:
            note_opening(game.record, settings.openings)
        interrupted = data["interrupted"] and len(played) < settings.num_games
        return cls((first, second), settings, in_order, data["verdict"], interrupted)


def group_of(games: Sequence[PlayedGame]) -> Group:
    """The first bot's points in `games`."""
    sides = [game.winning_side for game in games]
    return Group(sides.count(0) + EVEN * sides.count(None), len(games))


def name_seats(game: PlayedGame, players: Sequence[Player]) -> None:
    for side, player in enumerate(players):
        game.record.metadata[NAME_KEYS[seat_of(side, game.index)]] = player.name


def append_game(path: Path, game: PlayedGame, match: int) -> None:
    """Add a line to a result's file. `match` is the game's match's place in a round robin."""
    data = game.record.to_dict() | {"match": match, "turn_seconds": list(game.seconds)}
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write(_json_line(data))


def finite_ends(interval: Interval) -> list[float | None]:
    """For JSON, which has no infinity."""
    return [end if math.isfinite(end) else None for end in interval]


def elo_range(interval: Interval) -> str:
    return " to ".join(f"{elo:+z.0f}" for elo in interval)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Lines with the first column to the left and the others to the right."""
    rows = [heading, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _decision(bounds: Interval, verdict: str | None) -> str:
    low, high = (f"{elo:+g}" for elo in bounds)
    if verdict is None:
        return f"undecided between Elo {low} and {high}"
    return f"chose Elo {high} over {low}" if verdict == HIGH else f"chose Elo {low} over {high}"


def _json_line(data: Data) -> str:
    return json.dumps(data, allow_nan=False) + "\n"


def _parsed(content: bytes) -> tuple[Any, list[Data]]:
    text = content.decode(json.detect_encoding(content)).lstrip()
    data, end = json.JSONDecoder().raw_decode(text)
    appended = []
    for line in text[end:].splitlines():
        with suppress(ValueError):  # Cut short by a kill. A resumed match plays that game again.
            appended.append(json.loads(line))
    return data, appended


def _played_game(data: Data, seconds: list[list[float]], players: list[Player]) -> PlayedGame:
    options = {name: data[name] for name in _RULES if name in data}
    record = Record(data["moves"], data["winner"], data["metadata"], **options)
    message = make_public(record.metadata)
    index = checks.integer("a game's number", record.metadata["game"], 1) - 1
    first, second = seconds
    game = PlayedGame(index, record, (first, second), message=message)
    name_seats(game, players)
    return game
