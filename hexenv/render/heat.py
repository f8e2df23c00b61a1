"""Numbers as colours, and the legend that explains them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from hexenv.checks import Cell
from hexenv.render.shapes import INK, WHITE, Area, Label, Polygon, Shape

# Evenly spaced, from the neutral value outward. They keep clear of the players' colours, and
# darken steadily, so that they can be read in grey.
NEUTRAL = "#e6e6df"
ABOVE = (NEUTRAL, "#a9d8a0", "#55ae67", "#1a7a43", "#04401f")
BELOW = (NEUTRAL, "#cbb0d6", "#9d72b3", "#74308a", "#3f0a50")
FAINTEST = 0.01  # As a share of the scale: what is nearer to neutral looks the same as it.
LEGEND_STEPS = 64
LUMA = (0.299, 0.587, 0.114)
DARK = 140  # Luma of 255, below which white text reads best.


@dataclass(frozen=True)
class ColourScale:
    """From `low` to `high` in green. If it has both signs, 0 is neutral and the rest purple."""

    low: float
    high: float

    @classmethod
    def fitting(cls, values: Collection[float]) -> Self:
        """From 0 if none is negative, and equally far each way if both signs occur."""
        low, high = min(values, default=0), max(values, default=0)
        if low >= 0:
            return cls(0, high or 1)
        if high > 0 or low == high:
            return cls(-max(-low, high), max(-low, high))
        return cls(low, high)

    @property
    def is_signed(self) -> bool:
        return self.low < 0 < self.high

    def share(self, value: float) -> float:
        """How far `value` is from neutral, from -1 to 1."""
        value = min(max(value, self.low), self.high)
        if self.is_signed:
            return value / max(-self.low, self.high)
        return (value - self.low) / (self.high - self.low)

    def colour(self, value: float) -> str:
        share = self.share(value)
        stops = ABOVE if share >= 0 else BELOW
        position = abs(share) * (len(stops) - 1)
        index = min(int(position), len(stops) - 2)
        channels = zip(_channels(stops[index]), _channels(stops[index + 1]), strict=True)
        return "#" + bytes(round(a + (b - a) * (position - index)) for a, b in channels).hex()

    def legend(self, bar: Area, font: float) -> Iterator[Shape]:
        """A colour bar, with numbers below it."""
        right, bottom = bar.x + bar.width, bar.y + bar.height
        for step in range(LEGEND_STEPS):  # Each runs to the end, so that no seam shows.
            left = bar.x + bar.width * step / LEGEND_STEPS
            corners = (left, bar.y), (right, bar.y), (right, bottom), (left, bottom)
            yield Polygon(corners, self.colour(self._at(step / (LEGEND_STEPS - 1))))
        ticks = [self._at(along) for along in (0, 0.5, 1)]
        digits = next((n for n in range(3, 17) if len({f"{t:.{n}g}" for t in ticks}) == 3), 17)
        for index, value in enumerate(ticks):
            at = bar.x + bar.width * index / 2, bottom + 0.9 * font
            yield Label(at, number_text(value, digits), font, INK)

    def _at(self, along: float) -> float:
        return self.low * (1 - along) + self.high * along


@dataclass(frozen=True)
class Heat:
    values: Mapping[Cell, float]
    scale: ColourScale

    def shows_at(self, cell: Cell) -> bool:
        """Whether the cell has a colour that differs from neutral."""
        return cell in self.values and abs(self.scale.share(self.values[cell])) >= FAINTEST


def number_text(value: float, digits: int) -> str:
    """So many significant digits, with no exponent for a count such as 1600."""
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e6 else f"{value + 0:.{digits}g}"


def ink_on(colour: str) -> str:
    luma = sum(weight * channel for weight, channel in zip(LUMA, _channels(colour), strict=True))
    return WHITE if luma < DARK else INK


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])
