"""`Learner`: the network, its optimiser and its moving average."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from itertools import pairwise
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from agents.checkpoints import Arrays, Checkpoint
from agents.nets.base import Network
from agents.nets.devices import has_own_thread, run_on
from agents.nets.family import TrainingBatch, family_of
from agents.train.config import TrainConfig
from agents.train.losses import (
    BUILT_IN_LOSSES,
    EVERY,
    losses_of,
    moved,
    positions_behind,
    training_batch,
)
from agents.train.ranks import ALONE, Ranks
from agents.train.replay import Positions, ReplayBuffer
from agents.train.soap import Soap
from agents.train.state import Diverged, TrainingError
from hexenv import HexGame
from hexenv.engine.symmetry import SYMMETRIES

FIRST_LOSS_SCALE = 2.0**16
LOSS_SCALE_GROWTH = 2.0

_AVERAGED_SHARE = 0.1  # Of the steps so far, at most, so that the random start soon fades.
_PROBE_BATCH = 3  # Unlike any other size in the outputs.
_PROBE_GAME = [(0, 0), (1, 0), (0, 1), (-1, 0), (-1, 1), (2, -1), (1, 1), (-2, 2)]
_TRAINED, _ADAM, _SOAP, _SCALER = "trained/", "optimiser/", "soap/", "scaler/"

P = ParamSpec("P")
T = TypeVar("T")


def _on_device(
    method: Callable[Concatenate["Learner", P], T],
) -> Callable[Concatenate["Learner", P], T]:
    """For a method that touches tensors. A GPU's thread calls it, between self-play's batches."""

    @wraps(method)
    def call(learner: "Learner", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return run_on(learner._device, lambda: method(learner, *arguments, **keywords))
        except MemoryError:
            raise TrainingError(learner._lack_of_memory()) from None

    return call


class Learner:
    """Trains `net`. `player` is the network that plays: the moving average, if there is one."""

    def __init__(self, net: nn.Module, config: TrainConfig, ranks: Ranks = ALONE) -> None:
        self._config, self._device, self._ranks = config, torch.device(config.device), ranks
        self._weights = {name: getattr(config, f"{name}_weight") for name in BUILT_IN_LOSSES}
        self._moments = _SOAP if config.soap else _ADAM  # Neither can use the other's.
        self._shared: DistributedDataParallel | None = None
        self._take(net)

    def step(
        self, positions: Positions, lr: float, steps_done: int, generator: np.random.Generator
    ) -> dict[str, float]:
        """Learn from one batch, and give its metrics. Every rank is given the whole of it."""
        batches = self._own_batches(positions, generator)
        counts = list(map(positions_behind, batches))
        in_all = _sum(self._ranks.gather(_sum(counts)))
        parts: list[dict[str, float]] = []
        for batch, own in zip(batches, counts, strict=True):
            shares = {name: own[name] / max(in_all[name], 1) for name in own}
            parts.append(self._add_gradient(batch, shares, not parts, batch is batches[-1]))
        losses = _sum(self._ranks.gather(_sum(parts)))
        _require_finite_losses(losses)
        return losses | self._descend(lr, steps_done)

    @_on_device
    def snapshot(self) -> nn.Module:
        """`player` on the CPU, where any thread may read it until the next step."""
        return copy.deepcopy(self.player).cpu() if has_own_thread(self._device) else self.player

    @_on_device
    def arrays(self) -> Arrays:
        """What `restore` needs besides the weights of `player`."""
        trained = Checkpoint.from_network(self.net).weights
        arrays = {_TRAINED + name: array for name, array in trained.items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            for name, tensor in moments.items():
                arrays[f"{self._moments}{index}/{name}"] = tensor.numpy(force=True)
        for name, value in self._scaler.state_dict().items():
            arrays[_SCALER + name] = np.array(value)
        return arrays

    @_on_device
    def restore(self, checkpoint: Checkpoint) -> None:
        """Take up the weights, and whatever the checkpoint has of `arrays`."""
        checkpoint.load_into(self.player)
        if trained := _group(checkpoint.extra, _TRAINED):
            checkpoint = Checkpoint(checkpoint.architecture, trained, extra=checkpoint.extra)
        checkpoint.load_into(self.net)
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, array in _group(checkpoint.extra, self._moments).items():
            index, name = key.split("/")
            moments[int(index)][name] = torch.tensor(array)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        if scaler := _group(checkpoint.extra, _SCALER):
            self._scaler.load_state_dict({name: array.item() for name, array in scaler.items()})

    @_on_device
    def _take(self, net: nn.Module) -> None:
        config = self._config
        self.net = net.to(self._device).train()
        if isinstance(net, Network) and self._device.type != "mps":
            net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.player = copy.deepcopy(net) if config.weight_average else net
        optimiser = Soap if config.soap else torch.optim.AdamW
        self._optimiser = optimiser(net.parameters(), config.lr, weight_decay=config.weight_decay)
        self._scaler = torch.amp.GradScaler(
            self._device.type, FIRST_LOSS_SCALE, LOSS_SCALE_GROWTH, enabled=config.mixed_precision
        )

    def _own_batches(
        self, positions: Positions, generator: np.random.Generator
    ) -> list[TrainingBatch]:
        """This rank's positions, on the CPU, in parts of up to `micro_batch_size`."""
        family, count = family_of(self.net), len(positions.values)
        is_augmented = self._config.use_augmentation and not family.is_symmetric
        symmetries = generator.integers(SYMMETRIES if is_augmented else 1, size=count)
        own = _split(slice(0, count), self._ranks.size)[self._ranks.rank]
        parts = _split(own, math.ceil((own.stop - own.start) / self._most_at_once(count)))
        return [training_batch(family, positions.rows(k), symmetries[k]) for k in parts]

    def _most_at_once(self, positions: int) -> int:
        own = math.ceil(positions / self._ranks.size)
        return min(self._config.micro_batch_size or own, own)

    @_on_device
    def _add_gradient(
        self, batch: TrainingBatch, shares: dict[str, float], is_first: bool, is_last: bool
    ) -> dict[str, float]:
        """Gives its losses, each times the share that it has of the positions behind that loss."""
        if is_first:
            self._optimiser.zero_grad()
        net = self.net if self._ranks.size == 1 else self._across_ranks()
        with self._shared.no_sync() if self._shared and not is_last else nullcontext():
            with self._precision():
                means = losses_of(net, family_of(self.net), moved(batch, self._device))
            losses = {name: shares.get(name, shares[EVERY]) * means[name] for name in means}
            total = torch.stack(
                [self._weights.get(name, 1) * losses[name] for name in losses]
            ).sum()
            self._scaler.scale(total * self._ranks.size).backward()  # The ranks' are averaged.
        return {"loss": total.item(), **{f"{name}_loss": losses[name].item() for name in losses}}

    def _across_ranks(self) -> DistributedDataParallel:
        """Made at the first step, since that takes all ranks. Our networks use all their layers."""
        if self._shared is None:
            is_own = not isinstance(self.net, Network) or bool(self.net.departure())
            self._shared = DistributedDataParallel(self.net, find_unused_parameters=is_own)
        return self._shared

    @_on_device
    def _descend(self, lr: float, steps_done: int) -> dict[str, float]:
        self._scaler.unscale_(self._optimiser)
        norm = nn.utils.clip_grad_norm_(self.net.parameters(), self._config.grad_clip or math.inf)
        if not self._scaler.is_enabled():  # Else it is an overflow, and the scaler skips the step.
            _require_finite("gradient", norm.item())
        for group in self._optimiser.param_groups:
            group["lr"] = lr
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._update_average(steps_done)
        return {
            **({"grad_norm": norm.item()} if norm.isfinite() else {}),
            **({"loss_scale": self._scaler.get_scale()} if self._scaler.is_enabled() else {}),
        }

    def _lack_of_memory(self) -> str:
        at_once = self._most_at_once(self._config.batch_size)
        advice = f"lower micro_batch_size, as by --micro-batch-size {at_once // 2}"
        return (
            f"{self._device} is out of memory, with {at_once:,} at once of a step's positions: "
            + (advice if at_once > 1 else "use a smaller network")
        )

    def _precision(self) -> AbstractContextManager[Any]:
        if not self._config.mixed_precision:
            return nullcontext()
        half = torch.bfloat16 if self._device.type == "cpu" else torch.float16
        return torch.autocast(self._device.type, half)

    @torch.no_grad()
    def _update_average(self, steps_done: int) -> None:
        if self.player is self.net:
            return
        span = min(self._config.weight_average, 1 + _AVERAGED_SHARE * steps_done)
        pairs = zip(self.player.state_dict().values(), self.net.state_dict().values(), strict=True)
        for average, newest in pairs:
            average.copy_(average.lerp(newest, 1 / span) if newest.is_floating_point() else newest)


