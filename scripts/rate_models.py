"""Measure models' Elo as the zoo lists it: on the ladder, at 200 simulations a stone.

python scripts/rate_models.py champion hexnet runs/hex-line-2 --workers 2
"""

import argparse
from dataclasses import replace

from agents import rate
from agents.loading import SHIPPED
from hexenv.policies.grammar import Spec

SIMS = 200
BUDGETS = ("sims", "time", "level", "elo")


def at_fixed_sims(model: str) -> str:
    """The spec for a shipped model's name, a model's path, or a spec of the tree search."""
    spec = Spec.parse(f"orca:model={model}" if model in SHIPPED else model)
    if budget := next((name for name in BUDGETS if name in spec.options), None):
        raise ValueError(f"{model} sets {budget}, but the zoo rates at {SIMS} simulations")
    return str(replace(spec, options=spec.options | {"sims": str(SIMS)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("models", nargs="+", help="shipped names, paths, or specs of the search")
    parser.add_argument("--games", type=int, help="for each model; by default, until ±60 Elo")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        for spec in [at_fixed_sims(model) for model in options.models]:
            print(rate(spec, options.games, options.seed, options.workers, verbose=True), "\n")
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
