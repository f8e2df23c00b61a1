"""The shapes that pictures are made of. Lengths are in pixels, colours are `#rrggbb`."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]


@dataclass(frozen=True)
class Polygon:
    corners: tuple[Point, ...]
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


Shape = Polygon | Ring | Line | Label
