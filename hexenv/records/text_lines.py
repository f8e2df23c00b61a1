"""A game or a turn to a line: cells, then an optional result. `0,0 1,0 2,0 -1`"""

import re
from collections.abc import Iterator

from hexenv.records import stones
from hexenv.records.errors import LineError, at_line, brief, check_stone_count
from hexenv.records.record import Record, replay
from hexenv.records.scanner import Scanner
from hexenv.records.values import SIGNED, integer_in
from hexenv.records.winners import SCORE, Entry, claimed

_PAIR = rf"({SIGNED})\s*,\s*({SIGNED})"
CELL = re.compile(rf"(?:{_PAIR}(?!\s*,)(?:[\s;]+|$)|\(\s*{_PAIR}\s*\)[\s;,]*)")
EXPECTED = "expected a cell such as 1,-2 or a final result, but found"


def recognises(line: str) -> bool:
    return CELL.match(line) is not None


def read(scanner: Scanner) -> Iterator[Entry]:
    for line, moves, result, move_lines in stones.games(_rows(scanner)):
        if not moves:
            raise LineError(line, f"{EXPECTED} {brief(result)}")
        record = Record(moves)
        replay(record, line, move_lines)
        yield Entry(record, line, tuple(claimed("result", result, SCORE)))


def _rows(scanner: Scanner) -> Iterator[stones.Row]:
    while not scanner.at_end:
        with at_line(line := scanner.line):
            row = _row(line, scanner.take_line().partition("#")[0].strip())
        yield row
        scanner.skip_space_and_comments()


def _row(line: int, text: str) -> stones.Row:
    moves, position = [], 0
    while cell := CELL.match(text, position):
        moves.append([integer_in(number, "a coordinate") for number in cell.groups() if number])
        check_stone_count(len(moves))
        position = cell.end()
    rest = text[position:].rstrip(";")
    if "," in rest or len(rest.split()) > 1:
        raise ValueError(f"{EXPECTED} {brief(rest)}")
    return stones.Row(line, moves, rest)
