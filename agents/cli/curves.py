"""Strength against compute: the ratings that runs gave themselves on the ladder, as a plot."""

import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.arena.ladder import SCALE
from agents.arena.rungs import ANCHOR, RUNGS, VERSION
from agents.train.history import LINES, is_number, read_history
from agents.train.state import Metrics
from hexenv import checks
from hexenv.atomic import replacing
from hexenv.render import printable

SIGNATURES = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}

_COMPUTE = {"cpu_seconds": "CPU seconds", "simulations": "Simulations"}
_NEEDED = ("iteration", *_COMPUTE, "elo")
_OPTIONAL = ("elo_low", "elo_high", "elo_sims")
_LANDMARKS = {
    "random": RUNGS[0].elo,
    "heuristic": ANCHOR.elo,
    "champion-1": max(rung.elo for rung in RUNGS if "champion-1" in rung.spec),
}
_INCHES, _DOTS_PER_INCH = (10, 4.4), 150


class Curve(NamedTuple):
    """A run's iterations that have a rating on this ladder, and their compute."""

    name: str
    points: list[Metrics]

    def band(self) -> np.ndarray:
        """Each point's 95% interval."""
        ends = [(at.get("elo_low", -math.inf), at.get("elo_high", math.inf)) for at in self.points]
        return np.array(ends)

    @property
    def label(self) -> str:
        """With the simulations that it was rated at, which runs need not share."""
        sims = sorted({point["elo_sims"] for point in self.points if "elo_sims" in point})
        name = printable(self.name).replace("$", r"\$")
        return f"{name}, at {' or '.join(map(str, sims))} simulations" if sims else name


def curves_of(runs: Sequence[Path]) -> list[Curve]:
    """Each is named by as much of its path as tells it from the others."""
    paths = [run.resolve() for run in runs]
    shared = os.path.commonpath([path.parent for path in paths])
    names = (path.relative_to(shared).as_posix() for path in paths)
    return [Curve(name, _points(run)) for name, run in zip(names, runs, strict=True)]


def _points(run: Path) -> list[Metrics]:
    if not (run / LINES).is_file():
        raise ValueError(f"--plot takes run folders, and there is no {run / LINES}")
    rows = read_history(run)
    rated = [row for row in rows if "ladder" in row]
    points = [
        {name: row[name] for name in (*_NEEDED, *_OPTIONAL) if is_number(row.get(name))}
        for row in rated
        if row["ladder"] == VERSION
    ]
    points = [point for point in points if point.keys() >= set(_NEEDED)]
    if not points:
        hint = f"Rate its newest checkpoint with: hexenv rate {run}"
        raise ValueError(f"cannot plot {run}: {_lack(rows)}. {hint}")
    if left_out := len(rated) - len(points):
        why = f"not on ladder {VERSION}, or lack their compute"
        warnings.warn(f"left out {left_out} of the ratings of {run}: they are {why}", stacklevel=1)
    return points


def _lack(rows: list[Metrics]) -> str:
    """Why none of a run's rows can be drawn."""
    if rows and not any("cpu_seconds" in row for row in rows):
        return "release 1 began it, which counted no compute, and rated on another scale"
    if not any("ladder" in row for row in rows):
        return "it has no rating on the ladder, as when it is young, bounded or rates no games"
    return f"it has no whole rating on ladder {VERSION}"


def format_of(path: Path) -> str:
    if (kind := path.suffix.lower().removeprefix(".")) not in SIGNATURES:
        raise ValueError(f"cannot write {path}: a plot's name ends in .png, .svg or .pdf")
    return kind


def draw_curves(path: Path, curves: Sequence[Curve]) -> None:
    """A panel for each measure of compute."""
    with checks.extra("train", "a plot"):
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter

    figure = Figure(_INCHES, _DOTS_PER_INCH, layout="constrained")
    panels = figure.subplots(1, len(_COMPUTE), sharey=True)
    for axes, (measure, title) in zip(panels, _COMPUTE.items(), strict=True):
        lines = [_draw_curve(axes, curve, measure) for curve in curves]
        axes.set_xlabel(title)
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        _draw_landmarks(axes)
    panels[0].set_ylabel(f"Elo on ladder {VERSION}, with 95% intervals")
    labels = [curve.label for curve in curves]
    figure.legend(lines, labels, loc="outside upper center", ncols=2, frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format=format_of(path))


def _draw_curve(axes: Any, curve: Curve, measure: str) -> Any:
    compute = [point[measure] for point in curve.points]
    (line,) = axes.plot(compute, [point["elo"] for point in curve.points], marker=".")
    band = curve.band().clip(*SCALE).T
    axes.fill_between(compute, *band, color=line.get_color(), alpha=0.2)
    if len(compute) == 1:  # A band would have no width.
        axes.vlines(compute, *band, color=line.get_color(), alpha=0.4)
    return line


def _draw_landmarks(axes: Any) -> None:
    """Those that lie among the curves."""
    low, high = axes.get_ylim()
    for name, elo in _LANDMARKS.items():
        if low < elo < high:
            axes.axhline(elo, color="grey", linestyle=":")
            place = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "bottom"}
            axes.text(0.99, elo, name, color="grey", **place)
