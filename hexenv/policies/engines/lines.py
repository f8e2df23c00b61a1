"""Positions, limits and turns as the protocol's words, both ways."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple, Self

from hexenv import checks
from hexenv.checks import Cell, quote
from hexenv.engine.state import DEFAULT_RADIUS, STONES_PER_TURN
from hexenv.game import HexGame

SIDES = ("x", "o")
MILLISECONDS = 1_000  # in a second
MOST_LIMIT = 2**31 - 1  # Six reads them as C's `int`.

_POSITION_PARTS = ("radius", "setup", "tomove", "moves")


class Limits(NamedTuple):
    """Those of a `go`: whole turns, milliseconds and nodes."""

    depth: int | None = None
    movetime: int | None = None
    nodes: int | None = None

    @classmethod
    def read(cls, words: Sequence[str]) -> Self:
        limits = {}
        for name, given in _parts(words, cls._fields).items():
            least = 0 if name == "movetime" else 1
            limits[name] = checks.integer(name, _only_number(name, given), least, MOST_LIMIT)
        return cls(**limits)

    @property
    def seconds(self) -> float | None:
        return None if self.movetime is None else max(self.movetime, 1) / MILLISECONDS

    def line(self) -> str:
        limits = zip(self._fields, self, strict=True)
        return " ".join(["go", *(f"{name} {value}" for name, value in limits if value is not None)])


def position_line(game: HexGame) -> str:
    """It always has the radius, whose default differs between versions of Six."""
    data = game.to_dict()
    parts, moves = [f"position radius {data['radius']}"], data["moves"]
    if setup := data.get("setup"):
        stones, mover, left = setup["stones"], setup["to_move"], setup["stones_left"]
        if left == 1 and moves:
            # An engine that skips set-ups then gives one stone for two, and is found out.
            stones, mover, left = [*stones, (*moves.pop(0), mover)], 1 - mover, STONES_PER_TURN
        parts += ["setup", *(f"{SIDES[owner]} {q} {r}" for q, r, owner in stones)]
        parts.append(f"tomove {SIDES[mover]} {left}")
    return " ".join([*parts, "moves", cells_text(moves)] if moves else parts)


def read_position(words: Sequence[str]) -> HexGame:
    parts = _parts(words, _POSITION_PARTS)
    radius = _only_number("radius", parts["radius"]) if "radius" in parts else DEFAULT_RADIUS
    if "setup" in parts or "tomove" in parts:
        turn = _read_turn(parts.get("tomove", ["x", str(STONES_PER_TURN)]))
        game = HexGame.from_position(_read_setup(parts.get("setup", [])), *turn, radius=radius)
    else:
        game = HexGame(radius=radius)
    return with_moves(game, parts.get("moves", []))


def added_moves(before: list[str], after: list[str]) -> list[str] | None:
    """The words that one position adds to the moves of another, if it differs in nothing else."""
    if "moves" not in before or after[: len(before)] != before:
        return None
    is_last_part = set(after[before.index("moves") + 1 :]).isdisjoint(_POSITION_PARTS)
    return after[len(before) :] if is_last_part else None


def with_moves(game: HexGame, words: Sequence[str]) -> HexGame:
    """`game` itself, after the moves in `words`."""
    for number, cell in enumerate(read_cells(words), len(game.moves) + 1):
        try:
            game.place(*cell)
        except ValueError as error:
            raise ValueError(f"illegal move {number}: {error}") from None
    return game


def cells_text(cells: Iterable[Iterable[int]]) -> str:
    return " ".join(map(str, chain.from_iterable(cells)))


def read_cells(words: Sequence[str]) -> list[Cell]:
    if len(words) % 2:
        raise ValueError(f"each cell is two numbers, q and r, unlike {quote(words[-1])}")
    numbers = list(map(_number, words))
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _read_setup(words: Sequence[str]) -> dict[Cell, int]:
    stones: dict[Cell, int] = {}
    for start in range(0, len(words), 3):
        side, *cell = words[start : start + 3]
        if len(cell) < 2 or side.lower() not in SIDES:
            raise ValueError("each stone of a setup is x or o, q and r")
        if (at := read_cells(cell)[0]) in stones:
            raise ValueError(f"the setup has two stones on {at}")
        stones[at] = _side(side)
    return stones


def _read_turn(words: Sequence[str]) -> tuple[int, int]:
    if len(words) != 2:
        raise ValueError("tomove takes x or o, and then 1 or 2")
    return _side(words[0]), _number(words[1])


def _parts(words: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """The words that follow each of `names`."""
    if words and words[0] not in names:
        raise ValueError(f"expected one of {', '.join(names)}, not {quote(words[0])}")
    parts: dict[str, list[str]] = {}
    for word in words:
        if word in parts:
            raise ValueError(f"{word} is given twice")
        if word in names:
            part = parts[word] = []
        else:
            part.append(word)
    return parts


def _side(word: str) -> int:
    return SIDES.index(checks.one_of("a side", word.lower(), SIDES))


def _only_number(name: str, words: Sequence[str]) -> int:
    if len(words) != 1:
        raise ValueError(f"{name} takes one whole number, not {quote(' '.join(words))}")
    return _number(words[0])


def _number(word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise ValueError(f"{quote(word)} is not a whole number") from None
