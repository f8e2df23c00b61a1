"""What is measured in each iteration, and where it goes: JSON Lines, TensorBoard and a plot."""

# mypy: disable-error-code="import-untyped"
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from agents.train.episode import HEURISTIC, Episode
from agents.train.state import Metrics
from hexenv.atomic import replacing, write_atomically

LINES, EVENTS = "metrics.jsonl", "tensorboard"

_EVENTS_VERSION = "brain.Event:2"

_PANELS: dict[str, Sequence[str]] = {
    "Policy loss": ("policy_loss", "target_entropy"),
    "Other losses": (),
    "Rating": ("elo", "elo_generations"),
    "Stones in a game": ("game_length",),
}
_PLOT_INCHES = 11.2, 7.2
_PLOT_MARGINS = {"left": 0.06, "right": 0.98, "top": 0.95, "bottom": 0.08, "wspace": 0.14}
_MOST_DOTS = 40


def game_metrics(episodes: Sequence[Episode], max_stones: int) -> Metrics:
    counts = {"games": len(episodes), "positions": sum(map(len, episodes))}
    if not counts["positions"]:
        return counts
    policy = np.concatenate([episode.policy for episode in episodes]).astype(float)
    level = [episode for episode in episodes if episode.opponent != HEURISTIC]
    winners = [episode.winner for episode in level if episode.winner is not None]
    return {
        **counts,
        "game_length": fmean(len(episode.moves) for episode in episodes),
        "cut_off_share": fmean(
            episode.winner is None and len(episode.moves) == max_stones for episode in episodes
        ),
        "repeated_share": 1 - len({each.moves.tobytes() for each in episodes}) / len(episodes),
        "target_entropy": float(-(policy * np.log(policy)).sum()) / counts["positions"],
        **({"player_0_share": 1 - fmean(winners)} if winners else {}),
    }


def mean_metrics(steps: Sequence[dict[str, float]]) -> Metrics:
    """Each metric's mean over the steps that have it."""
    names = dict.fromkeys(name for step in steps for name in step)
    return {name: fmean(step[name] for step in steps if name in step) for name in names}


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


def draw_progress(path: Path, history: Sequence[Metrics]) -> None:
    """A picture of the losses and the rating. A network's own losses join the value's."""
    figure = Figure(_PLOT_INCHES)
    losses = {name for row in history for name in row if name.endswith("_loss")}
    panels = _PANELS | {"Other losses": sorted(losses - {"policy_loss"})}
    grid = figure.subplots(2, 2, sharex=True, gridspec_kw=_PLOT_MARGINS)
    for axes, (title, names) in zip(grid.flat, panels.items(), strict=True):
        for name in names:
            if points := [(row["iteration"], row[name]) for row in history if name in row]:
                marker = "." if len(points) <= _MOST_DOTS else ""
                axes.plot(*zip(*points, strict=True), marker=marker, label=name)
        axes.set_title(title if axes.lines else f"{title}: nothing measured yet", loc="left")
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
    grid[1, 0].xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.supxlabel("iteration")
    with replacing(path) as file:
        figure.savefig(file, format="png")
