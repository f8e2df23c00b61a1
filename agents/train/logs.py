"""Metrics on disk, as JSON Lines and for TensorBoard."""
# mypy: disable-error-code="import-untyped"

import json
import time
from contextlib import suppress
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from agents.train.state import Metrics
from hexenv.atomic import write_atomically

LINES, EVENTS = "metrics.jsonl", "tensorboard"

_EVENTS_VERSION = "brain.Event:2"


class MetricsLog:
    """Continues after iteration `last`. What a killed run logged beyond that is dropped.

    Writes are direct, with no thread of their own, so that a full disk is the caller's error.
    """

    def __init__(self, folder: Path, last: int) -> None:
        self._lines = folder / LINES
        self._events = folder / EVENTS / f"events.out.tfevents.{time.time_ns()}"
        self.history = [row for row in _read(self._lines) if row["iteration"] <= last]
        write_atomically(self._lines, map(_line, self.history))
        self._events.parent.mkdir(exist_ok=True)
        self._write_event(Event(file_version=_EVENTS_VERSION))
        self._write_event(Event(step=last + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, metrics: Metrics) -> None:
        self.history.append(metrics)
        with self._lines.open("a", encoding="utf-8", newline="\n") as file:
            file.write(_line(metrics))
        values = [
            Summary.Value(tag=name, simple_value=value)
            for name, value in metrics.items()
            if isinstance(value, int | float)
        ]
        self._write_event(Event(step=metrics["iteration"], summary=Summary(value=values)))

    def _write_event(self, event: Event) -> None:
        event.wall_time = time.time()
        with self._events.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())


def _line(metrics: Metrics) -> str:
    return json.dumps(metrics, allow_nan=False) + "\n"


def _read(path: Path) -> list[Metrics]:
    """The lines that are whole."""
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError):
            rows.append(json.loads(line))
    return [row for row in rows if isinstance(row, dict) and type(row.get("iteration")) is int]
