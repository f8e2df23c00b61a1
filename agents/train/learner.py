"""`Learner`: the network, its optimiser and its moving average."""

import copy
import math
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.checkpoints import Arrays, Checkpoint
from agents.nets.base import Network
from agents.nets.family import family_of
from agents.train.config import TrainConfig
from agents.train.losses import BUILT_IN_LOSSES, losses_of, training_batch
from agents.train.replay import Positions, ReplayBuffer
from agents.train.soap import Soap
from agents.train.state import Diverged
from hexenv import HexGame
from hexenv.engine.symmetry import SYMMETRIES

FIRST_LOSS_SCALE = 2.0**16
LOSS_SCALE_GROWTH = 2.0

_AVERAGED_SHARE = 0.1  # Of the steps so far, at most, so that the random start soon fades.
_PROBE_BATCH = 3  # Unlike any other size in the outputs.
_PROBE_GAME = [(0, 0), (1, 0), (0, 1), (-1, 0), (-1, 1), (2, -1), (1, 1), (-2, 2)]
_TRAINED, _ADAM, _SOAP, _SCALER = "trained/", "optimiser/", "soap/", "scaler/"


class Learner:
    """Trains `net`. `player` is the network that plays: the moving average, if there is one."""

    def __init__(self, net: nn.Module, config: TrainConfig) -> None:
        self._config, self._device = config, torch.device(config.device)
        self.net = net.to(self._device).train()
        if isinstance(net, Network) and self._device.type != "mps":
            net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.player = copy.deepcopy(net) if config.weight_average else net
        optimiser = Soap if config.soap else torch.optim.AdamW
        self._optimiser = optimiser(net.parameters(), config.lr, weight_decay=config.weight_decay)
        self._weights = {name: getattr(config, f"{name}_weight") for name in BUILT_IN_LOSSES}
        self._moments = _SOAP if config.soap else _ADAM  # Neither can use the other's.
        self._scaler = torch.amp.GradScaler(
            self._device.type, FIRST_LOSS_SCALE, LOSS_SCALE_GROWTH, enabled=config.mixed_precision
        )

    def step(
        self, positions: Positions, lr: float, steps_done: int, generator: np.random.Generator
    ) -> dict[str, float]:
        """Learn from one batch, and give its metrics."""
        losses = self._losses(positions, generator)
        total = torch.stack([self._weights.get(name, 1) * losses[name] for name in losses]).sum()
        if not total.isfinite():
            faulty = [name for name, loss in losses.items() if not loss.isfinite()]
            _require_finite(f"{' and '.join(faulty) or 'total'} loss", total.item())
        self._optimiser.zero_grad()
        self._scaler.scale(total).backward()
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
            "loss": total.item(),
            **{f"{name}_loss": loss.item() for name, loss in losses.items()},
            **({"grad_norm": norm.item()} if norm.isfinite() else {}),
            **({"loss_scale": self._scaler.get_scale()} if self._scaler.is_enabled() else {}),
        }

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

    def _losses(self, positions: Positions, generator: np.random.Generator) -> dict[str, Tensor]:
        family, count = family_of(self.net), len(positions.values)
        is_augmented = self._config.use_augmentation and not family.is_symmetric
        symmetries = generator.integers(SYMMETRIES if is_augmented else 1, size=count)
        batch = training_batch(family, positions, symmetries, self._device)
        with self._precision():
            return losses_of(self.net, family, batch)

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
    batch = training_batch(family, positions, symmetries, torch.device("cpu"))
    if not batch.legal.any():
        raise ValueError(f"{type(family).__name__}.encode gives no legal (q, r) of the board")
    losses_of(net.eval(), family, batch)


def _require_finite(what: str, value: float) -> None:
    if not math.isfinite(value):
        raise Diverged(
            f"the {what} became {value}, so nothing more was saved: "
            "run again to resume from the last checkpoint, perhaps with a lower lr"
        )


def _group(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
