"""The learning rate: a function of the iteration, so there is nothing to save or restore."""

import math

from agents.train.config import TrainConfig


def learning_rate(config: TrainConfig, iterations_done: int) -> float:
    """Cosine annealing with warm restarts."""
    if not config.use_adaptive_lr:
        return config.lr
    position, cycle = iterations_done, config.scheduler_T0
    while position >= cycle:
        position, cycle = position - cycle, cycle * config.scheduler_Tmult
    lowest = min(config.scheduler_eta_min, config.lr)
    return lowest + (config.lr - lowest) * (1 + math.cos(math.pi * position / cycle)) / 2
