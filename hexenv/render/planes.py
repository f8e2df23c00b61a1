"""Lays out the planes of an observation, each on the hex grid, with one colour scale."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hexenv.render.drawing import NO_HEAT, RECTANGLE, ROW_HEIGHT, TILE_RADIUS, Placement, edge
from hexenv.render.heat import ColourScale, number_text
from hexenv.render.scene import Panel
from hexenv.render.shapes import FAINT_INK, INK, Area, Label, Shape, text_width
from hexenv.render.text import RHOMBUS, printable

USUAL_COLUMNS = 4

# As shares of a plane's side.
GAP = 0.14
TITLE_WIDTH, TITLE_HEIGHT = 1.2, 0.24
FONT_SIZE = 0.07
BORDER = 0.08
LEGEND_WIDTH = 0.7


@dataclass(frozen=True)
class PlaneGrid:
    """Planes in rows, and then their legend.

    Attributes:
        values: `(planes, window, window)`, indexed by plane, then q, then r.
        names: One for each plane.
        board_radius: That of a bounded board, of which only the real cells are drawn.
    """

    values: np.ndarray
    names: Sequence[str]
    scale: ColourScale
    board_radius: int | None = None

    @property
    def shape(self) -> tuple[float, float]:
        """The whole picture's width and height, in sides of a plane."""
        rows = math.ceil((len(self.names) + 1) / self._columns)
        lean = 0 if self.board_radius else RECTANGLE
        width = self._columns * (1 + GAP) - GAP + lean
        height = rows * (TITLE_HEIGHT + ROW_HEIGHT)
        return width + 2 * BORDER, height + BORDER

    def draw(self, width: int, height: int) -> Iterator[Shape]:
        side = min(width / self.shape[0], height / self.shape[1])
        for index, name in enumerate(self.names):
            yield from self._plane(self.values[index], name, self._slot(index, side))
        yield from self._legend(self._slot(len(self.names), side))

    def _plane(self, plane: np.ndarray, name: str, slot: Area) -> Iterator[Shape]:
        middle = len(plane) // 2
        reach = self.board_radius or middle
        scale = slot.width / (2 * reach + 1)
        if self.board_radius:
            panel, left = Panel.whole_board(reach, RECTANGLE), scale / 2
        else:
            panel, left = Panel(RHOMBUS, -reach, reach, -reach, reach), (reach + 1) * scale / 2
        place = Placement(panel, (slot.x + left, slot.y + ROW_HEIGHT * scale / 2), scale)
        values = {(q, r): float(plane[q + middle, r + middle]) for q, r in panel}
        for cell, value in values.items():
            colour = self.scale.colour(value) if math.isfinite(value) else NO_HEAT
            yield place.hexagon(cell, TILE_RADIUS, colour)
        if self.board_radius:
            yield from edge(place)
        title = printable(name)
        if len(set(values.values())) == 1:
            title += f" (all {number_text(values[0, 0], 2)})"
        font = min(FONT_SIZE * slot.width, TITLE_WIDTH * slot.width / text_width(title or " ", 1))
        yield Label((slot.x + slot.width / 2, slot.y - 1.2 * font), title, font, INK)

    def _legend(self, slot: Area) -> Iterator[Shape]:
        font, length = FONT_SIZE * slot.width, LEGEND_WIDTH * slot.width
        middle = slot.x + slot.width * (0.5 if self.board_radius else 0.75)
        y = slot.y + slot.height / 2
        yield from self.scale.legend(Area(middle - length / 2, y - 2 * font, length, font), font)
        yield Label((middle, y + 2.5 * font), "q rightward, r downward", 0.9 * font, FAINT_INK)

    def _slot(self, index: int, side: float) -> Area:
        """Where a plane's top row starts. A rhombus leans out of it, under its neighbour."""
        row, column = divmod(index, self._columns)
        x, y = BORDER + column * (1 + GAP), TITLE_HEIGHT + row * (TITLE_HEIGHT + ROW_HEIGHT)
        return Area(x * side, y * side, side, ROW_HEIGHT * side)

    @property
    def _columns(self) -> int:
        slots = len(self.names) + 1
        return min(slots, max(USUAL_COLUMNS, math.isqrt(slots)))
