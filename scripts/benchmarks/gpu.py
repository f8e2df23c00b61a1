"""Measures what a GPU is given and what it needs, and on a GPU, how well it is used.

python scripts/benchmarks/gpu.py batches supply memory             # on any machine
python scripts/benchmarks/gpu.py memory selfplay variants --device cuda

batches    the `gpu` preset's self-play with a tiny network: its batches, and the search's speed
supply     the same with a network that costs next to nothing
memory     the learner's peak for each preset
selfplay   the same self-play with the preset's network, against that network alone
variants   the network with and without bfloat16, channels-last and `torch.compile`
"""

import argparse
import copy
import itertools
import weakref
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from time import perf_counter, process_time, thread_time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from agents.nets import create_network
from agents.nets.devices import resolve_device, run_on
from agents.nets.family import ViewFamily
from agents.nets.gathering import Gatherer, GatheringEvaluator, Outputs
from agents.nets.inference import GPU_CHUNK, frozen
from agents.train import Observer, ReplayBuffer, TrainConfig
from agents.train.config.presets import PRESETS
from agents.train.learner import Learner
from agents.train.resolve import resolve
from agents.train.selfplay.workers import PendingGames, ThreadedSelfPlay, tasks_for
from agents.train.state import RunState
from hexenv import GameBatch, HexGame, make_policy
from hexenv.engine.view.planes import BYTE_ONE, ENEMY_WINDOWS, OWN_WINDOWS

MEBIBYTE = 2**20
SECONDS_PER_RATE = 3.0
WARM_UPS = 3

Options = argparse.Namespace


def preset(name: str, options: Options) -> TrainConfig:
    chosen = {"device": options.device, "num_workers": options.workers, "resume": False}
    chosen |= {"games_per_iter": options.games}
    return resolve({"preset": name, **chosen})


def played_games(count: int = 16) -> list[HexGame]:
    games, policy = [HexGame(max_stones=80) for _ in range(count)], make_policy("heuristic", 0)
    for game in games:
        while not game.is_over:
            game.place(*policy.best_move(game))
    return games


def observations(count: int, dtype: str) -> np.ndarray:
    games = GameBatch.from_moves(game.moves[:-1] for game in played_games())
    return games.take(np.arange(count) % len(games)).observe(dtype)[0]


def calls_a_second(call: Callable[[], object]) -> float:
    """`call` must wait for the device."""
    for _ in range(WARM_UPS):
        call()
    began, calls = perf_counter(), 0
    while (seconds := perf_counter() - began) < SECONDS_PER_RATE:
        call()
        calls += 1
    return calls / seconds


# Self-play


class Tiny(nn.Module):
    """It prefers the cells in either player's fullest windows, so that its games are real ones."""

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        own, enemy = planes[:, OWN_WINDOWS].flatten(1), planes[:, ENEMY_WINDOWS].flatten(1)
        return 8 * (own + enemy), (own - enemy).mean(1).mul(10).tanh()


def tiny_on_bytes(planes: np.ndarray) -> Outputs:
    """`Tiny` at next to no cost. As on a GPU, no floats of whole planes fill the CPU's caches."""
    own, enemy = (
        planes[:, plane].reshape(len(planes), -1) * np.float32(1 / BYTE_ONE)
        for plane in (OWN_WINDOWS, ENEMY_WINDOWS)
    )
    return 8 * (own + enemy), np.tanh(10 * (own - enemy).mean(1))


def self_play(function: Callable[[np.ndarray], Outputs], config: TrainConfig) -> float:
    """Play an iteration through a GPU's evaluator, on any device. Gives its leaves a second."""
    sizes, network_seconds = [], []

    def measured(planes: np.ndarray) -> Outputs:
        began, outputs = thread_time(), function(planes)
        sizes.append(len(planes))
        network_seconds.append(thread_time() - began)
        return outputs

    evaluator = GatheringEvaluator(Gatherer(measured, torch.device(config.device)), ViewFamily())
    with closing(ThreadedSelfPlay(config.num_workers, config.device)) as workers:
        for each in (replace(config, games_per_iter=1), config):  # The first loads the kernels.
            sizes.clear(), network_seconds.clear()  # type: ignore[func-returns-value]
            began, used, tasks = perf_counter(), process_time(), tasks_for(each, RunState(0))
            games = PendingGames(workers, evaluator, tasks, Observer()).finish(lambda: False)
    seconds, search_seconds = perf_counter() - began, process_time() - used - sum(network_seconds)
    print(
        f"{len(games):,} games of {np.mean([len(each.moves) for each in games]):.0f} stones, "
        f"{config.num_workers} workers: {sum(sizes):,} leaves in batches of {np.mean(sizes):,.0f}. "
        f"The search supplies {sum(sizes) / search_seconds:,.0f} a CPU second"
    )
    return sum(sizes) / seconds


