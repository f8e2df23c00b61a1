"""Networks as NumPy functions, for play."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from agents.mcts.evaluators import Evaluator, checked_outputs
from agents.nets import devices
from agents.nets.base import WIDTH, Network
from agents.nets.devices import has_fast_bfloat16, resolve_device, run_on
from agents.nets.family import FamilyEvaluator, family_of, reads_view
from agents.nets.gathering import Gatherer, GatheringEvaluator
from agents.nets.layers import Normalised
from agents.nets.resnet import SIDE, HexConv
from agents.nets.winograd import WinogradConv
from hexenv.engine.view.planes import BYTE_ONE, PLANES

__all__ = ["as_callable", "has_fast_bfloat16", "resolve_device"]

CPU_CHUNK = 8  # Views at a time, so that their features stay in the processor's cache.
GPU_CHUNK = 2048  # It halves whenever the device runs out of memory.
_STEPS = 20  # An observation holds halves, quarters and fifths.
_OBSERVATION = PLANES, WIDTH, WIDTH

Floats = npt.NDArray[np.float32]
Function = Callable[..., tuple[Floats, Floats]]


def as_callable(
    net: nn.Module, device: str | torch.device = "cpu", *, bfloat16: bool | None = None
) -> Function:
    """A function from observations `(B, 7, 19, 19)` to logits `(B, 361)` and values `(B,)`.

    It runs a copy of `net` as it is now, which later training does not change. Unless told, it
    uses `bfloat16` for the built-in networks on hardware that has it.
    """
    if not reads_view(family := family_of(net)):
        raise TypeError(f"a network of {type(family).__name__} reads no observations: use a Bot")
    return frozen(net, device, bfloat16)


def frozen(net: nn.Module, device: str | torch.device, bfloat16: bool | None = None) -> Function:
    """The same for a network of any family, from the inputs of its encoding."""
    target = resolve_device(device)
    if bfloat16 is None:
        bfloat16 = isinstance(net, Network) and has_fast_bfloat16(target)
    devices.keep_to_quota()
    return run_on(target, _Frozen, net, target, bfloat16)


def evaluator_on(device: str | torch.device, net: nn.Module) -> Evaluator:
    """For the search. On a GPU, a view network takes the leaves of all threads together."""
    target, family = resolve_device(device), family_of(net)
    function = frozen(net, target)
    if devices.has_own_thread(target) and reads_view(family):
        return GatheringEvaluator(Gatherer(function, target), family)
    return FamilyEvaluator(function, family)


class _Frozen:
    _chunk: int | None  # Only the rows of a view's inputs are known to be positions.

    def __init__(self, net: nn.Module, device: torch.device, bfloat16: bool) -> None:
        self._device, self._bfloat16 = device, bfloat16
        chunk = CPU_CHUNK if device.type == "cpu" else GPU_CHUNK
        self._chunk = chunk if reads_view(family_of(net)) else None
        self._net = copy.deepcopy(net).to(device, torch.float32).eval()
        self._net = self._tuned(self._net)

    def __call__(self, *inputs: np.ndarray) -> tuple[Floats, Floats]:
        if self._chunk is None:
            return run_on(self._device, self._evaluate, *inputs)
        planes = np.asarray(inputs[0])
        planes = np.require(planes, None if planes.dtype == np.uint8 else np.float32, ["C", "W"])
        if not hasattr(self._net, "family") and planes.shape[1:] != _OBSERVATION:
            raise ValueError(
                f"observations must have shape (B, {PLANES}, {WIDTH}, {WIDTH}), not {planes.shape}"
            )
        while True:
            try:
                return run_on(self._device, self._in_chunks, planes, self._chunk)
            except MemoryError:
                if (tried := min(self._chunk, len(planes))) <= 1:
                    raise
                self._chunk = tried // 2

    def _in_chunks(self, planes: np.ndarray, chunk: int) -> tuple[Floats, Floats]:
        cells = planes.shape[-1] ** 2
        logits, values = (
            np.empty((len(planes), cells), np.float32),
            np.empty(len(planes), np.float32),
        )
        for start in range(0, len(planes), chunk):
            part = slice(start, start + chunk)
            own_logits, own_values = self._evaluate(planes[part])
            if (own_logits.size, own_values.size) != (logits[part].size, values[part].size):
                raise ValueError(
                    f"the network must return logits of shape {logits[part].shape} and values of "
                    f"shape {values[part].shape}, not {own_logits.shape} and {own_values.shape}"
                )
            logits[part], values[part] = own_logits.reshape(-1, cells), own_values.ravel()
        return logits, values

    @torch.inference_mode()
    def _evaluate(self, *inputs: np.ndarray) -> tuple[Floats, Floats]:
        tensors = [torch.from_numpy(each).to(self._device) for each in inputs]
        if self._chunk and tensors[0].dtype == torch.uint8:
            tensors[0] = _from_bytes(tensors[0])
        tensors[0] = tensors[0].contiguous(memory_format=self._memory_format)
        with torch.autocast(self._device.type, torch.bfloat16) if self._bfloat16 else nullcontext():
            logits, value, *_ = checked_outputs(self._net(*tensors))
        return _floats(logits), _floats(value)

    @property
    def _memory_format(self) -> torch.memory_format:
        """A user's network may call `view`, which needs the usual layout."""
        return torch.channels_last if isinstance(self._net, Network) else torch.contiguous_format

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.pop("_layout", None)  # Release 1 kept it, though pickle cannot name it reliably.
        vars(self).update(state)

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
        conv.weight.data = conv.weight.data.contiguous(memory_format=self._memory_format)
        return conv.bfloat16() if self._bfloat16 else conv


def _from_bytes(observations: torch.Tensor) -> torch.Tensor:
    """The floats that the network was trained on, without the bytes' rounding."""
    return observations.float().mul_(_STEPS / BYTE_ONE).round_().div_(_STEPS)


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
