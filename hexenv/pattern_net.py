"""`PatternNet`: a small PyTorch network on observations, which learns this game in minutes."""

from functools import cache

import numpy as np

from hexenv import checks
from hexenv.engine.cells import AXES
from hexenv.engine.patterns import ARM, WIN_LENGTH
from hexenv.engine.state import PLAYERS, STONES_PER_TURN
from hexenv.engine.view.planes import BYTE_ONE, ENEMY, OWN, OWN_WINDOWS, PLANES, STONES_LEFT
from hexenv.game import checked_board_radius
from hexenv.view import window_for

with checks.extra("train", "hexenv.pattern_net"):
    import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm, pad, silu

__all__ = ["PatternNet"]

_AROUND = 2 * ARM  # cells that share a window with a cell, on one line
_COUNTS = PLAYERS * ARM  # of open windows with 1 to 5 stones, for each side
_FIELD_BITS = 11  # enough for a row of the table of patterns
_FULLEST_BITS = 3  # enough for 0 to 5 stones
_LOGIT_SCALE = 4  # A forced move needs a wide margin, and an optimiser's steps are small.
_VALUE_WIDTH = 64


class PatternNet(nn.Module):
    """Scores each cell by the three lines through it, with the same weights for all of them.

    A line's *pattern* is how many of its six windows through the cell hold 1, 2, ... 5 stones of
    one side and none of the other. The network embeds each pattern with the stones left, sums the
    three with planes 5 and 6, and passes that through `layers` residual blocks. It knows no rule:
    what a four is worth, and that it must be blocked, are in the weights.

    No weight depends on the view's width, and turning the board only turns the logits.

    Args:
        channels: Features of each cell.
        layers: Residual blocks, each of two dense layers.
        board_radius: That of a bounded board, whose edge the planes of stones do not show.
    """

    _pattern_of_line: Tensor
    _counts: Tensor
    _inputs: Tensor

    def __init__(
        self, channels: int = 32, layers: int = 1, board_radius: int | None = None
    ) -> None:
        super().__init__()
        self.board_radius = checked_board_radius(board_radius)
        channels = checks.integer("channels", channels, 1)
        layers = checks.integer("layers", layers, 0)
        pattern_of_line, counts = map(torch.tensor, _patterns())
        inputs = torch.cat([counts > 0, counts > 1, counts / 3], dim=1)
        # The tables have each pattern for a turn's second stone, and then again for its first.
        inputs = torch.cat([pad(inputs, (0, 1), value=is_first) for is_first in (0, 1)])
        self.register_buffer("_pattern_of_line", pattern_of_line, persistent=False)
        self.register_buffer("_counts", counts.repeat(STONES_PER_TURN, 1), persistent=False)
        self.register_buffer("_inputs", inputs, persistent=False)

        self.line = _two_layers(inputs.shape[1], channels, channels)
        self.line_shortcut = nn.Linear(inputs.shape[1], channels, bias=False)
        self.fullest = nn.Linear(PLAYERS, channels)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(channels), _two_layers(channels, channels, channels))
            for _ in range(layers)
        )
        self.logit = nn.Linear(channels, 1)
        for weights in self.logit.parameters():
            nn.init.zeros_(weights)  # The first policy is uniform.
        self.totals = nn.Linear(2 * _COUNTS, channels)
        self.value = _two_layers(2 * channels + 1, _VALUE_WIDTH, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Unmasked logits `(B, window**2)` and values `(B,)`, from uint8 or float observations.

        A cell that shares no open window with a stone has the logit 0.
        """
        planes = _checked_planes(observations)
        games, area = len(planes), planes.shape[-1] ** 2
        is_first = planes[:, STONES_LEFT, 0, 0] == 1
        cells, keys = self._cells_in_play(planes, is_first)
        # Most cells of a batch are like some other, so the layers run once for each kind.
        kinds, kind_of_cell = keys.unique(return_inverse=True)
        patterns, fullest = _unpacked(kinds)

        lines = self.line(self._inputs) + self.line_shortcut(self._inputs)
        features = embedding_bag(patterns, lines, mode="sum")
        features = features + self.fullest(fullest.to(features) / ARM)
        for block in self.blocks:
            features = features + block(features)
        scores = _LOGIT_SCALE * self.logit(features)[:, 0].gather(0, kind_of_cell)
        logits = scores.new_zeros(games * area).index_copy(0, cells, scores).view(games, area)

        starts = torch.searchsorted(cells, torch.arange(games, device=cells.device) * area)
        largest = embedding_bag(kind_of_cell, features, starts, mode="max")
        counts = embedding_bag(patterns, self._counts, mode="sum")
        totals = embedding_bag(kind_of_cell, counts, starts, mode="sum")
        pooled = (
            layer_norm(largest, largest.shape[1:]),
            silu(self.totals(torch.cat([totals.log1p() / 2, totals.clamp(max=1)], dim=1))),
            is_first[:, None],
        )
        return logits, self.value(torch.cat(pooled, dim=1))[:, 0]

    def _cells_in_play(self, planes: Tensor, is_first: Tensor) -> tuple[Tensor, Tensor]:
        """The flat index of each cell in an open window with a stone, and all that it shows."""
        own, enemy = (planes[:, OWN_WINDOWS:] * ARM).round().int().unbind(1)
        fullest = (own << _FULLEST_BITS | enemy).flatten()
        cells = fullest.nonzero()[:, 0]
        patterns = self._pattern_of_line[_lines(planes, self.board_radius).index_select(1, cells)]
        patterns += is_first[cells // planes.shape[-1] ** 2] * (len(self._counts) // 2)
        low, high = patterns.amin(0), patterns.amax(0)  # Sorted, since the axes are alike.
        keys = fullest[cells].long()
        for field in (high, patterns.sum(0) - low - high, low):
            keys = keys << _FIELD_BITS | field
        return cells, keys


def _unpacked(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The three patterns `(n, 3)`, and the stones in each side's fullest window `(n, 2)`."""
    shifts = torch.arange(AXES, device=keys.device) * _FIELD_BITS
    own, enemy = keys >> AXES * _FIELD_BITS + _FULLEST_BITS, keys >> AXES * _FIELD_BITS
    fullest = torch.stack([own, enemy & 2**_FULLEST_BITS - 1], dim=1)
    return keys[:, None] >> shifts & 2**_FIELD_BITS - 1, fullest


def _off_board(size: int, board_radius: int, device: torch.device) -> Tensor:
    """Which cells of a view, and of a margin of `ARM` around it, are not on a bounded board."""
    reach = window_for(size, board_radius) // 2 + ARM
    steps = torch.arange(-reach, reach + 1, device=device)
    q, r = torch.meshgrid(steps, steps, indexing="ij")
    return q.abs() + r.abs() + (q + r).abs() > 2 * board_radius


def _lines(planes: Tensor, board_radius: int | None) -> Tensor:
    """The ten cells around each cell along each axis, as bits: `(3, B * window**2)`.

    The low ten bits are the mover's stones, and the high ten the opponent's. A cell off the board
    has both, which closes its windows. Other cells outside the view count as empty.
    """
    size = planes.shape[-1]
    cells = pad((planes[:, OWN] + planes[:, ENEMY] * 2**_AROUND).int(), (ARM,) * 4)
    if board_radius:
        cells.masked_fill_(_off_board(size, board_radius, cells.device), 1 | 1 << _AROUND)
    # With the rows laid end to end, a step along a line is a shift.
    cells, row = pad(cells.flatten(1), (0, 2 * ARM)), size + 2 * ARM
    corner = ARM * row + ARM
    lines = cells.new_zeros(AXES, len(planes), size * row)
    for line, step in zip(lines, (1, row - 1, row), strict=True):
        for bit, distance in enumerate((*range(-ARM, 0), *range(1, ARM + 1))):
            line.add_(cells.narrow(1, corner + distance * step, size * row), alpha=1 << bit)
    return lines.unflatten(2, (size, row))[..., :size].flatten(1)


@cache
def _patterns() -> tuple[np.ndarray, np.ndarray]:
    """The pattern of each of `_lines`, and the ten counts of each pattern."""
    # A pattern's code has a digit for each count. This is what one window adds to it.
    base, digits = WIN_LENGTH + 1, np.arange(_COUNTS)
    added = np.zeros((WIN_LENGTH, WIN_LENGTH), np.int32)  # by enemy stones, and own
    added[0, 1:], added[1:, 0] = np.split(base**digits, PLAYERS)
    sides = np.arange(2**_AROUND)
    stones = (np.bitwise_count(sides >> start & 2**ARM - 1) for start in range(WIN_LENGTH))
    codes = sum(added[np.ix_(held, held)] for held in stones)
    distinct, pattern_of_line = np.unique(np.ravel(codes), return_inverse=True)
    counts = distinct[:, None] // base**digits % base
    return pattern_of_line.astype(np.int32), counts.astype(np.float32)


def _checked_planes(observations: Tensor) -> Tensor:
    shape = tuple(observations.shape)
    if len(shape) != 4 or shape[1] != PLANES or shape[2] != shape[3]:
        raise ValueError(f"observations must have shape (B, {PLANES}, window, window), not {shape}")
    if observations.dtype == torch.uint8:
        return observations / BYTE_ONE
    if len(observations) and not 0 <= observations.min() <= observations.max() <= 1:
        raise ValueError("PatternNet reads the planes as the env gives them: do not rescale them")
    return observations


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))
