"""What is measured in each iteration, and where it goes: JSON Lines, TensorBoard and a plot."""

# mypy: disable-error-code="import-untyped"
import json
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from agents.train.episode import HEURISTIC, Episode
from agents.train.history import LINES, current_names, read_history
from agents.train.state import Metrics
from hexenv.atomic import replacing, write_atomically

EVENTS = "tensorboard"

_EVENTS_FILE = "events.out.tfevents.{}"
_EVENTS_VERSION = "brain.Event:2"

_PANELS: dict[str, Sequence[str]] = {
    "Policy loss": ("policy_loss", "target_entropy"),
    "Other losses": (),
    "Stones in a game": ("game_length",),
    "Elo on the ladder": ("elo",),
    "The blend": ("elo_blend", "elo_generations"),
    "Positions a second": ("positions_per_second",),
}
_PLOT_INCHES = 13.5, 7.2
_PLOT_MARGINS = {"left": 0.05, "right": 0.98, "top": 0.95, "bottom": 0.08, "wspace": 0.18}
_MOST_DOTS = 40


def game_metrics(episodes: Sequence[Episode], max_stones: int) -> Metrics:
    counts = {"games": len(episodes), "positions": sum(map(len, episodes))}
    if not counts["positions"]:
        return counts
    policy = np.concatenate([episode.policy for episode in episodes]).astype(float)
    level = [episode for episode in episodes if episode.opponent != HEURISTIC]
    winners = [episode.winner for episode in level if episode.winner is not None]
    drawn = fmean(episode.is_drawn for episode in episodes)
    return {
        **counts,
        "game_length": fmean(len(episode.moves) for episode in episodes),
        "cut_off_share": fmean(
            each.winner is None and len(each.moves) == max_stones and not each.is_drawn
            for each in episodes
        ),
        "repeated_share": 1 - len({each.moves.tobytes() for each in episodes}) / len(episodes),
        "target_entropy": float(-(policy * np.log(policy)).sum()) / counts["positions"],
        **({"drawn_share": drawn} if episodes[0].board_radius else {}),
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
        self._events = folder / EVENTS / _EVENTS_FILE.format(time.time_ns())
        history = read_history(folder)
        self.history = [row for row in history if row["iteration"] <= last]
        if any("elo_blend" in row and "cpu_seconds" not in row for row in history):
            for path in self._events.parent.glob(_EVENTS_FILE.format("*")):
                _rename_old_tags(path)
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


def _rename_old_tags(path: Path) -> None:
    """TensorBoard would draw release 1's `elo` and the ladder's as one curve."""
    stored, records = list(RawEventFileLoader(str(path)).Load()), []
    for event in map(Event.FromString, stored):
        values = event.summary.value
        for value, name in zip(values, current_names([each.tag for each in values]), strict=True):
            value.tag = name
        records.append(event.SerializeToString())
    if records != stored:
        with replacing(path) as file:
            for record in records:
                RecordWriter(file).write(record)


def draw_progress(path: Path, history: Sequence[Metrics]) -> None:
    """A picture of the losses and the ratings. A network's own losses join the value's."""
    figure = Figure(_PLOT_INCHES)
    losses = {name for row in history for name in row if name.endswith("_loss")}
    panels = _PANELS | {"Other losses": sorted(losses - {"policy_loss"})}
    grid = figure.subplots(2, 3, sharex=True, gridspec_kw=_PLOT_MARGINS)
    for axes, (title, names) in zip(grid.flat, panels.items(), strict=True):
        for name in names:
            if points := [(row["iteration"], row[name]) for row in history if name in row]:
                marker = "." if len(points) <= _MOST_DOTS else ""
                axes.plot(*zip(*points, strict=True), marker=marker, label=name)
        if "elo" in names:
            _draw_intervals(axes, history)
        axes.set_title(title if axes.lines else f"{title}: not measured", loc="left")
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
    grid[1, 0].xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.supxlabel("iteration")
    with replacing(path) as file:
        figure.savefig(file, format="png")


def _draw_intervals(axes: Axes, history: Sequence[Metrics]) -> None:
    names = "iteration", "elo_low", "elo_high"
    if bars := [[row[name] for name in names] for row in history if row.keys() >= {*names}]:
        axes.vlines(*np.transpose(bars), alpha=0.3, linewidth=4, label="95% interval")
