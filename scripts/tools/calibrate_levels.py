"""Measure the levels, and set their ratings beside those in `agents/levels.py`.

    python scripts/tools/calibrate_levels.py --workers 2
    python scripts/tools/calibrate_levels.py --elo 1000 1800 2600

Each level plays the one below it, and is rated on the ladder. With `--elo`, `orca:elo=N` is rated.
"""

import argparse
from collections.abc import Iterator

from agents import Arena, rate
from agents.levels import LEVELS


def rated(spec: str, elo: int, options: argparse.Namespace) -> str:
    rating = rate(spec, seed=options.seed, workers=options.workers, guess=elo)
    low, high = rating.elo_interval
    return f"| `{spec}` | {elo} | {rating.elo:.0f} ({low:.0f} to {high:.0f}), {rating.total_games}"


def against_lower(number: int, options: argparse.Namespace) -> str:
    if number == LEVELS[0].number:
        return "|"
    upper, lower = f"orca:level={number}", f"orca:level={number - 1}"
    arena = Arena(upper, lower, options.games, seed=options.seed, workers=options.workers)
    result = arena.play(verbose=False)
    (wins, losses), (low, high) = result.wins, result.score_interval
    return f"{wins}, {result.draws}, {losses} | {result.score:.1%} ({low:.1%} to {high:.1%})"


def table(options: argparse.Namespace) -> Iterator[str]:
    if options.elo:
        yield "| Spec | Elo | Rated, and games |\n|---|---|---|"
        yield from (f"{rated(f'orca:elo={elo}', elo, options)} |" for elo in options.elo)
        return
    yield "| Spec | Elo | Rated, and games | Won, drawn, lost against the one below | Score |"
    yield "|---" * 5 + "|"
    for level in LEVELS:
        rating = rated(f"orca:level={level.number}", level.strength.elo, options)
        yield f"{rating} | {against_lower(level.number, options)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--elo", type=int, nargs="+", help="rate these, in place of the levels")
    parser.add_argument("--games", type=int, default=200, help="against the level below")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1)
    for line in table(parser.parse_args()):
        print(line, flush=True)


if __name__ == "__main__":
    main()
