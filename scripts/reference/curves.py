"""Train each reference run with three seeds, draw their learning curves, and print the results.

python scripts/reference/curves.py [--workers 2] [--logs runs/curves] [--out docs/learning.png]

A run whose log is in `--logs` is not trained again, so a stopped command goes on where it was.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from hexenv.atomic import replacing
from hexenv.evaluation import Evaluation

SCRIPTS = Path(__file__).parents[1]
SEEDS = (0, 1, 2)
COLOURS = {"PPO": "C0", "DQN": "C1", "MaskablePPO": "C2"}
POINT = re.compile(r"([\d,]+) steps, (\d+) CPU s: won \S+ of (\d+) .* drew (\d+), lost (\d+)")


class Experiment(NamedTuple):
    task: str
    method: str
    command: str  # `{folder}` is one that is removed afterwards.

    def log(self, logs: Path, seed: int) -> Path:
        return logs / f"{self.task}-{self.method}-{seed}.log"


class Point(NamedTuple):
    steps: int
    cpu_seconds: int
    result: Evaluation


EXPERIMENTS = [
    Experiment("HexConnect6-Small-v0", "PPO", "reference/ppo.py"),
    Experiment("HexConnect6-Small-v0", "DQN", "reference/dqn.py"),
    Experiment("HexConnect6-Puzzle-v0", "PPO", "reference/ppo.py --env HexConnect6-Puzzle-v0"),
    Experiment("HexConnect6-v0", "MaskablePPO", "train_ppo.py --curve 10 --run-dir {folder}"),
]


def train(experiment: Experiment, seed: int, log: Path) -> None:
    """The log is written when the run has ended, and not before."""
    with tempfile.TemporaryDirectory() as folder:
        script, *flags = (word.format(folder=folder) for word in experiment.command.split())
        command = [sys.executable, str(SCRIPTS / script), *flags, f"--seed={seed}"]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    with replacing(log) as file:
        file.write(done.stdout)
    print(f"Wrote {log}", flush=True)


def curve_in(log: Path) -> list[Point]:
    points = []
    for found in POINT.findall(log.read_text()):
        steps, seconds, games, draws, losses = (int(each.replace(",", "")) for each in found)
        points.append(Point(steps, seconds, Evaluation(games - draws - losses, draws, losses)))
    if not points:
        sys.exit(f"error: {log} holds no evaluation: remove it to train that run again")
    return points


def draw(axes: Axes, method: str, curves: list[list[Point]]) -> None:
    """A line for each seed, in the band of its 95% interval."""
    for index, curve in enumerate(curves):
        steps, colour = [point.steps for point in curve], COLOURS[method]
        rates = [point.result.win_rate for point in curve]
        low, high = zip(*(point.result.interval for point in curve), strict=True)
        axes.plot(steps, rates, color=colour, linewidth=1.2, label=None if index else method)
        axes.fill_between(steps, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.set(xlabel="Env steps", ylim=(0, 1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(True, alpha=0.3)
    axes.legend(loc="lower right")


def report(logs: Path, out: Path) -> None:
    tasks = list(dict.fromkeys(experiment.task for experiment in EXPERIMENTS))
    figure = Figure((3.6 * len(tasks), 3.2), layout="constrained")
    panels = figure.subplots(1, len(tasks), sharey=True, squeeze=False)[0]
    panels[0].set_ylabel("Won or solved")
    for experiment in EXPERIMENTS:
        curves = [curve_in(experiment.log(logs, seed)) for seed in SEEDS]
        axes = panels[tasks.index(experiment.task)]
        axes.set_title(experiment.task)
        draw(axes, experiment.method, curves)
        print(f"{experiment.method} on {experiment.task}")
        for seed, (*_, (steps, seconds, result)) in zip(SEEDS, curves, strict=True):
            print(f"  seed {seed}, {steps:,} steps, {seconds} CPU s: {result}")
    figure.savefig(out, dpi=100)
    print(f"Drew {out}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Redraw the learning curves.")
    parser.add_argument("--workers", type=int, default=2, help="runs at once, of a thread each")
    parser.add_argument("--logs", type=Path, default=Path("runs/curves"))
    parser.add_argument("--out", type=Path, default=SCRIPTS.parent / "docs/learning.png")
    args = parser.parse_args()
    if args.workers < 1:
        parser.error("--workers must be at least 1")
    args.logs.mkdir(parents=True, exist_ok=True)
    runs = [(each, seed, each.log(args.logs, seed)) for seed in SEEDS for each in EXPERIMENTS]
    missing = [(each, seed, log) for each, seed, log in runs if not log.exists()]
    print(f"Training {len(missing)} of {len(runs)} runs", flush=True)
    with ThreadPoolExecutor(args.workers) as pool:
        list(pool.map(lambda run: train(*run), missing))  # A failure cancels those that wait.
    report(args.logs, args.out)


if __name__ == "__main__":
    main()
