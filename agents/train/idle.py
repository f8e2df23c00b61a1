"""Options that the user set, and that the run's other options leave with nothing to do."""

import math
from collections.abc import Iterator

from agents.cluster.address import LOCAL
from agents.mcts.evaluators import LINE_NETWORK
from agents.train.config import TrainConfig

_PLATEAU = ("plateau_threshold", "plateau_iters", "plateau_boost")
_RATING = ("elo_games", "elo_sims", "elo_max_opponents", "elo_baseline_games")
_SCHEDULE = ("scheduler_T0", "scheduler_Tmult", "scheduler_eta_min")


def idle_options(config: TrainConfig) -> list[str]:
    """A warning for each."""
    reasons = {
        name: reason for applies, names, reason in _rules(config) if applies for name in names
    }
    return [f"{name} has no effect {why}" for name, why in reasons.items() if name in config.chosen]


def idle_workers(config: TrainConfig, workers: int) -> list[str]:
    """A warning if an iteration is too small for the cluster."""
    tasks = math.ceil(config.games_per_iter / config.games_per_task)
    if config.ray is None or tasks >= workers:
        return []
    return [f"an iteration has tasks for only {tasks} of {workers} workers: raise games_per_iter"]


def _rules(config: TrainConfig) -> Iterator[tuple[bool, tuple[str, ...], str]]:
    is_line = config.net_config == LINE_NETWORK
    yield is_line, ("mcts_batch_size",), "on hex-line, which takes one leaf at a time"
    yield is_line, ("use_augmentation",), "on hex-line, which is symmetric by construction"
    yield config.gumbel, ("dirichlet_alpha", "dirichlet_epsilon"), "with gumbel"
    yield not config.use_curriculum, _PLATEAU, "without use_curriculum"
    yield "mcts_sims" in config.chosen, _PLATEAU, "while mcts_sims is set"
    yield not config.elo_games, ("elo_max_opponents",), "while elo_games is 0"
    yield not config.elo_every, (*_PLATEAU, *_RATING), "while elo_every is 0"
    yield not config.use_adaptive_lr, _SCHEDULE, "without use_adaptive_lr"
    yield not config.use_ab_hybrid, ("ab_hybrid_depth",), "without use_ab_hybrid"
    yield not config.solver_nodes, ("use_ab_hybrid", "ab_hybrid_depth"), "while solver_nodes is 0"
    is_close = config.play_style == "close"
    yield is_close, ("distant_explore_prob", "distant_range"), "while play_style is close"
    yield not config.init_games, ("init_positions",), "without init_games"
    is_cluster = config.ray not in (None, LOCAL)
    yield is_cluster, ("num_workers",), "on a Ray cluster, where every CPU plays"
