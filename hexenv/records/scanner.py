"""Walks through a text of any length with a bounded part of it in memory, counting lines."""

import io
import json
import re
from collections.abc import Iterator
from typing import Self, TextIO

from hexenv.records.errors import MAX_CHARACTERS, TOO_LONG, LineError

CHUNK = 2**20
SIGNATURES = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it",
}
SPACE = re.compile(r"\s+")
BLANK_LINES = re.compile(r"\s*\n|\s+\Z")
COMMENT = re.compile(r"(?:#|//).*|```\w*")  # Games pasted from a chat keep their code fences.
INVISIBLE = re.compile("[\ufeff\x1a]")  # Byte-order marks inside joined files, and DOS's end mark.
# A byte that is no part of the encoding arrives as a lone surrogate, so its line can be named.
UNREADABLE = re.compile("[\0\udc80-\udcff]")
ZERO_BYTE = "a zero byte: the file is damaged, or is not text"
NOT_UNICODE = 'the file is not UTF-8: save it as that ("CSV UTF-8" in Excel)'


class Scanner:
    """A place in a text.

    Attributes:
        text: A part of the text that reaches over `MAX_CHARACTERS` past `position`, or to the end.
        position: The place, as an index into `text`.
        line: The place's line, from 1.
    """

    text: str
    position: int
    line: int

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._start()

    @classmethod
    def decoding(cls, file: io.BufferedReader) -> Self:
        """Reads UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, and any line ends."""
        head = file.peek()
        for signature, kind in SIGNATURES.items():
            if head.startswith(signature):
                raise LineError(1, f"the file is {kind}")
        return cls(io.TextIOWrapper(file, json.detect_encoding(head), "surrogateescape"))

    @property
    def at_end(self) -> bool:
        return self.position == len(self.text)

    def advance_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position
        self._fill()

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """`pattern`, if it is next."""
        return pattern.match(self.text, self.position)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past `pattern` if it is next."""
        match = pattern.match(self.text, self.position)
        if match:
            if match.end() - self.position > MAX_CHARACTERS and not match[0].isspace():
                raise LineError(self.line, TOO_LONG)
            self.advance_to(match.end())
        return match

    def skip_blank_lines(self) -> None:
        while self.take(BLANK_LINES):
            pass

    def skip_space_and_comments(self) -> None:
        while self.take(SPACE) or self.take(COMMENT):
            pass

    def peek(self, count: int) -> str:
        """The next `count` characters, or fewer where the line ends."""
        end = self.text.find("\n", self.position, self.position + count)
        return self.text[self.position : self.position + count if end < 0 else end]

    def take_line(self) -> str:
        start = self.position
        end = self.text.find("\n", start)
        line = self.text[start:] if end < 0 else self.text[start:end]
        if len(line) > MAX_CHARACTERS:
            raise LineError(self.line, TOO_LONG)
        self.line += end >= 0
        self.position = len(self.text) if end < 0 else end + 1
        self._fill()
        return line

    def lines(self) -> Iterator[str]:
        while not self.at_end:
            yield self.take_line()

    def return_to(self, line: int) -> None:
        """Goes back to the start of an earlier line."""
        if not self._stream.seekable():
            raise LineError(line, "this format is read twice, so it needs a file, not a pipe")
        self._stream.seek(0)
        self._start()
        while self.line < line and not self.at_end:
            self.take_line()

    def _start(self) -> None:
        self.text, self.position, self.line = "", 0, 1
        self._exhausted = False
        self._fill()

    def _fill(self) -> None:
        while not self._exhausted and len(self.text) - self.position <= MAX_CHARACTERS:
            try:
                chunk = self._stream.read(CHUNK)
            except UnicodeError as error:
                raise LineError(self.line, f"the file is damaged: {error}") from None
            self._exhausted, chunk = not chunk, INVISIBLE.sub("", chunk)
            self.text, self.position = self.text[self.position :] + chunk, 0
            if found := UNREADABLE.search(self.text, len(self.text) - len(chunk)):
                line = self.line + self.text.count("\n", 0, found.start())
                raise LineError(line, ZERO_BYTE if found[0] == "\0" else NOT_UNICODE)
