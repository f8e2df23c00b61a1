"""`Spec`: the parts of `SOURCE[:key=value,...]`. Nothing here opens or imports what one names."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Self

from hexenv.checks import quote

ENGINE = "engine"

_ENGINE = re.compile(
    rf"{ENGINE}:(?P<options>(?:\s*[A-Za-z_]\w*\s*=\s*[^,\s]*\s*,)*)(?P<command>.*)", re.DOTALL
)
_PIECE = re.compile(r"[^=,]+")  # of an argument such as `--net=PATH`
_WITH_OPTIONS = re.compile(r"(?P<source>.+?):\s*(?P<options>[A-Za-z_]\w*\s*=.*)", re.DOTALL)
_CODE = re.compile(r"(?P<place>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_][\w.]*)")
_URL = re.compile(r"https?://", re.IGNORECASE)


@dataclass(frozen=True)
class Spec:
    """The options' values are text, as they were written.

    Only `engine:[key=value,...]COMMAND` has a `command`, which is split into its words.
    """

    source: str
    options: dict[str, str]
    command: tuple[str, ...] | None = None

    @classmethod
    def parse(cls, spec: str | os.PathLike[str]) -> Self:
        if isinstance(spec, os.PathLike):
            return cls(os.fspath(spec), {})
        if match := _ENGINE.fullmatch(spec := spec.strip()):
            options = _options(match["options"].split(",")[:-1], spec)
            return cls(ENGINE, options, _words(match["command"]))
        if (match := _WITH_OPTIONS.fullmatch(spec)) is None:
            return cls(spec, {})
        return cls(match["source"].strip(), _options(match["options"].split(","), spec))

    @classmethod
    def of_engine(cls, command: Sequence[str]) -> Self:
        return cls(ENGINE, {}, tuple(command))

    @property
    def is_url(self) -> bool:
        return bool(_URL.match(self.source))

    @property
    def code(self) -> tuple[str, str] | None:
        """The module or `.py` file, and the name in it, if the source is code."""
        match = None if self.is_url else _CODE.fullmatch(self.source)
        return (match["place"], match["name"]) if match else None

    def with_paths(self, change: Callable[[str], str]) -> "Spec":
        """This spec, with `change` applied to each part that has a folder in it."""

        def changed(text: str) -> str:
            return change(text) if re.search(r"[/\\]", text) and not _URL.match(text) else text

        if self.command is not None:
            words = (_PIECE.sub(lambda piece: changed(piece[0]), word) for word in self.command)
            return replace(self, command=tuple(words))
        source = f"{changed(code[0])}:{code[1]}" if (code := self.code) else changed(self.source)
        return Spec(source, {key: changed(text) for key, text in self.options.items()})

    def __str__(self) -> str:
        options = ",".join(f"{key}={text}" for key, text in self.options.items())
        if self.command is not None:
            return f"{ENGINE}:{options}{',' if options else ''}{shlex.join(self.command)}"
        return f"{self.source}:{options}" if options else self.source


def _options(written: Iterable[str], spec: str) -> dict[str, str]:
    options: dict[str, str] = {}
    for option in written:
        key, equals, text = (part.strip() for part in option.partition("="))
        if not (key.isidentifier() and equals and text):
            raise ValueError(f"{quote(option)} in {quote(spec)} is not key=value")
        if key in options:
            raise ValueError(f"{key} is given twice in {quote(spec)}")
        options[key] = text
    return options


def _words(command: str) -> tuple[str, ...]:
    """As a shell splits it, except that on Windows a backslash is part of a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        return tuple(lexer)
    except ValueError as error:
        raise ValueError(f"cannot split the command {quote(command)}: {error}") from None


def public_name(spec: str | os.PathLike[str]) -> str:
    """What other people may see of a spec: each path is cut down to its last part."""
    parsed = Spec.parse(spec)
    public = parsed.with_paths(last_part)
    return os.fspath(spec) if public == parsed else str(public)


def last_part(path: str) -> str:
    return PureWindowsPath(path).name or "."  # It knows both kinds of slash.
