"""What pictures are made of. SVG and pixels both draw these shapes, so they look alike.

Lengths are in pixels, and colours are `#rrggbb`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Point = tuple[float, float]

INK = "#1d2129"
FAINT_INK = "#77736a"
WHITE = "#ffffff"

CHARACTER_WIDTH = 0.6  # A generous average, as a share of the font size.
LINE_HEIGHT = 1.4  # As a share of the font size.
CORNERS = [(math.sin(k * math.pi / 3), math.cos(k * math.pi / 3)) for k in range(6)]


@dataclass(frozen=True)
class Polygon:
    corners: tuple[Point, ...]
    colour: str


@dataclass(frozen=True)
class Disc:
    centre: Point
    radius: float
    colour: str


@dataclass(frozen=True)
class Ring:
    """A circle's outline; `radius` runs to the middle of the stroke."""

    centre: Point
    radius: float
    stroke: float
    colour: str


@dataclass(frozen=True)
class Line:
    """A straight line with round ends."""

    start: Point
    end: Point
    stroke: float
    colour: str


@dataclass(frozen=True)
class Label:
    """One line of text, centred vertically on `at`."""

    at: Point
    text: str
    size: float
    colour: str
    anchor: Literal["middle", "end"] = "middle"


Shape = Polygon | Disc | Ring | Line | Label
Layout = Callable[[int, int], Iterable[Shape]]  # From a width and a height; back to front.


class Area(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def text_width(text: str, font: float) -> float:
    return len(text) * CHARACTER_WIDTH * font
