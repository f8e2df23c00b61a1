"""The local layers of `hex-line-2`: in PyTorch for any device, and by kernels on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from agents.hexline.vectors import CHANNELS
from agents.hexline2.model import MOST_ACTIVATION, POOLS
from agents.hexline2.vectors import SCORES
from agents.nets.lines.sparse import arrays_of, pool, runs_of
from agents.nets.lines2 import local_kernels as kernels
from hexenv.engine.cells import AXES
from hexenv.engine.jit.memory import aligned_zeros


def local_layers(
    table: Tensor, matrices: Tensor, cells: Tensor, segments: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor]:
    """Each position's pools `(B, 3, 32)`, and each cell's scores `(N, 8)`.

    Args:
        table: `(K, 32)`: the rows that the patterns of `cells` and `segments` name.
        matrices: `(4, 32, 32)`, in the order of `local_kernels`.
        cells, segments: As `HexLine2.forward` takes them.
        offsets: `(2, B + 1)`: those of the cells, and those of the segments.
    """
    layers = _Compiled.apply if table.is_cpu else in_pytorch
    return layers(table.float(), matrices.float(), cells, segments, offsets)


def clipped_relu(inputs: Tensor) -> Tensor:
    return torch.nn.functional.hardtanh(inputs, 0, MOST_ACTIVATION)


def in_pytorch(
    table: Tensor, matrices: Tensor, cells: Tensor, segments: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor]:
    own, shared, gathering, sending = matrices
    starts = offsets[0, :-1, None]
    neighbours = cells[:, AXES:] + starts[runs_of(offsets[0], len(cells))]
    members = segments[:, 1:] + starts[runs_of(offsets[1], len(segments))]

    features = clipped_relu(table[cells[:, :AXES]].sum(1))
    states = clipped_relu(table[segments[:, 0]] + features[members].sum(1) @ gathering)
    messages = (states @ sending)[:, None] * (segments[:, 1:, None] > 0)
    sums = (features @ own + features[neighbours].sum(1) @ shared).to(messages.dtype)
    outcomes = clipped_relu(sums.index_add(0, members.flatten(), messages.flatten(0, 1)))

    pools = *pool(outcomes, offsets[0]), pool(states.square(), offsets[1])[0]
    a, b, c, d = outcomes.split(SCORES, 1)
    return torch.stack(pools, 1), a + b + c - d


class _Compiled(Function):
    @staticmethod
    def forward(
        ctx: Any, table: Tensor, matrices: Tensor, cells: Tensor, segments: Tensor, offsets: Tensor
    ) -> tuple[Tensor, Tensor]:
        longest = int(offsets.diff().max()) + kernels.TOGETHER
        work = aligned_zeros((kernels.PLANES, longest, CHANNELS), np.float32)
        pools = table.new_empty(offsets.shape[1] - 1, POOLS, CHANNELS)
        scores = table.new_empty(len(cells), SCORES)
        ctx.inputs = *arrays_of(table, matrices, cells, segments, offsets), work
        kernels.forward(*ctx.inputs, *arrays_of(pools, scores))
        ctx.save_for_backward(table, matrices, pools)
        return pools, scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_pools: Tensor, d_scores: Tensor) -> tuple[Tensor | None, ...]:
        table, matrices, pools = ctx.saved_tensors
        gradients = table.new_zeros(table.shape), matrices.new_zeros(matrices.shape)
        kernels.backward(*ctx.inputs, *arrays_of(matrices.mT, pools, d_pools, d_scores, *gradients))
        return *gradients, None, None, None
