"""Attention over the 361 cells, each of which is a token."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from agents.nets.base import CELLS

POSITION_BOUND = 0.03


class OverCells(nn.Module):
    """Adds learned positions to features `(B, filters, 19, 19)`, and runs `layers` on them."""

    def __init__(self, filters: int, layers: Iterable[nn.Module]) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.empty(CELLS, filters))
        nn.init.uniform_(self.positions, -POSITION_BOUND, POSITION_BOUND)
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        tokens = features.flatten(2).transpose(1, 2) + self.positions
        return self.layers(tokens).transpose(1, 2).reshape(features.shape)


class SelfAttention(nn.Module):
    """Layer norm, attention and a skip, on tokens `(B, 361, filters)`."""

    def __init__(self, filters: int, heads: int) -> None:
        super().__init__()
        _check_heads(filters, heads)
        self.norm = nn.LayerNorm(filters)
        self.attention = nn.MultiheadAttention(filters, heads, batch_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm(tokens)
        return tokens + self.attention(normed, normed, normed, need_weights=False)[0]


def encoder(filters: int, layers: int, heads: int, feedforward: int, dropout: float) -> OverCells:
    """Transformer layers and a closing layer norm. They normalise first, and so need no warm-up."""
    _check_heads(filters, heads)
    stack = [
        nn.TransformerEncoderLayer(
            filters, heads, feedforward, dropout, "gelu", batch_first=True, norm_first=True
        )
        for _ in range(layers)
    ]
    return OverCells(filters, [*stack, nn.LayerNorm(filters)])


def _check_heads(filters: int, heads: int) -> None:
    if filters % heads:
        raise ValueError(f"filters must be a multiple of heads ({heads}), not {filters}")
