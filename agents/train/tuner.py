"""The auto-tuner: a few rules over the mean metrics of every five iterations."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from agents.train.config import TrainConfig
from agents.train.state import Metrics, RunState

WINDOW = 5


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
    Rule(
        "loss_rise",
        0.25,
        "lr",
        lambda rate: rate / 2,
        "the loss rose by {:.0%}",
    ),
)
_WATCHED = ("repeated_share", "cut_off_share", "reuse", "loss")


def tune(config: TrainConfig, state: RunState, metrics: Metrics) -> list[str]:
    """Take note of an iteration that ran with `config`. Apply the rules, and say what changed."""
    if all(name in metrics for name in _WATCHED):
        state.recent.append({name: metrics[name] for name in _WATCHED})
    if len(state.recent) < WINDOW:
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
