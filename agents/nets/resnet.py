"""The base design: `fast`, `standard` and `large`."""

from torch import Tensor

from agents.nets.base import Network, Outputs
from agents.nets.heads import Heads
from agents.nets.layers import Convolution, square_conv, stem, tower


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
