"""Lays a scene out as shapes. SVG and pixels both draw these, so they look alike.

Lengths are in pixels, and colours are `#rrggbb`.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, Self

from hexenv.checks import Cell
from hexenv.render.scene import MARGIN, Panel, Scene, choose_panels, labelled, outside_note
from hexenv.render.text import shortened

Point = tuple[float, float]

BACKGROUND = "#fbfaf7"
EMPTY = "#e9e6de"
PLAYERS = ("#d9541e", "#1f6fb5")  # Orange and blue stay apart in every kind of colour blindness.
MARK = "#ffffff"
LAST = "#1d2129"
WINNING = "#ffd23f"
INK = "#1d2129"
FAINT_INK = "#77736a"

MAX_SPAN = 64  # Cells; about 7 pixels each at the default size.
RECTANGLE = 0.5
ROW_HEIGHT = math.sqrt(3) / 2

# In cell widths.
RIM = 1.5  # What the outermost tiles add to a panel, on both sides together.
TILE_RADIUS = 0.54
HALO_RADIUS = 0.66
INSET_RADIUS = 0.48
MARK_RADIUS = 0.22
MARK_STROKE = 0.09

# As shares of the picture's shorter side.
BAND = 0.06  # Above and below the board. Always kept free, so that frames of a film line up.
CAPTION_SIZE = 0.032
NOTE_SIZE = 0.026
AXIS_SIZE = 0.021

CHARACTER_WIDTH = 0.6  # A generous average, as a share of the font size.
LINE_HEIGHT = 1.4  # As a share of the font size.
CORNERS = [(math.sin(k * math.pi / 3), math.cos(k * math.pi / 3)) for k in range(6)]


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


class Area(NamedTuple):
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Placement:
    """A panel at its place in the picture."""

    panel: Panel
    origin: Point  # Where the panel's top left lies.
    scale: float  # Pixels per cell width.

    @classmethod
    def fit(cls, panel: Panel, area: Area, font: float) -> Self:
        """As large as `area` allows beside the axis labels, with more cells in any spare room."""
        label = max(_text_width(f" r={r}", font) for r in panel.rows)
        gutter = min(area.width / 2, label)
        width, height = area.width - gutter - font, area.height - 3 * font
        scale = min(width / (panel.width + RIM), height / (panel.height * ROW_HEIGHT + RIM))
        most = MAX_SPAN + 2 * MARGIN
        panel = panel.grown_to(
            min(most, width / scale - RIM), min(most, (height / scale - RIM) / ROW_HEIGHT)
        )
        x = area.x + gutter + (width - panel.width * scale) / 2
        y = area.y + (area.height - panel.height * ROW_HEIGHT * scale) / 2
        return cls(panel, (x, y), scale)

    def centre(self, cell: Cell) -> Point:
        q, r = cell
        across, down = q + RECTANGLE * r - self.panel.left, (r - self.panel.top) * ROW_HEIGHT
        return self.origin[0] + across * self.scale, self.origin[1] + down * self.scale

    def hexagon(self, cell: Cell, radius: float, colour: str) -> Polygon:
        (x, y), reach = self.centre(cell), radius * self.scale
        return Polygon(tuple((x + dx * reach, y + dy * reach) for dx, dy in CORNERS), colour)


def draw(
    scene: Scene, width: int, height: int, frame: Collection[Cell] | None = None
) -> Iterator[Shape]:
    """The shapes of the picture, from back to front, to go on a `BACKGROUND` of this size."""
    side = min(width, height)
    band, font = BAND * side, AXIS_SIZE * side
    panels = choose_panels(scene, RECTANGLE, MAX_SPAN, frame)
    areas = _share(Area(0, band, width, height - 2 * band), len(panels))
    places = [Placement.fit(panel, area, font) for panel, area in zip(panels, areas, strict=True)]
    for place in places:
        yield from _board(scene, place)
        yield from _row_labels(place, font)
        yield from _column_labels(place, font)
    note = outside_note(scene, [place.panel for place in places])
    yield from _centred_line(scene.caption, width, 0.6 * band, CAPTION_SIZE * side)
    yield from _centred_line(note, width, height - 0.6 * band, NOTE_SIZE * side)


def _share(area: Area, count: int) -> list[Area]:
    """`count` equal parts of `area`, as nearly square as may be."""
    columns = max(
        range(1, count + 1), key=lambda n: min(area.width / n, area.height / math.ceil(count / n))
    )
    width, height = area.width / columns, area.height / math.ceil(count / columns)
    return [
        Area(area.x + i % columns * width, area.y + i // columns * height, width, height)
        for i in range(count)
    ]


def _board(scene: Scene, place: Placement) -> Iterator[Shape]:
    stones = {cell: scene.stones[cell] for cell in place.panel if cell in scene.stones}
    halos = dict.fromkeys(scene.winning, WINNING) | dict.fromkeys(scene.last, LAST)
    for cell in place.panel:
        if cell not in halos:
            colour = PLAYERS[stones[cell]] if cell in stones else EMPTY
            yield place.hexagon(cell, TILE_RADIUS, colour)
    shown = [cell for cell in halos if cell in place.panel]
    for cell in shown:
        yield place.hexagon(cell, HALO_RADIUS, halos[cell])
    for cell in shown:
        yield place.hexagon(cell, INSET_RADIUS, PLAYERS[stones[cell]] if cell in stones else EMPTY)
    for start, end in pairwise(cell for cell in scene.winning if cell in place.panel):
        yield Line(place.centre(start), place.centre(end), MARK_STROKE * place.scale, WINNING)
    for cell, player in stones.items():
        yield from _mark(player, place.centre(cell), place.scale)


def _mark(player: int, centre: Point, scale: float) -> Iterator[Shape]:
    """A cross for Player 0, a ring for Player 1."""
    radius, stroke = MARK_RADIUS * scale, MARK_STROKE * scale
    if player == 0:
        (x, y), arm = centre, 0.85 * radius
        yield Line((x - arm, y - arm), (x + arm, y + arm), stroke, MARK)
        yield Line((x - arm, y + arm), (x + arm, y - arm), stroke, MARK)
    else:
        yield Ring(centre, radius, stroke, MARK)


def _row_labels(place: Placement, font: float) -> Iterator[Label]:
    spacing = LINE_HEIGHT * font / (ROW_HEIGHT * place.scale)
    x = place.origin[0] - 0.7 * place.scale
    for index, r in enumerate(labelled(place.panel.rows, spacing)):
        text = str(r) if index else f"r={r}"
        yield Label((x, place.centre((0, r))[1]), text, font, FAINT_INK, "end")


def _column_labels(place: Placement, font: float) -> Iterator[Label]:
    """Each q where its diagonal leaves the top and the bottom of the panel."""
    beyond = 0.6 * (place.scale + font)
    for r, direction in ((place.panel.top, -1), (place.panel.bottom, 1)):
        columns = place.panel.columns(r)[1:-1]
        widest = max(_text_width(f"q={q}", font) for q in columns)
        for index, q in enumerate(labelled(columns, widest / place.scale)):
            x, y = place.centre((q, r))
            at = x + direction * beyond * RECTANGLE / ROW_HEIGHT, y + direction * beyond
            yield Label(at, str(q) if index else f"q={q}", font, FAINT_INK)


def _centred_line(text: str, width: int, y: float, font: float) -> Iterator[Label]:
    if text := shortened(text, int(width / (CHARACTER_WIDTH * font))):
        yield Label((width / 2, y), text, font, INK)


def _text_width(text: str, font: float) -> float:
    return len(text) * CHARACTER_WIDTH * font
