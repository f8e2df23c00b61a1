"""Train the shipped champion from nothing.

    python scripts/train_champion.py runs/champion

It can be stopped at any time, and goes on from there when it is run again. `docs/models.md` says
what each stage is for, and how long it takes.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from agents.checkpoints import list_checkpoints, load_checkpoint, save_checkpoint
from agents.train import OrcaTrainer


class Stage(NamedTuple):
    """Brings a `run` to the iteration `until`. Its options hold until a later stage changes them.

    A new run takes the options and the weights of the stage before: its buffer and its optimiser
    are new. A stage's `opponents` are specs that begin with another run's name.
    """

    run: str
    until: int
    options: dict[str, Any]


DESCRIPTION = "hex-line-2, trained by self-play. The agent that Orca.load() gives."
NETWORK = {"net_config": "hex-line-2", "hidden": 128, "elo_every": 0}
STAGES = (
    Stage("first", 180, {"seed": 0, "games_per_iter": 64, "batch_size": 128, "train_steps": 56}),
    Stage(
        "first",
        310,
        {
            "use_adaptive_lr": False,
            "lr": 0.002,
            "mcts_sims": 64,
            "games_per_iter": 192,
            "games_per_task": 8,
            "batch_size": 256,
            "train_steps": 80,
            "buffer_size": 300_000,
            "weight_average": 300,
            "max_stones": 320,
            "c_puct": 0.5,
            "c_blend_adjacent": 0.0,
            "c_blend_distant": 0.0,
            "heuristic_prob": 0.02,
            "stray_prob": 0.04,
            "checkpoint_every": 20,
        },
    ),
    Stage(
        "second",
        120,
        {"seed": 1, "mcts_sims": 96, "lr": 0.0015, "buffer_size": 500_000, "weight_average": 500},
    ),
    Stage("second", 300, {"mcts_sims": 192, "lr": 0.001, "buffer_size": 700_000}),
    Stage(
        "exploiter",
        30,
        {
            "seed": 2,
            "opponents": ["second:sims=64"],
            "mcts_sims": 96,
            "buffer_size": 150_000,
            "weight_average": 100,
        },
    ),
    Stage(
        "second",
        400,
        {"opponents": ["exploiter:sims=192"], "opponent_prob": 0.15, "varied_stones": 400},
    ),
    Stage("second", 450, {"opponent_prob": 0.05, "lr": 0.0005}),
    Stage("second", 530, {"lr": 0.0002}),
)


def train(run_dir: Path, options: dict[str, Any], until: int, deadline: float | None) -> None:
    """Bring a run to an iteration, unless it is past that. Exits at the deadline or Ctrl-C."""
    if not list_checkpoints(run_dir) or load_checkpoint(run_dir).metadata["iteration"] < until:
        minutes = None if deadline is None else max(deadline - monotonic(), 1) / 60
        result = OrcaTrainer(**options, run_dir=run_dir, iterations=until, minutes=minutes).run()
        if result.iterations < until:
            sys.exit(f"Stopped at iteration {result.iterations} of {run_dir}: run again to go on")


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Train the shipped champion from nothing, in about eight CPU hours. "
        "Run it again to go on after a stop."
    )
    parser.add_argument(
        "folder", type=Path, help="for the runs, and at the end champion.safetensors"
    )
    parser.add_argument("--minutes", type=float, help="stop cleanly after this long")
    parser.add_argument("--workers", type=int, help="self-play threads; by default one a core")
    arguments = parser.parse_args()

    deadline = None if arguments.minutes is None else monotonic() + 60 * arguments.minutes
    options: dict[str, Any] = NETWORK | {"num_workers": arguments.workers}
    by_run: dict[str, dict[str, Any]] = {}
    for stage in STAGES:
        options = by_run[stage.run] = by_run.get(stage.run, options) | stage.options
        if specs := stage.options.get("opponents"):
            options["opponents"] = [str(arguments.folder / spec) for spec in specs]
        train(run_dir := arguments.folder / stage.run, options, stage.until, deadline)
        options = options | {"init_from": str(run_dir)}
    champion = replace(load_checkpoint(run_dir), metadata={"description": DESCRIPTION}, extra={})
    save_checkpoint(arguments.folder / "champion.safetensors", champion)


if __name__ == "__main__":
    main()
