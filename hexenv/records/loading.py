"""Tells a file's format from its content, and reads it."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from hexenv import checks
from hexenv.records import htttx, json_games, table, text_lines
from hexenv.records.errors import MAX_TITLE_LINES, LineError, brief
from hexenv.records.record import Record
from hexenv.records.scanner import COMMENT, Scanner
from hexenv.records.winners import Entry, decided, given_convention
from hexenv.render import printable

SNIFF = 4096  # Characters of a line that decide the format.
# What marks a line as a damaged game, which must not be passed over as a title.
DEBRIS = re.compile(r"[0-9] *[,;|\t] *[-+\u2212]?[0-9]|[{}]|\]\s*[\[;,]")


def load_games(
    path: str | os.PathLike[str], winners: Sequence[int | float | str] | None = None
) -> Iterator[Record]:
    """Yields the games in a file, one at a time, each checked by replaying it.

    Reads JSON, HTTTX, CSV and text, and tells them apart by content.

    Args:
        path: A file or a pipe.
        winners: The codes of the first and the second player, such as `(1, -1)`, for a file
            that does not settle them.

    Raises:
        ValueError: At the first game that cannot be read. The message names file, line and cause.
        OSError: The file cannot be opened.
    """
    with checks.path("path", path).open("rb") as file:
        try:
            yield from read_stream(file, winners)
        except LineError as error:
            raise ValueError(printable(f"{os.fspath(path)}, {error}")) from None


def read_stream(
    file: io.BufferedReader, winners: Sequence[int | float | str] | None = None
) -> Iterator[Record]:
    """As `load_games`, for a file that is open. Errors name the line and the cause."""
    given = None if winners is None else given_convention(winners)
    return decided(_read(Scanner.decoding(file)), given)


def _read(scanner: Scanner) -> Iterator[Entry]:
    """Passes over any title, and starts the reader that knows the first line below it."""
    titles: dict[int, str] = {}
    scanner.skip_blank_lines()
    while not scanner.at_end and len(titles) <= MAX_TITLE_LINES:
        line = scanner.peek(SNIFF)
        if reader := _reader_for(line):
            if not table.is_header(line):
                _refuse({number: text for number, text in titles.items() if DEBRIS.search(text)})
            return reader(scanner)
        if not COMMENT.match(line.lstrip()):
            titles[scanner.line] = line
        scanner.take_line()
        scanner.skip_blank_lines()
    _refuse(titles)
    return iter(())


def _reader_for(line: str) -> Callable[[Scanner], Iterator[Entry]] | None:
    if json_games.recognises(line.lstrip()):
        return json_games.read
    if htttx.recognises(line.lstrip()):
        return htttx.read
    if text_lines.recognises(line.lstrip()):
        return text_lines.read
    if layout := table.layout_of(line):
        return partial(table.read, layout=layout)
    return None


def _refuse(unknown_lines: dict[int, str]) -> None:
    if unknown_lines:
        line = min(unknown_lines)
        raise LineError(
            line,
            "expected a game in JSON, HTTTX, CSV (game_id,move_num,q,r,result) or text "
            f"(0,0 1,0 ...), but found {brief(unknown_lines[line])}",
        )
