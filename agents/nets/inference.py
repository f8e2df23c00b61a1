"""A window network as a NumPy function, for play."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from agents.nets.base import CELLS, WINDOW, Network
from agents.nets.devices import has_fast_bfloat16, resolve_device
from agents.nets.hex_line import HexLine
from agents.nets.hexagonal import SIDE, HexConv
from agents.nets.layers import Normalised
from agents.nets.winograd import WinogradConv
from hexenv.engine.view.planes import PLANES

__all__ = ["as_callable", "has_fast_bfloat16", "resolve_device"]

CPU_CHUNK = 8  # Views at a time, so that their features stay in the processor's cache.
GPU_CHUNK = 4096

Floats = npt.NDArray[np.float32]
Evaluator = Callable[[Floats], tuple[Floats, Floats]]


def as_callable(
    net: nn.Module, device: str | torch.device = "cpu", *, bfloat16: bool | None = None
) -> Evaluator:
    """A function from observations `(B, 7, 19, 19)` to logits `(B, 361)` and values `(B,)`.

    It runs a copy of `net` as it is now, which later training does not change. Unless told, it
    uses `bfloat16` for the built-in networks on hardware that has it.
    """
    if isinstance(net, HexLine):
        raise TypeError("hex-line reads lines, not observations: it plays in the compiled search")
    target = resolve_device(device)
    if bfloat16 is None:
        bfloat16 = isinstance(net, Network) and has_fast_bfloat16(target)
    return _Frozen(net, target, bfloat16)


class _Frozen:
    def __init__(self, net: nn.Module, device: torch.device, bfloat16: bool) -> None:
        self._device, self._bfloat16 = device, bfloat16
        self._chunk = CPU_CHUNK if device.type == "cpu" else GPU_CHUNK
        # A user's network may call `view`, which needs the usual layout.
        self._layout = torch.channels_last if isinstance(net, Network) else torch.contiguous_format
        self._net = self._tuned(copy.deepcopy(net).to(device, torch.float32).eval())

    def __call__(self, observations: Floats) -> tuple[Floats, Floats]:
        if observations.shape[1:] != (PLANES, WINDOW, WINDOW):
            raise ValueError(
                f"observations must have shape (B, {PLANES}, {WINDOW}, {WINDOW}), "
                f"not {observations.shape}"
            )
        observations = np.require(observations, np.float32, ["C", "W"])
        logits = np.empty((len(observations), CELLS), np.float32)
        values = np.empty(len(observations), np.float32)
        for start in range(0, len(observations), self._chunk):
            part = slice(start, start + self._chunk)
            logits[part], values[part] = self._evaluate(observations[part])
        return logits, values

    @torch.inference_mode()
    def _evaluate(self, observations: Floats) -> tuple[Floats, Floats]:
        planes = torch.from_numpy(observations).to(self._device, memory_format=self._layout)
        if self._bfloat16:
            with torch.autocast(self._device.type, torch.bfloat16):
                logits, value, *_ = self._net(planes)
        else:
            logits, value, *_ = self._net(planes)
        return _floats(logits.reshape(len(planes), CELLS)), _floats(value.reshape(len(planes)))

    def _tuned(self, module: nn.Module) -> nn.Module:
        """`module`, with each convolution and its batch norm replaced by one faster layer."""
        if isinstance(module, Normalised):
            return self._fastest(fuse_conv_bn_eval(_ordinary(module.conv).eval(), module.norm))
        for name, child in module.named_children():
            setattr(module, name, self._tuned(child))
        return module

    def _fastest(self, conv: nn.Conv2d) -> nn.Module:
        if self._device.type == "cpu" and not self._bfloat16 and WinogradConv.suits(conv):
            return WinogradConv(conv)
        conv.weight.data = conv.weight.data.contiguous(memory_format=self._layout)
        return conv.bfloat16() if self._bfloat16 else conv


def _floats(tensor: torch.Tensor) -> Floats:
    return tensor.to("cpu", torch.float32).numpy()


def _ordinary(conv: Any) -> nn.Conv2d:
    if not isinstance(conv, HexConv):
        return conv
    outputs, inputs = conv.weight.shape[:2]
    ordinary = nn.Conv2d(
        inputs, outputs, SIDE, padding=1, bias=False, padding_mode=conv.padding_mode, device="meta"
    )
    ordinary.weight = nn.Parameter(conv.kernel())
    return ordinary
