"""Results as files."""

import json
import math
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from agents.checkpoints import StrPath
from hexenv import checks
from hexenv.atomic import write_atomically

FORMAT_VERSION = 1
MATCH, ROUND_ROBIN = "hexenv-match", "hexenv-round-robin"
_HEADER_BYTES = 64

Result = TypeVar("Result")


def header(kind: str) -> dict[str, Any]:
    return {"format": kind, "version": FORMAT_VERSION, "hexenv": version("hexenv")}


def bounds(interval: Iterable[float]) -> list[float | None]:
    """An interval for JSON, which has no infinity: an open end is null."""
    return [bound if math.isfinite(bound) else None for bound in interval]


def write(path: StrPath, data: dict[str, Any]) -> None:
    write_atomically(Path(path), [json.dumps(data, allow_nan=False), "\n"])


def kind_of(path: Path) -> str | None:
    """`MATCH` or `ROUND_ROBIN` if the file begins as `write` begins one, else None."""
    if not path.is_file():  # A pipe could not be read again.
        return None
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    kinds = (kind for kind in (MATCH, ROUND_ROBIN) if f'"format": "{kind}"'.encode() in start)
    return next(kinds, None)


def read(path: StrPath, kind: str, build: Callable[[dict[str, Any]], Result]) -> Result:
    """What `build` makes of the file, or a `ValueError` that names the file and its fault."""
    try:
        data = json.loads(Path(path).read_bytes())
        if not isinstance(data, dict) or data.get("format") != kind:
            raise ValueError(f'its "format" is not "{kind}"')
        if checks.integer("version", data["version"], 1) > FORMAT_VERSION:
            raise ValueError(f"it has format version {data['version']}: upgrade hexenv")
        return build(data)
    except KeyError as error:
        raise ValueError(f"cannot read the result {path}: it lacks {error}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot read the result {path}: {error}") from None
