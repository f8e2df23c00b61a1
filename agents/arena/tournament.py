"""Round robins: a match between every two bots, and a rating table."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import combinations, islice
from typing import Any, NamedTuple, Self

from agents.arena import storage
from agents.arena.match import run_match
from agents.arena.players import Lineup
from agents.arena.progress import progress
from agents.arena.ratings import fit_ratings
from agents.arena.report import round_robin_report
from agents.arena.result import ArenaResult
from agents.arena.runners import Runner, WorkerError
from agents.arena.settings import DEFAULT_GAMES, DEFAULT_MAX_STONES, Settings
from agents.arena.statistics import EVEN, Interval
from agents.arena.venue import checked_workers, runner_for
from agents.cluster.address import checked_address
from hexenv.checks import quote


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
        matches: An `ArenaResult` for each pairing that was begun: 1-2, 1-3, ..., 2-3, ...
        seed: The seed of every match.
        interrupted: Whether Ctrl-C or a dead worker cut it short.
    """

    def __init__(
        self, names: Iterable[str], matches: Iterable[ArenaResult], seed: int, interrupted: bool
    ) -> None:
        self.names, self.matches = list(names), list(matches)
        self.seed, self.interrupted = seed, interrupted

    @property
    def ratings(self) -> list[Rating]:
        """The table, best first."""
        pairings = zip(_pairings(self.names), self.matches, strict=False)
        fitted = fit_ratings(len(self.names), {bots: match._sample for bots, match in pairings})
        rows = [self._rating(name, *fit) for name, fit in zip(self.names, fitted, strict=True)]
        return sorted(rows, key=lambda row: -row.elo)

    def to_dict(self) -> dict[str, Any]:
        """The table, the matches, and all their games in one list, fit for JSON."""
        matches = [match.to_dict() for match in self.matches]
        games = [game for match in matches for game in match.pop("games")]
        return self._summary() | {"matches": matches, "games": games}

    def save(self, path: storage.StrPath) -> None:
        """Write `to_dict()` as JSON. If that fails, an existing file stays as it was."""
        storage.write(path, self.to_dict())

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
        score = points / games if games else EVEN
        return Rating(name, elo, (elo - margin, elo + margin), score, games)

    def _summary(self) -> dict[str, Any]:
        """`to_dict` without the matches' long lists."""
        return storage.header(storage.ROUND_ROBIN) | {
            "names": self.names,
            "seed": self.seed,
            "interrupted": self.interrupted,
            "ratings": [
                row._asdict() | {"elo_interval": list(row.elo_interval)} for row in self.ratings
            ],
            "matches": [match._summary() for match in self.matches],
        }

    @classmethod
    def _from_dict(cls, data: dict[str, Any]) -> Self:
        games = iter(data["games"])
        matches = [
            ArenaResult._from_dict(match | {"games": list(islice(games, match["total_games"]))})
            for match in data["matches"]
        ]
        return cls(data["names"], matches, data["seed"], data["interrupted"])


def round_robin(
    bots: Sequence[Any],
    num_games: int = DEFAULT_GAMES,
    *,
    seed: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    openings: Any = None,
    max_stones: int | None = DEFAULT_MAX_STONES,
    time_limit: float | None = None,
    verbose: bool = True,
) -> RoundRobinResult:
    """Play `num_games` between every two of `bots`, always on the same openings.

    The options, Ctrl-C and `WorkerError` are as for `Arena`.
    """
    settings = Settings.checked(num_games, seed, max_stones, time_limit, None, openings)
    result = play_round_robin(bots, settings, workers, verbose, ray)
    if verbose:
        print(result)
    return result


def play_round_robin(
    bots: Sequence[Any],
    settings: Settings,
    workers: int | None,
    show_progress: bool,
    ray: str | None = None,
) -> RoundRobinResult:
    if isinstance(bots, str) or not isinstance(bots, Sequence):
        raise TypeError(f"bots must be a list, not {quote(bots)}")
    if len(bots) < 2:
        raise ValueError(f"a round robin needs at least two bots, not {len(bots)}")
    workers, ray = checked_workers(workers), checked_address(ray)
    lineup = Lineup(bots, settings.seed)
    result = RoundRobinResult([player.name for player in lineup.players], [], settings.seed, True)
    try:
        with closing(runner_for(lineup, workers, ray)) as runner:
            _play_matches(runner, settings.with_openings(), show_progress, result.matches)
        result.interrupted = result.matches[-1].interrupted
    except KeyboardInterrupt:
        pass
    except WorkerError as error:
        result.matches.append(error.result)
        error.result = result
        raise
    return result


def _play_matches(
    runner: Runner, settings: Settings, shown: bool, matches: list[ArenaResult]
) -> None:
    """Add each match to `matches` as it ends, until one is interrupted."""
    for bots in _pairings(runner.players):
        first, second = (runner.players[bot] for bot in bots)
        with progress(first, second, settings.num_games, shown) as on_game:
            matches.append(run_match(runner, settings, bots, on_game))
        if matches[-1].interrupted:
            return


def _pairings(bots: Sequence[object]) -> Iterable[tuple[int, int]]:
    return combinations(range(len(bots)), 2)
