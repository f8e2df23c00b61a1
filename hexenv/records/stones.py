"""The ways in which files list stones: as moves, as turns, or as a position with its mover."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from hexenv.checks import Cell
from hexenv.engine.state import STONES_PER_TURN
from hexenv.records.errors import LineError, at_line, brief, check_stone_count
from hexenv.records.values import Fields, check_numbering, code_of, integer

SIDE_KEYS = ("playerId", "player", "side", "p", "owner", "color", "colour")
NUMBER_KEYS = ("moveNumber", "moveNum", "moveId")
TURN_KEYS = ("pieces", "stones", "cells", "moves")
MOVER_KEYS = ("currentTurnPlayer", "to_move", "current_player", "mover", "attacker")
STONES_LEFT_KEYS = ("placementsRemaining", "stones_left", "moves_remaining")
# Player 0 and Player 1 in a set-up, where no opening tells. The first pair that fits is taken.
SET_UP_SIDES = ((0, 1), (1, 2), (1, -1), ("x", "o"), ("p1", "p2"), ("p0", "p1"), ("black", "white"))

ORIGIN = [0, 0]


class Stone(NamedTuple):
    cell: Cell
    side: object = None
    number: int | None = None


class Moves(NamedTuple):
    """Cells in playing order, and who placed each if the file says."""

    cells: list[Sequence[int]]
    sides: Sequence[object] = ()


def is_stone(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and not isinstance(value[0], list | dict)
    return isinstance(value, dict) and not {"q", "Q", "x", "X"}.isdisjoint(value)


def is_list_of_stones(value: object) -> bool:
    return isinstance(value, list) and bool(value) and is_stone(value[0])


def with_side(stone: Any, side: object) -> Any:
    """`stone` as a file has it, naming `side` unless it names one already."""
    if isinstance(stone, dict):
        return (
            stone if Fields(stone, "a cell").first(SIDE_KEYS) is not None else stone | {"p": side}
        )
    return [*stone, side] if isinstance(stone, list) and len(stone) == 2 else stone


def moves_in(items: list[Any], played: int = 0) -> Moves:
    """From a list of stones or of turns, which begins after `played` stones."""
    check_stone_count(len(items))
    if _are_plain_cells(items):
        return Moves(items)
    stones: list[Stone] = []
    for item in items:
        side, turn = _turn(item)
        check_turn(played + len(stones), len(turn))
        stones += [_stone(move, f"move {len(stones) + 1}", side) for move in turn]
    if any(stone.number is not None for stone in stones):
        stones = _in_order(stones)
    return _moves(stones)


def stones_in(items: list[Any]) -> list[Stone]:
    """The stones of a position, each of which names its side."""
    check_stone_count(len(items))
    stones = [_stone(item, f"stone {number}") for number, item in enumerate(items, start=1)]
    for number, stone in enumerate(stones, start=1):
        if code_of(stone.side) is None:
            raise ValueError(f"stone {number} names no player, as a position's stones must")
    return stones


def numbered_moves(stones: list[Stone]) -> Moves | None:
    """The stones in the order of their numbers, if each has its own."""
    by_number = {stone.number: stone for stone in stones if stone.number is not None}
    if not stones or len(by_number) < len(stones):
        return None
    return _moves([by_number[number] for number in sorted(by_number)])


def set_up(stones: list[Stone], position: Fields) -> dict[str, Any]:
    """The position in the form of `HexGame.to_dict`."""
    mover = position.first(MOVER_KEYS)
    if code_of(mover) is None:
        raise ValueError('a position must say who is to move, in "to_move"')
    names = {code_of(name): name for name in (*(stone.side for stone in stones), mover)}
    sides = next((pair for pair in SET_UP_SIDES if names.keys() <= set(pair)), None)
    if sides is None:
        found = brief(list(names.values()))
        raise ValueError(f"the players must be two, such as X and O or P1 and P2, not {found}")
    left = position.first(STONES_LEFT_KEYS, STONES_PER_TURN if stones else 1)
    return {
        "stones": sorted([*stone.cell, sides.index(code_of(stone.side))] for stone in stones),
        "to_move": sides.index(code_of(mover)),
        "stones_left": integer(left, "the number of stones to place"),
    }


def _are_plain_cells(items: list[Any]) -> bool:
    """The usual case, which needs no conversion."""
    for item in items:
        if type(item) is not list or len(item) != 2 or not type(item[0]) is type(item[1]) is int:
            return False
    return True


def _turn(item: Any) -> tuple[object, list[Any]]:
    """The side, if the turn names one, and the stones. A lone stone is a part of a turn."""
    if is_list_of_stones(item):
        return None, item
    if isinstance(item, dict) and not is_stone(item):
        turn = Fields(item, "a turn")
        if is_list_of_stones(stones := turn.first(TURN_KEYS)):
            return turn.first(SIDE_KEYS), stones
    return None, [item]


def _stone(item: object, which: str, side: object = None) -> Stone:
    try:
        match item:
            case [q, r]:
                return Stone((integer(q, "q"), integer(r, "r")), side)
            case [q, r, str() | int() | float() as side]:
                return Stone((integer(q, "q"), integer(r, "r")), side)
            case dict():
                cell = Fields(item, "a cell")
                q, r = ("q", "r") if "q" in cell else ("x", "y")
                number = cell.first(NUMBER_KEYS)
                return Stone(
                    (cell.integer(q), cell.integer(r)),
                    cell.first(SIDE_KEYS, side),
                    None if number is None else integer(number, "its number"),
                )
        raise ValueError(
            f'expected [q, r], [q, r, player] or {{"q", "r"}}, but found {brief(item)}'
        )
    except ValueError as error:
        raise ValueError(f"{which}: {error}") from None


def _in_order(stones: list[Stone]) -> list[Stone]:
    numbers = sorted(stone.number for stone in stones if stone.number is not None)
    if len(numbers) < len(stones):
        raise ValueError('only some of the moves have a "moveNumber"')
    for expected, number in enumerate(numbers, start=numbers[0]):
        check_numbering(number, expected, "moveNumber")
    return sorted(stones, key=lambda stone: stone.number or 0)


def _moves(stones: list[Stone]) -> Moves:
    return Moves([stone.cell for stone in stones], [stone.side for stone in stones])


class Row(NamedTuple):
    """A line of text or a JSON list. Its moves are as the file has them."""

    line: int
    moves: list[Any]
    result: str = ""
    move_lines: Sequence[int] = ()


def games(rows: Iterator[Row]) -> Iterator[Row]:
    """A row for each game. The first two rows decide whether all are turns or all are games."""
    head = list(islice(rows, 1))
    if head and not head[0].result and len(head[0].moves) <= STONES_PER_TURN:
        head += islice(rows, 1)
    rows = chain(head, rows)
    return _joined(rows) if len(head) == 2 and _are_turns(*head) else rows


def check_turn(played: int, size: int) -> None:
    """A turn that runs into the next would hand every later stone to the wrong player."""
    left = STONES_PER_TURN - (played + 1) % STONES_PER_TURN
    if size > left:
        raise ValueError(
            f"move {played + 1}: a turn of {size} stones, where the mover has {left} to place"
        )


def _are_turns(first: Row, second: Row) -> bool:
    """Turns begin with the opening stone alone, and go on with other cells."""
    if not 0 < len(second.moves) <= STONES_PER_TURN or second.moves[0] in first.moves:
        return False
    are_pairs = len(first.moves) == len(second.moves) == STONES_PER_TURN
    if are_pairs and not second.result and ORIGIN not in first.moves + second.moves:
        raise LineError(
            first.line,
            "these may be games of two stones, or the turns of one game with no opening stone: "
            "put the opening stone first, alone, or give each game a result, such as 0.0",
        )
    return len(first.moves) == 1


def _joined(turns: Iterator[Row]) -> Iterator[Row]:
    """A game ends with a result, or where its opening stone comes again."""
    moves: list[Any] = []
    lines: list[int] = []
    for turn in turns:
        if moves and turn.moves[:1] == moves[:1]:
            yield Row(lines[0], moves, move_lines=lines)
            moves, lines = [], []
        with at_line(turn.line):
            check_turn(len(moves), len(turn.moves))
            check_stone_count(len(moves))
        moves += turn.moves
        lines += [turn.line] * len(turn.moves)
        if turn.result:
            yield Row(turn.line, moves, turn.result, lines)
            moves, lines = [], []
    if moves:
        yield Row(lines[0], moves, move_lines=lines)
