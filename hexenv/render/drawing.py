"""Lays a scene out as shapes."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from hexenv.checks import Cell
from hexenv.render.heat import ink_on
from hexenv.render.scene import MARGIN, Panel, Scene, choose_panels, labelled, outside_note
from hexenv.render.shapes import (
    CHARACTER_WIDTH,
    CORNERS,
    FAINT_INK,
    INK,
    LINE_HEIGHT,
    WHITE,
    Area,
    Disc,
    Label,
    Line,
    Point,
    Polygon,
    Ring,
    Shape,
    text_width,
)
from hexenv.render.text import printable, shortened

SizedText = tuple[str, float]  # with its font size, in cell widths

BACKGROUND = "#fbfaf7"
EMPTY = "#e9e6de"
NO_HEAT = "#f6f5f1"  # An empty cell that a heat map says nothing of.
PLAYERS = ("#d9541e", "#1f6fb5")  # Orange and blue stay apart in every kind of colour blindness.
LAST = "#1d2129"
WINNING = "#ffd23f"

MAX_SPAN = 64  # Cells; about 7 pixels each at the default size.
RECTANGLE = 0.5
ROW_HEIGHT = math.sqrt(3) / 2
NEIGHBOURS = ((0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1))  # Each lies after that corner.

# In cell widths.
RIM = 1.5  # What the outermost tiles add to a panel, on both sides together.
CELL_RADIUS = 1 / math.sqrt(3)
TILE_RADIUS = 0.54
HALO_RADIUS = 0.66
INSET_RADIUS = 0.48
STONE_ON_HEAT_RADIUS = 0.4
DISC_RADIUS = 0.39
SYMBOL_RADIUS = 0.22
SYMBOL_STROKE = 0.09
EDGE_STROKE = 0.06
TEXT_SIZE, TEXT_WIDTH = 0.52, 0.88

# As shares of the picture's shorter side.
BAND = 0.06  # Above and below the board. Always kept free, so that frames of a film line up.
LEGEND_WIDTH, LEGEND_HEIGHT = 0.5, 0.06
CAPTION_SIZE = 0.032
NOTE_SIZE = 0.026
AXIS_SIZE = 0.021

SHORT = 5  # The characters of a mark such as -0.25.
FLATTEST = 0.7  # Of a picture that is fitted to its board: height over width.


@dataclass(frozen=True)
class Placement:
    """A panel at its place in the picture."""

    panel: Panel
    origin: Point  # Where the panel's top left lies.
    scale: float  # Pixels per cell width.

    @classmethod
    def fit(cls, panel: Panel, area: Area, font: float) -> Self:
        """As large as `area` allows beside the axis labels, with more cells in any spare room."""
        label = max(text_width(f" r={r}", font) for r in panel.rows)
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
    """The shapes of the picture, from back to front."""
    side = min(width, height)
    band, font = BAND * side, AXIS_SIZE * side
    panels = choose_panels(scene, RECTANGLE, MAX_SPAN, frame)
    legend = LEGEND_HEIGHT * side if scene.heat else 0
    areas = _share(Area(0, band, width, height - 2 * band - legend), len(panels))
    places = [Placement.fit(panel, area, font) for panel, area in zip(panels, areas, strict=True)]
    for place in places:
        yield from _board(scene, place)
        yield from _row_labels(place, font)
        yield from _column_labels(place, font)
    if scene.heat:
        length = LEGEND_WIDTH * side
        bar = Area((width - length) / 2, height - band - legend + font / 2, length, font)
        yield from scene.heat.scale.legend(bar, NOTE_SIZE * side)
    note = outside_note(scene, [place.panel for place in places])
    yield from _centred_line(scene.caption, width, 0.6 * band, CAPTION_SIZE * side)
    yield from _centred_line(note, width, height - 0.6 * band, NOTE_SIZE * side)


def fitting_height(scene: Scene, width: int) -> int:
    """The height, at most `width`, that leaves little room around the scene's own cells."""
    panel, *others = choose_panels(scene, RECTANGLE, MAX_SPAN)
    shape = 1 if others else (panel.height * ROW_HEIGHT + RIM) / (panel.width + RIM)
    across = 1 - 4 * AXIS_SIZE
    down = 1 - 2 * BAND - 3 * AXIS_SIZE - (LEGEND_HEIGHT if scene.heat else 0)
    return round(width * min(max(shape * across / down, FLATTEST), 1))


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
    halos = dict.fromkeys(scene.winning, WINNING) | dict.fromkeys(scene.last, LAST)
    for cell in place.panel:
        if cell not in halos:
            yield from _tile(scene, place, cell, TILE_RADIUS)
    if scene.board_radius:
        yield from edge(place)
    shown = [cell for cell in halos if cell in place.panel]
    for cell in shown:
        yield place.hexagon(cell, HALO_RADIUS, halos[cell])
    for cell in shown:
        yield from _tile(scene, place, cell, INSET_RADIUS)
    for start, end in pairwise(cell for cell in scene.winning if cell in place.panel):
        yield Line(place.centre(start), place.centre(end), SYMBOL_STROKE * place.scale, WINNING)
    texts = _texts(scene)
    for cell in place.panel:
        yield from _face(scene, place, cell, texts.get(cell))


