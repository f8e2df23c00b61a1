"""`hex-line`: patterns of 11-cell lines, over the whole board.

A pattern's code is `sum(digit[k] * 3**k)`, with digit 0 for empty, 1 for the mover and 2 for the
opponent. The compiled search evaluates this same function.
"""

import numpy as np
import torch
from torch import Tensor, nn

from agents.hexline.model import LINE_SCALE, POOLED, SUM_SCALE
from agents.hexline.patterns import CODES, EXAMPLES, MOVER, OPPONENT, PATTERNS, digits_of
from agents.hexline.vectors import CHANNELS
from agents.nets.base import Network, Outputs
from agents.nets.family import THREAT_COUNTS
from agents.nets.lines import LineFamily, sparse
from agents.nets.lines.sparse_kernels import assign_slots
from hexenv.engine.cells import AXES
from hexenv.engine.patterns import LINE_LENGTH

PATTERN_BIAS = 0.1
# Times PyTorch's usual starting weights.
ROW_GAIN, MESSAGE_GAIN, TRUNK_GAIN, VALUE_GAIN = 6.0, 0.3, 0.5, 0.1

_STONE_BITS = (digits_of(EXAMPLES)[:, None] == [[MOVER], [OPPONENT]]).astype(np.float32)


class PatternNetwork(Network):
    """A network that begins with an MLP on each pattern, which play looks up in a table."""

    def __init__(self, name: str, hidden: int, **sizes: int) -> None:
        super().__init__(name, hidden=hidden, **sizes)
        self.pattern1 = nn.Linear(2 * LINE_LENGTH, hidden)
        self.pattern2 = nn.Linear(hidden, hidden)
        self.pattern3 = nn.Linear(hidden, CHANNELS, bias=False)
        with torch.no_grad():
            self.pattern1.bias.fill_(PATTERN_BIAS)
            self.pattern3.weight.mul_(ROW_GAIN)

    def _rows(self, patterns: np.ndarray) -> Tensor:
        """`(K, 32)`. The first pattern must be the empty one, whose row is 0."""
        bits = torch.from_numpy(_STONE_BITS[patterns]).to(self.pattern1.bias.device)
        forward, backward = (self.pattern1(way.flatten(1)).relu_() for way in (bits, bits.flip(2)))
        rows = self.pattern3(self.pattern2(forward + backward).relu_())
        return rows - rows[0]


class HexLine(PatternNetwork):
    """Cells get features from their three patterns, and then tell each other along their lines."""

    family = LineFamily()

    def __init__(self, hidden: int = 64, head: int = 64) -> None:
        super().__init__("hex-line", hidden, head=head)
        self.cell = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.line = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.message = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.trunk = nn.Linear(POOLED, head)
        self.value = nn.Linear(head, 1)
        self.threats = nn.Linear(head, THREAT_COUNTS)
        self.policy = nn.Linear(head, CHANNELS)
        self._initialise()

    def forward(
        self,
        codes: Tensor,
        lines: Tensor,
        offsets: Tensor,
        line_offsets: Tensor,
        stones_left: Tensor,
    ) -> Outputs:
        """Unmasked logits `(N,)`, value `(B,)` and threats `(B, 4)`.

        The `N` cells of `B` positions are laid end to end, and so are their `L` lines.

        Args:
            codes: Integers `(N, 3)`: the codes of each cell's three patterns.
            lines: Integers `(N, 3)`: the three lines that it lies on.
            offsets: Integers `(B + 1,)`: where each position's cells begin, and then `N`.
            line_offsets: The same for lines, and then `L`.
            stones_left: `(B,)`: 1 or 2.
        """
        _check_batch(codes, lines, offsets, line_offsets, stones_left)
        distinct, slots = _distinct(codes)
        features = sparse.gather(self._rows(distinct), slots).relu_()
        sums = sparse.scatter(features, lines, int(line_offsets[-1]))
        states = self.line(sums * LINE_SCALE).relu_()
        outcomes = sparse.gather(self.message(states), lines).add_(self.cell(features)).relu_()
        pooled = [*_pooled(states, line_offsets), *_pooled(outcomes, offsets)]
        summary = self.trunk(torch.cat([*pooled, stones_left[:, None].float() - 1], 1)).relu()
        logits = sparse.score(outcomes, offsets, self.policy(summary))
        return logits, self.value(summary).tanh().squeeze(1), self.threats(summary)

    @torch.no_grad()
    def _initialise(self) -> None:
        """Start with a value near 0, and a policy that favours the cells near stones.

        A logit is an outcome times the policy's output, so each learns only as fast as the other is
        large. PyTorch's usual weights leave both small.
        """
        self.message.weight.mul_(MESSAGE_GAIN)
        self.trunk.weight.mul_(TRUNK_GAIN)
        self.value.weight.mul_(VALUE_GAIN)
        self.policy.bias.uniform_(0, 1)


def _pooled(rows: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    sums, peaks = sparse.pool(rows, offsets)
    return sums * SUM_SCALE, peaks


def _distinct(codes: Tensor) -> tuple[np.ndarray, Tensor]:
    """The distinct patterns of `codes`, after the empty one, and each code's index into them."""
    flat = np.ascontiguousarray(codes.numpy(force=True), np.int32).ravel()
    slots, distinct = np.empty_like(flat), np.empty(PATTERNS, np.int32)
    count = assign_slots(flat, slots, distinct)
    return distinct[:count], torch.from_numpy(slots).view(-1, AXES).to(codes.device)


def _check_batch(
    codes: Tensor, lines: Tensor, offsets: Tensor, line_offsets: Tensor, stones_left: Tensor
) -> None:
    """The kernels take all of this on trust."""
    if any(each.is_floating_point() for each in (codes, lines, offsets, line_offsets)):
        raise TypeError("codes, lines and both offsets must be integers")
    if codes.shape[1:] != (AXES,) or lines.shape != codes.shape:
        raise ValueError(f"codes and lines must both have shape (N, {AXES})")
    if stones_left.ndim != 1 or not offsets.shape == line_offsets.shape == (len(stones_left) + 1,):
        raise ValueError("both offsets must have shape (B + 1,), and stones_left (B,)")
    if offsets[-1] != len(codes) or not (rises(offsets) and rises(line_offsets)):
        raise ValueError(f"both offsets must rise from 0, those of cells to {len(codes):,}")
    for name, values, count in (("codes", codes, CODES), ("lines", lines, int(line_offsets[-1]))):
        if len(values) and not 0 <= int(values.min()) <= int(values.max()) < count:
            raise ValueError(f"{name} must be from 0 to {count - 1:,}")


def rises(offsets: Tensor) -> bool:
    return bool(offsets[0] == 0 and (offsets[1:] >= offsets[:-1]).all())
