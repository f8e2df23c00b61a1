"""A run's two ratings, and which past models stay.

`elo` is on the ladder, and so compares with any other bot's. The blend is against the run's own
past models, `random` and the heuristic.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from agents.arena import ladder
from agents.arena.match import BrokenBotError, Matches
from agents.arena.players import Lineup
from agents.arena.result import ArenaResult
from agents.arena.settings import GAMES_PER_PAIR, Settings
from agents.arena.statistics import EVEN, score_of
from agents.arena.workers import LocalRunner
from agents.bot import Bot
from agents.checkpoints import Checkpoint
from agents.loading import make_evaluator
from agents.train.config import TrainConfig
from agents.train.state import Metrics, TrainingError
from hexenv import HexGame, Policy
from hexenv.checks import Cell

ANCHORS = {"random": 500.0, "heuristic": 1000.0}
WEIGHTS = {"generations": 0.6, "random": 0.2, "heuristic": 0.2}

_WIDEST_GAP = 2000.0  # In Elo, between a rating and the opponents'.
_PRECISION = 0.01


class Outcome(NamedTuple):
    opponent_elo: float
    score: float
    games: int


class Opponent(NamedTuple):
    elo: float
    checkpoint: Checkpoint


def rate(
    net: Any,
    opponents: list[Opponent],
    config: TrainConfig,
    seed: int,
    should_stop: Callable[[], bool],
    guess: float | None = None,
) -> Metrics:
    """Both ratings, or nothing if told to stop. The ladder begins at the rungs near `guess`."""

    def bot_of(source: Any) -> Policy:
        return _Stoppable(_bot(source, config), should_stop)

    bot, past = bot_of(net), ((elo, bot_of(checkpoint)) for elo, checkpoint in opponents)
    try:
        return _on_ladder(bot, config, seed, guess) | blended(_outcomes(bot, past, config, seed))
    except KeyboardInterrupt:
        return {}
    except BrokenBotError as error:
        raise _failure(error) from error


def _on_ladder(bot: Policy, config: TrainConfig, seed: int, guess: float | None) -> Metrics:
    """An end of the interval is left out where it is infinite."""
    if not config.ladder_games:
        return {}
    games = math.ceil(config.ladder_games / GAMES_PER_PAIR) * GAMES_PER_PAIR
    result = ladder.rate(bot, games, seed, guess=guess)
    if result.forfeits:
        raise _failure(result.forfeit_cause)
    ends = zip(("elo_low", "elo_high"), result.elo_interval, strict=True)
    interval = {name: end for name, end in ends if math.isfinite(end)}
    return {"elo": result.elo, **interval, "ladder": result.ladder, "elo_sims": config.elo_sims}


def _outcomes(
    bot: Policy, past: Iterable[tuple[float, Policy]], config: TrainConfig, seed: int
) -> dict[str, list[Outcome]]:
    """Those of each part of the blend that has games to play."""

    def outcome(opponent: Policy | str, elo: float, games: int) -> Outcome:
        return Outcome(elo, _match(bot, opponent, games, config, seed).score, games)

    outcomes: dict[str, list[Outcome]] = {}
    if config.elo_games:
        outcomes["generations"] = [outcome(model, elo, config.elo_games) for elo, model in past]
    if config.elo_baseline_games:
        for name, elo in ANCHORS.items():
            outcomes[name] = [outcome(name, elo, config.elo_baseline_games)]
    return {name: results for name, results in outcomes.items() if results}


def blended(outcomes: Mapping[str, list[Outcome]]) -> Metrics:
    """The weights of the parts that were not played go to the others."""
    if not outcomes:
        return {}
    parts = {name: performance(results) for name, results in outcomes.items()}
    elo = np.average(list(parts.values()), weights=[WEIGHTS[name] for name in parts])
    metrics = {"elo_blend": float(elo)}
    for name, results in outcomes.items():
        metrics[f"elo_{name}"] = parts[name]
        metrics[f"score_{name}"] = sum(result.score for result in results) / len(results)
    return metrics


def performance(outcomes: list[Outcome]) -> float:
    """The Elo that expects these points. One more draw, shared among them, keeps it finite."""
    draw = 1 / len(outcomes)
    points = sum(each.score * each.games + EVEN * draw for each in outcomes)
    low = min(each.opponent_elo for each in outcomes) - _WIDEST_GAP
    high = max(each.opponent_elo for each in outcomes) + _WIDEST_GAP
    while high - low > _PRECISION:
        elo = (low + high) / 2
        expected = sum(score_of(elo - each.opponent_elo) * (each.games + draw) for each in outcomes)
        low, high = (elo, high) if expected < points else (low, elo)
    return (low + high) / 2


def _bot(net: Any, config: TrainConfig) -> Bot:
    evaluator = make_evaluator(net, config.device)
    return Bot(evaluator, sims=config.elo_sims, solver_nodes=config.solver_nodes)


def _match(bot: Policy, opponent: Any, games: int, config: TrainConfig, seed: int) -> ArenaResult:
    lineup = Lineup([bot, opponent], seed)
    settings = Settings.checked(games, seed, config.max_stones, board_radius=config.board_radius)
    match = Matches(lineup.players, settings)
    match.play(LocalRunner(lineup))
    (result,) = match.results()
    if forfeited := result._forfeited_by(0) + result._forfeited_by(1):
        raise _failure(forfeited[0].cause)
    return result


def _failure(cause: object) -> TrainingError:
    return TrainingError(f"a rating game failed: {cause}")


class _Stoppable:
    """A bot that ends the match, as Ctrl-C would, once the run is told to stop."""

    def __init__(self, bot: Bot, should_stop: Callable[[], bool]) -> None:
        self._bot, self._should_stop = bot, should_stop
        self.reset = bot.reset

    def best_move(self, game: HexGame) -> Cell:
        if self._should_stop():
            raise KeyboardInterrupt
        return self._bot.best_move(game)


def thinned(numbers: Collection[int], size: int) -> list[int]:
    """At most `size` of the numbers: the first, the last, and others as evenly as may be."""
    kept = sorted(numbers)
    while len(kept) > size:
        del kept[min(range(1, len(kept) - 1), key=lambda at: kept[at + 1] - kept[at - 1])]
    return kept


def opponents_among(numbers: Collection[int], most: int) -> list[int]:
    """The newest, and others at ever longer steps back, which tell less as they get weaker."""
    newest_first = sorted(numbers, reverse=True)
    if len(newest_first) <= most:
        return newest_first
    steps_back = np.geomspace(1, len(newest_first) - most + 1, most).round() - 1 + np.arange(most)
    return [newest_first[int(steps)] for steps in steps_back]
