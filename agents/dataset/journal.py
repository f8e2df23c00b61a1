"""The file that keeps each game as it ends, until the dataset is written.

It is JSON Lines: a header with what decides the games, and then a record to a line.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hexenv import Record
from hexenv.records.values import check_version

FORMAT, VERSION = "hexenv-unfinished-dataset", 1
_RECORD_KEYS = ("moves", "winner", "metadata", "max_stones", "board_radius")


class Journal:
    """The journal of the dataset at `out`. Its file is made with the first game."""

    def __init__(self, out: Path) -> None:
        self.path = out.with_name(f"{out.name}.part")

    def origin(self) -> dict[str, Any]:
        """The bot and the settings that `add` was first given."""
        with self.path.open("rb") as file:
            try:
                header = json.loads(file.readline())
                format, version, origin = header["format"], header["version"], header["origin"]
            except (ValueError, TypeError, KeyError):
                format = None
        if format != FORMAT:
            raise ValueError(f"{self.path} is not an unfinished dataset: choose another name")
        check_version(version, VERSION, "unfinished dataset")
        return origin

    def add(self, index: int, record: Record, origin: dict[str, Any]) -> None:
        """Game `index`, which is the next. It starts its own line, whatever a kill left."""
        header = _line({"format": FORMAT, "version": VERSION, "origin": origin})
        with self.path.open("a", encoding="utf-8") as file:
            start = "" if file.tell() else header
            file.write(f"{start}\n{_line({'game': index} | record.to_dict())}")

    def __iter__(self) -> Iterator[Record]:
        """The games in order. One whose line is broken is played again, and stands further on."""
        if not self.path.exists():
            return
        index = 0
        with self.path.open("rb") as file:
            for line in file:
                if record := _record_in(line, index):
                    index += 1
                    yield record


def _line(data: dict[str, Any]) -> str:
    return json.dumps(data, separators=(",", ":"))


def _record_in(line: bytes, index: int) -> Record | None:
    try:
        data = json.loads(line)
        fields = {key: data[key] for key in _RECORD_KEYS if key in data}
        return Record(**fields) if data["game"] == index else None
    except (ValueError, TypeError, KeyError):
        return None
