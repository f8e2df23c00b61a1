"""Holds the ratings that runs gave their checkpoints against a round robin among those.

python scripts/benchmarks/trainer_elo.py RUN... [--games 20] [--workers 2]

Every checkpoint that has an `elo` plays, with the search that it was rated with.
"""

import argparse
from pathlib import Path
from statistics import correlation

import numpy as np

from agents import round_robin
from agents.checkpoints import list_checkpoints, load_checkpoint
from agents.train.history import read_history
from agents.train.resolve import resolve
from agents.train.state import Metrics

FEWEST_CHECKPOINTS = 3


def rated_checkpoints(run: Path) -> dict[str, Metrics]:
    """For each, its spec, and the metrics of its iteration."""
    rated = {row["iteration"]: row for row in read_history(run) if "elo" in row}
    nodes, found = resolve({"run_dir": run}).solver_nodes, {}
    for path in list_checkpoints(run):
        if row := rated.get(load_checkpoint(path).metadata["iteration"]):
            spec = f"{path}:sims={row['elo_sims']},solver_nodes={nodes}"
            found[spec] = row | {"name": f"{run.name} {row['iteration']}"}
    return found


def ranks(values: list[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return ((ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2).tolist()


def report(rows: list[Metrics], truth: list[float]) -> None:
    """The round robin's Elo has no origin, so it is given the mean of the trainer's."""
    truth = (np.mean([row["elo"] for row in rows]) + truth - np.mean(truth)).tolist()
    print(f"{'checkpoint':20} round robin    elo  95% interval  blend")
    for elo, row in sorted(zip(truth, rows, strict=True), key=lambda pair: pair[0]):
        low, high, blend = (row.get(name, np.nan) for name in ("elo_low", "elo_high", "elo_blend"))
        print(
            f"{row['name']:20} {elo:11.0f} {row['elo']:6.0f} {low:5.0f} to {high:4.0f} {blend:6.0f}"
        )
    print(f"{len(rows)} checkpoints, which span {np.ptp(truth):.0f} Elo")
    for name in ("elo", "elo_blend"):
        if all(name in row for row in rows):
            spearman = correlation(ranks([row[name] for row in rows]), ranks(truth))
            print(f"rank correlation of {name}: {spearman:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="The trainer's Elo against a round robin.")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    parser.add_argument("--games", type=int, default=20, help="Between every two checkpoints.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    rows = {spec: row for run in options.runs for spec, row in rated_checkpoints(run).items()}
    if len(rows) < FEWEST_CHECKPOINTS:
        parser.error(f"it takes {FEWEST_CHECKPOINTS} checkpoints with an elo, not {len(rows)}")
    result = round_robin(
        list(rows), options.games, seed=options.seed, workers=options.workers, verbose=False
    )
    fitted = {rating.name: rating.elo for rating in result.ratings}
    report(list(rows.values()), [fitted[name] for name in result.names])


if __name__ == "__main__":
    main()