def batches(options: Options) -> None:
    config = preset("gpu", options)
    self_play(frozen(Tiny(), config.device), config)


def supply(options: Options) -> None:
    self_play(tiny_on_bytes, preset("gpu", options))


def selfplay(options: Options) -> None:
    config = preset("gpu", options)
    net, planes = create_network(config.net_config), observations(GPU_CHUNK, "uint8")
    function = frozen(net, config.device)
    bare = len(planes) * calls_a_second(lambda: function(planes))
    played = self_play(function, config)
    print(f"{played:,.0f} leaves a second: {played / bare:.0%} of the network's {bare:,.0f}")


# Memory


class TensorBytes(TorchDispatchMode):
    """The most that tensors made in the block hold at once.

    Convolutions give zeros of the right shape, as a CPU would take many minutes over them.
    """

    def __init__(self) -> None:
        super().__init__()
        self.peak, self._live = 0, dict[int, int]()

    def __torch_dispatch__(self, op: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
        result = self._outcome(op, arguments, keywords or {})
        for tensor in result if isinstance(result, tuple | list) else [result]:
            if (
                isinstance(tensor, Tensor)
                and id(storage := tensor.untyped_storage()) not in self._live
            ):
                self._live[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self._live.pop, id(storage))
        self.peak = max(self.peak, sum(self._live.values()))
        return result

    def _outcome(self, op: Any, arguments: Any, keywords: Any) -> Any:
        if op is torch.ops.aten.convolution.default:
            features, weight = arguments[:2]
            return features.new_zeros(len(features), *features.shape[2:], len(weight)).movedim(3, 1)
        if op is torch.ops.aten.convolution_backward.default:
            return torch.zeros_like(arguments[1]), torch.zeros_like(arguments[2]), None
        return op(*arguments, **keywords)


def learn(config: TrainConfig, buffer: ReplayBuffer) -> None:
    """A small step, which makes the optimiser's state, and then two parts of a real one."""
    learner = Learner(create_network(config.net_config), config)
    most = min(config.batch_size, 2 * (config.micro_batch_size or config.batch_size))
    for step, positions in enumerate((2, most)):
        learner.step(buffer.draw(positions, step), config.lr, step, np.random.default_rng(step))


def memory(options: Options) -> None:
    buffer = ReplayBuffer(by_length=False)
    buffer.extend(played_games())
    for name in PRESETS:
        config = preset(name, options)
        if config.device.startswith("cuda"):
            run_on(torch.device(config.device), torch.cuda.reset_peak_memory_stats)
            learn(config, buffer)
            peak = torch.cuda.max_memory_allocated(config.device)
        else:
            with TensorBytes() as tensors:
                learn(replace(config, device="cpu"), buffer)
            peak = tensors.peak
        at_once = config.micro_batch_size or config.batch_size
        print(
            f"{name}: {config.net_config}, {at_once} at once, {peak / MEBIBYTE:,.0f} MiB",
            flush=True,
        )


# Variants


def rate_of(net: Any, planes: Tensor, bfloat16: bool) -> float:
    """Positions a second: of forward and backward passes in training mode, else of forward ones."""

    def call() -> None:
        with torch.set_grad_enabled(net.training):
            with torch.autocast(planes.device.type, torch.bfloat16, bfloat16):
                total = torch.stack([output.float().sum() for output in net(planes)]).sum()
            if net.training:
                total.backward()
        total.item()

    return len(planes) * calls_a_second(call)


def variants(options: Options) -> None:
    config = preset("gpu", options)
    usual = create_network(config.net_config).to(config.device)
    planes = torch.from_numpy(observations(config.mcts_batch_size, "float32")).to(config.device)
    print("bfloat16  channels-last  compiled   playing  learning  (positions a second)")
    for compiled, bfloat16, is_last in itertools.product((False, True), repeat=3):
        layout = torch.channels_last if is_last else torch.contiguous_format
        net: Any = copy.deepcopy(usual).to(memory_format=layout)  # type: ignore[call-overload]
        inputs = planes.contiguous(memory_format=layout)
        if compiled:
            torch.compiler.reset()
            net.compile(dynamic=True)  # No two batches of leaves are of one size.
        playing = rate_of(net.eval(), inputs, bfloat16)
        learning = rate_of(net.train(), inputs[: config.micro_batch_size], bfloat16)
        print(f"{bfloat16!s:9} {is_last!s:14} {compiled!s:8} {playing:9,.0f} {learning:9,.0f}")


PARTS = {part.__name__: part for part in (batches, supply, memory, selfplay, variants)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Batches, memory and speed of the GPU presets.")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, help="By default the trainer's.")
    parser.add_argument("--games", type=int, help="By default those of an iteration.")
    options = parser.parse_args()
    device = resolve_device(options.device)
    print(f"PyTorch {torch.__version__} on", end=" ")
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else device)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
