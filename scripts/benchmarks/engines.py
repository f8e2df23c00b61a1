"""Measures the engine protocol and game clocks. Run it with nothing else running.

python scripts/benchmarks/engines.py overhead stop cold clock
"""

import argparse
import os
import random
import shlex
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import perf_counter, sleep

import numpy as np

from agents import Arena, ArenaResult
from agents.arena.openings import fair_openings
from agents.arena.referee import TIMEOUT
from agents.arena.settings import seat_of
from hexenv import HexGame, Policy, make_policy
from hexenv.policies.engines.lines import MILLISECONDS, position_line
from hexenv.policies.engines.process import EngineProcess

SEED = 0
CLOCK = 2.0, 0.05
PATIENCE = 600.0  # So that a late answer is measured, and not cut off.
THINKING_SECONDS = 0.01, 0.3  # before a `stop`
OVERHEAD_GAMES, OVERHEAD_STONES = 20, 200


def command(spec: str) -> list[str]:
    return [sys.executable, "-m", "agents", "engine", spec]


def served(spec: str) -> str:
    return f"engine:{shlex.join(command(spec))}"


@contextmanager
def running(spec: str) -> Iterator[EngineProcess]:
    process = EngineProcess(command(spec))
    try:
        yield process
    finally:
        process.quit()


def seconds_for(process: EngineProcess, answer: str, *lines: str) -> float:
    start = perf_counter()
    process.send(*lines)
    process.expect(answer, PATIENCE)
    return perf_counter() - start


def spread(seconds: list[float]) -> str:
    times = MILLISECONDS * np.array(seconds)
    return f"mean {times.mean():.2f} ms, 99% {np.percentile(times, 99):.2f}, most {times.max():.2f}"


def play_turn(policy: Policy, game: HexGame) -> float:
    start, mover = perf_counter(), game.current_player
    while game.current_player == mover and not game.is_over:
        game.place(*policy.best_move(game))
    return perf_counter() - start


def overhead(_: argparse.Namespace) -> None:
    """Both ends together: a turn of `heuristic` as an engine, less the same turn played here."""
    here, there = make_policy("heuristic", SEED), make_policy(served("heuristic"))
    for policy in (here, there):
        play_turn(policy, HexGame.from_moves([(0, 0)]))
    costs = []
    for game in fair_openings(OVERHEAD_GAMES, SEED):
        while not game.is_over and game.total_stones < OVERHEAD_STONES:
            costs.append(play_turn(there, game.clone()) - play_turn(here, game))
    print(f"The protocol, {len(costs)} turns of up to {OVERHEAD_STONES} stones: {spread(costs)}")


def stop(options: argparse.Namespace) -> None:
    """From `stop` to `bestmove`. Searches that had ended by themselves are left out."""
    dice, positions = random.Random(SEED), []
    for game in fair_openings(options.stops, SEED):
        player = make_policy("heuristic", SEED)
        for _ in range(dice.randrange(40)):
            if not game.is_over:
                play_turn(player, game)
        positions += [] if game.is_over else [position_line(game)]
    for spec in options.bots:
        waits = []
        with running(spec) as process:
            for position in positions:
                seconds_for(process, "readyok", "newgame", position, "isready")
                process.send("go movetime 600000")
                sleep(thinking := dice.uniform(*THINKING_SECONDS))
                start = perf_counter()
                process.send("stop")
                searched = int(process.expect("info", PATIENCE)[1]) / MILLISECONDS
                process.expect("bestmove", PATIENCE)
                waits += [perf_counter() - start] if searched > 0.9 * thinking else []
        print(f"stop, {spec}, {len(waits)} searches: {spread(waits)}")


def cold(options: argparse.Namespace) -> None:
    """The first game of Six's runner, in several processes at once that share an empty cache."""
    opening = position_line(fair_openings(1, SEED)[0])

    def first_game(spec: str) -> list[float]:
        with running(spec) as process:
            return [
                seconds_for(process, "sixok", "six"),
                seconds_for(process, "readyok", "newgame", "isready"),
                seconds_for(process, "bestmove", opening, "go movetime 100"),
                seconds_for(process, "bestmove", opening, "go nodes 100 depth 2"),
            ]

    for spec in options.bots:
        with empty_cache(), ThreadPoolExecutor(options.processes) as threads:
            worst = np.max(list(threads.map(first_game, [spec] * options.processes)), axis=0)
        print(
            "An empty cache, {}, the slowest of {} processes: sixok {:.1f} s, readyok {:.1f} s, "
            "a turn of 0.1 s {:.2f} s, an untimed one {:.2f} s".format(
                spec, options.processes, *worst
            )
        )


@contextmanager
def empty_cache() -> Iterator[None]:
    """For the processes that start in the block."""
    before = os.environ.copy()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(NUMBA_CACHE_DIR=folder, XDG_CACHE_HOME=folder)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def clock(options: argparse.Namespace) -> None:
    """The first bot as an engine, against the last in the arena's own process."""
    bots = served(options.bots[0]), options.bots[-1]
    result = Arena(*bots, options.games, seed=SEED, clock=CLOCK, workers=options.workers).play()
    timeouts = sum(game.metadata["reason"] == TIMEOUT for game in result.games)
    print(f"Lost on time: {timeouts} of {result.total_games} games")
    for side, name in enumerate(result.names):
        print(f"The least time on the clock of {name}: {least_time(result, side):.3f} s")


def least_time(result: ArenaResult, side: int) -> float:
    main, increment = CLOCK
    games = (game.seconds[seat_of(side, game.index)] for game in result._played)
    used = (np.cumsum(turns) - increment * np.arange(len(turns)) for turns in games if turns)
    return main - max(each.max() for each in used)


def main() -> None:
    parts = {part.__name__: part for part in (overhead, stop, cold, clock)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--bots", nargs="+", default=["orca", "alphabeta"], metavar="SPEC")
    parser.add_argument("--stops", type=int, default=100, help="searches to stop")
    parser.add_argument("--processes", type=int, default=4, help="that start on an empty cache")
    parser.add_argument("--games", type=int, default=200, help="on the clock")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
