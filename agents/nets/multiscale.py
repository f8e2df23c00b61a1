"""`multiscale`: kernels of three sizes under a residual tower, and attention beside it."""

import torch
from torch import Tensor, nn

from agents.nets.attention import encoder
from agents.nets.base import Network, Outputs
from agents.nets.heads import Heads
from agents.nets.layers import activated, pointwise, square_conv, tower
from hexenv.engine.view.planes import PLANES

KERNEL_SIZES = (3, 5, 7)
FEEDFORWARD_PER_FILTER = 2


class MultiscaleNet(Network):
    """Merged branches feed `blocks` residual blocks and, side by side, `layers` of attention."""

    def __init__(self, filters: int = 64, blocks: int = 8, layers: int = 2, heads: int = 4) -> None:
        super().__init__("multiscale", filters=filters, blocks=blocks, layers=layers, heads=heads)
        self.branches = nn.ModuleList(
            activated(square_conv(PLANES, filters, size), filters) for size in KERNEL_SIZES
        )
        self.merge = pointwise(len(KERNEL_SIZES) * filters, filters)
        self.tower = tower(filters, blocks)
        self.encoder = encoder(filters, layers, heads, FEEDFORWARD_PER_FILTER * filters, dropout=0)
        self.join = pointwise(2 * filters, filters)
        self.heads = Heads(filters)

    def forward(self, observations: Tensor) -> Outputs:
        """From `(B, 7, 19, 19)` to unmasked logits `(B, 361)`, value `(B,)`, threats `(B, 4)`."""
        features = self.merge(torch.cat([branch(observations) for branch in self.branches], 1))
        return self.heads(self.join(torch.cat([self.tower(features), self.encoder(features)], 1)))
