"""`hybrid`: the base design with squeeze-excitation in each block, and attention after them."""

import math

from torch import Tensor, nn

from agents.nets.attention import OverCells, SelfAttention
from agents.nets.base import Network, Outputs
from agents.nets.heads import Heads
from agents.nets.layers import ResidualBlock, stem

SQUEEZE = 4


class SqueezeExcitation(nn.Module):
    """Scales each filter by a gate that sees the mean of all filters over the view."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        squeezed = math.ceil(filters / SQUEEZE)
        self.gates = nn.Sequential(
            nn.Linear(filters, squeezed), nn.ReLU(), nn.Linear(squeezed, filters), nn.Sigmoid()
        )

    def forward(self, features: Tensor) -> Tensor:
        return features * self.gates(features.mean((2, 3)))[:, :, None, None]


class HybridNet(Network):
    """Gated residual blocks, then `layers` of attention."""

    def __init__(
        self, filters: int = 256, blocks: int = 12, layers: int = 2, heads: int = 8
    ) -> None:
        super().__init__("hybrid", filters=filters, blocks=blocks, layers=layers, heads=heads)
        self.stem = stem(filters)
        self.tower = nn.Sequential(
            *(ResidualBlock(filters, gate=SqueezeExcitation(filters)) for _ in range(blocks))
        )
        self.attention = OverCells(filters, (SelfAttention(filters, heads) for _ in range(layers)))
        self.heads = Heads(filters)

    def forward(self, observations: Tensor) -> Outputs:
        """From `(B, 7, 19, 19)` to unmasked logits `(B, 361)`, value `(B,)`, threats `(B, 4)`."""
        return self.heads(self.attention(self.tower(self.stem(observations))))
