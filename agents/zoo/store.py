"""Folders that the zoo writes: the cache, and those to publish.

The cache has an index for each model, `NAME.json`, so processes need no lock to add to it. A file
is always written before the index that lists it.
"""

import os
import warnings
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path

from agents.zoo.files import file_name, flaw_of
from agents.zoo.index import INDEX_NAME, Entry, index_text, parse_index
from hexenv.atomic import replacing

CACHE_VARIABLE = "HEXENV_ZOO_CACHE"


def cache_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    folder = Path(chosen) if chosen else user_cache_path("hexenv", appauthor=False) / "zoo"
    return folder.expanduser().absolute()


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


def add_to_cache(entry: Entry, data: bytes) -> Path:
    path = cached_path(entry)
    return _add(path.with_name(f"{entry.name}.json"), {}, replace(entry, file=path.name), data)


def add_to_folder(folder: Path, entry: Entry, data: bytes) -> Path:
    index = folder / INDEX_NAME
    return _add(index, _entries_in(index) if index.exists() else {}, entry, data)


def _entries_in(index: Path) -> dict[str, Entry]:
    return parse_index(index.read_bytes(), index)


def _add(index: Path, entries: dict[str, Entry], entry: Entry, data: bytes) -> Path:
    """Write whatever is not there already."""
    path, text = index.with_name(entry.file), index_text((entries | {entry.name: entry}).values())
    index.parent.mkdir(parents=True, exist_ok=True)
    for target, content in ((path, data), (index, text.encode())):
        if not target.is_file() or target.read_bytes() != content:
            with replacing(target) as file:
                file.write(content)
    return path
