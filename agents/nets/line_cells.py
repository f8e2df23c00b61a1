"""The cells of a `hex-line` batch: their features pooled by position, and scored one by one.

`TensorCells` says it in PyTorch, for any device. `CompiledCells` is the same, faster on a CPU.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable
from torch.nn import functional

from agents.nets import line_kernels as kernels
from agents.nets.line_kernels import CODES, UNSEEN, Floats, Ints

Rows = Callable[[Tensor], Tensor]  # From line codes `(K,)` to their rows `(K, 32)`.


class TensorCells:
    def __init__(self, rows: Rows, codes: Tensor, offsets: Tensor) -> None:
        distinct, slots = codes.unique(return_inverse=True)
        self._features = functional.embedding(slots, rows(distinct).float()).sum(1).relu()
        self._owners = torch.repeat_interleave(offsets.diff(), output_size=len(codes))
        self._positions = len(offsets) - 1

    def pool(self) -> tuple[Tensor, Tensor]:
        """The sum and the maximum of each position's features, both `(B, 32)`."""
        features, owners = self._features, self._owners
        zeros = features.new_zeros(self._positions, features.shape[1])
        peaks = zeros.scatter_reduce(0, owners[:, None].expand_as(features), features, "amax")
        return zeros.index_add(0, owners, features), peaks

    def score(self, queries: Tensor) -> Tensor:
        """`(N,)`: each cell's feature dotted with its position's row of `queries`."""
        return (self._features * queries.index_select(0, self._owners)).sum(1)


class CompiledCells:
    def __init__(self, rows: Rows, codes: Tensor, offsets: Tensor) -> None:
        distinct, slots = _distinct_lines(np.ascontiguousarray(codes.numpy(), np.int32))
        self._rows = rows(torch.from_numpy(distinct)).float()
        self._layout = slots, offsets.numpy().astype(np.int64)

    def pool(self) -> tuple[Tensor, Tensor]:
        return _Pool.apply(self._rows, *self._layout)

    def score(self, queries: Tensor) -> Tensor:
        return _Score.apply(self._rows, queries.float(), *self._layout)


class _Pool(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, slots: Ints, offsets: Ints) -> tuple[Tensor, Tensor]:
        sums, peaks = (rows.new_zeros(len(offsets) - 1, rows.shape[1]) for _ in range(2))
        kernels.pool(_array(rows), slots, offsets, _array(sums), _array(peaks))
        ctx.save_for_backward(rows, peaks)
        ctx.layout = slots, offsets
        return sums, peaks

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_sums: Tensor, d_peaks: Tensor) -> tuple[Tensor, None, None]:
        rows, peaks = map(_array, ctx.saved_tensors)
        slots, offsets = ctx.layout
        d_rows, unspent = np.zeros_like(rows), _array(d_peaks).copy()
        kernels.pool_backward(
            rows, slots, offsets, peaks, _array(d_sums), unspent, _scratch(rows), d_rows
        )
        return torch.from_numpy(d_rows), None, None


class _Score(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, queries: Tensor, slots: Ints, offsets: Ints) -> Tensor:
        table, logits = _array(rows), np.zeros(len(slots), np.float32)
        kernels.score(table, slots, offsets, _array(queries), _scratch(table), logits)
        ctx.save_for_backward(rows, queries)
        ctx.layout = slots, offsets
        return torch.from_numpy(logits)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_logits: Tensor) -> tuple[Tensor, Tensor, None, None]:
        rows, queries = map(_array, ctx.saved_tensors)
        slots, offsets = ctx.layout
        d_rows, d_queries = np.zeros_like(rows), np.zeros_like(queries)
        kernels.score_backward(
            rows, slots, offsets, queries, _array(d_logits), _scratch(rows), d_rows, d_queries
        )
        return torch.from_numpy(d_rows), torch.from_numpy(d_queries), None, None


def _distinct_lines(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct lines among `codes`, and the index into them of each code."""
    slots, distinct = np.empty_like(codes), np.empty(CODES, np.int32)
    slot_of = np.full(CODES, UNSEEN, np.int32)
    count = kernels.assign_slots(codes.ravel(), slot_of, slots.ravel(), distinct)
    return distinct[:count], slots


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


def _scratch(rows: Floats) -> Floats:
    return np.empty(rows.shape[1], np.float32)
