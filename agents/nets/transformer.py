"""`orca-transformer`: the base design with a transformer encoder before the heads."""

from torch import Tensor

from agents.nets.attention import encoder
from agents.nets.base import Network, Outputs
from agents.nets.heads import Heads
from agents.nets.layers import stem, tower


class TransformerHexNet(Network):
    """Residual blocks for local shapes, then encoder layers that relate any two cells."""

    def __init__(
        self,
        filters: int = 128,
        blocks: int = 12,
        layers: int = 2,
        heads: int = 8,
        feedforward: int = 512,
        dropout: float = 0.1,
    ) -> None:
        super().__init__(
            "orca-transformer",
            filters=filters,
            blocks=blocks,
            layers=layers,
            heads=heads,
            feedforward=feedforward,
            dropout=dropout,
        )
        self.stem = stem(filters)
        self.tower = tower(filters, blocks)
        self.encoder = encoder(filters, layers, heads, feedforward, dropout)
        self.heads = Heads(filters)

    def forward(self, observations: Tensor) -> Outputs:
        """From `(B, 7, 19, 19)` to unmasked logits `(B, 361)`, value `(B,)`, threats `(B, 4)`."""
        return self.heads(self.encoder(self.tower(self.stem(observations))))
