"""`hex-line`: patterns of 11-cell lines, over the whole board.

A line's code is `sum(digit[k] * 3**k)`, with digit 0 for empty, 1 for the mover and 2 for the
opponent. The compiled search evaluates this same function.
"""

import torch
from torch import Tensor, nn

from agents.nets.base import THREAT_COUNTS, Network, Outputs
from agents.nets.line_cells import CompiledCells, TensorCells
from agents.nets.line_kernels import CODES, LINE

AXES = 3
MOVER, OPPONENT = 1, 2
CHANNELS = 32
SUM_SCALE = 1 / 64

LINE_BIAS = 0.1
ROW_GAIN, TRUNK_GAIN, VALUE_GAIN = 4.0, 0.5, 0.1  # Times PyTorch's usual starting weights.


class HexLine(Network):
    """Each line gives a row. A cell's feature is the ReLU of the sum of its three lines' rows."""

    def __init__(self, hidden: int = 64, head: int = 32) -> None:
        super().__init__("hex-line", hidden=hidden, head=head)
        self.line1 = nn.Linear(2 * LINE, hidden)
        self.line2 = nn.Linear(hidden, hidden)
        self.line3 = nn.Linear(hidden, CHANNELS, bias=False)
        self.trunk = nn.Linear(2 * CHANNELS + 1, head)
        self.value = nn.Linear(head, 1)
        self.threats = nn.Linear(head, THREAT_COUNTS)
        self.policy = nn.Linear(head, CHANNELS)
        self._initialise()

    def forward(self, codes: Tensor, offsets: Tensor, stones_left: Tensor) -> Outputs:
        """Unmasked logits `(N,)`, value `(B,)` and threats `(B, 4)`.

        Args:
            codes: Integers `(N, 3)`: the lines of the cells of `B` positions, laid end to end.
            offsets: Integers `(B + 1,)`: where each position's cells begin, and then `N`.
            stones_left: `(B,)`: 1 or 2.
        """
        _check_batch(codes, offsets, stones_left)
        cells = (CompiledCells if codes.is_cpu else TensorCells)(self.rows, codes, offsets)
        sums, peaks = cells.pool()
        pooled = torch.cat([sums * SUM_SCALE, peaks, stones_left[:, None].to(sums) - 1], 1)
        summary = self.trunk(pooled).relu()
        logits = cells.score(self.policy(summary))
        return logits, self.value(summary).tanh().squeeze(1), self.threats(summary)

    def rows(self, codes: Tensor) -> Tensor:
        """From line codes `(K,)` to rows `(K, 32)`: the same when reversed, and 0 when empty."""
        digits = codes[:, None] // 3 ** torch.arange(LINE, device=codes.device) % 3
        bits = torch.stack([digits == MOVER, digits == OPPONENT], 1).float()
        both_ways = self._hidden(bits) + self._hidden(bits.flip(2))
        rows = self.line3(both_ways) - self.line3(2 * self._hidden(bits.new_zeros(1, 2, LINE)))
        return rows * (codes != 0)[:, None]  # Exactly 0, whatever the rounding.

    @torch.no_grad()
    def _initialise(self) -> None:
        """Start with a value near 0, and a policy that favours the cells near stones.

        A logit is a feature times the policy's output, so each learns only as fast as the other is
        large. PyTorch's usual weights leave both small.
        """
        self.line1.bias.fill_(LINE_BIAS)
        self.line3.weight.mul_(ROW_GAIN)
        self.trunk.weight.mul_(TRUNK_GAIN)
        self.value.weight.mul_(VALUE_GAIN)
        self.policy.bias.uniform_(0, 1)

    def _hidden(self, bits: Tensor) -> Tensor:
        return self.line2(self.line1(bits.flatten(1)).relu_()).relu_()


def _check_batch(codes: Tensor, offsets: Tensor, stones_left: Tensor) -> None:
    if codes.is_floating_point() or offsets.is_floating_point():
        raise TypeError(f"codes and offsets must be integers, not {codes.dtype}, {offsets.dtype}")
    if codes.shape[1:] != (AXES,):
        raise ValueError(f"codes must have shape (N, {AXES}), not {tuple(codes.shape)}")
    if stones_left.ndim != 1 or offsets.shape != (len(stones_left) + 1,):
        raise ValueError(
            "offsets and stones_left must have shapes (B + 1,) and (B,), "
            f"not {tuple(offsets.shape)} and {tuple(stones_left.shape)}"
        )
    if offsets[0] != 0 or offsets[-1] != len(codes) or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"offsets must rise from 0 to the number of cells, {len(codes):,}")
    if len(codes) and not 0 <= int(codes.min()) <= int(codes.max()) < CODES:
        raise ValueError(f"codes must be from 0 to {CODES - 1:,}")
