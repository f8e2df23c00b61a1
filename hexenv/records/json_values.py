"""Cuts JSON into one value per game: JSON Lines, documents, or the items of a long array."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from hexenv.records.errors import LineError, at_line, brief
from hexenv.records.limits import MAX_CHARACTERS, MAX_NESTING, TOO_DEEP, TOO_LONG, check_nesting
from hexenv.records.scanner import Scanner

START = re.compile(r"\{|\[\s*(?:[\[\]{]|$)")
_STONE = r'\[\s*[^\s\[\]{]|\{(?=[^{}\[\]]*+\})[^{}]*"[qxQX]"\s*:'
LONG_ARRAY = re.compile(rf"\[(?!\s*(?:{_STONE}))")  # Any but one of stones, which is one value.
ARRAY_END = re.compile(r"\]")
COMMA = re.compile(",")
UNTERMINATED = "Unterminated string"


def recognises(line: str) -> bool:
    return START.match(line) is not None


def read(scanner: Scanner) -> Iterator[Iterator[tuple[int, Any]]]:
    """The items of each array, and each run of other values, with the lines on which they start.

    Each series must be read to its end before the next is asked for.
    """
    scanner.skip_space_and_comments()
    while not scanner.at_end:
        line = scanner.line
        yield _items(scanner, line) if scanner.take(LONG_ARRAY) else _values(scanner)


def _values(scanner: Scanner) -> Iterator[tuple[int, Any]]:
    while not scanner.at_end and not LONG_ARRAY.match(scanner.text, scanner.position):
        yield scanner.line, _take_value(scanner)
        _skip_separator(scanner)


def _items(scanner: Scanner, line: int) -> Iterator[tuple[int, Any]]:
    scanner.skip_space_and_comments()
    while not scanner.take(ARRAY_END):
        if scanner.at_end:
            raise LineError(line, "the file ends before the list that starts here is closed")
        yield scanner.line, _take_value(scanner)
        _skip_separator(scanner)
    _skip_separator(scanner)


def _skip_separator(scanner: Scanner) -> None:
    scanner.skip_space_and_comments()
    if scanner.take(COMMA):
        scanner.skip_space_and_comments()


def _take_value(scanner: Scanner) -> Any:
    with at_line(scanner.line):
        try:
            value, end = _DECODER.raw_decode(scanner.text, scanner.position)
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            raise ValueError(_explain(error, scanner)) from None
        if end - scanner.position > MAX_CHARACTERS:
            raise ValueError(TOO_LONG)
        if _most_levels(scanner.text[scanner.position : end]) > MAX_NESTING:
            check_nesting(value)
    scanner.advance_to(end)
    return value


def _most_levels(text: str) -> int:
    """A quick bound on the nesting: a list that follows another is no deeper."""
    return text.count("{") + text.count("[") - text.count("],[") - text.count("], [")


def _explain(error: json.JSONDecodeError, scanner: Scanner) -> str:
    reached = len(scanner.text) if error.msg.startswith(UNTERMINATED) else error.pos
    if reached - scanner.position > MAX_CHARACTERS:
        return TOO_LONG
    if not scanner.text[reached:].strip():
        return "the file ends in the middle of the JSON that starts here"
    line = scanner.line + scanner.text.count("\n", scanner.position, error.pos)
    where = "" if line == scanner.line else f" further on, at line {line}"
    return f"invalid JSON{where}: {error.msg.removesuffix(' at')} at {_excerpt(error)}"


def _excerpt(error: json.JSONDecodeError) -> str:
    text = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    return brief(text) if text else "the end of the line"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would hide the earlier value, which may be a whole game."""
    data = dict(pairs)
    if len(data) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {brief(key)} appears twice in one object")
    return data


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
