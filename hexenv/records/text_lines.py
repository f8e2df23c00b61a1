"""One game to a line: cells, then an optional result. `0,0 1,0 2,0 -1`"""

import re
from collections.abc import Iterator

from hexenv.records.errors import at_line, brief
from hexenv.records.limits import check_stone_count
from hexenv.records.record import Record
from hexenv.records.replay import replayed
from hexenv.records.scanner import Scanner
from hexenv.records.values import SIGNED, integer, winner_by_result

_PAIR = rf"({SIGNED})\s*,\s*({SIGNED})"
CELL = re.compile(rf"(?:{_PAIR}(?!\s*,)(?:[\s;]+|$)|\(\s*{_PAIR}\s*\)[\s;,]*)")


def recognises(line: str) -> bool:
    return CELL.match(line) is not None


def read(scanner: Scanner) -> Iterator[Record]:
    while not scanner.at_end:
        line = scanner.line
        with at_line(line):
            record = _record(scanner.take_line().partition("#")[0].strip())
        yield replayed(record, line)
        scanner.skip_space_and_comments()


def _record(text: str) -> Record:
    moves, position = [], 0
    while cell := CELL.match(text, position):
        moves.append([integer(number, "a coordinate") for number in cell.groups() if number])
        check_stone_count(len(moves))
        position = cell.end()
    rest = text[position:].rstrip(";")
    if not moves or "," in rest or len(rest.split()) > 1:
        raise ValueError(f"expected a cell such as 1,-2 or a final result, but found {brief(rest)}")
    return Record(moves, winner_by_result(rest))
