"""Writes HTTTX notation: version 1, version 2, and the bare form that the online game imports."""

from dataclasses import replace

from hexenv.checks import Cell
from hexenv.engine.state import DEFAULT_RADIUS, STONES_PER_TURN
from hexenv.records.errors import MAX_ATTRIBUTES, MAX_VARIATION_DEPTH, VARIATIONS_TOO_DEEP
from hexenv.records.htttx import (
    KEY,
    KEYS,
    MILLISECONDS,
    OPENING,
    PLAIN_VERSION,
    RULE_KEYS,
    SIDES,
    STUDY_VERSION,
)
from hexenv.records.record import Record
from hexenv.records.tree import NEUTRAL, GameNode, Mark, notes_of
from hexenv.records.values import plain_name
from hexenv.render import printable

PLAYERS = ("cross", "circle")
END_BY_REASON = {
    **dict.fromkeys(("six-in-a-row", "six"), "win"),
    **dict.fromkeys(("surrender", "resignation", "resign"), "resign"),
    "timeout": "time",
}
NO_BRACKETS = str.maketrans("[]", "()")  # The notation has no way to escape them.
TAKEN_KEYS = ("version", "winner", *RULE_KEYS, *SIDES)  # These would not come back as metadata.
SITE_STONES, SITE_COORDINATE = 2_000, 1_000  # The most that the online game imports.

_Turn = tuple[GameNode, GameNode | None]  # Its stones. A line's last turn may have only one.


def notation(record: Record) -> str:
    """A legal game in version 1, or in version 2 if only that can hold it."""
    if record.setup is not None or record.study is not None:
        return study_notation(record)
    _check_expressible(record)
    return _plain(_header(record, PLAIN_VERSION), _from_opening(record.moves))


def site_notation(record: Record) -> str:
    """The main line, with the coordinates that put its cells on the same ones of the online game.

    The site reads [q,r] as its cell (q + r, -r), and that map is its own inverse.
    """
    if record.setup is not None:
        raise ValueError("the site imports no set-up position in HTTTX")
    if not 1 < len(record.moves) <= SITE_STONES:
        raise ValueError(
            f"the site imports games of 2 to {SITE_STONES:,} stones, not {len(record.moves):,}"
        )
    _check_expressible(replace(record, study=None))
    cells = _from_opening(record.moves)
    if max(abs(number) for cell in cells for number in cell) > SITE_COORDINATE:
        raise ValueError(f"the site imports no coordinate beyond ±{SITE_COORDINATE:,}")
    return _plain(f"version[{PLAIN_VERSION}]", [(q + r, -r) for q, r in cells])


def study_notation(record: Record) -> str:
    """A legal game in version 2, with its set-up, notes and variations."""
    _check_expressible(record)
    start = _start(record)
    writer = _StudyWriter(start.move or OPENING)
    parts = [_header(record, STUDY_VERSION) + ";"]
    if record.setup is not None or start.marks or not start.variations:
        parts.append(writer.setup(start))
    if start.variations:
        parts.append(writer.line(_turns_after(start), number=1, depth=0))
    return "\n".join(parts) + "\n"


def _check_expressible(record: Record) -> None:
    if record.board_radius is not None:
        raise _cannot_hold("a bounded board")
    if record.setup is None and not record.moves:
        raise ValueError("HTTTX cannot hold an empty board, as it implies the opening stone")
    if record.radius > DEFAULT_RADIUS:
        try:
            replace(record, radius=DEFAULT_RADIUS).tree()
        except ValueError as error:
            raise ValueError(f"HTTTX cannot hold a radius of {record.radius}: {error}") from None


def _cannot_hold(what: str) -> ValueError:
    return ValueError(f"HTTTX cannot hold {what}; save it as JSON Lines")


# Version 1


def _from_opening(moves: list[Cell]) -> list[Cell]:
    """The moves after the opening stone, shifted so that it is at (0, 0)."""
    (q0, r0), *later = moves
    return [(q - q0, r - r0) for q, r in later]


def _plain(header: str, moves: list[Cell]) -> str:
    cells = [f"[{q},{r}]" for q, r in moves]
    turns = ["".join(cells[i : i + STONES_PER_TURN]) for i in range(0, len(cells), STONES_PER_TURN)]
    lines = [header, *(f"{number}. {turn}" for number, turn in enumerate(turns, start=1))]
    return "".join(f"{line};\n" for line in lines)


# Version 2


