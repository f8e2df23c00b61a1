"""Reads HTTTX notation: attributes such as `version[1];`, and turns such as `1. [-1,0][0,1];`.

The opening stone is at (0, 0) and is not written. Version 2 adds a set-up, notes on each stone and
variations. It only adds, so one reader takes both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from hexenv.checks import Cell
from hexenv.engine.state import STONES_PER_TURN
from hexenv.game import HexGame
from hexenv.records import tree
from hexenv.records.errors import (
    MAX_ATTRIBUTES,
    MAX_CHARACTERS,
    MAX_VARIATION_DEPTH,
    TOO_LONG,
    VARIATIONS_TOO_DEEP,
    LineError,
    at_line,
    brief,
    check_stone_count,
)
from hexenv.records.record import Record, replay, start_of
from hexenv.records.scanner import Scanner
from hexenv.records.tree import NEUTRAL, GameNode, Mark
from hexenv.records.values import SIGNED, check_numbering, check_version, integer_in, plain_name
from hexenv.records.winners import FROM_ZERO, MARKS, Entry, claimed, entry

PLAIN_VERSION, STUDY_VERSION = 1, 2
OPENING = (0, 0)
SIDES = "xo"
KEYS = (
    *("name", "platform", "utcdatetime", "playercross", "playercircle", "timecontrol"),
    *("endreason", "datetime"),  # The last is not in the notation's table, but is in its example.
)
RULE_KEYS = {"radius": "radius", "maxstones": "max_stones"}  # Ours, for the options of `HexGame`.
MILLISECONDS = 1_000  # In a second.

KEY = re.compile(r"[A-Za-z]\w*")
ATTRIBUTE = re.compile(rf"({KEY.pattern})\s*\[((?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+)\]\s*;?")

_CELL = rf"\[\s*{SIGNED}\s*,\s*{SIGNED}\s*\]"
_VISUAL = r"<[^<>;]*+>"
_NOTES = rf"(?:[\s!]++|\{{[^{{}};]*+\}}|{_VISUAL})*+"
CELL = re.compile(_CELL)
TURN = re.compile(
    rf"([0-9]+)\s*\.\s*({_CELL})({_NOTES})(?:(?:({_CELL})|\[\s*/\s*\])({_NOTES}))?+(?![\[{{<])(;)?"
)
VARIATION_START, VARIATION_END, TURN_END = map(re.compile, (r"\(", r"\)", ";"))

_SIDE = rf"([xo])\s*+((?:{_CELL}\s*)*+)"
SETUP = re.compile(rf"{_SIDE}:\s*{_SIDE}((?:{_VISUAL}\s*)*+)(?![\[{{<]);?", re.IGNORECASE)
SETUP_START = re.compile(rf"[xo]\s*(?:{_CELL}|:\s*[xo]\s*[\[<;])", re.IGNORECASE)

# These are matched in capitals, with the spaces taken out.
NOTE = re.compile(r"\{[^{}]*\}|<[^<>]*>")
INFO = re.compile(rf"\{{(?:@([0-9]+))?:?(?:([%#])({SIGNED}))?\}}")
VISUAL = re.compile(rf"<({SIGNED},{SIGNED})(?::#([A-Z]?)|:\$([A-Z0-9]+)){{0,2}}>")
EVALUATIONS = {"%": "evaluation", "#": "win_in"}

_KNOWN_KEY = "|".join(("version", "winner", *KEYS, *RULE_KEYS))
START = re.compile(
    rf"[0-9]+\s*\.\s*(?:\[|$)|[a-z]\w*\[|(?:{_KNOWN_KEY})\s*\[|{SETUP_START.pattern}", re.IGNORECASE
)


def recognises(line: str) -> bool:
    return START.match(line) is not None


def read(scanner: Scanner) -> Iterator[Entry]:
    """The games in the text. Each after the first begins with attributes, a set-up or turn 1."""
    scanner.skip_space_and_comments()
    if scanner.at_end:
        raise LineError(scanner.line, "there is no game")
    while not scanner.at_end:
        yield _Parser(scanner).game().entry()


# From text to turns


class _Turn(NamedTuple):
    line: int
    cells: list[Cell]
    notes: list[str]  # As written after each stone, and after `[/]`.
    variations: list[list["_Turn"]]


class _Parser:
    """Takes one game from a scanner."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._game = _Game(scanner.line)
        self._characters = 0

    def game(self) -> "_Game":
        scanner, game = self._scanner, self._game
        while not scanner.at_end:
            with at_line(scanner.line):
                if not self._take_part():
                    break
            scanner.skip_space_and_comments()
        return game

    def _take_part(self) -> bool:
        """Takes a turn, a set-up or an attribute, unless it begins the next game."""
        scanner, game = self._scanner, self._game
        if turn := scanner.match(TURN):
            if game.turns and integer_in(turn[1], "the turn number") == 1:
                return False
            self._add_turn(game.turns, 1, depth=0)
        elif scanner.match(SETUP_START):
            if game.has_begun:
                return False
            game.set_up(scanner.line, self._take(SETUP, "a set-up such as x [0,0] : o [1,0];"))
        elif attribute := scanner.match(ATTRIBUTE):
            if game.has_begun or attribute[1].lower() in game.attributes:
                return False
            scanner.take(ATTRIBUTE)
            game.add_attribute(attribute[1].lower(), attribute[2])
        else:
            raise self._expected("a turn such as 1. [0,1][1,0]; or an attribute such as name[...]")
        return True

    def _add_turn(self, turns: list[_Turn], first_number: int, depth: int) -> None:
        scanner, line = self._scanner, self._scanner.line
        found = self._take(TURN, "a turn such as 1. [0,1][1,0]; or the ) that ends a variation")
        written, first, first_notes, second, second_notes, end = found.groups("")
        number = first_number + len(turns)
        check_numbering(integer_in(written, "the turn number"), number, "turn")
        check_stone_count(STONES_PER_TURN * number)
        if turns and len(turns[-1].cells) < STONES_PER_TURN:
            raise LineError(turns[-1].line, f"turn {number - 1} has only one stone")
        cells = [_cell(first), _cell(second)] if second else [_cell(first)]
        turn = _Turn(line, cells, [first_notes, second_notes], [])
        turns.append(turn)
        self._game.is_study |= depth > 0 or NOTE.search(found[0]) is not None
        if not end:
            scanner.skip_space_and_comments()
            while scanner.take(VARIATION_START):
                turn.variations.append(self._variation(number, depth + 1))
                scanner.skip_space_and_comments()
            scanner.take(TURN_END)

    def _variation(self, number: int, depth: int) -> list[_Turn]:
        scanner, line = self._scanner, self._scanner.line
        if depth > MAX_VARIATION_DEPTH:
            raise LineError(line, VARIATIONS_TOO_DEEP)
        turns: list[_Turn] = []
        scanner.skip_space_and_comments()
        while not scanner.take(VARIATION_END):
            if scanner.at_end:
                raise LineError(line, "the variation that starts here is never closed")
            with at_line(scanner.line):
                self._add_turn(turns, number, depth)
            scanner.skip_space_and_comments()
        if not turns:
            raise LineError(line, "a variation has no turn")
        return turns

    def _take(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        found = self._scanner.take(pattern)
        if not found:
            raise self._expected(what)
        self._characters += found.end() - found.start()
        if self._characters > MAX_CHARACTERS:
            raise ValueError(TOO_LONG)
        return found

    def _expected(self, what: str) -> ValueError:
        return ValueError(f"expected {what}, but found {brief(self._scanner.take_line())}")


@lru_cache(maxsize=4096)
def _cell(text: str) -> Cell:
    q, r = text.strip("[]").split(",")
    return integer_in(q, "q"), integer_in(r, "r")


# From turns to a record


@dataclass
class _Game:
    """A game as it is written, with its moves not yet checked."""

    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    setup: dict[str, Any] | None = None
    setup_line: int | None = None
    setup_notes: str = ""
    turns: list[_Turn] = field(default_factory=list)
    is_study: bool = False  # Whether a turn has notes or variations.

    @property
    def has_begun(self) -> bool:
        return bool(self.turns or self.setup_line)

    def add_attribute(self, key: str, value: str) -> None:
        if key == "version":
            check_version(value, STUDY_VERSION, "HTTTX")
        if len(self.attributes) == MAX_ATTRIBUTES:
            raise ValueError(f"the game is over the limit of {MAX_ATTRIBUTES} attributes")
        self.attributes[key] = value

    def set_up(self, line: int, found: re.Match[str]) -> None:
        """The side that is listed first is to move. The usual opening is no set-up."""
        mover, own, other, theirs, self.setup_notes = found.groups()
        player = SIDES.index(mover.lower())
        if other.lower() != SIDES[1 - player]:
            raise ValueError("a set-up lists x and o, once each")
        stones = [[*_cell(cell), player] for cell in CELL.findall(own)]
        stones += [[*_cell(cell), 1 - player] for cell in CELL.findall(theirs)]
        check_stone_count(len(stones))
        self.setup_line = line
        if (stones, player) != ([[*OPENING, 0]], 1):
            self.setup = {
                "stones": sorted(stones),
                "to_move": player,
                "stones_left": STONES_PER_TURN,
            }

    def entry(self) -> Entry:
        self.attributes.pop("version", None)
        claims = claimed("winner", self.attributes.pop("winner", None), FROM_ZERO)
        with at_line(self.line):
            record = self._main_line()
            if self.is_study or self.setup_notes:
                _, record.study = tree.flattened(self._tree(start_of(record)))
            return entry(record, self.line, claims, MARKS)

    def _main_line(self) -> Record:
        attributes, turns = self.attributes, self.turns
        rules = {
            RULE_KEYS[plain_name(key)]: integer_in(attributes.pop(key), key)
            for key in list(attributes)
            if plain_name(key) in RULE_KEYS
        }
        opening = [] if self.setup else [OPENING]
        moves = opening + [cell for turn in turns for cell in turn.cells]
        lines = [self.line] * len(opening) + [turn.line for turn in turns for _ in turn.cells]
        record = Record(moves, None, attributes, setup=self.setup, study=None, **rules)
        is_whole = bool(turns) and len(turns[-1].cells) == STONES_PER_TURN
        replay(record, self.setup_line or self.line, lines, filler=is_whole)
        return record

    def _tree(self, start: HexGame) -> GameNode:
        root = GameNode(start)
        node = root if self.setup else root.add_variation(OPENING)
        with at_line(self.setup_line or self.line):
            tree.annotate(node, _notes(self.setup_notes))
        _add_line(node, self.turns, node.game())
        return root


def _add_line(node: GameNode, turns: list[_Turn], game: HexGame) -> None:
    """Adds `turns` and their variations after `node`. `game` is that position, before and after."""
    played = 0
    for turn in turns:
        with at_line(turn.line):
            stones = _play(turn, game)
            parent, node = node, _add_stones(node, stones)
        played += len(stones)
        if turn.variations:
            _undo(game, len(stones))
            for variation in turn.variations:
                _add_line(parent, variation, game)
            for cell, _ in stones:
                game.place(*cell)
    _undo(game, played)


def _undo(game: HexGame, stones: int) -> None:
    for _ in range(stones):
        game.undo()


def _play(turn: _Turn, game: HexGame) -> list[tuple[Cell, dict[str, Any]]]:
    """The turn's stones with their notes. Those on `[/]` or on a filler are the first stone's."""
    first, *second = turn.cells
    game.place(*first)
    if not second or game.winner is not None:
        return [(first, _notes("".join(turn.notes)))]
    game.place(*second[0])
    return list(zip(turn.cells, map(_notes, turn.notes), strict=True))


def _add_stones(node: GameNode, stones: list[tuple[Cell, dict[str, Any]]]) -> GameNode:
    """A turn shares the node of its first stone with the previous choice, if that loses nothing."""
    if len(stones) == STONES_PER_TURN and node.variations:
        previous = node.variations[-1]
        if previous.variations and (previous.move, tree.notes_of(previous)) == stones[0]:
            node, stones = previous, stones[1:]
    for cell, notes in stones:
        node = tree.add_child(node, cell)
        tree.annotate(node, notes)
    return node


def _notes(text: str) -> dict[str, Any]:
    """A visual of an unknown kind is passed over, as the notation asks."""
    notes: dict[str, Any] = {}
    for note in NOTE.findall("".join(text.split()).upper()):
        if info := INFO.fullmatch(note):
            clock, kind, number = info.groups()
            if clock:
                notes["clock"] = integer_in(clock, "a clock") / MILLISECONDS
            if kind:
                notes = {key: notes[key] for key in notes if key not in EVALUATIONS.values()}
                notes[EVALUATIONS[kind]] = integer_in(number, "an evaluation")
        elif visual := VISUAL.fullmatch(note):
            cell, highlight, label = visual.groups()
            highlight = None if label and highlight is None else highlight or NEUTRAL
            notes.setdefault("marks", []).append(Mark(_cell(cell), highlight, label))
        elif note.startswith("{"):
            raise ValueError(
                "expected a clock or an evaluation in whole numbers, such as {@4500}, {#2} or "
                f"{{@4500:%-12}}, but found {brief(note)}"
            )
    return notes
