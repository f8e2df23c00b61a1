"""The base design, on square kernels (`fast`, `standard` and `large`) and on hexagonal ones.

A hexagonal kernel sees a cell and its six neighbours. In axial coordinates that is a 3x3 square
less its corners [0, 0] and [2, 2]: the seven middle entries when it is read row by row.
"""

import math
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.nets.base import Network, Outputs
from agents.nets.heads import Heads
from agents.nets.layers import Convolution, square_conv, stem, tower

SIDE = 3
TAPS = 7

Padding = Literal["zeros", "circular"]


class ResidualNet(Network):
    """A stem, residual blocks and the heads, on any kind of convolution."""

    def __init__(self, name: str, conv: Convolution, filters: int, blocks: int) -> None:
        super().__init__(name, filters=filters, blocks=blocks)
        self.stem = stem(filters, conv)
        self.tower = tower(filters, blocks, conv)
        self.heads = Heads(filters)

    def forward(self, observations: Tensor) -> Outputs:
        """From `(B, 7, 19, 19)` to unmasked logits `(B, 361)`, value `(B,)`, threats `(B, 4)`."""
        return self.heads(self.tower(self.stem(observations)))


class HexNet(ResidualNet):
    """A residual network of 3x3 convolutions."""

    def __init__(self, filters: int = 128, blocks: int = 12) -> None:
        super().__init__("standard", square_conv, filters, blocks)


class HexConv(nn.Module):
    """A convolution with seven weights for each pair of filters."""

    def __init__(self, inputs: int, outputs: int, padding_mode: Padding = "zeros") -> None:
        super().__init__()
        self.padding_mode = padding_mode
        self.weight = nn.Parameter(self._initial_weight(inputs, outputs))

    def kernel(self) -> Tensor:
        """The same convolution as a square kernel, `(outputs, inputs, 3, 3)`."""
        return _square(self.weight)

    def forward(self, features: Tensor) -> Tensor:
        if self.padding_mode == "zeros":
            return functional.conv2d(features, self.kernel(), padding=1)
        return functional.conv2d(functional.pad(features, (1, 1, 1, 1), "circular"), self.kernel())

    def _initial_weight(self, inputs: int, outputs: int) -> Tensor:
        bound = 1 / math.sqrt(inputs * TAPS)  # As `nn.Conv2d` starts.
        return torch.empty(outputs, inputs, TAPS).uniform_(-bound, bound)


class MaskedConv(HexConv):
    """A 3x3 convolution whose two far corners count as 0, whatever their weights hold."""

    def kernel(self) -> Tensor:
        return _square(self.weight.flatten(2)[..., 1:-1])

    def _initial_weight(self, inputs: int, outputs: int) -> Tensor:
        return _square(super()._initial_weight(inputs, outputs))


def hex_masked(filters: int = 128, blocks: int = 12) -> ResidualNet:
    return ResidualNet("hex-masked", MaskedConv, filters, blocks)


def hex_native(filters: int = 128, blocks: int = 12) -> ResidualNet:
    return ResidualNet("hex-native", HexConv, filters, blocks)


def hex_native_circular(filters: int = 128, blocks: int = 12) -> ResidualNet:
    conv = partial(HexConv, padding_mode="circular")
    return ResidualNet("hex-native-circular", conv, filters, blocks)


def _square(taps: Tensor) -> Tensor:
    return functional.pad(taps, (1, 1)).unflatten(2, (SIDE, SIDE))
