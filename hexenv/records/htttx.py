"""HTTTX notation, version 1: `version[1];` and then turns such as `1. [-1,0][0,1];`.

The opening stone is at (0, 0) and is not written.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hexenv.checks import Cell
from hexenv.engine.state import DEFAULT_RADIUS, STONES_PER_TURN
from hexenv.records.errors import MAX_ATTRIBUTES, LineError, at_line, brief, check_stone_count
from hexenv.records.record import Record, replay
from hexenv.records.scanner import Scanner
from hexenv.records.values import SIGNED, check_numbering, check_version, integer_in, plain_name
from hexenv.records.winners import FROM_ZERO, MARKS, Entry, claimed, entry
from hexenv.render import printable

VERSION = 1
OPENING = (0, 0)
PLAYERS = ("cross", "circle")
KEYS = (
    *("name", "platform", "utcdatetime", "playercross", "playercircle", "timecontrol"),
    *("endreason", "datetime"),  # The last is not in the notation's table, but is in its example.
)
RULE_KEYS = {"radius": "radius", "maxstones": "max_stones"}  # Ours, for the options of `HexGame`.
END_BY_REASON = {
    **dict.fromkeys(("six-in-a-row", "six"), "win"),
    **dict.fromkeys(("surrender", "resignation", "resign"), "resign"),
    "timeout": "time",
}
NO_BRACKETS = str.maketrans("[]", "()")  # The notation has no way to escape them.

_CELL = rf"\[\s*({SIGNED})\s*,\s*({SIGNED})\s*\]"
CELL = re.compile(_CELL)
TURN = re.compile(rf"([0-9]+)\s*\.((?:\s*{_CELL}){{1,2}}+)(?![\s!]*\[)[\s!]*;?")
ATTRIBUTE = re.compile(r"([A-Za-z]\w*)\s*\[((?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+)\]\s*;?")
_KNOWN_KEY = "|".join(("version", "winner", *KEYS, *RULE_KEYS))
START = re.compile(rf"[0-9]+\s*\.\s*(?:\[|$)|[a-z]\w*\[|(?:{_KNOWN_KEY})\s*\[", re.IGNORECASE)


@dataclass
class _Game:
    """A game that is being read."""

    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    moves: list[Cell] = field(default_factory=lambda: [OPENING])
    move_lines: list[int] = field(default_factory=list)
    turns: int = 0

    def ends_before_attribute(self, key: str) -> bool:
        return self.turns > 0 or key in self.attributes

    def add_attribute(self, key: str, value: str) -> None:
        if key == "version":
            check_version(value, VERSION, "HTTTX")
        if len(self.attributes) == MAX_ATTRIBUTES:
            raise ValueError(f"the game is over the limit of {MAX_ATTRIBUTES} attributes")
        self.attributes[key] = value

    def add_turn(self, number: int, cells: list[Cell], line: int) -> None:
        check_numbering(number, self.turns + 1, "turn")
        if not self.last_turn_is_whole:
            raise LineError(self.move_lines[-1], f"turn {self.turns} has only one stone")
        self.turns = number
        self.moves += cells
        self.move_lines += [line] * len(cells)
        check_stone_count(len(self.moves) - 1)  # The last may be a filler.

    @property
    def last_turn_is_whole(self) -> bool:
        return len(self.moves) == 1 + STONES_PER_TURN * self.turns

    def entry(self) -> Entry:
        attributes = self.attributes
        attributes.pop("version", None)
        claims = claimed("winner", attributes.pop("winner", None), FROM_ZERO)
        with at_line(self.line):
            rules = {
                RULE_KEYS[plain_name(key)]: integer_in(attributes.pop(key), key)
                for key in list(attributes)
                if plain_name(key) in RULE_KEYS
            }
            record = Record(self.moves, None, attributes, setup=None, **rules)
            replay(record, self.line, [self.line, *self.move_lines], filler=self.last_turn_is_whole)
            return entry(record, self.line, claims, MARKS)


def recognises(line: str) -> bool:
    return START.match(line) is not None


def read(scanner: Scanner) -> Iterator[Entry]:
    """The games in the text. Each after the first begins with its attributes, or with turn 1."""
    scanner.skip_space_and_comments()
    if scanner.at_end:
        raise LineError(scanner.line, "there is no game")
    game = _Game(scanner.line)
    while not scanner.at_end:
        with at_line(line := scanner.line):
            if attribute := scanner.take(ATTRIBUTE):
                key = attribute[1].lower()
                if game.ends_before_attribute(key):
                    yield game.entry()
                    game = _Game(line)
                game.add_attribute(key, attribute[2])
            else:
                number, cells = _take_turn(scanner)
                if number == 1 and game.turns > 0:
                    yield game.entry()
                    game = _Game(line)
                game.add_turn(number, cells, line)
        scanner.skip_space_and_comments()
    yield game.entry()


def _take_turn(scanner: Scanner) -> tuple[int, list[Cell]]:
    turn = scanner.take(TURN)
    if not turn:
        raise ValueError(
            "expected a turn such as 1. [0,1][1,0]; or an attribute such as name[...], "
            f"but found {brief(scanner.take_line())}"
        )
    cells = [(integer_in(q, "q"), integer_in(r, "r")) for q, r in CELL.findall(turn[2])]
    return integer_in(turn[1], "the turn number"), cells


def notation(record: Record) -> str:
    """A legal game in HTTTX, moved so that it opens at (0, 0)."""
    _check_expressible(record)
    (q0, r0), *later = record.moves
    cells = [f"[{q - q0},{r - r0}]" for q, r in later]
    turns = ["".join(cells[i : i + STONES_PER_TURN]) for i in range(0, len(cells), STONES_PER_TURN)]
    header = "".join(f"{key}[{value}]" for key, value in _attributes(record).items())
    lines = [header, *(f"{number}. {turn}" for number, turn in enumerate(turns, start=1))]
    return "".join(f"{line};\n" for line in lines)


def _check_expressible(record: Record) -> None:
    if record.setup is not None:
        raise ValueError("HTTTX cannot hold a set-up position; save it as JSON Lines")
    if record.board_radius is not None:
        raise ValueError("HTTTX cannot hold a bounded board; save it as JSON Lines")
    if not record.moves:
        raise ValueError("HTTTX cannot hold an empty board, as it implies the opening stone")
    if record.radius > DEFAULT_RADIUS:
        try:
            Record(record.moves).game()
        except ValueError as error:
            raise ValueError(f"HTTTX cannot hold a radius of {record.radius}: {error}") from None


def _attributes(record: Record) -> dict[str, str]:
    attributes: dict[str, object] = {"version": VERSION, **dict.fromkeys(KEYS), **_ending(record)}
    attributes |= {key: value for key in KEYS if (value := record.metadata.get(key)) is not None}
    attributes["winner"] = None if record.winner is None else PLAYERS[record.winner]
    attributes["radius"] = None if record.radius == DEFAULT_RADIUS else record.radius
    attributes["maxstones"] = record.max_stones
    return {
        key: printable(str(value)).translate(NO_BRACKETS)
        for key, value in attributes.items()
        if value is not None
    }


def _ending(record: Record) -> dict[str, object]:
    """The notation's `endreason`, and our `reason` and `detail` where it does not say it all."""
    reason, detail = record.metadata.get("reason"), record.metadata.get("detail")
    end = END_BY_REASON.get(str(reason))
    is_drawn = record.winner is None and len(record.moves) == record.max_stones
    ending: dict[str, object] = {"endreason": "draw" if is_drawn else end}
    if reason is not None and (end is None or detail is not None):
        ending |= {"reason": reason, "detail": detail}
    return ending
