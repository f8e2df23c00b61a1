"""What changes as a run goes on: the learning rate, the warm-up, the curriculum and the tuner.

The last two never change an option that the user set.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from agents.train.config import TrainConfig
from agents.train.state import Metrics, RunState

MOST_SIMS = 400

_SECONDS_PER_HOUR = 3600
_SIMS_AND_GAMES_FROM_HOUR = {0.0: (50, 60), 0.5: (100, 50), 1.5: (150, 40), 3.0: (200, 30)}

_EARLY_RATING_FACTOR = 4
_TUNING_ITERATIONS = 5

_WATCHED = ("repeated_share", "cut_off_share", "reuse", "loss")


def scheduled(config: TrainConfig, state: RunState) -> TrainConfig:
    """The options for the next iteration."""
    values: dict[str, Any] = {}
    if config.use_curriculum:
        values |= curriculum_values(state)
    if config.use_auto_tuner:
        values |= state.tuned
    allowed = {name: values[name] for name in values.keys() - config.chosen}
    return replace(config, **_blend_shares(config, state) | allowed)


def adapt(config: TrainConfig, state: RunState, metrics: Metrics) -> list[str]:
    """Respond to an iteration that ran with `config`. Gives each change, with its reason."""
    changes = []
    if config.use_curriculum and "elo_blend" in metrics:
        changes += watch_for_plateau(config, state, metrics["elo_blend"])
    if config.use_auto_tuner:
        changes += tune(config, state, metrics)
    return changes


def _blend_shares(config: TrainConfig, state: RunState) -> dict[str, Any]:
    """A network that knows nothing yet searches by the heuristic's prior, and so learns it."""
    if state.iteration >= config.blend_warmup:
        return {}
    progress = state.iteration / config.blend_warmup
    names = ("c_blend_adjacent", "c_blend_distant")
    return {name: 1 - progress * (1 - getattr(config, name)) for name in names}


def learning_rate(config: TrainConfig, iterations_done: int) -> float:
    """Cosine annealing with warm restarts."""
    if not config.use_adaptive_lr:
        return config.lr
    position, cycle = iterations_done, config.scheduler_T0
    while position >= cycle:
        position, cycle = position - cycle, cycle * config.scheduler_Tmult
    lowest = min(config.scheduler_eta_min, config.lr)
    return lowest + (config.lr - lowest) * (1 + math.cos(math.pi * position / cycle)) / 2


def next_rating(config: TrainConfig, iterations_done: int) -> int | None:
    """The next iteration that is rated, if any is."""
    has_games = config.ladder_games or config.elo_games or config.elo_baseline_games
    if not (config.elo_every and has_games):
        return None
    early = config.elo_first
    while 0 < early <= iterations_done:
        early *= _EARLY_RATING_FACTOR
    if 0 < early < config.elo_every:
        return early
    return (iterations_done // config.elo_every + 1) * config.elo_every


def curriculum_values(state: RunState) -> dict[str, int]:
    """The options that the curriculum asks for now."""
    hours = state.seconds / _SECONDS_PER_HOUR
    stage = max(start for start in _SIMS_AND_GAMES_FROM_HOUR if start <= hours)
    sims, games = _SIMS_AND_GAMES_FROM_HOUR[stage]
    return {"mcts_sims": min(sims + state.sims_boost, MOST_SIMS), "games_per_iter": games}


def watch_for_plateau(config: TrainConfig, state: RunState, blend: float) -> list[str]:
    """Take note of a new rating. At a plateau, add simulations and say so.

    It goes by the blend, which every board has, and which still rises above the ladder's top.
    """
    if state.best_blend is None or blend >= state.best_blend + config.plateau_threshold:
        state.best_blend, state.best_iteration = blend, state.iteration
    stalled = state.iteration - state.best_iteration
    if stalled < config.plateau_iters or "mcts_sims" in config.chosen:
        return []
    before = curriculum_values(state)["mcts_sims"]
    state.best_iteration = state.iteration
    state.sims_boost += config.plateau_boost
    after = curriculum_values(state)["mcts_sims"]
    reason = f"under {config.plateau_threshold:g} Elo gained in {stalled} iterations"
    return [f"mcts_sims {before} -> {after}: {reason}"] if after != before else []


class Rule(NamedTuple):
    """When `metric` is above `limit`, `option` becomes `change` of its value."""

    metric: str
    limit: float
    option: str
    change: Callable[[float], float]
    reason: str


RULES = (
    Rule(
        "repeated_share",
        0.1,
        "dirichlet_epsilon",
        lambda epsilon: max(epsilon, min(round(epsilon + 0.05, 6), 0.5)),
        "{:.0%} of the games repeat another",
    ),
    Rule(
        "cut_off_share",
        0.25,
        "max_stones",
        lambda stones: max(stones, min(int(stones * 1.5), 1000)),
        "{:.0%} of the games are cut off",
    ),
    Rule(
        "reuse",
        32,
        "train_steps",
        lambda steps: max(int(steps * 0.75), 1),
        "each new position is drawn {:.0f} times",
    ),
    Rule("loss_rise", 0.25, "lr", lambda rate: rate / 2, "the loss rose by {:.0%}"),
)


def tune(config: TrainConfig, state: RunState, metrics: Metrics) -> list[str]:
    """Take note of an iteration that ran with `config`. Apply the rules, and say what changed."""
    if all(name in metrics for name in _WATCHED):
        state.recent.append({name: metrics[name] for name in _WATCHED})
    if len(state.recent) < _TUNING_ITERATIONS:
        return []
    signs = {name: fmean(each[name] for each in state.recent) for name in _WATCHED}
    signs["loss_rise"] = state.recent[-1]["loss"] / state.recent[0]["loss"] - 1
    state.recent.clear()
    changes = []
    for rule in RULES:
        before = getattr(config, rule.option)
        after = rule.change(before)
        if signs[rule.metric] > rule.limit and rule.option not in config.chosen and after != before:
            state.tuned[rule.option] = after
            reason = rule.reason.format(signs[rule.metric])
            changes.append(f"{rule.option} {before:g} -> {after:g}: {reason}")
    return changes
