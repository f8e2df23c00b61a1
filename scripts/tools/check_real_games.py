"""Check the rules, the view and the solver against real games and puzzles.

    python scripts/tools/check_real_games.py DATA

`docs/benchmarks.md` says what the folder `DATA` holds, and where each file comes from.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import hexenv
from hexenv import HexGame


def json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def check_human_games(path: Path) -> None:
    records = json_lines(path)
    right = moves = inside = shifts = 0
    for record in records:
        game, origin = HexGame(), hexenv.observe(HexGame()).origin
        for move in record["moves"]:
            view = hexenv.observe(game)
            moves += 1
            inside += view.cell_to_action(move) is not None
            shifts, origin = shifts + (view.origin != origin), view.origin
            game.place(*move)
        right += game.winner == (record["winner"] if record["reason"] == "six-in-a-row" else None)
    print(f"{right} of {len(records)} games replay to the right result")
    print(f"{inside:,} of {moves:,} next moves are in view: {inside / moves:.2%}")
    print(f"The view moves {100 * shifts / moves:.1f} times in 100 stones")


def check_wins_in_two(path: Path) -> None:
    records = json_lines(path)
    wins = proved = searched = false_claims = 0
    for record in records:
        game = HexGame.from_moves(record["moves"])
        solution = game.solve(max_turns=2)
        if record["winning_pairs"]:
            wins += 1
            proved += solution.turns == 2 and replays_to_six(game, solution.line)
            searched += wins_next_turn(game, game.search(depth=8)["pv"][:2])
        else:
            false_claims += solution.win
    print(f"Of {wins:,} wins in two, solve proves {proved:,} and search plays {searched:,}")
    print(f"In the other {len(records) - wins} positions, solve claims {false_claims}")


def replays_to_six(game: HexGame, line: list[tuple[int, int]]) -> bool:
    end = game.clone()
    for cell in line:
        end.place(*cell)
    return end.winner == game.current_player


def wins_next_turn(game: HexGame, turn: list[tuple[int, int]]) -> bool:
    """Whether, after `turn`, the opponent has no threat, and no two cells block all the mover's."""
    after = HexGame.from_moves(game.moves + turn)
    threats = [set(threat) - set(after.moves) for threat in after.threats(game.current_player)]
    gaps = set().union(*threats)
    blockable = any(all({a, b} & threat for threat in threats) for a in gaps for b in gaps)
    return bool(threats) and not blockable and not after.threats()


def check_puzzle(path: Path, seconds: float, shortest: bool) -> None:
    game, start = next(hexenv.load_games(path)).game(), time.perf_counter()
    solution = game.solve(max_nodes=10**12, time_limit=seconds, shortest=shortest)
    elapsed = time.perf_counter() - start
    found = f"a win in {solution.turns}" if solution.win else "no win"
    if solution.win and not replays_to_six(game, solution.line):
        found += " WHOSE LINE FAILS"
    ending = "out of time" if solution.out_of_budget else "search complete"
    name = f"{path.name}, {'shortest' if shortest else 'any'}"
    print(f"{name}: {found}, {solution.nodes:,} nodes, {elapsed:.3f} s, {ending}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Check hexenv against real games and puzzles.")
    parser.add_argument("data", type=Path, help="the folder of games and puzzles")
    parser.add_argument("--long-seconds", type=float, default=60, help="for the long composition")
    options = parser.parse_args()
    data = options.data.expanduser()
    check_human_games(data / "human_games.jsonl")
    check_wins_in_two(data / "win_in_two.jsonl")
    for path in sorted((data / "deep_puzzles").glob("*.json")):
        seconds = options.long_seconds if path.stem == "long_composition" else 1
        for shortest in (False, True):
            check_puzzle(path, seconds, shortest)


if __name__ == "__main__":
    main()
