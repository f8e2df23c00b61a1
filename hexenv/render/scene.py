"""What a picture shows: the stones, and a few parts of the board around them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Self

from hexenv.checks import Cell
from hexenv.render.heat import Heat

MAX_PANELS = 4
MAX_AREA = 2  # Of all panels together, in panels of the largest size.
MARGIN = 2  # Empty cells around the stones.
MIN_SPAN = 8  # So that a lone stone does not fill the picture.
ORIGIN = (0, 0)
LABEL_STEPS = (1, 2, 5, 10, 20, 50)


@dataclass(frozen=True)
class Scene:
    """Stones to draw, and what to point out among them.

    Attributes:
        stones: The player on each `(q, r)` cell: 0 is X, 1 is O.
        last: The latest turn's stones.
        winning: The winning run, in order.
        caption: One line of plain text. It may come from an untrusted file.
        board_radius: That of a bounded board, which is shown whole and with nothing beyond it.
        heat: Numbers that colour cells. Text shows neither these nor the next two.
        marks: Plain text for some cells. An empty one is drawn as a triangle.
        line: The player on each cell of a variation, in playing order.
    """

    stones: Mapping[Cell, int]
    last: Sequence[Cell] = ()
    winning: Sequence[Cell] = ()
    caption: str = ""
    board_radius: int | None = None
    heat: Heat | None = None
    marks: Mapping[Cell, str] = field(default_factory=dict)
    line: Mapping[Cell, int] = field(default_factory=dict)

    @property
    def annotated(self) -> list[Cell]:
        """The cells of the line, of the marks, and with visible heat."""
        hot = filter(self.heat.shows_at, self.heat.values) if self.heat else ()
        return list(dict.fromkeys([*self.line, *self.marks, *hot]))


@dataclass(frozen=True)
class Panel:
    """The cells with `left <= across <= right` and `top <= r <= bottom`.

    `across` is `q + shear * r`. A shear of 0 gives a rhombus on the screen, 0.5 a rectangle.
    With a `radius`, the panel is that bounded board, and has no cell beyond it.
    """

    shear: float
    left: float
    right: float
    top: int
    bottom: int
    radius: int | None = None

    @classmethod
    def whole_board(cls, radius: int, shear: float) -> Self:
        return cls(shear, -radius, radius, -radius, radius, radius)

    @classmethod
    def at(cls, cell: Cell, shear: float) -> Self:
        across, r = cell[0] + shear * cell[1], int(cell[1])
        return cls(shear, across, across, r, r)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def rows(self) -> range:
        return range(self.top, self.bottom + 1)

    def columns(self, r: int) -> range:
        """The q of each cell in row `r`."""
        if self.radius:
            return range(-self.radius - min(r, 0), self.radius - max(r, 0) + 1)
        shift = self.shear * r
        return range(-int((shift - self.left) // 1), int((self.right - shift) // 1) + 1)

    def __contains__(self, cell: Cell) -> bool:
        q, r = cell
        if self.radius:
            return max(abs(q), abs(r), abs(q + r)) <= self.radius
        return self.top <= r <= self.bottom and self.left <= q + self.shear * r <= self.right

    def __iter__(self) -> Iterator[Cell]:
        return ((q, r) for r in self.rows for q in self.columns(r))

    def left_out(self, cells: list[Cell]) -> list[Cell]:
        return list(filterfalse(self.__contains__, cells))

    def including(self, cell: Cell) -> "Panel":
        other = self.at(cell, self.shear)
        left, right = min(self.left, other.left), max(self.right, other.right)
        top, bottom = min(self.top, other.top), max(self.bottom, other.bottom)
        return Panel(self.shear, left, right, top, bottom)

    def grown_to(self, width: float, height: float) -> "Panel":
        """This panel with whole cells added on opposite sides, for as long as they fit the size."""
        if self.radius:
            return self
        x = max(0, int((width - self.width) / 2))
        y = max(0, int((height - self.height) / 2))
        return Panel(self.shear, self.left - x, self.right + x, self.top - y, self.bottom + y)


def choose_panels(
    scene: Scene, shear: float, max_span: int, frame: Collection[Cell] | None = None
) -> list[Panel]:
    """Panels over all of `frame`; failing that over all stones; failing that, the marked ones."""
    if scene.board_radius:
        return [Panel.whole_board(scene.board_radius, shear)]
    if frame is not None and len(frame) > 0:
        panels, complete = _cover(sorted((q, r) for q, r in frame), shear, max_span)
        if complete:
            return panels
    marked = [*reversed(scene.last), *scene.winning, *scene.annotated]
    newest_first = [*marked, *reversed(list(scene.stones))] or [ORIGIN]
    panels, complete = _cover(newest_first, shear, max_span)
    if complete:
        return panels
    return panels[:1] + [panel for panel in panels[1:] if _adds_to(panels[0], panel, marked)]


def outside_note(scene: Scene, panels: Sequence[Panel]) -> str:
    """A sentence that counts what is in no panel; empty when there is nothing."""
    counts = []
    for noun, cells in (("stones", list(scene.stones)), ("marked cells", scene.annotated)):
        outside = cells
        for panel in panels:
            outside = panel.left_out(outside)
        if outside:
            counts.append(f"{len(outside):,} of {len(cells):,} {noun}")
    return f"Not shown: {', '.join(counts)}" if counts else ""


def _adds_to(first: Panel, other: Panel, cells: Iterable[Cell]) -> bool:
    return any(cell in other and cell not in first for cell in cells)


def _cover(cells: list[Cell], shear: float, max_span: int) -> tuple[list[Panel], bool]:
    """Panels grown from the earliest cells, and whether they hold all at a legible size."""
    panels: list[Panel] = []
    while cells and len(panels) < MAX_PANELS:
        panel = _with_margin(_gather(cells, shear, max_span))
        panels.append(panel)
        cells = panel.left_out(cells)
    area = sum(panel.width * panel.height for panel in panels)
    return panels, not cells and area <= MAX_AREA * (max_span + 2 * MARGIN) ** 2


def _gather(cells: list[Cell], shear: float, max_span: int) -> Panel:
    """A panel that takes in the cells nearest to the first for as long as they fit."""
    across, rows = [q + shear * r for q, r in cells], [r for _, r in cells]
    whole = Panel(shear, min(across), max(across), int(min(rows)), int(max(rows)))
    if max(whole.width, whole.height) <= max_span:
        return whole
    panel = seed = Panel.at(cells[0], shear)

    def distance(cell: Cell) -> float:
        return max(abs(cell[0] + shear * cell[1] - seed.left), abs(int(cell[1]) - seed.top))

    for cell in sorted((cell for cell in cells if distance(cell) <= max_span), key=distance):
        if cell not in panel:
            larger = panel.including(cell)
            if max(larger.width, larger.height) <= max_span:
                panel = larger
    return panel


def _with_margin(panel: Panel) -> Panel:
    return panel.grown_to(
        max(MIN_SPAN, panel.width + 2 * MARGIN), max(MIN_SPAN, panel.height + 2 * MARGIN)
    )


def labelled(values: range, spacing: float) -> Sequence[int]:
    """The coordinates that get an axis label: round ones `spacing` apart, and never none."""
    step = next((step for step in LABEL_STEPS if step >= spacing), LABEL_STEPS[-1])
    return [value for value in values if value % step == 0] or [values[len(values) // 2]]
