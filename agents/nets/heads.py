"""Heads: from features `(B, filters, 19, 19)` to logits, a value and threat counts."""

from torch import Tensor, nn

from agents.nets.base import CELLS, Outputs
from agents.nets.family import THREAT_COUNTS
from agents.nets.layers import pointwise

POLICY_PLANES = 2
VALUE_HIDDEN = 256


class Heads(nn.Module):
    """Each head narrows the features to a plane or two, and reads those with dense layers."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        self.policy = _dense(filters, POLICY_PLANES, CELLS)
        self.value = nn.Sequential(
            *_dense(filters, 1, VALUE_HIDDEN), nn.ReLU(), nn.Linear(VALUE_HIDDEN, 1), nn.Tanh()
        )
        self.threats = _dense(filters, 1, THREAT_COUNTS)

    def forward(self, features: Tensor) -> Outputs:
        return self.policy(features), self.value(features).squeeze(1), self.threats(features)


class LightHeads(nn.Module):
    """A logit from each cell's own features, and the rest from their mean."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        self.policy = nn.Sequential(
            pointwise(filters, filters), nn.Conv2d(filters, 1, 1), nn.Flatten()
        )
        self.value = nn.Sequential(
            nn.Linear(filters, filters), nn.ReLU(), nn.Linear(filters, 1), nn.Tanh()
        )
        self.threats = nn.Linear(filters, THREAT_COUNTS)

    def forward(self, features: Tensor) -> Outputs:
        pooled = features.mean((2, 3))
        return self.policy(features), self.value(pooled).squeeze(1), self.threats(pooled)


def _dense(filters: int, planes: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        pointwise(filters, planes), nn.Flatten(), nn.Linear(planes * CELLS, outputs)
    )
