"""Tells bare lists of moves that are whole games from those that are the turns of one game."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from hexenv.engine.state import STONES_PER_TURN
from hexenv.records.errors import LineError, at_line
from hexenv.records.limits import check_stone_count

ORIGIN = [0, 0]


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
