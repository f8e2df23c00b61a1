"""Measure the ladder's ratings, and set them beside those in `agents/arena/rungs.py`.

    python scripts/tools/calibrate_ladder.py --folder build/ladder --workers 2
    python scripts/tools/calibrate_ladder.py --check --seed 1

Each rung plays the one below it on the ladder's openings, and the gaps are added up from the
anchor. With `--check`, each rung is rated as any policy would be.
"""

import argparse
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from agents import Arena, ArenaResult, rate
from agents.arena.rungs import ANCHOR, RUNGS, Rung, ladder_settings
from hexenv.policies.grammar import Spec

SEED = 1000
GAMES_BY_MODEL_AND_SIMS = {
    "": {0: 2000},
    "champion-1": {1: 600, 4: 400, 14: 300, 35: 200, 84: 140, 40: 140, 64: 120, 110: 100},
    "champion-2": {56: 200, 100: 200, 180: 140, 320: 100},
}


def match(upper: Rung, lower: Rung, options: argparse.Namespace) -> ArenaResult:
    search = Spec.parse(upper.spec).options
    games = GAMES_BY_MODEL_AND_SIMS[search.get("model", "")][int(search.get("sims", 0))]
    name = re.sub(r"[^\w.]+", "-", f"{upper.spec} {lower.spec}")
    out = options.folder and options.folder / f"{name}.json"
    settings = vars(ladder_settings(options.seed, games))
    arena = Arena(
        upper.spec, lower.spec, **settings, workers=options.workers, out=out, resume=bool(out)
    )
    if (result := arena.play(verbose=False)).interrupted or any(result.forfeits):
        raise SystemExit(f"A match was cut short, or had forfeits:\n{result}")
    return result


def calibration(options: argparse.Namespace) -> Iterator[str]:
    matches = [match(upper, lower, options) for lower, upper in pairwise(RUNGS)]
    heights = list(accumulate((result.elo for result in matches), initial=0.0))
    shift = ANCHOR.elo - heights[RUNGS.index(ANCHOR)]
    yield "| Rung | Elo | Measured | Won, drawn, lost against the one below | Gap |"
    yield "|---" * 5 + "|"
    for rung, height, result in reversed(list(zip(RUNGS, heights, [None, *matches], strict=True))):
        yield f"| `{rung.spec}` | {rung.elo} | {height + shift:z.0f} | {gap_of(result)} |"


def gap_of(result: ArenaResult | None) -> str:
    if result is None:
        return "|"
    (wins, losses), (low, high) = result.wins, result.elo_interval
    return f"{wins}, {result.draws}, {losses} | {result.elo:.0f} ({low:.0f} to {high:.0f})"


def check(options: argparse.Namespace) -> Iterator[str]:
    """Each rung has a seed of its own, so that their errors are independent."""
    yield "| Rung | Elo | Rated | 95% interval | Games | Holds it |"
    yield "|---" * 6 + "|"
    for place, rung in enumerate(RUNGS):
        rating = rate(rung.spec, seed=options.seed * len(RUNGS) + place, workers=options.workers)
        low, high = rating.elo_interval
        figures = f"{rating.elo:z.0f} | {low:z.0f} to {high:z.0f} | {rating.total_games}"
        holds = "yes" if low <= rung.elo <= high else "no"
        yield f"| `{rung.spec}` | {rung.elo} | {figures} | {holds} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--check", action="store_true", help="rate each rung")
    task.add_argument("--folder", type=Path, help="keep the matches here, and go on with them")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    if options.folder:
        options.folder.mkdir(parents=True, exist_ok=True)
    for line in check(options) if options.check else calibration(options):
        print(line, flush=True)


if __name__ == "__main__":
    main()
