"""Whole recipes. Each lists where it departs from the defaults."""

from collections.abc import Mapping
from typing import Any

# Small, frequent iterations, tuned as a whole: nothing is left for the curriculum or the tuner.
_FIXED = {"use_curriculum": False, "use_auto_tuner": False}

# Long games are mostly those that were cut off, and the search finds blocks by itself.
_FLAT_PRIORITIES = {
    "use_length_priority": False,
    "blocking_priority_boost": 1.0,
    "survival_priority_boost": 1.0,
}

_LINES = {
    **_FIXED,
    **_FLAT_PRIORITIES,
    "games_per_iter": 64,
    "games_per_task": 1,
    "max_stones": 240,
    "short_prob": 0.4,
    "opening_stones": 6,
    "stray_prob": 0.06,
    "temp_threshold": 0,  # Gumbel search draws its own moves.
    "play_out_prob": 0.1,
    "mcts_sims": 32,
    "c_puct": 1.0,
    "gumbel": True,
    "ab_hybrid_depth": 12,
    "distant_explore_prob": 0.1,
    "c_blend_adjacent": 0.05,
    "c_blend_distant": 0.02,
    "blend_warmup": 10,
    "train_steps": 56,
    "batch_size": 128,
    "lr": 0.004,
    "soap": True,
    "weight_average": 100,
    "value_lambda": 0.9,
    "scheduler_T0": 300,
    "scheduler_eta_min": 4e-4,
    "buffer_size": 50_000,
    "checkpoint_every": 30,
    "elo_every": 60,
    "elo_first": 1,
    "elo_ladder_games": 96,
    "elo_games": 8,
    "elo_max_opponents": 3,
}

# How a view network searches and learns, on any device.
_VIEWS = {
    **_FIXED,
    **_FLAT_PRIORITIES,
    "temp_threshold": 0,
    "gumbel": True,
    "value_lambda": 0.9,
}

# Hundreds of games are under way at once, so that batches stay large as they end one by one. The
# solver has small budgets, since the cores must keep up with the device.
_GPU = {
    **_VIEWS,
    "games_per_iter": 512,
    "games_per_task": 64,
    "mcts_sims": 128,
    "mcts_batch_size": 1024,
    "solver_nodes": 8,
    "root_solver_nodes": 256,
    "blend_warmup": 10,
    "weight_average": 400,
    "elo_every": 10,
    "elo_first": 1,
}

_NETWORK_OF_SIZE = {"filters": "fast", "blocks": "fast", "head": "hex-line"}

PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        **_FIXED,
        "net_config": "fast",
        "iterations": 3,
        "games_per_iter": 4,
        "max_stones": 60,
        "mcts_sims": 8,
        "train_steps": 8,
        "batch_size": 32,
        "elo_every": 3,
        "elo_ladder_games": 8,
        "elo_games": 2,
        "elo_sims": 4,
        "elo_baseline_games": 2,
    },
    "cpu": {
        **_VIEWS,
        "net_config": "fast",
        "games_per_iter": 32,
        "games_per_task": 8,
        "max_stones": 60,
        "mcts_sims": 8,
        "mcts_batch_size": 16,
        "c_blend_adjacent": 0.5,
        "c_blend_distant": 0.5,
        "blend_warmup": 60,
        "train_steps": 40,
        "batch_size": 32,
        "lr": 0.002,
        "weight_average": 100,
        "scheduler_T0": 200,
        "buffer_size": 30_000,
        "checkpoint_every": 20,
        "elo_every": 20,
        "elo_first": 2,
        "elo_sims": 8,
        "elo_max_opponents": 2,
    },
    "hex-line": {**_LINES, "net_config": "hex-line"},
    "hex-line-2": {
        **_LINES,
        "net_config": "hex-line-2",
        "games_per_task": 4,
        "varied_prob": 0.25,
        "root_solver_nodes": 256,
        "distant_range": (3, 8),
    },
    "gpu": {**_GPU, "micro_batch_size": 256},
    "large-gpu": {
        **_GPU,
        "net_config": "large",
        "games_per_iter": 1024,
        "mcts_sims": 200,
        "batch_size": 2048,
        "micro_batch_size": 512,
        "mixed_precision": True,
        "buffer_size": 1_000_000,
    },
}

# As release 1 had them. A run that began with one keeps it.
FIRST_PRESETS: dict[str, dict[str, Any]] = {
    "gpu": {"games_per_task": 16, "mcts_batch_size": 128, "weight_average": 400},
    "large-gpu": {
        "net_config": "large",
        "use_curriculum": False,
        "games_per_iter": 512,
        "games_per_task": 64,
        "mcts_batch_size": 512,
        "mcts_sims": 200,
        "train_steps": 100,
        "batch_size": 2048,
        "mixed_precision": True,
        "weight_average": 400,
        "buffer_size": 1_000_000,
        "elo_every": 5,
    },
}


def recipe(preset: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The preset, less the values that suit it only without the user's `chosen` options."""
    values = dict(PRESETS[preset])
    if chosen.get("gumbel") is False:  # PUCT's games would not vary, as it draws no moves itself.
        values.pop("temp_threshold", None)
    if "init_from" in chosen:  # A trained network has nothing to learn from the heuristic's prior.
        values.pop("blend_warmup", None)
    if "elo_every" in chosen:  # The user has said when to rate.
        values.pop("elo_first", None)
    return values


def preset_for(chosen: Mapping[str, Any], device_type: str) -> str:
    """What `auto` stands for: the preset that is named after the network, or else the device's.

    On a CPU the network is `hex-line-2`, unless another is named, or a size of another is.
    """
    network = chosen.get("net_config")
    if network is None and device_type == "cpu":
        named = {*chosen, *chosen.get("sizes", ())}
        network = next(
            (name for size, name in _NETWORK_OF_SIZE.items() if size in named), "hex-line-2"
        )
    if network and PRESETS.get(network, {}).get("net_config") == network:
        return network
    return "cpu" if device_type == "cpu" else "gpu"
