"""Self-play through Ray against threads on the same cores, and what one learner can take in.

python scripts/benchmarks/ray_selfplay.py [--model champion] [--workers N] [--iterations 8]
    [--rounds 2]
"""

import argparse
import pickle
from collections.abc import Sequence
from contextlib import closing
from time import perf_counter

import numpy as np
import torch

from agents.cluster.address import LOCAL
from agents.loading import load_model
from agents.train import Observer, ReplayBuffer, TrainConfig
from agents.train.episode import Episode
from agents.train.learner import Learner
from agents.train.resolve import resolve
from agents.train.selfplay.workers import (
    PendingGames,
    RaySelfPlay,
    SelfPlay,
    ThreadedSelfPlay,
    packed,
    tasks_for,
)
from agents.train.state import RunState
from hexenv.envs.threads import usable_cores

KILOBYTE = 1e3
WARM_UP_STEPS = 3


def play(
    self_play: SelfPlay, net: torch.nn.Module, config: TrainConfig, iterations: int
) -> tuple[list[Episode], float]:
    """The games of so many iterations, and their seconds. Each sends the weights anew."""

    def iteration(number: int) -> list[Episode]:
        tasks = tasks_for(config, RunState(seed=0, iteration=number))
        return PendingGames(self_play, net, tasks, Observer()).finish(lambda: False)

    with closing(self_play):
        iteration(iterations)  # Starts the workers, and loads their kernels.
        start = perf_counter()
        episodes = [episode for number in range(iterations) for episode in iteration(number)]
        return episodes, perf_counter() - start


def compare(
    net: torch.nn.Module, config: TrainConfig, iterations: int, rounds: int
) -> tuple[list[Episode], float]:
    """Report both speeds. Gives the games, and one Ray worker's positions a second."""
    workers, on_threads, on_ray = config.num_workers, 0.0, 0.0
    for _ in range(rounds):  # They take turns, so that a drift in the machine's speed hits both.
        on_threads += play(ThreadedSelfPlay(workers, "cpu"), net, config, iterations)[1]
        episodes, seconds = play(RaySelfPlay(LOCAL, workers), net, config, iterations)
        on_ray += seconds
    positions = rounds * sum(map(len, episodes))
    print(f"{config.net_config}, {config.mcts_sims} simulations, workers {workers}")
    print(f"threads: {positions / on_threads:,.0f} positions/s")
    print(f"Ray: {positions / on_ray:,.0f} positions/s, {on_threads / on_ray:.0%} of threads")
    return episodes, positions / on_ray / workers


def kilobytes(value: object) -> float:
    return len(pickle.dumps(value)) / KILOBYTE


def report_traffic(net: torch.nn.Module, episodes: Sequence[Episode], worker_speed: float) -> None:
    per_game = sum(map(kilobytes, episodes)) / len(episodes)
    positions = sum(map(len, episodes)) / len(episodes)
    print(f"a game: {per_game:.1f} kB, {positions:.1f} positions")
    traffic = worker_speed / positions * per_game
    print(f"a worker: {worker_speed:,.0f} positions/s, {traffic:,.0f} kB/s")
    print(f"weights: {kilobytes(packed(net)):,.0f} kB a node and iteration")


def learner_speed(net: torch.nn.Module, config: TrainConfig, episodes: Sequence[Episode]) -> float:
    """Positions that one thread trains on in a second, drawing them from the buffer included."""
    buffer, learner, generator = ReplayBuffer(), Learner(net, config), np.random.default_rng(0)
    buffer.extend(episodes)

    def seconds_for(steps: int) -> float:
        start = perf_counter()
        for step in range(steps):
            learner.step(buffer.draw(config.batch_size, generator), config.lr, step, generator)
        return perf_counter() - start

    seconds_for(WARM_UP_STEPS)
    return config.train_steps * config.batch_size / seconds_for(config.train_steps)


def main() -> None:
    parser = argparse.ArgumentParser(description="Self-play through Ray against local threads.")
    parser.add_argument("--model", default="champion", help="A shipped model, checkpoint or run.")
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--games", type=int, help="In an iteration. By default the preset's.")
    parser.add_argument("--iterations", type=int, default=8, help="In a round.")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    if min(options.iterations, options.rounds) < 1:
        parser.error("--iterations and --rounds must be at least 1")
    torch.set_num_threads(1)
    sizes = {"num_workers": options.workers, "games_per_iter": options.games}
    config = resolve({"init_from": options.model, "device": "cpu", **sizes})
    net = load_model(options.model).network()
    episodes, worker_speed = compare(net, config, options.iterations, options.rounds)
    report_traffic(net, episodes, worker_speed)
    speed = learner_speed(net, config, episodes)
    reuse = config.train_steps * config.batch_size * options.iterations / sum(map(len, episodes))
    print(f"learner: {speed:,.0f} positions/s on one thread")
    for each in (reuse, 1):
        print(
            f"workers for one learner at a reuse of {each:.1f}: {speed / each / worker_speed:.1f}"
        )


if __name__ == "__main__":
    main()
