"""A game with its variations and notes: as a tree to walk and edit, and flat, as a record holds it.

The tree is as deep as the game is long, so nothing here recurses. For the same reason a record
keeps the flat form, which compares, pickles and goes into JSON as it is.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from hexenv import checks
from hexenv.checks import Cell, quote
from hexenv.engine.cells import COORDINATE_LIMIT
from hexenv.engine.state import STONES_PER_TURN
from hexenv.game import HexGame, IllegalMoveError

NEUTRAL = "N"
STUDY_KEYS = ("variations", "notes")
_NOTE_KEYS = ("clock", "evaluation", "win_in", "marks")
_LARGEST_NUMBER = 10**12  # A float of so many seconds still holds each millisecond.


class Mark(NamedTuple):
    """Something to draw on a cell, in one position.

    Attributes:
        cell: `(q, r)`.
        highlight: A capital letter, or None for the label alone. "N" is neutral, and "X" and "O"
            are the players' colours.
        label: Capital letters and digits, or None.
    """

    cell: Cell
    highlight: str | None = NEUTRAL
    label: str | None = None


class GameNode:
    """The position after one stone of a game or a variation. `Record.tree` gives the root.

    Attributes:
        parent: The position before the stone. None at the root, which is before any move.
        move: The stone's cell. None at the root.
        variations: The nodes that follow. The first continues this line.
        clock: The seconds that the stone's player has left, or None.
        evaluation: Player 0's advantage, as an integer from -100 to 100 by custom, or None.
        win_in: The turns that Player 0 needs to win, or if negative Player 1. Or None.
        marks: A list of `Mark`s.
    """

    __slots__ = ("_depth", "_start", "move", "parent", "variations", *_NOTE_KEYS)

    def __init__(
        self, start: HexGame, parent: "GameNode | None" = None, move: Cell | None = None
    ) -> None:
        self._start = start
        self._depth: int = 0 if parent is None else parent._depth + 1
        self.parent, self.move = parent, move
        self.variations: list[GameNode] = []
        self.clock: float | None = None
        self.evaluation: int | None = None
        self.win_in: int | None = None
        self.marks: list[Mark] = []

    @property
    def player(self) -> int | None:
        """Who placed the stone. None at the root."""
        if self.parent is None:
            return None
        turns = (self._depth - 1 + STONES_PER_TURN - self._start.stones_left) // STONES_PER_TURN
        return (self._start.current_player + turns) % 2

    def game(self) -> HexGame:
        """A new game in this position, with the moves that lead to it."""
        game = self._start.clone()
        for cell in cells_of(_path_to(self)):
            game.place(*cell)
        return game

    def mainline(self) -> Iterator["GameNode"]:
        """The nodes after this one, by the first variation of each."""
        node = self
        while node.variations:
            node = node.variations[0]
            yield node

    def walk(self) -> Iterator["GameNode"]:
        """This node and all after it, depth first, with the main line first."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.variations)

    def add_variation(self, move: Sequence[int]) -> "GameNode":
        """A new node for `move`, as the last variation, even if another has the same move.

        Raises:
            IllegalMoveError: The move is illegal here.
        """
        [cell] = self._legal([move])
        return add_child(self, cell)

    def add_line(self, moves: Iterable[Sequence[int]]) -> "GameNode":
        """The node after `moves`. Only those that the tree lacks are added.

        Raises:
            IllegalMoveError: A move is illegal. The tree is unchanged.
        """
        node = self
        for cell in self._legal(moves):
            known = (child for child in node.variations if child.move == cell)
            node = next(known, None) or add_child(node, cell)
        return node

    def promote_to_main(self) -> None:
        """Makes the moves that lead here the main line. The former one becomes a variation."""
        node = root_of(self)
        for place in _places(self):
            node.variations.insert(0, node.variations.pop(place))
            node = node.variations[0]

    def remove(self) -> None:
        """Takes this node, and all after it, out of the tree."""
        if self.parent is None or self not in self.parent.variations:
            raise ValueError("cannot remove the root, or a node that has been removed")
        self.parent.variations.remove(self)

    def __repr__(self) -> str:
        if self.player is None:
            return "<GameNode: the root>"
        return f"<GameNode: move {self._depth}, {'XO'[self.player]} at {self.move}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """For `pickle` and `deepcopy`, which would otherwise recurse once for each stone."""
        if self.parent is None:
            return unflattened, (self._start, *flattened(self))
        return _descendant, (root_of(self), _places(self))

    def _legal(self, moves: Iterable[Sequence[int]]) -> list[Cell]:
        game, cells = self.game(), [checks.cell("a move", move) for move in moves]
        for cell in cells:
            game.place(*cell)
        return cells


def add_child(parent: GameNode, cell: Cell) -> GameNode:
    """As `add_variation`, for a caller that checks the move."""
    parent.variations.append(GameNode(parent._start, parent, cell))
    return parent.variations[-1]


def cells_of(nodes: Iterable[GameNode]) -> list[Cell]:
    return [node.move for node in nodes if node.move is not None]


def root_of(node: GameNode) -> GameNode:
    return _path_to(node)[0]


def _path_to(node: GameNode) -> list[GameNode]:
    path = [node]
    while path[-1].parent is not None:
        path.append(path[-1].parent)
    return path[::-1]


def _places(node: GameNode) -> list[int]:
    """Which variation to take at each step from the root to `node`."""
    try:
        return [parent.variations.index(child) for parent, child in pairwise(_path_to(node))]
    except ValueError:
        raise ValueError(f"{node!r} has been removed from its tree") from None


def _descendant(node: GameNode, places: list[int]) -> GameNode:
    for place in places:
        node = node.variations[place]
    return node


# Notes


def notes_of(node: GameNode) -> dict[str, Any]:
    """The notes that `node` has, by name."""
    notes = {key: getattr(node, key) for key in _NOTE_KEYS}
    if not node.marks:
        del notes["marks"]
    return {key: note for key, note in notes.items() if note is not None}


def annotate(node: GameNode, notes: Mapping[str, Any]) -> None:
    for key, note in _checked_notes(notes).items():
        setattr(node, key, note)


def _checked_notes(notes: Mapping[str, Any]) -> dict[str, Any]:
    checked: dict[str, Any] = {}
    for key, note in notes.items():
        checks.one_of("a note", key, _NOTE_KEYS)
        if note is None:
            continue
        if key == "marks":
            checked[key] = list(map(_checked_mark, _items("marks", note)))
        elif key == "clock":
            checked[key] = checks.number(key, note, 0, _LARGEST_NUMBER)
        else:
            checked[key] = checks.integer(key, note, -_LARGEST_NUMBER, _LARGEST_NUMBER)
    return checked


def _checked_mark(mark: Any) -> Mark:
    if not isinstance(mark, list | tuple) or len(mark) != len(Mark._fields):
        raise TypeError(f"a mark must be Mark(cell, highlight, label), not {quote(mark)}")
    cell, highlight, label = checks.cell("a mark's cell", mark[0]), mark[1], mark[2]
    if max(map(abs, cell)) > COORDINATE_LIMIT:
        raise ValueError(f"a mark's coordinates must lie within ±{COORDINATE_LIMIT:,}")
    if highlight is None and label is None:
        raise ValueError(f"the mark on {cell} needs a highlight or a label")
    if not _is_none_or("[A-Z]", highlight):
        raise ValueError(f"a highlight must be one capital letter, not {quote(highlight)}")
    if not _is_none_or("[A-Z0-9]+", label):
        raise ValueError(f"a label must be capital letters and digits, not {quote(label)}")
    return Mark(cell, highlight, label)


def _is_none_or(pattern: str, text: object) -> bool:
    return text is None or (isinstance(text, str) and re.fullmatch(pattern, text) is not None)


# The flat form. A position is the one after `stone` moves of a `line`. Line 0 is the main line,
# and line n is the nth of the variations.


def flattened(root: GameNode) -> tuple[list[Cell], dict[str, Any] | None]:
    """The main line, and the study: all else in the tree, or None if there is nothing else."""
    lines = [[root, *root.mainline()]]
    variations, notes = [], []
    for number, line in enumerate(lines):  # It grows as variations are met.
        for stone in range(1 if number else 0, len(line)):  # A variation starts on another line.
            node, place = line[stone], {"line": number, "stone": stone}
            if found := _checked_notes(notes_of(node)):
                if "marks" in found:
                    found["marks"] = [[list(cell), *rest] for cell, *rest in found["marks"]]
                notes.append(place | found)
            for other in node.variations[1:]:
                lines.append([node, other, *other.mainline()])
                variations.append(place | {"moves": list(map(list, cells_of(lines[-1][1:])))})
    study = {"variations": variations, "notes": notes} if variations or notes else None
    return cells_of(lines[0]), study


def unflattened(start: HexGame, moves: list[Cell], study: Mapping[str, Any] | None) -> GameNode:
    """The root of the tree that `flattened` describes, with every move and note checked."""
    lines = [_line(GameNode(start), moves)]
    if study is not None:
        checks.has_keys("a study", study, *STUDY_KEYS)
        for variation in _items("a study's variations", study["variations"]):
            lines.append(_variation(variation, lines))
        for note in _items("a study's notes", study["notes"]):
            node = _node_at("a note", note, lines)
            annotate(node, {key: note[key] for key in note if key not in ("line", "stone")})
    _check_moves(lines[0][0])
    return lines[0][0]


def _line(start: GameNode, cells: Iterable[Cell]) -> list[GameNode]:
    line = [start]
    for cell in cells:
        line.append(add_child(line[-1], cell))
    return line


def _variation(variation: Any, lines: list[list[GameNode]]) -> list[GameNode]:
    parent = _node_at("a variation", variation, lines)
    moves = _items("a variation's moves", variation.get("moves"))
    if not moves or not parent.variations:
        raise ValueError("a variation needs moves, and must replace a move of its line")
    return _line(parent, [checks.cell("a variation's move", move) for move in moves])


def _node_at(what: str, place: Any, lines: list[list[GameNode]]) -> GameNode:
    checks.has_keys(what, place, "line", "stone")
    line = lines[checks.integer(f"{what}'s line", place["line"], 0, len(lines) - 1)]
    return line[checks.integer(f"{what}'s stone", place["stone"], 0, len(line) - 1)]


def _items(what: str, value: Any) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"{what} must be a list, not {quote(value)}")
    return value


def _check_moves(root: GameNode) -> None:
    game, played, where = root.game(), 0, ""
    for node in root.walk():
        if node.move is not None:
            for _ in range(played - node._depth + 1):
                game.undo()
                where = "in a variation, "
            try:
                game.place(*node.move)
            except IllegalMoveError as error:
                raise IllegalMoveError(f"{where}move {node._depth}: {error}") from None
            played = node._depth
