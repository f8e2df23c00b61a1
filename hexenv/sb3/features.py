"""Observation spaces, and a small feature extractor that knows the three lines."""

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from hexenv import checks
from hexenv.checks import quote
from hexenv.engine.patterns import WIN_LENGTH
from hexenv.engine.state import PLAYERS
from hexenv.engine.view.planes import PLANES

COUNT_PLANES = PLAYERS * (WIN_LENGTH - 1)


class HexFeatures(BaseFeaturesExtractor):
    """`channels` features for each cell in view, for any Stable-Baselines3 algorithm.

    The planes and their `open_window_counts` pass through a 1x1 convolution, and then through
    `layers` residual 3x3 ones. The result is flat, `(batch, window**2 * channels)`, with the
    cells in the order of their actions.
    """

    def __init__(
        self, observation_space: spaces.Space, channels: int = 16, layers: int = 1
    ) -> None:
        channels = checks.integer("channels", channels, 1)
        layers = checks.integer("layers", layers, 0)
        super().__init__(observation_space, view_width_of(observation_space) ** 2 * channels)
        self.stem = nn.Conv2d(PLANES + COUNT_PLANES, channels, 1)
        self.layers = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1) for _ in range(layers)
        )

    def forward(self, observations: Tensor | dict[str, Tensor]) -> Tensor:
        planes = observations["observation"] if isinstance(observations, dict) else observations
        counts = open_window_counts(planes[:, :PLAYERS])
        inputs = torch.cat([planes, counts.to(planes.dtype).sqrt()], dim=1)
        maps = self.stem(inputs.contiguous(memory_format=torch.channels_last)).relu()
        for layer in self.layers:
            maps = maps + layer(maps).relu()
        return maps.permute(0, 2, 3, 1).flatten(1)


def open_window_counts(stones: Tensor) -> Tensor:
    """How many windows through each cell hold 1, 2, ... 5 of one side's stones, and no others.

    From `(batch, 2, size, size)` to `(batch, 10, size, size)`, the mover's five planes first.
    Cells outside the view count as empty.
    """
    size, margin = stones.shape[-1], WIN_LENGTH - 1
    # With the rows laid end to end, a step along a line is a shift. The margin keeps them apart.
    row = size + margin
    cells = nn.functional.pad(stones.to(torch.uint8), (0, margin, 0, margin)).flatten(2)
    counts = cells.new_zeros(len(cells), COUNT_PLANES, row * row)
    for step in (1, row - 1, row):
        held = _sum_of_six(cells, step)
        held *= held.flip(1) == 0
        kinds = torch.stack([held == number for number in range(1, WIN_LENGTH)], dim=2)
        counts += _sum_of_six(kinds.flatten(1, 2).view(torch.uint8), -step)
    return counts.unflatten(2, (row, row))[..., :size, :size]


def _sum_of_six(cells: Tensor, step: int) -> Tensor:
    threes = cells + cells.roll(step, -1) + cells.roll(2 * step, -1)
    return threes + threes.roll(3 * step, -1)


def planes_of(space: spaces.Space) -> spaces.Space:
    if isinstance(space, spaces.Dict) and set(space) == {"observation", "action_mask"}:
        return space["observation"]
    return space


def view_width_of(observation_space: spaces.Space) -> int:
    """The width of the view that a hexenv observation space describes."""
    planes = planes_of(observation_space)
    match planes.shape:
        case (depth, height, width) if depth == PLANES and height == width:
            return width
    raise ValueError(
        f"hexenv observations have shape ({PLANES}, window, window), not {quote(planes)}"
    )
