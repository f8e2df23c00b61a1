"""The index file, which lists models. docs/zoo.md describes it."""

import json
import re
from dataclasses import asdict, dataclass, fields
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from agents.loading import MODEL_SUFFIXES
from hexenv import checks
from hexenv.checks import quote
from hexenv.policies.web import SCHEMES, check_url

FORMAT = "hexenv-zoo"
FORMAT_VERSION = 1
INDEX_NAME = "index.json"
LARGEST_INDEX = 4 << 20  # bytes
LARGEST_MODEL = 2 << 30

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_INSIDE = re.compile(r"(?:[^./\\:][^/\\:]*/)*[^./\\:][^/\\:]*")  # No part begins with a dot.


@dataclass(frozen=True)
class Entry:
    """One model. Its `file` is a URL, or a path below the index's folder."""

    name: str
    file: str
    size: int
    sha256: str
    params: int | None = None
    elo: float | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        check_name(self.name)
        self._check_file()
        checks.integer("size", self.size, 1, LARGEST_MODEL)
        if not (isinstance(self.sha256, str) and _SHA256.fullmatch(self.sha256)):
            raise ValueError(f"sha256 must be 64 hexadecimal digits, not {quote(self.sha256)}")
        if self.params is not None:
            checks.integer("params", self.params, 0)
        if self.elo is not None:
            checks.number("elo", self.elo)
        if not isinstance(self.description, str | None):
            raise TypeError(f"description must be text, not {quote(self.description)}")

    @property
    def suffix(self) -> str:
        path = urlsplit(self.file).path if is_url(self.file) else self.file
        return PurePosixPath(path).suffix.lower()

    def _check_file(self) -> None:
        if not isinstance(self.file, str):
            raise TypeError(f"file must be text, not {quote(self.file)}")
        if is_url(self.file):
            check_url(self.file)
        elif not (_INSIDE.fullmatch(self.file.removeprefix("./")) and self.file.isprintable()):
            raise ValueError(
                f"file must be a URL, or a path below the index's folder, not {quote(self.file)}"
            )
        if self.suffix not in MODEL_SUFFIXES:
            kinds = " or ".join(MODEL_SUFFIXES)
            raise ValueError(f"file must be {kinds}, not {quote(self.file)}")


def is_url(text: str) -> bool:
    return text.lower().startswith(SCHEMES)


def check_name(name: Any) -> None:
    """A name becomes part of a file's name, so it must not be able to lead elsewhere."""
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(
            "a model's name must be up to 64 letters, digits, dots, dashes and underscores, "
            f"with a letter or a digit first, not {quote(name)}"
        )


def parse_index(data: bytes, label: object) -> dict[str, Entry]:
    """The entries by name. Errors call the index `label`."""
    try:
        return _entries(_models(data))
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot read the zoo index {label}: {error}") from None


def index_with(data: bytes | None, entry: Entry, **more: Any) -> bytes:
    """The index `data`, or a new one, with `entry`. All else that it says is kept."""
    index: Any = json.loads(data) if data else {"format": FORMAT, "version": FORMAT_VERSION}
    models = {model["name"]: model for model in index.get("models", [])}
    old, new = models.get(entry.name, {}), asdict(entry) | more
    if old.get("sha256", "").lower() != entry.sha256.lower():
        old.pop("elo", None)  # It was measured on other weights.
    models[entry.name] = new | old | {key: value for key, value in new.items() if value is not None}
    index["models"] = list(models.values())
    return (json.dumps(index, indent=2, default=lambda number: number.item()) + "\n").encode()


def _models(data: bytes) -> list[Any]:
    if len(data) > LARGEST_INDEX:
        raise ValueError(f"it has over {LARGEST_INDEX:,} bytes")
    try:
        index = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
    if not isinstance(index, dict) or index.get("format") != FORMAT:
        raise ValueError(f'it lacks "format": "{FORMAT}"')
    if (version := checks.integer("version", index.get("version"), 1)) > FORMAT_VERSION:
        raise ValueError(f"it has format version {version}: upgrade hexenv")
    if not isinstance(index.get("models"), list):
        raise ValueError('it lacks a list of "models"')
    return index["models"]


def _entries(models: list[Any]) -> dict[str, Entry]:
    entries, keys = dict[str, Entry](), [field.name for field in fields(Entry)]
    for number, model in enumerate(models, 1):
        try:
            checks.has_keys("it", model, "name", "file", "size", "sha256")
            entry = Entry(**{key: model.get(key) for key in keys})
        except (TypeError, ValueError) as error:
            raise ValueError(f"model {number}: {error}") from None
        if entries.setdefault(entry.name, entry) is not entry:
            raise ValueError(f"it lists {entry.name!r} twice")
    return entries
