"""A game and a runs folder, for the tests of the study routes and of the page."""

import json

from agents import Arena
from hexenv import Record, save_games

# X has four in a row on r = 0 before turn 7, and plays elsewhere. O blocks, and later makes six.
MISSED = [(0, 0), (0, 4), (1, 4), (1, 0), (2, 0), (2, 4), (-4, 3), (3, 0), (6, -4), (-3, -3)]
MISSED += [(8, -6), (-5, 0), (5, -7), (-1, 0), (4, 0), (9, -3), (-6, 6), (3, 4), (4, 4)]
MISSED += [(-7, 2), (2, -6), (5, 4)]
TWO_THREES = {"stones": [[q, r, 0] for q in range(3) for r in (0, 4)], "to_move": 0}
MARKUP = "<img src=x onerror=alert(1)>"


def fill_runs_folder(folder):
    """A match of 52 games, and a newer run of three iterations."""
    (folder / "trial").mkdir(parents=True)
    Arena("heuristic", "random", 52, seed=0).play(verbose=False).save(folder / "match.json")
    save_games(folder / "trial/games.jsonl", Record(MISSED, metadata={"opponent": "self"}))
    log_iterations(folder / "trial", range(1, 4))
    return folder


def log_iterations(run, iterations):
    with (run / "metrics.jsonl").open("a") as file:
        for n in iterations:
            row = {"iteration": n, "policy_loss": 6 / n, "positions_per_second": 900, "changes": []}
            rating = {"elo": 1000 + n, "ladder": 1} if n % 2 == 0 else {}
            print(json.dumps(row | rating), file=file)
