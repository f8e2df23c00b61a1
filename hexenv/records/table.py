"""CSV with one move to a row: `game_id,move_num,q,r,result`."""

import csv
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from hexenv.records.errors import LineError, at_line, brief, check_stone_count
from hexenv.records.record import Record, replay
from hexenv.records.scanner import COMMENT, Scanner
from hexenv.records.values import check_numbering, integer_in, plain_name, whole_number
from hexenv.records.winners import (
    BOTH_PLAYERS,
    CODES,
    FROM_ZERO,
    SCORE,
    Claim,
    Entry,
    claimed,
    entry,
)

DELIMITERS = ",;\t|"
STANDARD_COLUMNS = ("game_id", "move_num", "q", "r", "result")
REQUIRED_COLUMNS = STANDARD_COLUMNS[:4]
SPELLINGS = {
    "game_id": ("gameid", "game"),
    "move_num": ("movenum", "movenumber", "moveno", "move", "ply"),
    "q": ("q", "x"),
    "r": ("r", "y"),
    "result": ("result", "outcome"),
    "winner": ("winner",),
    "player": ("player", "playerid", "side"),
}
COLUMN_BY_SPELLING = {word: column for column, words in SPELLINGS.items() for word in words}


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: tuple[str, ...]  # "" for a column that is not ours.
    has_header: bool


class Move(NamedTuple):
    number: int
    line: int
    q: int
    r: int
    side: str | None
    claims: tuple[Claim, ...]


def layout_of(line: str) -> Layout | None:
    """The layout of a table whose header, or else whose first row, is `line`."""
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if {"q", "r"} <= set(columns := _columns(cells)):
                return Layout(delimiter, columns, has_header=True)
            if _is_standard_row(cells):
                return Layout(delimiter, STANDARD_COLUMNS, has_header=False)
    return None


def is_header(line: str) -> bool:
    layout = layout_of(line)
    return layout is not None and layout.has_header


def read(scanner: Scanner, layout: Layout) -> Iterator[Entry]:
    """The games, in the order of their first rows.

    Rows may come in any order. A first pass counts each game's rows, so that the second can let
    go of a game as soon as it is whole.
    """
    start = scanner.line
    with at_line(start):
        _check_columns(layout.columns)
    sizes = _count_rows(scanner, layout)
    scanner.return_to(start)
    pending: OrderedDict[str, list[Move]] = OrderedDict()
    for line, row in _rows(scanner, layout):
        pending.setdefault(row["game_id"], []).append(_move(line, row))
        while pending and len(pending[oldest := next(iter(pending))]) == sizes[oldest]:
            yield _entry(oldest, pending.pop(oldest))
    if pending:
        raise LineError(scanner.line, "the file changed while it was being read")


def _columns(header: list[str]) -> tuple[str, ...]:
    """Of several columns that name the mover, such as `player` and `side`, the first is read."""
    columns = [COLUMN_BY_SPELLING.get(plain_name(cell), "") for cell in header]
    while columns.count("player") > 1:
        columns[columns.index("player", columns.index("player") + 1)] = ""
    return tuple(columns)


def _is_standard_row(cells: list[str]) -> bool:
    match cells:
        case [_, move_num, q, r, *_]:
            return None not in map(whole_number, (move_num, q, r))
    return False


def _check_columns(columns: tuple[str, ...]) -> None:
    for column in SPELLINGS:
        if columns.count(column) > 1:
            raise ValueError(f"the header has more than one {column} column")
        if column in REQUIRED_COLUMNS and column not in columns:
            raise ValueError(f"the header has no {column} column")


def _count_rows(scanner: Scanner, layout: Layout) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for line, row in _rows(scanner, layout):
        sizes[row["game_id"]] += 1
        try:
            check_stone_count(sizes[row["game_id"]])
        except ValueError as error:
            raise LineError(line, error) from None
    return sizes


def _rows(scanner: Scanner, layout: Layout) -> Iterator[tuple[int, dict[str, str]]]:
    """The line and the cells of each move. Blank rows, comments and headers are left out."""
    for line, cells in _split(scanner, layout.delimiter):
        row = dict(zip(layout.columns, cells, strict=False))
        if not any(cells) or (row.get("q", "").isalpha() and _columns(cells) == layout.columns):
            continue
        if COMMENT.match(cells[0]) and all(whole_number(cell) is None for cell in cells):
            continue
        if any(cells[len(layout.columns) :]):
            raise LineError(line, f"more than {len(layout.columns)} values in {brief(cells)}")
        if not all(map(row.get, REQUIRED_COLUMNS)):
            column = next(column for column in REQUIRED_COLUMNS if not row.get(column))
            raise LineError(line, f"no {column} in the row {brief(cells)}")
        row["game_id"] = _game_id(row["game_id"])
        yield line, row


def _split(scanner: Scanner, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    line = scanner.line
    lines = (text.rstrip(" ") + "\n" for text in scanner.lines())
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield line, list(map(str.strip, cells))
            line = scanner.line
    except csv.Error as error:
        raise LineError(line, f"invalid CSV, perhaps from a stray quote: {error}") from None


def _move(line: int, row: dict[str, str]) -> Move:
    try:
        number = integer_in(row["move_num"], "move_num")
        q, r = integer_in(row["q"], "q"), integer_in(row["r"], "r")
        claims = _claims(row.get("result"), row.get("winner"))
        return Move(number, line, q, r, row.get("player"), claims)
    except ValueError as error:
        raise LineError(line, error) from None


@lru_cache(maxsize=16)
def _game_id(text: str) -> str:
    """`1.0` is how a spreadsheet may write the id `1`. `01` and `1e3` are names."""
    number = whole_number(text) if "." in text or "," in text else None
    return text if number is None else str(number)


@lru_cache(maxsize=16)
def _claims(result: str | None, winner: str | None) -> tuple[Claim, ...]:
    return *claimed("result", result, SCORE), *claimed("winner", winner, FROM_ZERO)


def _entry(game_id: str, moves: list[Move]) -> Entry:
    moves.sort()
    claims: list[Claim] = []
    for expected, move in enumerate(moves, start=0 if moves[0].number == 0 else 1):
        try:
            check_numbering(move.number, expected, "move_num")
            for claim in move.claims:
                if claim not in claims:
                    _check_agrees(claim, claims)
                    claims.append(claim)
        except ValueError as error:
            raise LineError(move.line, f"game {brief(game_id)}: {error}") from None
    record = Record([(move.q, move.r) for move in moves], None, {"game_id": game_id})
    line, sides = moves[0].line, [move.side for move in moves]
    seats = replay(record, line, [move.line for move in moves], sides=sides if any(sides) else ())
    with at_line(line):
        return entry(record, line, claims, seats)


def _check_agrees(claim: Claim, earlier: list[Claim]) -> None:
    """A column names one winner in a game. A 0 on other rows may be just a blank."""
    for other in earlier:
        if other.field == claim.field and 0 not in (other.code, claim.code):
            if {claim.code, other.code} <= CODES:
                raise ValueError(BOTH_PLAYERS)
            raise ValueError(
                f"the {claim.field} is {brief(claim.code)} here, "
                f"but {brief(other.code)} on an earlier move"
            )
