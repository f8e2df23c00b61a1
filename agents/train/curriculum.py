"""Deeper searches as the hours pass, and when the rating stalls."""

from agents.train.config import TrainConfig
from agents.train.state import RunState

MOST_SIMS = 400

_SECONDS_PER_HOUR = 3600
_SIMS_AND_GAMES_FROM_HOUR = {0.0: (50, 60), 0.5: (100, 50), 1.5: (150, 40), 3.0: (200, 30)}


def curriculum_values(state: RunState) -> dict[str, int]:
    """The options that the curriculum asks for now."""
    hours = state.seconds / _SECONDS_PER_HOUR
    stage = max(start for start in _SIMS_AND_GAMES_FROM_HOUR if start <= hours)
    sims, games = _SIMS_AND_GAMES_FROM_HOUR[stage]
    return {"mcts_sims": min(sims + state.sims_boost, MOST_SIMS), "games_per_iter": games}


def watch_for_plateau(config: TrainConfig, state: RunState, elo: float) -> list[str]:
    """Take note of a new rating. At a plateau, add simulations and say so."""
    if state.best_elo is None or elo >= state.best_elo + config.plateau_threshold:
        state.best_elo, state.best_iteration = elo, state.iteration
    stalled = state.iteration - state.best_iteration
    if stalled < config.plateau_iters or "mcts_sims" in config.chosen:
        return []
    before = curriculum_values(state)["mcts_sims"]
    state.best_iteration = state.iteration
    state.sims_boost += config.plateau_boost
    after = curriculum_values(state)["mcts_sims"]
    reason = f"under {config.plateau_threshold:g} Elo gained in {stalled} iterations"
    return [f"mcts_sims {before} -> {after}: {reason}"] if after != before else []
