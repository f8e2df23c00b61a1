"""Puts the warm-up, the curriculum and the auto-tuner to work, under the user's own choices."""

from dataclasses import replace
from typing import Any

from agents.train.config import TrainConfig
from agents.train.curriculum import curriculum_values, watch_for_plateau
from agents.train.state import Metrics, RunState
from agents.train.tuner import tune


def steered(config: TrainConfig, state: RunState) -> TrainConfig:
    """The options for the next iteration."""
    values: dict[str, Any] = {}
    if config.use_curriculum:
        values |= curriculum_values(state)
    if config.use_auto_tuner:
        values |= state.tuned
    allowed = {name: values[name] for name in values.keys() - config.chosen}
    return replace(config, **_blend_shares(config, state) | allowed)


def steer(config: TrainConfig, state: RunState, metrics: Metrics) -> list[str]:
    """Respond to an iteration that ran with `config`. Gives each change, with its reason."""
    changes = []
    if config.use_curriculum and "elo" in metrics:
        changes += watch_for_plateau(config, state, metrics["elo"])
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
