"""Self-play on a Ray cluster. Workers use the CPU, and import torch only for a window network."""

import pickle
import signal
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from agents.checkpoints import Checkpoint
from agents.cluster.pool import Pool
from agents.mcts import Evaluator, make_evaluator
from agents.mcts.evaluators import LINE_NETWORK, LineEvaluator, is_torch_module
from agents.train.episode import Episode
from agents.train.games import Task, play_task
from agents.train.selfplay import Pending
from hexenv.engine.jit.memory import aligned_zeros

_SECONDS_TO_STOP = 1.0


class RaySelfPlay:
    """Every CPU of the cluster takes tasks. A `local` one has `workers` of them."""

    def __init__(self, address: str, workers: int) -> None:
        self._pool = Pool(address, workers)
        self.workers, self.workers_here = self._pool.cpus(), self._pool.cpus_here()

    def submit(self, net: Any, tasks: Sequence[Task]) -> list[Pending]:
        shared = self._pool.share(packed(net), _unpacked)
        return [self._pool.submit(_play, shared, task) for task in tasks]

    def close(self) -> None:
        try:
            self._pool.interrupt(_SECONDS_TO_STOP)
        finally:
            self._pool.close()


def packed(net: Any) -> LineEvaluator | Checkpoint | bytes:
    """What goes into the object store for `net`, a network or an evaluator."""
    if isinstance(net, LineEvaluator):
        return net
    if not is_torch_module(net):
        return cloudpickle.dumps(net)
    if net.architecture["name"] != LINE_NETWORK:
        return cloudpickle.dumps(deepcopy(net).cpu())
    return Checkpoint.from_network(net)


def _unpacked(net: LineEvaluator | Checkpoint | bytes) -> Evaluator:
    if not isinstance(net, LineEvaluator):
        return make_evaluator(pickle.loads(net) if isinstance(net, bytes) else net)
    model = aligned_zeros(net.model.shape, net.model.dtype)
    model[:] = net.model  # For a read-only array, every kernel would be compiled again.
    return LineEvaluator(model)


def _play(evaluator: Evaluator, task: Task) -> list[Episode]:
    """When the pool interrupts, the games that are finished still go back."""
    interrupts: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        return play_task(evaluator, task, lambda: bool(interrupts))
    finally:
        signal.signal(signal.SIGINT, handler)
