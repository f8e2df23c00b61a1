"""Text that is safe to show: the board, and words from other people's files."""

import unicodedata
from collections.abc import Iterator, Sequence

from hexenv.checks import Cell
from hexenv.render.scene import Panel, Scene, choose_panels, labelled, outside_note

MAX_SPAN = 28  # Cells; with margins and labels, about 110 columns.
MAX_CAPTION = 200
RHOMBUS = 0.0
PITCH = 2  # Characters per cell. Each row starts one character to the right of the row above.
STONES = "XO"
EMPTY = "."
LAST = "()"
WINNING = "[]"

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs"}  # Controls, bidi and other format marks, lone surrogates.
_JOINERS = "\u200c\u200d"  # Format marks too, but Persian, Indic scripts and emoji need them.
_INVALID_IN_XML = "\ufffe\uffff"
_ELLIPSIS = "..."


def to_text(scene: Scene) -> str:
    """The board in ASCII. q is read along the diagonals from the top or bottom, r at the sides.

    The latest stones are in `( )` and a winning run is in `[ ]`.
    """
    panels = choose_panels(scene, RHOMBUS, MAX_SPAN)
    brackets = dict.fromkeys(scene.last, LAST) | dict.fromkeys(scene.winning, WINNING)
    boards = "\n\n".join("\n".join(_board(scene, panel, brackets)) for panel in panels)
    parts = [
        shortened(scene.caption, MAX_CAPTION),
        boards,
        _last_note(scene.last),
        _winning_note(scene.winning),
        outside_note(scene, panels),
    ]
    return "\n".join(part for part in parts if part)


def _board(scene: Scene, panel: Panel, brackets: dict[Cell, str]) -> Iterator[str]:
    top, bottom = panel.columns(panel.top), panel.columns(panel.bottom)
    gutter = len("r=") + _widest(panel.rows)
    gutter = max(gutter, _widest(top) // 2 + 1)  # Room for half of the first q label.
    starts = {r: r + PITCH * panel.columns(r).start for r in panel.rows}
    margin = gutter - min(starts.values())
    labels, ticks = _ruler(top, indent=margin + starts[panel.top] + 1)
    yield "q" + labels[1:]
    yield ticks
    for r, cells in _rows(scene, panel, brackets).items():
        yield f"r={r}".rjust(margin + starts[r]) + f" {cells} {r}"
    yield from reversed(_ruler(bottom, indent=margin + starts[panel.bottom] + 3))


def _ruler(columns: range, indent: int) -> tuple[str, str]:
    """A line of q labels, and a line of ticks that lead from them into the board."""
    labels = ticks = ""
    for q in labelled(columns, spacing=(_widest(columns) + 1) / PITCH):
        position = indent + PITCH * columns.index(q)
        labels = labels.ljust(position - len(str(q)) // 2) + str(q)
        ticks = ticks.ljust(position) + "\\"
    return labels, ticks


def _widest(numbers: range) -> int:
    return max(len(str(numbers[0])), len(str(numbers[-1])))


def _rows(scene: Scene, panel: Panel, brackets: dict[Cell, str]) -> dict[int, str]:
    """Each has a gap, and then every cell with a gap after it."""
    columns = {r: panel.columns(r) for r in panel.rows}
    rows = {r: list(" " + f"{EMPTY} " * len(columns[r])) for r in panel.rows}
    for (q, r), player in scene.stones.items():
        if r in rows and q in columns[r]:
            rows[r][PITCH * (q - columns[r].start) + 1] = STONES[player]
    for (q, r), here in brackets.items():
        if r in rows and q in columns[r]:
            before, after = (
                brackets.get((n, r), "") if n in columns[r] else "" for n in (q - 1, q + 1)
            )
            at = PITCH * (q - columns[r].start)
            rows[r][at], rows[r][at + PITCH] = _gap(before, here), _gap(here, after)
    return {r: "".join(row) for r, row in rows.items()}


def _gap(left: str, right: str) -> str:
    """The character between two cells with these brackets. Like neighbours share one pair."""
    if left == right:
        return " "
    if left and right:
        return "|"
    return left[1] if left else right[0]


def _last_note(last: Sequence[Cell]) -> str:
    return "Last: " + " ".join(f"({q}, {r})" for q, r in last) if last else ""


def _winning_note(run: Sequence[Cell]) -> str:
    return "Winning run: ({}, {}) to ({}, {})".format(*run[0], *run[-1]) if run else ""


def printable(text: str) -> str:
    """`text` on one line, with nothing that a terminal would obey or XML would refuse."""
    return "".join(" " if char.isspace() else char for char in text if not _is_hidden(char))


def shortened(text: str, width: int) -> str:
    """`printable(text)`, cut to `width` characters."""
    text = printable(text)
    if len(text) <= width:
        return text
    return text[: max(0, width - len(_ELLIPSIS))] + _ELLIPSIS


def _is_hidden(char: str) -> bool:
    if char.isspace() or char in _JOINERS:
        return False
    return char in _INVALID_IN_XML or unicodedata.category(char) in _HIDDEN_CATEGORIES
