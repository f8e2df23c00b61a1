"""`hex-gnn`: message passing between neighbouring cells."""

from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from agents.nets.base import WIDTH, Network, Outputs
from agents.nets.heads import LightHeads
from agents.nets.layers import pointwise, square_conv
from hexenv.engine.view.planes import PLANES

AXES = ((1, 0), (0, 1), (1, -1))


class MessagePassing(nn.Module):
    """Each cell adds an update made from itself and what its neighbours in the view send.

    Messages are scaled by a learned gain per axis and filter. Without it, a cell could not tell
    a straight line of stones from a bent one.
    """

    def __init__(self, filters: int, aggregation: str) -> None:
        super().__init__()
        self.aggregation = aggregation
        self.message = square_conv(filters, filters, 1)
        self.gains = nn.Parameter(torch.empty(len(AXES), filters, 1, 1).uniform_(0, 2))
        self.update = pointwise(2 * filters, filters)

    def forward(self, features: Tensor) -> Tensor:
        received = self.aggregate(self.message(features).relu_())
        return features + self.update(torch.cat([features, received], 1))

    def aggregate(self, messages: Tensor) -> Tensor:
        """What each cell receives. No message is negative, so the 0 of a missing one is neutral."""
        combine = torch.maximum if self.aggregation == "max" else torch.add
        by_axis = zip(self.gains, _neighbours(messages), strict=True)
        received = reduce(combine, (gain.abs() * combine(*pair) for gain, pair in by_axis))
        if self.aggregation != "mean":
            return received
        cells = messages.new_ones(WIDTH, WIDTH)
        return received / sum(ahead + behind for ahead, behind in _neighbours(cells))


class HexGNN(Network):
    """`layers` rounds of message passing, each of which sees one cell further."""

    def __init__(self, filters: int = 128, layers: int = 8, aggregation: str = "mean") -> None:
        super().__init__("hex-gnn", filters=filters, layers=layers, aggregation=aggregation)
        self.stem = pointwise(PLANES, filters)
        self.rounds = nn.Sequential(*(MessagePassing(filters, aggregation) for _ in range(layers)))
        self.heads = LightHeads(filters)

    def forward(self, observations: Tensor) -> Outputs:
        """From `(B, 7, 19, 19)` to unmasked logits `(B, 361)`, value `(B,)`, threats `(B, 4)`."""
        return self.heads(self.rounds(self.stem(observations)))


def _neighbours(planes: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each axis, `planes` one step ahead of each cell and one behind; 0 outside the view."""
    padded = functional.pad(planes, (1, 1, 1, 1))

    def shifted(q: int, r: int) -> Tensor:
        return padded.narrow(-2, 1 + q, WIDTH).narrow(-1, 1 + r, WIDTH)

    return [(shifted(q, r), shifted(-q, -r)) for q, r in AXES]
