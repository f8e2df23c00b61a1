"""What is measured in each iteration."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from agents.train.episode import HEURISTIC, Episode
from agents.train.state import Metrics


def game_metrics(episodes: Sequence[Episode], max_stones: int) -> Metrics:
    counts = {"games": len(episodes), "positions": sum(map(len, episodes))}
    if not counts["positions"]:
        return counts
    policy = np.concatenate([episode.policy for episode in episodes]).astype(float)
    level = [episode for episode in episodes if episode.opponent != HEURISTIC]
    winners = [episode.winner for episode in level if episode.winner is not None]
    return {
        **counts,
        "game_length": fmean(len(episode.moves) for episode in episodes),
        "cut_off_share": fmean(
            episode.winner is None and len(episode.moves) == max_stones for episode in episodes
        ),
        "repeated_share": 1 - len({each.moves.tobytes() for each in episodes}) / len(episodes),
        "target_entropy": float(-(policy * np.log(policy)).sum()) / counts["positions"],
        **({"player_0_share": 1 - fmean(winners)} if winners else {}),
    }


def mean_metrics(steps: Sequence[dict[str, float]]) -> Metrics:
    """Each metric's mean over the steps that have it."""
    names = dict.fromkeys(name for step in steps for name in step)
    return {name: fmean(step[name] for step in steps if name in step) for name in names}
