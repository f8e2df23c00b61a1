"""Measures self-play speed, and the memory of a full replay buffer.

python scripts/benchmarks/training.py [--model champion] [--games 200] [--sims 128]
"""

import argparse
import copy
import tempfile
import tracemalloc
from contextlib import closing
from itertools import cycle
from pathlib import Path
from time import perf_counter

import torch

from agents.loading import load_model
from agents.nets import create_network
from agents.train import Observer, ReplayBuffer
from agents.train.episode import Episode
from agents.train.replay import DEFAULT_CAPACITY
from agents.train.resolve import resolve
from agents.train.selfplay.workers import PendingGames, ThreadedSelfPlay, tasks_for
from agents.train.state import RunState

MEGABYTE = 1e6


def self_play(
    net: torch.nn.Module, name: str, games: int, sims: int, workers: int
) -> tuple[list[Episode], float]:
    """The games of one iteration of the network's preset, and their positions a second."""
    options = {"net_config": name, "games_per_iter": games, "mcts_sims": sims, "device": "cpu"}
    tasks = tasks_for(resolve(options), RunState(seed=0))
    with closing(ThreadedSelfPlay(workers, "cpu")) as players:
        start = perf_counter()
        episodes = PendingGames(players, net, tasks, Observer()).finish(lambda: False)
        return episodes, sum(map(len, episodes)) / (perf_counter() - start)


def report_buffer(episodes: list[Episode]) -> None:
    """Fill a buffer with copies of the games."""
    tracemalloc.start()
    buffer, pushed, supply = ReplayBuffer(DEFAULT_CAPACITY, 1, 1), 0, cycle(episodes)
    while pushed < buffer.capacity:
        pushed += buffer.push(copy.deepcopy(next(supply)))
    buffer.sample(1)
    memory, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(f"buffer of {len(buffer):,} positions: {memory / MEGABYTE:.0f} MB in memory")
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder) / "buffer.npz", perf_counter()
        buffer.save(path)
        seconds = perf_counter() - start
        print(f"saved in {seconds:.1f} s as {path.stat().st_size / MEGABYTE:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description="Self-play speed and replay buffer size.")
    parser.add_argument("--model", help="A model. By default an untrained hex-line-2.")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--sims", type=int, default=128)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    net = load_model(arguments.model).network() if arguments.model else None
    net = net or create_network("hex-line-2")
    name = vars(net)["architecture"]["name"]
    self_play(net, name, 2, arguments.sims, 1)  # Compiles the kernels, or loads them.
    speeds = []
    for workers in arguments.workers:
        episodes, speed = self_play(net, name, arguments.games, arguments.sims, workers)
        speeds.append(speed)
        print(
            f"{name}, {arguments.sims} simulations, workers {workers}: "
            f"{speed:,.0f} positions/s ({speed / speeds[0]:.2f}x)"
        )
    report_buffer(episodes)


if __name__ == "__main__":
    main()
