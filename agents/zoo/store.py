"""Folders that the zoo writes: the cache, and those to publish.

The cache has an index for each model, `NAME.json`, so processes need no lock to add to it. A file
is always written before the index that lists it.
"""

import json
import os
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path

from agents.zoo.files import file_name, flaw_of
from agents.zoo.index import INDEX_NAME, Entry, index_with, parse_index
from hexenv import checks
from hexenv.atomic import replacing

CACHE_VARIABLE = "HEXENV_ZOO_CACHE"
_DOWNLOADED = "downloaded"  # Marks a cached model that is not the user's own.
_CALLER = 3  # the stack level of whoever called `Zoo.download`


def cache_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    folder = chosen or user_cache_path("hexenv", appauthor=False) / "zoo"
    return checks.path(CACHE_VARIABLE, folder).absolute()


def cached_entries() -> dict[str, Entry]:
    """Those whose files are there, by name."""
    entries: dict[str, Entry] = {}
    for index in sorted(cache_folder().glob("*.json")):
        try:
            entries |= _entries_in(index)
        except (OSError, ValueError) as error:
            warnings.warn(f"{error}; passing over it", stacklevel=2)
    return {name: entry for name, entry in entries.items() if cached_path(entry).is_file()}


def cached_path(entry: Entry) -> Path:
    return cache_folder() / file_name(entry.name, entry.sha256, entry.suffix)


def cached_data(entry: Entry) -> bytes | None:
    """The entry's file, if the cache has it unharmed."""
    path = cached_path(entry)
    data = path.read_bytes() if path.is_file() else b""
    return None if flaw_of(data, entry) else data


def add_to_cache(entry: Entry, data: bytes, is_download: bool = False) -> Path:
    """A download gets its file, but never the name of a model that the user packaged."""
    path = cached_path(entry)
    index = path.with_name(f"{entry.name}.json")
    _write(path, data)
    if is_download and (own := _own_model_in(index)):
        if own != path:
            warnings.warn(
                f"{entry.name} remains the name of your own model. Use the download by its path, "
                f"or delete {index} to give it the name",
                stacklevel=_CALLER,
            )
        return path
    _write(index, index_with(None, replace(entry, file=path.name), **{_DOWNLOADED: is_download}))
    return path


def add_to_folder(folder: Path, entry: Entry, data: bytes) -> Path:
    index = folder / INDEX_NAME
    earlier = index.read_bytes() if index.exists() else None
    if earlier is not None:
        parse_index(earlier, index)  # Refuses a file of another kind.
    _write(folder / entry.file, data)
    _write(index, index_with(earlier, entry))
    return folder / entry.file


def _entries_in(index: Path) -> dict[str, Entry]:
    return parse_index(index.read_bytes(), index)


def _own_model_in(index: Path) -> Path | None:
    """The file of a cached model, unless it is known to be a download or is gone."""
    with suppress(OSError, ValueError):
        (entry,) = _entries_in(index).values()
        (model,) = json.loads(index.read_bytes())["models"]
        if not model.get(_DOWNLOADED) and cached_path(entry).is_file():
            return cached_path(entry)
    return None


def _write(path: Path, content: bytes) -> None:
    """Unless it is there already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.is_file() or path.read_bytes() != content:
        with replacing(path) as file:
            file.write(content)
