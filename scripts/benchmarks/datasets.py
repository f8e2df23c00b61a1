"""Time `hexenv.to_arrays`, on games of the heuristic or on those of a file.

    python scripts/benchmarks/datasets.py [FILE]

The games are repeated up to 200,000 stones. Each figure is the median of its rounds, and includes
allocating the result.
"""

import statistics
import sys
import time

import hexenv

STONES = 200_000
GAMES = 100
ROUNDS = 5


def heuristic_games() -> list[hexenv.Record]:
    policy, records = hexenv.make_policy("heuristic:epsilon=0.2", seed=0), []
    for _ in range(GAMES):
        game = hexenv.HexGame(max_stones=200)
        while not game.is_over:
            game.place(*policy.best_move(game))
        records.append(hexenv.Record.from_game(game))
    return records


def rates(records: list[hexenv.Record], dtype: str) -> tuple[float, float]:
    """Rows for each second of the clock, and of the CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    arrays = hexenv.to_arrays(records, dtype=dtype)
    rows = len(arrays["action"])
    return rows / (time.perf_counter() - clock), rows / (time.process_time() - cpu)


def main() -> None:
    records = list(hexenv.load_games(sys.argv[1])) if sys.argv[1:] else heuristic_games()
    stones = sum(len(record.moves) for record in records)
    missed = hexenv.to_arrays(records).out_of_view
    print(f"{len(records):,} games, {stones:,} stones, {missed / stones:.1%} out of view")
    records *= -(-STONES // stones)
    for dtype in ("uint8", "float32"):
        hexenv.to_arrays(records[0], dtype=dtype)  # Compiles.
        rounds = [rates(records, dtype) for _ in range(ROUNDS)]
        clock, cpu = map(statistics.median, zip(*rounds, strict=True))
        print(f"{dtype}: {clock:,.0f} positions a second, {cpu:,.0f} for each CPU second")


if __name__ == "__main__":
    main()
