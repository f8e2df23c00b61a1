"""Review a file of games, and try every puzzle that the reviews offer.

    python scripts/tools/check_reviews.py GAMES

Each puzzle gets the turn that was played, its own solution, and other tries. A turn that the judge
calls wrong is checked again by the solver alone.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

from agents.analysis import Analyst, Review, Turn, Verdict, analyze
from agents.analysis.judge import played
from hexenv import HexGame, Record, load_games
from hexenv.records.record import start_of

LIKELY_CELLS = 12  # The other tries are drawn from so many of the best scored.
CHECK_NODES = 5_000_000


def is_solved(game: HexGame, turn: Turn, analyst: Analyst) -> bool:
    """Whether the solution is accepted, turn after turn, as the page shows it."""
    assert turn.puzzle and turn.better
    verdict = analyst.judge(game, cells := turn.better, turn.puzzle)
    while verdict.right and not verdict.solved:
        game = played(game, cells + verdict.reply)
        verdict = analyst.judge(game, cells := verdict.win.line[: game.stones_left])
    return verdict.solved and verdict.is_settled


def is_upheld(game: HexGame, verdict: Verdict) -> bool:
    """Whether the refutation, played in `game`, ends in the opponent's six or leaves no win."""
    end = played(game, verdict.refutation)
    if verdict.outcome != "escaped":
        return end.winner == 1 - verdict.player
    return not end.solve(verdict.within, CHECK_NODES, shortest=False).win


def try_puzzle(game: HexGame, turn: Turn, analyst: Analyst, tries: int) -> Counter[str]:
    assert turn.puzzle
    verdict = analyst.judge(game, turn.cells, turn.puzzle)
    found = Counter({f"puzzles to {turn.puzzle}": 1})
    found["that accept the turn played"] += verdict.right
    found["that cannot settle it"] += not verdict.is_settled
    found["whose refutation fails"] += not is_upheld(played(game, turn.cells), verdict)
    found["that refuse their own solution"] += not is_solved(game, turn, analyst)
    generator = random.Random(game.zhash)
    for _ in range(tries):
        drawn = generator.sample(game.scored_moves(LIKELY_CELLS), game.stones_left)
        cells = played(game, [(q, r) for q, r, _ in drawn]).moves[turn.stone :]
        found["other tries"] += 1
        is_settled = analyst.judge(game, cells, turn.puzzle).is_settled
        found["that are settled only for shorter wins"] += not is_settled
    return found


def try_puzzles(record: Record, review: Review, analyst: Analyst, tries: int) -> Counter[str]:
    found: Counter[str] = Counter()
    for turn in review.turns:
        if turn.puzzle:
            game = played(start_of(record), record.moves[: turn.stone])
            found.update(try_puzzle(game, turn, analyst, tries))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description="Review games, and try their puzzles.")
    parser.add_argument("games", type=Path, help="a file of games")
    parser.add_argument("--tries", type=int, default=1, help="other turns for each puzzle")
    options = parser.parse_args()
    analyst, seconds = Analyst(), 0.0
    found: Counter[str] = Counter()
    for number, record in enumerate(load_games(options.games), 1):
        start = time.process_time()
        review = analyze(record, analyst)
        seconds += time.process_time() - start
        is_proven = bool(review.summary and review.summary.loss_is_proven)
        found.update({"games": 1, "proven losses": is_proven, "turns": review.total_turns})
        found["losing turns with defences"] += bool(
            review.losing_turn and review.losing_turn.defences
        )
        found["missed wins"] += len(review.missed_wins)
        found.update(try_puzzles(record, review, analyst, options.tries))
        losing = review.losing_turn.number if review.losing_turn else None
        print(f"Game {number}: losing turn {losing}{', proven' * is_proven}", flush=True)
    for what, count in found.items():
        print(f"{count:6,} {what}")
    print(f"A turn's review takes {1000 * seconds / max(found['turns'], 1):.0f} ms of CPU time")


if __name__ == "__main__":
    main()
