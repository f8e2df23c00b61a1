"""Results as files.

A result is one JSON object. While it is being played, each game that ends is one more line after
it, so that saving a game costs the same however many there are.
"""

import json
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from agents.checkpoints import StrPath
from hexenv import checks
from hexenv.atomic import write_atomically
from hexenv.records.matches import MATCH, ROUND_ROBIN

FORMAT_VERSION = 1
_HEADER_BYTES = 64

Result = TypeVar("Result")
Data = dict[str, Any]


def header(kind: str) -> Data:
    return {"format": kind, "version": FORMAT_VERSION, "hexenv": version("hexenv")}


def bounds(interval: Iterable[float]) -> list[float | None]:
    """An interval for JSON, which has no infinity: an open end is null."""
    return [bound if math.isfinite(bound) else None for bound in interval]


def write(path: StrPath, to_dict: Callable[[Path], Data]) -> None:
    """`to_dict` is given the file's folder."""
    path = checks.path("path", path)
    write_atomically(path, [_line(to_dict(path.resolve().parent))])


def append(path: Path, game: Data) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write(_line(game))


def kind_of(path: Path) -> str | None:
    """`MATCH` or `ROUND_ROBIN` if the file begins as `write` begins one, else None."""
    if not path.is_file():  # A pipe could not be read again.
        return None
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    kinds = (kind for kind in (MATCH, ROUND_ROBIN) if f'"format": "{kind}"'.encode() in start)
    return next(kinds, None)


def read(path: StrPath, kind: str, build: Callable[[Data, list[Data], Path], Result]) -> Result:
    """What `build` makes of the object, the games after it and the file's folder.

    Raises:
        ValueError: It names the file and its fault.
    """
    path = checks.path("path", path)
    try:
        data, appended = _parsed(path.read_bytes())
        if not isinstance(data, dict) or data.get("format") != kind:
            raise ValueError(f'its "format" is not "{kind}"')
        if checks.integer("version", data["version"], 1) > FORMAT_VERSION:
            raise ValueError(f"it has format version {data['version']}: upgrade hexenv")
        return build(data, appended, path.resolve().parent)
    except KeyError as error:
        raise ValueError(f"cannot read the result {path}: it lacks {error}") from None
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot read the result {path}: {error}") from None


def _line(data: Data) -> str:
    return json.dumps(data, allow_nan=False) + "\n"


def _parsed(content: bytes) -> tuple[Any, list[Data]]:
    text = content.decode(json.detect_encoding(content)).lstrip()
    data, end = json.JSONDecoder().raw_decode(text)
    appended = []
    for line in text[end:].splitlines():
        with suppress(ValueError):  # Cut short by a kill. A resumed match plays that game again.
            appended.append(json.loads(line))
    return data, appended
