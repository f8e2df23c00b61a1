"""Sums of rows picked by index, and pools over runs of rows: the sparse steps of `hex-line`.

Each is said in PyTorch, for any device, and again as kernels, which are faster on a CPU.
A run `p` is the rows from `offsets[p]` to `offsets[p + 1]`.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from agents.nets.lines import sparse_kernels as kernels


def gather(rows: Tensor, picks: Tensor) -> Tensor:
    """For each row of `picks` `(N, 3)`, the sum of the `rows` that it names."""
    if _is_compiled(rows):
        return _Gather.apply(rows.float(), picks)
    return torch.nn.functional.embedding(picks, rows.float()).sum(1)


def scatter(rows: Tensor, picks: Tensor, count: int) -> Tensor:
    """`count` sums. Each of `rows` goes into the three that its row of `picks` names."""
    if _is_compiled(rows):
        return _Scatter.apply(rows.float(), picks, count)
    sums = rows.new_zeros(count, rows.shape[1])
    return sums.index_add(0, picks.flatten(), rows.repeat_interleave(picks.shape[1], 0))


def pool(rows: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """The sum and the maximum of each run. No row may be negative."""
    if _is_compiled(rows):
        return _Pool.apply(rows.float(), offsets)
    rows, runs = rows.float(), runs_of(offsets, len(rows))
    zeros = rows.new_zeros(len(offsets) - 1, rows.shape[1])
    peaks = zeros.scatter_reduce(0, runs[:, None].expand_as(rows), rows, "amax")
    return zeros.index_add(0, runs, rows), peaks


def score(rows: Tensor, offsets: Tensor, queries: Tensor) -> Tensor:
    """`(N,)`: each row dotted with its run's row of `queries`."""
    if _is_compiled(rows):
        return _Score.apply(rows.float(), offsets, queries.float())
    return (rows * queries.index_select(0, runs_of(offsets, len(rows)))).sum(1)


def _is_compiled(rows: Tensor) -> bool:
    return rows.is_cpu


def runs_of(offsets: Tensor, rows: int) -> Tensor:
    return torch.repeat_interleave(offsets.diff(), output_size=rows)


def arrays_of(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def _gathered(rows: Tensor, picks: Tensor) -> Tensor:
    sums = rows.new_empty(len(picks), rows.shape[1])
    kernels.gather(*arrays_of(rows, picks, sums))
    return sums


def _scattered(rows: Tensor, picks: Tensor, count: int) -> Tensor:
    sums = rows.new_zeros(count, rows.shape[1])
    kernels.scatter(*arrays_of(rows, picks, sums))
    return sums


class _Gather(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, picks: Tensor) -> Tensor:
        ctx.layout = picks, len(rows)
        return _gathered(rows, picks)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_sums: Tensor) -> tuple[Tensor, None]:
        return _scattered(d_sums, *ctx.layout), None


class _Scatter(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, picks: Tensor, count: int) -> Tensor:
        ctx.picks = picks
        return _scattered(rows, picks, count)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_sums: Tensor) -> tuple[Tensor, None, None]:
        return _gathered(d_sums, ctx.picks), None, None


class _Pool(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        sums, peaks = (rows.new_empty(len(offsets) - 1, rows.shape[1]) for _ in range(2))
        kernels.pool(*arrays_of(rows, offsets, sums, peaks))
        ctx.save_for_backward(rows, offsets, peaks)
        return sums, peaks

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_sums: Tensor, d_peaks: Tensor) -> tuple[Tensor, None]:
        d_rows = d_sums.new_empty(ctx.saved_tensors[0].shape)
        kernels.pool_backward(*arrays_of(*ctx.saved_tensors, d_sums, d_peaks, d_rows))
        return d_rows, None


class _Score(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, offsets: Tensor, queries: Tensor) -> Tensor:
        scores = rows.new_empty(len(rows))
        kernels.score(*arrays_of(rows, offsets, queries, scores))
        ctx.save_for_backward(rows, offsets, queries)
        return scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_scores: Tensor) -> tuple[Tensor, None, Tensor]:
        rows, _, queries = ctx.saved_tensors
        d_rows, d_queries = rows.new_empty(rows.shape), rows.new_empty(queries.shape)
        kernels.score_backward(*arrays_of(*ctx.saved_tensors, d_scores, d_rows, d_queries))
        return d_rows, None, d_queries