@torch.no_grad()
def check_trainable(net: nn.Module, board_radius: int | None = None) -> None:
    """Refuse a network that self-play or the loss would misread. It is left in eval mode."""
    (family := family_of(net)).check(net)
    buffer = ReplayBuffer(by_length=False)
    buffer.push(HexGame.from_moves(_PROBE_GAME, board_radius=board_radius))
    positions, symmetries = buffer.draw(_PROBE_BATCH, 0), np.zeros(_PROBE_BATCH, np.int64)
    batch = training_batch(family, positions, symmetries)
    if not batch.legal.any():
        raise ValueError(f"{type(family).__name__}.encode gives no legal (q, r) of the board")
    losses_of(net.eval(), family, batch)


def _split(rows: slice, parts: int) -> list[slice]:
    """As evenly as may be."""
    ends = (rows.start + (rows.stop - rows.start) * k // parts for k in range(parts + 1))
    return [slice(start, end) for start, end in pairwise(ends)]


def _sum(tables: list[dict[str, float]]) -> dict[str, float]:
    return {name: sum(table[name] for table in tables) for name in tables[0]}


def _require_finite_losses(metrics: dict[str, float]) -> None:
    parts = {name.removesuffix("_loss"): loss for name, loss in metrics.items() if name != "loss"}
    faulty = [name for name, loss in parts.items() if not math.isfinite(loss)]
    _require_finite(f"{' and '.join(faulty) or 'total'} loss", metrics["loss"])


def _require_finite(what: str, value: float) -> None:
    if not math.isfinite(value):
        raise Diverged(
            f"the {what} became {value}, so nothing more was saved: "
            "run again to resume from the last checkpoint, perhaps with a lower lr"
        )


def _group(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
