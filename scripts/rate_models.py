"""Measure models' Elo on the zoo's scale: 200 simulations a stone, with `heuristic` at 1000.

    python scripts/rate_models.py champion hexnet runs/hex-line --games 100 --workers 2

The models play a round robin with one another and with a ladder of rungs. A sweep shows only that
a gap is wide, so a model gets a rating only if closer matches link it to the heuristic.
"""

import argparse
import re
from itertools import combinations

from agents import round_robin
from agents.arena import RoundRobinResult
from agents.loading import SHIPPED

SIMS = 200
ANCHOR, ANCHOR_ELO = "heuristic", 1000
RUNGS = (
    "heuristic:epsilon=0.2",
    *(f"alphabeta:depth={depth}" for depth in (2, 4)),
    *(f"orca:level={level}" for level in (1, 2, 3, 4)),
    "orca:sims=24",  # Level 4 sweeps level 3.
)
SWEEP = 0.05  # A score this close to 0 or 1 links nothing.

_BUDGET = re.compile(r"[:,]\s*(sims|time|level)\s*=")
_OPTIONS = re.compile(r":\s*\w+\s*=")


def at_fixed_sims(model: str) -> str:
    """The spec for a shipped model's name, a model's path, or a spec of the tree search."""
    if budget := _BUDGET.search(model):
        raise ValueError(f"{model} sets {budget[1]}, but the scale is for {SIMS} simulations")
    spec = f"orca:model={model}" if model in SHIPPED else model
    return f"{spec}{',' if _OPTIONS.search(spec) else ':'}sims={SIMS}"


def linked(result: RoundRobinResult) -> set[int]:
    """The bots that a chain of matches, none of them a sweep, joins to the first."""
    pairs = zip(combinations(range(len(result.names)), 2), result.matches, strict=True)
    links = [set(pair) for pair, match in pairs if SWEEP < match.score < 1 - SWEEP]
    reached = {0}
    for _ in result.names:
        reached = reached.union(*(link for link in links if link & reached))
    return reached


def report(result: RoundRobinResult) -> list[str]:
    """The table's lines, with the first bot as the anchor."""
    ratings, rated = result.ratings, {result.names[bot] for bot in linked(result)}
    shift = ANCHOR_ELO - next(row.elo for row in ratings if row.name == result.names[0])
    lines = ["| Bot | Elo | 95% margin, against the field | Score | Games |", "|---" * 5 + "|"]
    for row in ratings:
        figures = f"{row.elo + shift:.0f} | ±{row.elo_interval[1] - row.elo:.0f}"
        figures = figures if row.name in rated else "rests on sweeps | add a --rung"
        lines.append(f"| `{row.name}` | {figures} | {row.score:.0%} | {row.games} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("models", nargs="+", help="shipped names, paths, or specs of the search")
    parser.add_argument("--rung", action="append", default=[], help="one more spec in the ladder")
    parser.add_argument("--games", type=int, default=100, help="for each pairing")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="save the round robin, and each game as it ends")
    parser.add_argument("--resume", action="store_true", help="go on with the one in --out")
    options = parser.parse_args()
    try:
        bots = dict.fromkeys([ANCHOR, *RUNGS, *options.rung, *map(at_fixed_sims, options.models)])
        result = round_robin(
            list(bots),
            options.games,
            seed=options.seed,
            workers=options.workers,
            out=options.out,
            resume=options.resume,
        )
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))
    if result.interrupted:
        parser.exit(1, "The round robin was cut short, so it rates nothing.\n")
    if forfeited := [match.names for match in result.matches if any(match.forfeits)]:
        parser.exit(
            1, f"Games were forfeited in {' v '.join(forfeited[0])}, so it rates nothing.\n"
        )
    print("", *report(result), sep="\n")


if __name__ == "__main__":
    main()
