"""What the `--runs` folder holds: training runs, with their metrics, and saved arena results."""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Literal

from agents.arena.standings import kind_of, load_result, matches_in
from agents.train.history import LINES, is_number, read_history
from hexenv import Record, load_games
from hexenv.render import printable

Kind = Literal["run", "match"]
Curve = list[tuple[float, float]]

MOST_POINTS = 300  # in a curve
_GAMES = "games.jsonl"
_DEPTHS = ("", "*/", "*/*/")
_MOST_FILES = 2_000  # of each kind, at each depth
_ID_LENGTH = 16
_FILES_KEPT = 4


@dataclass(frozen=True)
class Contents:
    """A run has `latest` and `curves`, by metric. A match has the arena's `report`."""

    games: list[Record]
    latest: dict[str, float]
    curves: dict[str, Curve]
    report: str | None


@dataclass(frozen=True)
class Entry:
    """A run, whose `file` is its metrics, or a match. The id says nothing about the path."""

    id: str
    kind: Kind
    name: str
    updated: float
    file: Path

    def contents(self) -> Contents:
        """Read again only when a file has changed."""
        if self.kind == "match":
            return _match(self.file, _stamp(self.file))
        games = self.file.with_name(_GAMES)
        return _run(self.file, games, (_stamp(self.file), _stamp(games)))


def entries(folder: Path) -> list[Entry]:
    """Those in `folder`, and up to two levels below it. The newest is first."""
    found = []
    for file in _candidates(folder):
        with suppress(OSError):  # It may have gone, or be someone else's to read.
            if file.name == LINES and file.is_file():
                found.append(_entry(folder, file, "run"))
            elif kind_of(file):
                found.append(_entry(folder, file, "match"))
    return sorted(found, key=lambda entry: -entry.updated)


def _candidates(folder: Path) -> Iterator[Path]:
    for depth in _DEPTHS:
        for pattern in (LINES, "*.json"):
            with suppress(OSError):
                yield from islice(folder.glob(depth + pattern), _MOST_FILES)


def _entry(folder: Path, file: Path, kind: Kind) -> Entry:
    inside = file.relative_to(folder)
    named = inside.parent if kind == "run" else inside
    name = named.as_posix() if named.parts else folder.resolve().name
    digest = hashlib.sha256(os.fsencode(inside)).hexdigest()
    return Entry(digest[:_ID_LENGTH], kind, printable(name), file.stat().st_mtime, file)


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None


@lru_cache(maxsize=_FILES_KEPT)
def _match(file: Path, _stamps: object) -> Contents:
    if (result := load_result(file)) is None:
        raise ValueError(f"{file} is no longer a saved match")
    games = [game for match in matches_in(result) for game in match.games]
    return Contents(games, {}, {}, result._report(is_public=True))


@lru_cache(maxsize=_FILES_KEPT)
def _run(metrics: Path, games: Path, _stamps: object) -> Contents:
    curves: dict[str, Curve] = defaultdict(list)
    for row in _rows(metrics):
        for name, value in row.items():
            curves[name].append((row["iteration"], value))
    return Contents(
        games=list(load_games(games)) if games.exists() else [],
        latest={name: curve[-1][1] for name, curve in curves.items()},
        curves={name: _thinned(curve) for name, curve in curves.items()},
        report=None,
    )


def _rows(metrics: Path) -> Iterator[dict[str, float]]:
    """The numbers of each iteration."""
    for row in read_history(metrics.parent):
        if is_number(row["iteration"]):
            yield {name: float(value) for name, value in row.items() if is_number(value)}


def _thinned(curve: Curve) -> Curve:
    """At most `MOST_POINTS` points, each the mean of a stretch, placed at the stretch's end."""
    step = math.ceil(len(curve) / MOST_POINTS)
    stretches = (curve[start : start + step] for start in range(0, len(curve), step))
    return [(points[-1][0], fmean(value for _, value in points)) for points in stretches]
