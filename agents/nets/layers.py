"""The convolutional building blocks. Features are `(B, filters, 19, 19)` throughout."""

from collections.abc import Callable

from torch import Tensor, nn

from hexenv.engine.view.planes import PLANES

Convolution = Callable[[int, int], nn.Module]  # From the numbers of input and output filters.


def square_conv(inputs: int, outputs: int, size: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)


class Normalised(nn.Module):
    """A convolution and its batch norm: the pair that inference folds into one convolution."""

    def __init__(self, conv: nn.Module, filters: int) -> None:
        super().__init__()
        self.conv = conv
        self.norm = nn.BatchNorm2d(filters)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.conv(features))


def activated(conv: nn.Module, filters: int) -> nn.Sequential:
    """`conv`, batch norm, ReLU."""
    return nn.Sequential(Normalised(conv, filters), nn.ReLU(inplace=True))


def pointwise(inputs: int, outputs: int) -> nn.Sequential:
    """A 1x1 convolution, batch norm, ReLU."""
    return activated(square_conv(inputs, outputs, 1), outputs)


def stem(filters: int, conv: Convolution = square_conv) -> nn.Sequential:
    return activated(conv(PLANES, filters), filters)


class ResidualBlock(nn.Module):
    """Convolution, batch norm, ReLU, convolution, batch norm, an optional `gate`, skip, ReLU."""

    def __init__(
        self, filters: int, conv: Convolution = square_conv, gate: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.first = activated(conv(filters, filters), filters)
        self.second = Normalised(conv(filters, filters), filters)
        self.gate = nn.Identity() if gate is None else gate

    def forward(self, features: Tensor) -> Tensor:
        return self.gate(self.second(self.first(features))).add_(features).relu_()


def tower(filters: int, blocks: int, conv: Convolution = square_conv) -> nn.Sequential:
    return nn.Sequential(*(ResidualBlock(filters, conv) for _ in range(blocks)))