def _start(record: Record) -> GameNode:
    """The position before the notation's turn 1: the set-up, or the opening stone."""
    start = root = record.tree()
    if record.setup is None:
        if len(root.variations) > 1 or notes_of(root):
            raise _cannot_hold("a variation of the opening stone, or a note before it")
        start = root.variations[0]
    elif root.game().stones_left < STONES_PER_TURN:
        raise _cannot_hold("a set-up with one stone left in the turn")
    if notes_of(start).keys() - {"marks"}:
        raise _cannot_hold("a clock or an evaluation on a set-up or on the opening stone")
    return start


def _turns_after(node: GameNode) -> list[_Turn]:
    """The notation varies whole turns, so a first stone is repeated for each second one."""
    turns: list[_Turn] = []
    for first in node.variations:
        turns += [(first, second) for second in first.variations] or [(first, None)]
    return turns


class _StudyWriter:
    """Writes the parts of a tree, shifted so that `origin` is at (0, 0)."""

    def __init__(self, origin: Cell) -> None:
        self._origin = origin

    def setup(self, start: GameNode) -> str:
        game = start.game()
        stones = sorted(game.stones.items())
        mover, other = (
            [SIDES[player], *(f"[{self._pair(cell)}]" for cell, owner in stones if owner == player)]
            for player in (game.current_player, 1 - game.current_player)
        )
        return " ".join([*mover, ":", *other, *map(self._visual, start.marks)]) + ";"

    def line(self, choices: list[_Turn], number: int, depth: int) -> str:
        """The first of `choices` and the turns after it. The others are its variations."""
        if depth > MAX_VARIATION_DEPTH:
            raise ValueError(VARIATIONS_TOO_DEEP)
        new_row, rows = "\n" + "   " * depth, []
        while choices:
            (first, second), *others = choices
            variations = "".join(
                f"{new_row}  ({self.line([other], number, depth + 1)})" for other in others
            )
            rows.append(f"{number}. {self._move(first)} {self._move(second)}{variations};")
            choices, number = _turns_after(second) if second else [], number + 1
        return new_row.join(rows)

    def _move(self, node: GameNode | None) -> str:
        if node is None or node.move is None:
            return "[/]"
        parts = [f"[{self._pair(node.move)}]", _info(node), *map(self._visual, node.marks)]
        return " ".join(filter(None, parts))

    def _visual(self, mark: Mark) -> str:
        sections = [self._pair(mark.cell)]
        if mark.highlight and (mark.highlight != NEUTRAL or mark.label):
            sections.append(f"#{mark.highlight}")
        if mark.label:
            sections.append(f"${mark.label}")
        return f"<{':'.join(sections)}>"

    def _pair(self, cell: Cell) -> str:
        return f"{cell[0] - self._origin[0]},{cell[1] - self._origin[1]}"


def _info(node: GameNode) -> str:
    """There is room for one evaluation, and a known win says more."""
    sections = [] if node.clock is None else [f"@{round(node.clock * MILLISECONDS)}"]
    if node.win_in is not None:
        sections.append(f"#{node.win_in}")
    elif node.evaluation is not None:
        sections.append(f"%{node.evaluation}")
    return f"{{{':'.join(sections)}}}" if sections else ""


# Attributes


def _header(record: Record, version: int) -> str:
    attributes: dict[str, object] = {"version": version, **dict.fromkeys(KEYS), **_ending(record)}
    attributes |= {key: value for key in KEYS if (value := record.metadata.get(key)) is not None}
    attributes["winner"] = None if record.winner is None else PLAYERS[record.winner]
    attributes["radius"] = None if record.radius == DEFAULT_RADIUS else record.radius
    attributes["maxstones"] = record.max_stones
    attributes = {key: value for key, value in attributes.items() if value is not None}
    if version == STUDY_VERSION:
        for key, value in record.metadata.items():
            if _is_attribute(key, value) and len(attributes) < MAX_ATTRIBUTES:
                attributes.setdefault(key.lower(), value)
    return "".join(
        f"{key}[{printable(str(value)).translate(NO_BRACKETS)}]"
        for key, value in attributes.items()
    )


def _is_attribute(key: object, value: object) -> bool:
    is_word = isinstance(key, str) and KEY.fullmatch(key.lower()) is not None
    return is_word and plain_name(key) not in TAKEN_KEYS and isinstance(value, str)


def _ending(record: Record) -> dict[str, object]:
    """The notation's `endreason`, and our `reason` and `detail` where it does not say it all."""
    reason, detail = record.metadata.get("reason"), record.metadata.get("detail")
    end = END_BY_REASON.get(str(reason))
    stones = len(record.moves) + (len(record.setup["stones"]) if record.setup else 0)
    is_drawn = record.winner is None and stones == record.max_stones
    ending: dict[str, object] = {"endreason": "draw" if is_drawn else end}
    if reason is not None and (end is None or detail is not None):
        ending |= {"reason": reason, "detail": detail}
    return ending
