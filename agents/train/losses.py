"""The policy, value and threat losses, for window networks and for `hex-line`."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents.batches import encode_lines, encode_windows
from agents.nets.base import CELLS, THREAT_COUNTS
from agents.train.replay import Samples
from hexenv.checks import quote

VALUE_WEIGHT, THREAT_WEIGHT = 3.0, 0.1
_MASKED = -1e9  # Finite, so that a target of 0 times its logarithm is 0.


class Losses(NamedTuple):
    policy: Tensor
    value: Tensor
    threat: Tensor

    @property
    def total(self) -> Tensor:
        return self.policy + VALUE_WEIGHT * self.value + THREAT_WEIGHT * self.threat


def window_losses(
    net: nn.Module, samples: Samples, symmetries: NDArray[np.int64], device: torch.device
) -> Losses:
    batch = encode_windows(samples.moves, samples.cells, samples.policies, symmetries)
    logits, values, threats = window_outputs(net, _tensor(batch.observations, device))
    log_policy = logits.float().masked_fill(~_tensor(batch.masks, device), _MASKED).log_softmax(1)
    return Losses(
        _cross_entropy(log_policy, _tensor(batch.policy, device)),
        _value_loss(values, _tensor(samples.values, device)),
        _threat_loss(threats, _tensor(batch.threats, device)),
    )


def window_outputs(net: nn.Module, observations: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
    """Logits `(B, 361)`, values `(B,)` and any threats `(B, 4)`. A loss would broadcast others."""
    outputs, count = net(observations), len(observations)
    if not isinstance(outputs, tuple | list) or len(outputs) not in (2, 3):
        raise TypeError(f"a network must return (logits, value, threats), not {quote(outputs)}")
    logits, values, threats = outputs[0], outputs[1], outputs[2] if outputs[2:] else None
    _check_shape("logits", logits, (count, CELLS))
    _check_shape("value", values, (count,), (count, 1))
    if threats is not None:
        _check_shape("threats", threats, (count, THREAT_COUNTS))
    return logits, values.reshape(count), threats


def line_losses(net: nn.Module, samples: Samples, device: torch.device) -> Losses:
    batch = encode_lines(samples.moves, samples.cells, samples.policies)
    logits, values, threats = net(*(_tensor(array, device) for array in batch.inputs))
    positions = len(samples.values)
    owners = _tensor(np.repeat(np.arange(positions), np.diff(batch.offsets)), device)
    logits = logits.float().masked_fill(~_tensor(batch.masks, device), _MASKED)
    return Losses(
        _cross_entropy(_log_softmax_by(owners, logits, positions), _tensor(batch.policy, device)),
        _value_loss(values, _tensor(samples.values, device)),
        _threat_loss(threats, _tensor(batch.threats, device)),
    )


def _check_shape(name: str, output: Any, *allowed: tuple[int, ...]) -> None:
    shape = tuple(output.shape) if isinstance(output, Tensor) else quote(output)
    if shape not in allowed:
        raise ValueError(
            f"for {allowed[0][0]} observations, the network's {name} must have shape "
            f"{' or '.join(map(str, allowed))}, not {shape}"
        )


def _tensor(array: NDArray[Any], device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device)


def _log_softmax_by(owners: Tensor, logits: Tensor, positions: int) -> Tensor:
    """The log-softmax of `logits` `(N,)` among the cells that have the same owner."""
    peaks = logits.new_full((positions,), _MASKED)
    shifted = logits - peaks.scatter_reduce(0, owners, logits.detach(), "amax")[owners]
    sums = logits.new_zeros(positions).index_add(0, owners, shifted.exp())
    return shifted - sums.log().index_select(0, owners)


def _cross_entropy(log_policy: Tensor, target: Tensor) -> Tensor:
    """The mean over the positions that have a target, each of which sums to 1."""
    return -(target * log_policy).sum() / target.sum().clamp(min=1)


def _value_loss(values: Tensor, target: Tensor) -> Tensor:
    """The mean squared error over the positions whose outcome is known."""
    is_known = ~target.isnan()
    errors = (values.float() - target.nan_to_num()) * is_known
    return errors.square().sum() / is_known.sum().clamp(min=1)


def _threat_loss(threats: Tensor | None, target: Tensor) -> Tensor:
    if threats is None:
        return target.new_zeros(())
    return nn.functional.smooth_l1_loss(threats.float(), target)
