"""`rate`: a policy's Elo on the one scale, from games against the nearest rungs of the ladder."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from agents.arena.match import FIRST_GAMES, broken, has_raised, task_for
from agents.arena.players import Lineup, Player, names_of
from agents.arena.progress import progress
from agents.arena.referee import PlayedGame
from agents.arena.result import ArenaResult, finite_ends, name_seats, table
from agents.arena.rungs import ANCHOR, MOST_GAMES, RUNGS, VERSION, Rung, ladder_settings
from agents.arena.settings import GAMES_PER_PAIR, Settings, seat_of
from agents.arena.statistics import Interval, Sample, expected_elo, rating_against
from agents.arena.workers import MOST_WORKERS, Runner, runner_for
from agents.bot import Bot
from agents.checkpoints import Checkpoint
from agents.mcts.player import TreePlayer
from agents.nets.registry import is_torch_module
from hexenv import ObservationPolicy, Policy, checks
from hexenv.policies.files import FilePolicy
from hexenv.policies.protocol import name_of
from hexenv.records import Record
from hexenv.records.matches import without_folders
from hexenv.render import printable

MARGIN = 60  # By default, games go on until the interval reaches no further from the rating.
FEWEST_BY_DEFAULT, MOST_BY_DEFAULT = 60, 400
REACH = 400  # A rung that is further away tells little, and no rating lies further from all.
SCALE = RUNGS[0].elo - REACH, RUNGS[-1].elo + REACH

_NEAREST = 3  # The rungs that share a round.
_GROWTH = 3  # A round has a pair for every so many that have been played.
_LARGEST_ROUND = 6  # pairs
_ANY_POLICY = NormalDist(ANCHOR.elo, 1000)  # The prior, which only chooses among the rungs.
_ERROR_OF_GUESS = 300
_CANDIDATES = np.arange(SCALE[0], SCALE[1], 10.0)


class RungScore(NamedTuple):
    """How the policy did against a rung. `score` is its share of the points."""

    spec: str
    elo: int
    games: int
    score: float
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True)
class LadderRating:
    """A policy's place on the ladder, where `heuristic` is 1000.

    Attributes:
        name: The spec, with each path cut to its last part.
        elo: The most likely rating. It lies at most 400 beyond the ladder's ends.
        elo_interval: Its 95% interval. An end that would lie further out is infinite.
        rungs: Those that were played, weakest first.
        ladder: The ladder's version. Ratings compare only within one.
        seed, guess: As they were given, to repeat the rating.
        settings: The policy's `spec`, the `sha256` of its weights or code, and how it plays.
        forfeits: The games that it forfeited, which count as losses.
        forfeit_cause: That of the first, if there was one.
        games: The records, in order.
    """

    name: str
    elo: float
    elo_interval: Interval
    rungs: list[RungScore] = field(repr=False)
    ladder: int
    seed: int
    guess: float | None = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    forfeits: int = field(repr=False)
    forfeit_cause: str | None = field(repr=False)
    games: list[Record] = field(repr=False)

    @property
    def total_games(self) -> int:
        return len(self.games)

    def to_dict(self) -> dict[str, Any]:
        """All but the records, fit for JSON. An infinite end is `None`."""
        return {
            "name": self.name,
            "elo": self.elo,
            "elo_interval": finite_ends(self.elo_interval),
            "ladder": self.ladder,
            "hexenv": version("hexenv"),
            "seed": self.seed,
            "guess": self.guess,
            "total_games": self.total_games,
            "forfeits": self.forfeits,
            "settings": self.settings,
            "rungs": [rung._asdict() for rung in self.rungs],
        }

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield f"{self.name}: {_standing(self.elo, self.elo_interval)}"
        yield f"Ladder {self.ladder}, {self.total_games} games, seed {self.seed}"
        if self.settings["policy"] != self.name:
            yield f"Played as {self.settings['policy']}"
        heading = "Rung", "Elo", "Won", "Lost", "Drawn", "Score"
        yield from table(heading, map(_row, reversed(self.rungs)))
        if self.forfeits:
            yield f"It forfeited {self.forfeits} of the games; first by {self.forfeit_cause}"


def rate(
    policy: Any,
    games: int | None = None,
    seed: int = 0,
    workers: int = 1,
    *,
    guess: float | None = None,
    verbose: bool = False,
) -> LadderRating:
    """Play the ladder, and give the policy's Elo with its interval.

    Args:
        policy: A spec, a policy, or a function of the game.
        games: An even number. By default, as many as bring the interval within ±60 Elo.
        seed: Fixes which of the ladder's openings are played, and the bots' choices.
        workers: How many processes play. The result is the same for any number.
        guess: An Elo, such as an earlier checkpoint's. It chooses the first rungs to play.
        verbose: Whether to show progress.

    Raises:
        BrokenBotError: The policy raised an exception in each of its first games.
    """
    games = _checked_games(games)
    seed = checks.integer("seed", seed, 0)
    workers = checks.integer("workers", workers, 1, MOST_WORKERS)
    prior = _ANY_POLICY
    if guess is not None:
        guess = checks.number("guess", guess)
        prior = NormalDist(_on_scale(guess), _ERROR_OF_GUESS)
    if isinstance(policy, Checkpoint) or (is_torch_module(policy) and not _plays(policy)):
        raise TypeError(
            "a network does not say how to play it: rate Bot(net) with the search, "
            "or hexenv.ObservationPolicy(net) without"
        )
    lineup = Lineup([policy, *(rung.spec for rung in RUNGS)], seed)
    (name,), own = names_of([policy]), lineup.policies[0]
    own = own._policy if isinstance(own, FilePolicy) else own
    if isinstance(own, Bot | ObservationPolicy) and own.board_radius:
        warnings.warn(
            f"{name} was trained on a board of radius {own.board_radius}, but the ladder's is "
            "infinite: to measure it on its own, use the arena's board_radius",
            stacklevel=2,
        )
    rounds = _Rounds(replace(lineup.players[0], name=name), ladder_settings(seed), prior, games)
    with runner_for(lineup, workers, None) as runner, progress(name, games, verbose) as show:
        while pairs := rounds.next_size():
            rounds.play(runner, pairs)
            show(len(rounds.played), _standing(*rounds.estimate()))
    return rounds.rating(own, guess)


def _checked_games(games: Any) -> int | None:
    if games is None:
        return None
    if (games := checks.integer("games", games, GAMES_PER_PAIR, MOST_GAMES)) % GAMES_PER_PAIR:
        raise ValueError(f"games must be even, to play each opening from both seats, not {games}")
    return games


class _Rounds:
    """A rating's games. A round is chosen from whole earlier ones, so workers change nothing."""

    def __init__(
        self, player: Player, settings: Settings, prior: NormalDist, games: int | None
    ) -> None:
        self.played: list[PlayedGame] = []
        self._games = games
        self._player, self._settings, self._prior = player, settings, prior
        self._matches: dict[Rung, ArenaResult] = {}

    def next_size(self) -> int:
        """The pairs of the next round. 0 once there have been enough."""
        played = len(self.played)
        if self._games is None and played >= FEWEST_BY_DEFAULT and self._is_settled():
            return 0
        size = min(max(played // GAMES_PER_PAIR // _GROWTH, 1), _LARGEST_ROUND)
        return min(size, ((self._games or MOST_BY_DEFAULT) - played) // GAMES_PER_PAIR)

    def play(self, runner: Runner, pairs: int) -> None:
        first, places = len(self.played), self._nearest()
        each_game = np.resize(places, pairs).repeat(GAMES_PER_PAIR).tolist()
        tasks = [
            task_for((0, 1 + place), index, self._settings)  # The rungs follow it in the lineup.
            for index, place in enumerate(each_game, first)
        ]
        self.played += sorted(runner(tasks), key=lambda game: game.index)
        self._matches = dict(self._by_rung())
        self._refuse_broken_bots()

    def estimate(self) -> tuple[float, Interval]:
        elo, (low, high) = rating_against(self._samples())
        low = _on_scale(low) if low > SCALE[0] else -math.inf
        high = _on_scale(high) if high < SCALE[1] else math.inf
        return _on_scale(elo), (low, high)

    def rating(self, policy: Policy, guess: float | None) -> LadderRating:
        forfeited = [game for match in self._matches.values() for game in match._forfeited_by(0)]
        first = min(forfeited, key=lambda game: game.index, default=None)
        return LadderRating(
            self._player.name,
            *self.estimate(),
            [_score(rung, match) for rung, match in self._matches.items()],
            VERSION,
            self._settings.seed,
            guess,
            _settings_of(self._player, policy),
            len(forfeited),
            f"{first.record.metadata['reason']}: {first.cause}" if first else None,
            [game.record for game in self.played],
        )

    def _samples(self) -> dict[int, Sample]:
        return {rung.elo: match._sample for rung, match in self._matches.items()}

    def _nearest(self) -> list[int]:
        """Places on the ladder, from the nearest to where the policy seems to be."""
        elo = expected_elo(self._samples(), _CANDIDATES, self._prior)
        nearest, *others = sorted(range(len(RUNGS)), key=lambda at: abs(RUNGS[at].elo - elo))
        return [nearest, *(at for at in others[: _NEAREST - 1] if abs(RUNGS[at].elo - elo) < REACH)]

    def _is_settled(self) -> bool:
        """Whether the interval is narrow enough, as far as it lies on the scale."""
        elo, (low, high) = self.estimate()
        return max(elo - _on_scale(low), _on_scale(high) - elo) <= MARGIN

    def _by_rung(self) -> Iterator[tuple[Rung, ArenaResult]]:
        games = defaultdict(list)
        for game in self.played:
            games[RUNGS[max(game.bots) - 1]].append(game)
        for rung in filter(games.__contains__, RUNGS):
            players = self._player, Player(rung.spec, rung.spec)
            for game in games[rung]:
                name_seats(game, players)
            yield rung, ArenaResult(players, self._settings, games[rung])

    def _refuse_broken_bots(self) -> None:
        for rung, match in self._matches.items():
            if forfeited := match._forfeited_by(1):
                raise RuntimeError(f"the rung {rung.spec} forfeited a game: {forfeited[0].cause}")
        first = self.played[:FIRST_GAMES]
        is_due = len(first) == min(FIRST_GAMES, self._games or FIRST_GAMES)
        if is_due and all(has_raised(game, seat_of(0, game.index)) for game in first):
            raise broken(self._player, first)


def _on_scale(elo: float) -> float:
    return float(np.clip(elo, *SCALE))


def _plays(module: Any) -> bool:
    return hasattr(module, "best_move") or hasattr(module, "best_turn")


def _settings_of(player: Player, policy: Policy) -> dict[str, Any]:
    """A search's are spelt out, since a spec may leave them to defaults that change."""
    identity = player.to_dict(Path.cwd())
    settings = {"spec": identity["spec"], "sha256": identity["sha256"]}
    settings["policy"] = without_folders(name_of(policy))
    if isinstance(policy, Bot) and isinstance(policy._policy, TreePlayer):
        settings |= policy._policy.to_plain()["settings"]
    if isinstance(policy, ObservationPolicy):
        settings |= policy.settings
    return settings


def _score(rung: Rung, match: ArenaResult) -> RungScore:
    wins, losses = match.wins
    return RungScore(*rung, match.total_games, match.score, wins, match.draws, losses)


def _row(rung: RungScore) -> list[str]:
    numbers = map(str, (rung.elo, rung.wins, rung.losses, rung.draws))
    return [rung.spec, *numbers, f"{rung.score:.1%}"]


def _standing(elo: float, interval: Interval) -> str:
    low, high = interval
    if math.isinf(low) == math.isinf(high):
        return f"Elo {elo:z.0f}, 95% interval {low:z.0f} to {high:z.0f}"
    bound = f"{low:z.0f} or more" if math.isinf(high) else f"{high:z.0f} or less"
    if elo in SCALE:
        return f"beyond the ladder's reach, Elo {bound} with 95% confidence"
    return f"Elo {elo:z.0f}, 95% interval {bound}"
