"""Trains `fast` by two recipes for the same CPU time, and plays each against the heuristic.

python scripts/benchmarks/recipes.py FOLDER [--cpu-minutes 11] [--games 200] [--filters 16]

Both are the `cpu` preset, but for the search at the root and the replay buffer's priorities.
Against each other, such young networks only draw.
"""

import argparse
from pathlib import Path
from typing import Any

from agents import Arena
from agents.train import Observer, OrcaTrainer
from agents.train.history import read_history

COMMON: dict[str, Any] = {
    "preset": "cpu",
    "mcts_sims": 16,
    "blend_warmup": 10,
    "elo_every": 0,
    "num_workers": 1,
}
RECIPES: dict[str, dict[str, Any]] = {
    "gumbel-flat": {},
    "puct-by-length": {
        "gumbel": False,
        "use_length_priority": True,
        "blocking_priority_boost": 3.0,
        "survival_priority_boost": 2.0,
    },
}
SEARCH = "sims=4,solver_nodes=0"
MAX_STONES = 120


def cpu_seconds(run: Path) -> float:
    """Those after the first iteration, which may have compiled the kernels."""
    rows = read_history(run)
    return rows[-1]["cpu_seconds"] - rows[0]["cpu_seconds"] if rows else 0.0


class Until(Observer):
    def __init__(self, run: Path, seconds: float) -> None:
        self._run, self._seconds = run, seconds
        self.on_iteration_complete({})

    def on_iteration_complete(self, metrics: dict[str, Any]) -> None:
        self._is_spent = cpu_seconds(self._run) >= self._seconds

    def should_stop(self) -> bool:
        return self._is_spent


def main() -> None:
    parser = argparse.ArgumentParser(description="Two training recipes at equal CPU time.")
    parser.add_argument("folder", type=Path, help="For the runs and the matches, which go on.")
    parser.add_argument("--cpu-minutes", type=float, default=11)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--filters", type=int, help="Fewer let it play more games in its time.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=RECIPES, help="Train this one, and play no match.")
    options = parser.parse_args()
    runs = {name: options.folder / name for name in RECIPES if options.only in (None, name)}
    for name, run in runs.items():
        chosen: dict[str, Any] = {
            "run_dir": run,
            "seed": options.seed,
            "device": "cpu",
            "filters": options.filters,
            "checkpoint_every": 1,
        }
        observer = Until(run, 60 * options.cpu_minutes)
        result = OrcaTrainer(observer=observer, **COMMON, **RECIPES[name], **chosen).run()
        print(f"{name}: {result.games:,} games in {cpu_seconds(run):.0f} CPU seconds", flush=True)
    if not options.only:
        for name, run in runs.items():
            out = options.folder / f"{name}-{options.cpu_minutes:g}.json"
            rules = {"max_stones": MAX_STONES, "out": out, "resume": out.exists()}
            Arena(f"{run}:{SEARCH}", "heuristic", options.games, seed=options.seed, **rules).play()


if __name__ == "__main__":
    main()
