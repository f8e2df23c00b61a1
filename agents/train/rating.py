"""Blended Elo, against past models, `random` and the heuristic; and which past models stay."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from agents.arena.match import BrokenBotError, Matches
from agents.arena.players import Lineup
from agents.arena.result import ArenaResult
from agents.arena.settings import Settings
from agents.arena.statistics import EVEN, score_of
from agents.arena.workers import LocalRunner
from agents.bot import Bot
from agents.checkpoints import Checkpoint
from agents.loading import make_evaluator
from agents.train.config import TrainConfig
from agents.train.state import Metrics, Stopped, TrainingError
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
) -> Metrics:
    """The blended `elo` and its parts. Nothing if told to stop, or if there is nobody to play."""
    bot = _Stoppable(_bot(net, config), should_stop)

    def outcome(opponent: Policy | str, elo: float, games: int) -> Outcome:
        return Outcome(elo, _match(bot, opponent, games, config, seed).score, games)

    outcomes: dict[str, list[Outcome]] = {}
    try:
        if config.elo_games and opponents:
            outcomes["generations"] = [
                outcome(_Stoppable(_bot(checkpoint, config), should_stop), elo, config.elo_games)
                for elo, checkpoint in opponents
            ]
        if config.elo_baseline_games:
            for name, elo in ANCHORS.items():
                outcomes[name] = [outcome(name, elo, config.elo_baseline_games)]
    except Stopped:
        return {}
    return blended(outcomes)


def blended(outcomes: Mapping[str, list[Outcome]]) -> Metrics:
    """The weights of the parts that were not played go to the others."""
    if not outcomes:
        return {}
    parts = {name: performance(results) for name, results in outcomes.items()}
    elo = np.average(list(parts.values()), weights=[WEIGHTS[name] for name in parts])
    metrics = {"elo": float(elo)}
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
    match = Matches(lineup.players, Settings.checked(games, seed, config.max_stones))
    try:
        match.play(LocalRunner(lineup))
    except KeyboardInterrupt:
        raise Stopped from None
    except BrokenBotError as error:
        raise TrainingError(f"a rating game failed: {error}") from error
    (result,) = match.results()
    if forfeited := result._forfeited_by(0) + result._forfeited_by(1):
        raise TrainingError(f"a rating game failed: {forfeited[0].cause}")
    return result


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
