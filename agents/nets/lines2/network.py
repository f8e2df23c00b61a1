"""`hex-line-2`: patterns of 11-cell lines, joined where the lines cross.

The compiled search evaluates this same function, in fixed-point numbers.
"""

import numpy as np
import torch
from torch import Tensor, nn

from agents.hexline.patterns import PATTERNS
from agents.hexline.vectors import CHANNELS
from agents.hexline2.model import (
    COLONY,
    HEAD,
    MOST_OUTPUT,
    MOST_ROW,
    MOST_WEIGHT,
    NEIGHBOUR_SCALE,
    POOL_FLOOR,
    POOL_SIZE,
    POOLS,
    SEGMENT_SCALE,
)
from agents.nets.lines.network import PatternNetwork, rises
from agents.nets.lines.sparse import runs_of
from agents.nets.lines2 import LineFamily2
from agents.nets.lines2.encoder import CELL_COLUMNS, SEGMENT_COLUMNS
from agents.nets.lines2.local import clipped_relu, local_layers
from hexenv.engine.cells import AXES

# Times PyTorch's usual starting weights.
MESSAGE_GAIN, TRUNK_GAIN, POLICY_GAIN, VALUE_GAIN = 0.5, 0.5, 0.6, 0.1


class HexLine2(PatternNetwork):
    """Cells get features from their patterns, and tell their neighbours and their segments."""

    family = LineFamily2()

    def __init__(self, hidden: int = 64) -> None:
        super().__init__("hex-line-2", hidden)
        self.cell = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.neighbours = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.segment = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.message = nn.Linear(CHANNELS, CHANNELS, bias=False)
        self.trunk = nn.Linear(POOLS * CHANNELS + 1, HEAD)
        self.policy = nn.Linear(HEAD, COLONY + 1)
        self.hidden = nn.Linear(HEAD, CHANNELS)
        self.value = nn.Linear(CHANNELS, 2)
        self._initialise()

    def forward(
        self,
        cells: Tensor,
        segments: Tensor,
        offsets: Tensor,
        segment_offsets: Tensor,
        stones_left: Tensor,
    ) -> tuple[Tensor, Tensor, None, Tensor]:
        """Unmasked logits `(N,)`, value `(B,)`, no threat counts, and the logit of danger `(B,)`.

        The `N` cells of `B` positions are laid end to end, and so are their `S` segments. Within
        a position, cells are numbered from 0. Cell 0 is the colony's, and its row is zeros, so
        the number 0 also stands for no cell.

        Args:
            cells: Integers `(N, 9)`: a cell's three patterns, and its six neighbours' numbers.
            segments: Integers `(S, 11)`: a segment's pattern, its cells' numbers, and then zeros.
            offsets: Integers `(B + 1,)`: where each position's cells begin, and then `N`.
            segment_offsets: The same for segments, and then `S`.
            stones_left: `(B,)`: 1 or 2.
        """
        _check_batch(cells, segments, offsets, segment_offsets, stones_left)
        distinct, cells, segments = _by_distinct_patterns(cells, segments)
        table = self._rows(distinct).clamp(-MOST_ROW, MOST_ROW)
        both_offsets = torch.stack([offsets, segment_offsets]).long()
        pools, scores = local_layers(table, self._matrices(), cells, segments, both_offsets)

        sums, peaks, squares = pools.unbind(1)
        pooled = clipped_relu(torch.cat([_root(sums), peaks, _root(squares)], 1))
        inputs = torch.cat([pooled, stones_left[:, None] - 1], 1)
        summary = clipped_relu(_dense(self.trunk, inputs))
        outputs = _dense(self.policy, summary).float().clamp(-MOST_OUTPUT, MOST_OUTPUT)
        weights, colony = outputs.split(COLONY, 1)
        logits = (scores * weights.index_select(0, runs_of(offsets, len(cells)))).sum(1)
        value, danger = _dense(self.value, clipped_relu(_dense(self.hidden, summary))).unbind(1)
        return logits.index_add(0, offsets[:-1], colony[:, 0]), value.tanh(), None, danger

    def _matrices(self) -> Tensor:
        scaled = self.neighbours.weight * NEIGHBOUR_SCALE, self.segment.weight * SEGMENT_SCALE
        weights = torch.stack([self.cell.weight, *scaled, self.message.weight])
        return weights.mT.clamp(-MOST_WEIGHT, MOST_WEIGHT)

    @torch.no_grad()
    def _initialise(self) -> None:
        """Start with a value near 0, and a policy that favours the cells near stones."""
        self.message.weight.mul_(MESSAGE_GAIN)
        self.trunk.weight.mul_(TRUNK_GAIN)
        self.policy.weight.mul_(POLICY_GAIN)
        self.value.weight.mul_(VALUE_GAIN)
        self.policy.bias.uniform_(0, 1)


def _dense(layer: nn.Linear, inputs: Tensor) -> Tensor:
    return nn.functional.linear(inputs, layer.weight.clamp(-MOST_WEIGHT, MOST_WEIGHT), layer.bias)


def _root(sums: Tensor) -> Tensor:
    """It keeps a large board from swamping the head."""
    return (sums / POOL_SIZE + POOL_FLOOR).sqrt()


def _by_distinct_patterns(cells: Tensor, segments: Tensor) -> tuple[np.ndarray, Tensor, Tensor]:
    """The patterns that occur, the empty one first; and both tensors with indices into those."""
    rows = [each.numpy(force=True).astype(np.int32) for each in (cells, segments)]
    occurs = np.arange(PATTERNS) == 0
    columns = [rows[0][:, axis] for axis in range(AXES)] + [rows[1][:, 0]]
    for column in columns:
        occurs[column] = True
    slots = occurs.cumsum(dtype=np.int32) - 1
    for column in columns:
        column[:] = slots[column]
    cells, segments = (torch.from_numpy(each).to(cells.device) for each in rows)
    return np.flatnonzero(occurs), cells, segments


def _check_batch(
    cells: Tensor, segments: Tensor, offsets: Tensor, segment_offsets: Tensor, stones_left: Tensor
) -> None:
    """The kernels take all of this on trust."""
    if any(each.is_floating_point() for each in (cells, segments, offsets, segment_offsets)):
        raise TypeError("cells, segments and both offsets must be integers")
    if cells.shape[1:] != (CELL_COLUMNS,) or segments.shape[1:] != (SEGMENT_COLUMNS,):
        raise ValueError(f"cells must have {CELL_COLUMNS} columns, and segments {SEGMENT_COLUMNS}")
    for rows, ends, patterns in ((cells, offsets, AXES), (segments, segment_offsets, 1)):
        if ends.shape != (len(stones_left) + 1,) or not rises(ends) or ends[-1] != len(rows):
            raise ValueError("offsets must rise in B steps, from 0 to the number of their rows")
        highest = rows.amax(0) if len(rows) else rows.new_zeros(rows.shape[1])
        fits = (
            highest[:patterns].max() < PATTERNS and highest[patterns:].max() < offsets.diff().max()
        )
        if not fits or (len(rows) and rows.min() < 0):
            raise ValueError(f"patterns must be from 0 to {PATTERNS - 1:,}, and cells must exist")
