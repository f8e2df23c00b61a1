"""3x3 convolutions for play on a CPU, by Winograd's F(4x4, 3x3).

The view is cut into 5 x 5 tiles of 4 x 4 cells. Each tile with its border is spread into 6 x 6
points, at which the convolution is one matrix product, and the products are gathered back into
cells. That takes 900 multiplications for each pair of filters, where the direct way takes 3,249.
"""

import math
import threading

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn

from agents.nets.base import WIDTH
from hexenv.engine.jit import inline, threaded_kernel

TILE, POINTS = 4, 6
TILES = -(-WIDTH // TILE)
PADDED = TILES * TILE + 2
FEWEST_FILTERS = 32  # With fewer, spreading and gathering cost more than they save.

TWO, FOUR, FIVE, EIGHT = np.float32(2), np.float32(4), np.float32(5), np.float32(8)
KERNEL_TO_POINTS = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)

Floats = npt.NDArray[np.float32]  # The filters always vary fastest.


class _Workspace(threading.local):
    """Memory that each thread keeps, since faulting in fresh pages can add a fifth to the time."""

    memory = np.empty(0, np.float32)

    def take(self, *shape: int) -> Tensor:
        size = math.prod(shape)
        if len(self.memory) < size:
            self.memory = np.empty(size, np.float32)
        return torch.from_numpy(self.memory[:size].reshape(shape))


_WORKSPACE = _Workspace()


class WinogradConv(nn.Module):
    """Computes what `conv` does on features `(B, filters, 19, 19)`, without gradients."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        to_points = torch.from_numpy(KERNEL_TO_POINTS)
        kernel = conv.weight.detach().double()
        weights = torch.einsum("aq,br,oiqr->abio", to_points, to_points, kernel)
        self._weights = weights.flatten(0, 1).float().contiguous()
        bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
        self._bias = bias.detach().numpy()

    @staticmethod
    def suits(conv: nn.Conv2d) -> bool:
        plain = conv.kernel_size == (3, 3) and conv.padding_mode == "zeros"
        return plain and conv.in_channels == conv.out_channels >= FEWEST_FILTERS

    def forward(self, features: Tensor) -> Tensor:
        batch, filters = len(features), len(self._bias)
        cells = features.permute(0, 2, 3, 1).reshape(batch, WIDTH * WIDTH * filters).numpy()
        points, products = _WORKSPACE.take(2, POINTS * POINTS, batch * TILES * TILES, filters)
        padded = np.zeros(PADDED * PADDED * filters, np.float32)
        strip = np.zeros(POINTS * PADDED * filters, np.float32)
        _to_points(np.ascontiguousarray(cells), padded, strip, points.numpy().ravel())
        torch.bmm(points, self._weights, out=products)
        result = torch.empty(batch, WIDTH, WIDTH, filters)
        _to_cells(products.numpy().ravel(), self._bias, strip, padded, result.numpy())
        return result.permute(0, 3, 1, 2)


@threaded_kernel
def _to_points(cells: Floats, padded: Floats, strip: Floats, points: Floats) -> None:
    """From `cells`, a row for each view, to `points` as (6, 6, views, 5, 5, filters)."""
    filters = cells.shape[1] // (WIDTH * WIDTH)
    row, plane = PADDED * filters, len(points) // (POINTS * POINTS)
    for view in range(len(cells)):
        for q in range(WIDTH):
            for index in range(WIDTH * filters):
                padded[(q + 1) * row + filters + index] = cells[view, q * WIDTH * filters + index]
        for i in range(TILES):
            _spread(padded, i * TILE * row, row, strip, 0, row)
            for a in range(POINTS):
                for j in range(TILES):
                    start = a * POINTS * plane + ((view * TILES + i) * TILES + j) * filters
                    _spread(strip, a * row + j * TILE * filters, filters, points, start, plane)


@threaded_kernel
def _to_cells(points: Floats, bias: Floats, strip: Floats, band: Floats, cells: Floats) -> None:
    """From `points`, laid out as above, to `cells` `(views, 19, 19, filters)`."""
    filters = len(bias)
    row, plane = PADDED * filters, len(points) // (POINTS * POINTS)
    for view in range(len(cells)):
        for i in range(TILES):
            for a in range(POINTS):
                for j in range(TILES):
                    start = a * POINTS * plane + ((view * TILES + i) * TILES + j) * filters
                    _gather(points, start, plane, strip, a * row + j * TILE * filters, filters)
            _gather(strip, 0, row, band, 0, row)
            for q in range(min(TILE, WIDTH - i * TILE)):
                for r in range(WIDTH):
                    for k in range(filters):
                        cells[view, i * TILE + q, r, k] = band[q * row + r * filters + k] + bias[k]


@inline
def _spread(cells: Floats, source: int, run: int, points: Floats, start: int, step: int) -> None:
    """From six adjacent runs of cells to six runs of points that lie `step` apart."""
    for index in range(run):
        a, b, c, d, e, f = _six(cells, source + index, run)
        at = start + index
        points[at] = FOUR * a - FIVE * c + e
        points[at + step] = (e - FOUR * c) + (d - FOUR * b)
        points[at + 2 * step] = (e - FOUR * c) - (d - FOUR * b)
        points[at + 3 * step] = (e - c) + TWO * (d - b)
        points[at + 4 * step] = (e - c) - TWO * (d - b)
        points[at + 5 * step] = FOUR * b - FIVE * d + f


@inline
def _gather(points: Floats, start: int, step: int, cells: Floats, target: int, run: int) -> None:
    """From six runs of points that lie `step` apart to four adjacent runs of cells."""
    for index in range(run):
        a, b, c, d, e, f = _six(points, start + index, step)
        at = target + index
        cells[at] = a + (b + c) + (d + e)
        cells[at + run] = (b - c) + TWO * (d - e)
        cells[at + 2 * run] = (b + c) + FOUR * (d + e)
        cells[at + 3 * run] = (b - c) + EIGHT * (d - e) + f


@inline
def _six(values: Floats, at: int, step: int) -> tuple[np.float32, ...]:
    return (
        values[at],
        values[at + step],
        values[at + 2 * step],
        values[at + 3 * step],
        values[at + 4 * step],
        values[at + 5 * step],
    )
