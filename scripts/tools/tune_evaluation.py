"""Fit alpha-beta's evaluation to the results of its own games, and test the fit in a match.

    python scripts/tools/tune_evaluation.py --games 2000

If the new weights win, put them in `hexenv/search/evaluation.py`.
"""

import argparse
import math

import numpy as np

from agents import Arena
from hexenv import HexGame, Record
from hexenv.checks import Cell
from hexenv.search import alphabeta, evaluation

MAX_STONES = 160
HORIZON = 40  # stones: a position's target fades from the result to a draw over about this many
NEWTON_STEPS = 10
RIDGE = 1.0


class Weighted:
    """Alpha-beta at a fixed depth, with the given weights."""

    def __init__(self, weights: np.ndarray, depth: int) -> None:
        self.depth = depth
        self.settings = {**alphabeta.DEFAULTS, "worth": evaluation.worth_table(weights)}

    def reset(self, seed: int) -> None:
        self.noise = seed

    def best_turn(self, game: HexGame) -> list[Cell]:
        result = alphabeta.search(game._board, self.depth, math.inf, self.noise, self.settings)
        return result.line[: game.stones_left]


def quiet_positions(records: list[Record]) -> tuple[np.ndarray, np.ndarray]:
    """Features and the mover's result, at each turn's start that has no threat or quick win."""
    counts, results = [], []
    for record in records:
        game = record.game()
        while game.total_stones > 1:
            game.undo()
            if game.stones_left == 1 or game.threats(0) or game.threats(1):
                continue
            if not game.solve(max_nodes=alphabeta.DEFAULTS["leaf_nodes"]).win:
                sign = {game.current_player: 1, None: 0}.get(record.winner, -1)
                fade = math.exp((game.total_stones - len(record.moves)) / HORIZON)
                counts.append(evaluation.window_counts_of(game._board))
                results.append((1 + sign * fade) / 2)
    return evaluation.features(np.array(counts)).reshape(len(counts), -1), np.array(results)


def logistic_fit(features: np.ndarray, results: np.ndarray, ridge: float) -> np.ndarray:
    weights = np.zeros(features.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-features @ weights))
        slope = features.T @ (chance - results) + ridge * weights
        curve = (features.T * chance * (1 - chance)) @ features + ridge * np.eye(len(weights))
        weights -= np.linalg.solve(curve, slope)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description="Tune alpha-beta's evaluation on its own games.")
    parser.add_argument("--games", type=int, default=2000, help="to fit to")
    parser.add_argument("--test-games", type=int, default=400, help="in the match")
    parser.add_argument("--depth", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()

    present = Weighted(evaluation.WEIGHTS, options.depth)
    common = {"workers": options.workers, "max_stones": MAX_STONES}
    games = Arena(present, present, options.games, seed=options.seed, **common).play().games
    features, results = quiet_positions(games)
    weights = (evaluation.SCALE * logistic_fit(features, results, RIDGE)).reshape(-1, 2).round(1)
    print(f"Fitted to {len(results):,} positions:\nWEIGHTS = np.array({weights.tolist()})")
    fitted = Weighted(weights, options.depth)
    Arena(fitted, present, options.test_games, seed=options.seed + 1, **common).play()


if __name__ == "__main__":
    main()