def _texts(scene: Scene) -> dict[Cell, SizedText]:
    """The marks, all at one size but for the long ones, and over them the line's numbers."""

    def fitting(text: str) -> float:
        return min(TEXT_SIZE, TEXT_WIDTH / text_width(text or " ", 1))

    marks = {cell: printable(text) for cell, text in scene.marks.items()}
    usual = fitting(
        max((text for text in marks.values() if len(text) <= SHORT), key=len, default="")
    )
    numbers = {cell: str(number) for number, cell in enumerate(scene.line, 1)}
    return {cell: (text, min(usual, fitting(text))) for cell, text in marks.items()} | {
        cell: (text, fitting(text)) for cell, text in numbers.items()
    }


def edge(place: Placement) -> Iterator[Line]:
    """The outline of the panel's cells."""
    for q, r in place.panel:
        for side, (dq, dr) in enumerate(NEIGHBOURS):
            if (q + dq, r + dr) not in place.panel:
                corners = place.hexagon((q, r), CELL_RADIUS, FAINT_INK).corners
                start, end = corners[side], corners[(side + 1) % len(corners)]
                yield Line(start, end, EDGE_STROKE * place.scale, FAINT_INK)


def _ground(scene: Scene, cell: Cell) -> str:
    """The colour of the cell without a stone."""
    if scene.heat is None:
        return EMPTY
    value = scene.heat.values.get(cell)
    return NO_HEAT if value is None else scene.heat.scale.colour(value)


def _tile(scene: Scene, place: Placement, cell: Cell, radius: float) -> Iterator[Polygon]:
    """A stone fills its cell, unless there is heat to show around it."""
    player = scene.stones.get(cell)
    has_heat = scene.heat is not None and scene.heat.shows_at(cell)
    if player is None or has_heat:
        yield place.hexagon(cell, radius, _ground(scene, cell))
    if player is not None:
        yield place.hexagon(cell, STONE_ON_HEAT_RADIUS if has_heat else radius, PLAYERS[player])


def _face(scene: Scene, place: Placement, cell: Cell, sized: SizedText | None) -> Iterator[Shape]:
    """What stands on a tile: a stone of the line, and text, a triangle or the player's symbol."""
    centre, player = place.centre(cell), scene.stones.get(cell)
    if cell in scene.line:
        player = scene.line[cell]
        yield Disc(centre, (DISC_RADIUS + EDGE_STROKE) * place.scale, WHITE)
        yield Disc(centre, DISC_RADIUS * place.scale, PLAYERS[player])
    if sized is None:
        if player is not None:
            yield from _symbol(player, centre, place.scale)
        return
    ink = ink_on(_ground(scene, cell)) if player is None else WHITE
    text, size = sized
    if text:
        yield Label(centre, text, size * place.scale, ink)
    else:
        yield Polygon(place.hexagon(cell, 1.3 * SYMBOL_RADIUS, ink).corners[1::2], ink)


def _symbol(player: int, centre: Point, scale: float) -> Iterator[Shape]:
    """A cross for Player 0, a ring for Player 1."""
    radius, stroke = SYMBOL_RADIUS * scale, SYMBOL_STROKE * scale
    if player == 0:
        (x, y), arm = centre, 0.85 * radius
        yield Line((x - arm, y - arm), (x + arm, y + arm), stroke, WHITE)
        yield Line((x - arm, y + arm), (x + arm, y - arm), stroke, WHITE)
    else:
        yield Ring(centre, radius, stroke, WHITE)


def _row_labels(place: Placement, font: float) -> Iterator[Label]:
    spacing = LINE_HEIGHT * font / (ROW_HEIGHT * place.scale)
    for index, r in enumerate(labelled(place.panel.rows, spacing)):
        x, y = place.centre((place.panel.columns(r)[0], r))
        x = x - 0.25 * place.scale if place.panel.radius else place.origin[0]
        yield Label(
            (x - 0.7 * place.scale, y), str(r) if index else f"r={r}", font, FAINT_INK, "end"
        )


def _column_labels(place: Placement, font: float) -> Iterator[Label]:
    """Each q where its diagonal leaves the top and the bottom of the panel."""
    beyond = 0.6 * (place.scale + font)
    for r, direction in ((place.panel.top, -1), (place.panel.bottom, 1)):
        columns = place.panel.columns(r)[slice(None) if place.panel.radius else slice(1, -1)]
        widest = max(text_width(f"q={q}", font) for q in columns)
        for index, q in enumerate(labelled(columns, widest / place.scale)):
            x, y = place.centre((q, r))
            at = x + direction * beyond * RECTANGLE / ROW_HEIGHT, y + direction * beyond
            yield Label(at, str(q) if index else f"q={q}", font, FAINT_INK)


def _centred_line(text: str, width: int, y: float, font: float) -> Iterator[Label]:
    if text := shortened(text, int(width / (CHARACTER_WIDTH * font))):
        yield Label((width / 2, y), text, font, INK)
