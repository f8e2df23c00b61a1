"""What the `--runs` folder holds: training runs, with their metrics, and saved arena results."""

import hashlib
import io
import math
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from agents.arena.referee import SIX, STONE_LIMIT
from agents.arena.standings import kind_of, load_result, matches_in
from agents.train.history import LINES, is_number, read_history
from hexenv import Record
from hexenv.records.loading import read_stream
from hexenv.records.matches import without_folders
from hexenv.render import printable

Kind = Literal["run", "match"]
Curve = list[tuple[float, float]]
Stamp = tuple[int, ...] | None

MOST_POINTS = 300  # in a curve
PROOF = "proof"  # why a sample game ended, beside the arena's reasons
_GAMES, _LOCK = "games.jsonl", ".lock"
_DEPTHS = ("", "*/", "*/*/")
_MOST_FILES = 2_000  # of each kind, at each depth
_ID_LENGTH = 16
_FILES_KEPT = 4


@dataclass(frozen=True)
class Metrics:
    """A run's, by name. A `fault` says what could not be read, and names no folder."""

    latest: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    fault: str | None = None


@dataclass(frozen=True)
class Games:
    """Those before any `fault`, in the order that `--game` counts. A match's have a `report`."""

    records: list[Record] = field(default_factory=list)
    fault: str | None = None
    report: str | None = None
    is_unfinished: bool = False


@dataclass(frozen=True)
class Entry:
    """A run, whose `file` is its metrics, or a match. The id says nothing about the path.

    Each file is read on its own, and again only when it has changed.
    """

    id: str
    kind: Kind
    name: str
    updated: float
    file: Path

    def is_live(self) -> bool:
        """Whether a trainer holds the folder."""
        return self.kind == "run" and _is_locked(self.file.with_name(_LOCK))

    def metrics(self) -> Metrics:
        return _metrics(self.file, _stamp(self.file)) if self.kind == "run" else Metrics()

    def games(self) -> Games:
        if self.kind == "match":
            return _match(self.file, _stamp(self.file))
        file = self.file.with_name(_GAMES)
        return _sample_games(file, _stamp(file))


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
    updated = file.stat().st_mtime
    if kind == "run":
        with suppress(OSError):
            updated = max(updated, file.with_name(_GAMES).stat().st_mtime)
    return Entry(digest[:_ID_LENGTH], kind, printable(name), updated, file)


def _is_locked(file: Path) -> bool:
    try:
        if file.is_file():
            _try_lock(file)
    except OSError as error:
        return isinstance(error, BlockingIOError | Timeout)
    return False


def _try_lock(file: Path) -> None:
    """A shared lock needs no right to write, and two who ask do not see each other."""
    if sys.platform == "win32":
        with FileLock(file, timeout=0):
            return
    import fcntl

    with file.open("rb") as opened:
        fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _stamp(file: Path) -> Stamp:
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


def _fault(file: Path, error: Exception) -> str:
    cause = error.strerror if isinstance(error, OSError) else str(error).rpartition(f"{file}: ")[2]
    return printable(f"{file.name} cannot be read: {without_folders(cause or '')}")


@lru_cache(maxsize=_FILES_KEPT)
def _match(file: Path, _stamp: Stamp) -> Games:
    try:
        if (result := load_result(file)) is None:
            raise ValueError("it is no longer a saved match")
    except (OSError, ValueError) as error:
        return Games(fault=_fault(file, error))
    records = [game for match in matches_in(result) for game in match.games]
    return Games(records, report=result._report(is_public=True), is_unfinished=result.interrupted)


@lru_cache(maxsize=_FILES_KEPT)
def _sample_games(file: Path, _stamp: Stamp) -> Games:
    content = b""
    try:
        content = file.read_bytes() if file.is_file() else b""
        return Games(_samples_in(content))
    except (OSError, ValueError) as error:
        return Games(_before_the_fault(content), _fault(file, error))


def _before_the_fault(content: bytes) -> list[Record]:
    """Each line is read alone, since the reader looks ahead and may meet the fault early."""
    records: list[Record] = []
    with suppress(ValueError):
        for line in content.splitlines():
            records += _samples_in(line)
    return records


def _samples_in(content: bytes) -> list[Record]:
    records = list(read_stream(io.BufferedReader(io.BytesIO(content))))
    for record in records:
        record.metadata.setdefault("reason", _reason(record))
    return records


def _reason(record: Record) -> str:
    """Self-play stops short of a six only at a proof, or where it runs out of stones."""
    if record.winner is None:
        return STONE_LIMIT
    return PROOF if record.game().winner is None else SIX


@lru_cache(maxsize=_FILES_KEPT)
def _metrics(file: Path, _stamp: Stamp) -> Metrics:
    try:
        *lines, _being_written = file.read_bytes().split(b"\n")
        rows = [row for row in read_history(file.parent) if is_number(row["iteration"])]
    except OSError as error:
        return Metrics(fault=_fault(file, error))
    curves: dict[str, Curve] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            if is_number(value):
                curves[printable(name)].append((float(row["iteration"]), float(value)))
    damaged = sum(1 for line in lines if line.strip()) - len(rows)
    return Metrics(
        latest={name: curve[-1][1] for name, curve in curves.items()},
        curves={name: _thinned(curve) for name, curve in curves.items()},
        fault=f"{file.name} is damaged in {damaged:,} of its lines" if damaged > 0 else None,
    )


def _thinned(curve: Curve) -> Curve:
    """At most `MOST_POINTS` points, each the mean of a stretch, placed at the stretch's end."""
    step = math.ceil(len(curve) / MOST_POINTS)
    stretches = (curve[start : start + step] for start in range(0, len(curve), step))
    return [(each[-1][0], sum(value / len(each) for _, value in each)) for each in stretches]
