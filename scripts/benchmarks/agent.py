"""Measure the shipped models: speed, threads, levels, colonies, keeping time, and people's moves.

    python scripts/benchmarks/agent.py --human-games DATA/human_games.jsonl

`docs/benchmarks.md` has the results. `sealbot.py` plays the matches against SealBot.
"""

import argparse
import math
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from agents import Arena, ArenaResult, Bot, Orca
from agents.arena.openings import fair_openings
from agents.arena.referee import TIMEOUT
from agents.bot import DEFAULT_SIMS
from agents.levels import LEVELS
from agents.loading import load_model, make_evaluator
from agents.mcts import Searcher
from hexenv import HexGame, load_games, make_policy
from hexenv.checks import Cell

SECONDS = 0.05
LIMITS = (0.01, 0.05)
LONG_GAME = 400  # stones
TOP = 5
THREADS_SECONDS = 0.2
CLOCK = 10.0, 0.1
SCATTERED_STONES, SCATTERED_SECONDS = 5_000, 0.1
COST_STONES, COST_SIMS, COST_GAMES = (45, 201, 401), 4_000, 20

_REACH = 8
_DIRECTIONS = ((1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1))
_COLONY = ((0, 0), (1, 0), (0, 1), (1, 1))
_DANGER_NODES = 5_000
_FIRST_MOVE = "import agents, hexenv; agents.Orca.load().best_move(hexenv.HexGame.triangle())"


class Colonist:
    """Builds one colony after another, 8, 16 or 24 cells from every other stone.

    Alpha-beta takes over whenever either side has a forced win in sight.
    """

    def __init__(self) -> None:
        self._fighter = Bot.alphabeta(time=SECONDS)

    def reset(self, seed: int | None = None) -> None:
        self._random, self._plan = random.Random(seed), list[Cell]()
        self._fighter.reset(seed)

    def best_turn(self, game: HexGame) -> list[Cell]:
        game, turn, is_fight = game.clone(), [], _is_fight(game)
        for _ in range(game.stones_left):
            if not game.is_over:
                turn.append(self._fighter.best_move(game) if is_fight else self._build(game))
                game.place(*turn[-1])
        return turn

    def _build(self, game: HexGame) -> Cell:
        self._plan = [cell for cell in self._plan if cell not in game.stones] or self._found(game)
        return self._plan.pop(0)

    def _found(self, game: HexGame) -> list[Cell]:
        """Stepping stones away from the outermost stone, and a rhombus on the last of them."""
        dq, dr = self._random.choice(_DIRECTIONS)
        q, r = max(game.stones, key=lambda cell: cell[0] * (2 * dq + dr) + cell[1] * (dq + 2 * dr))
        steps = range(_REACH, _REACH * self._random.randint(1, 3) + 1, _REACH)
        *path, (q, r) = [(q + dq * step, r + dr * step) for step in steps]
        return path + [(q + across, r + along) for across, along in _COLONY]

    def __repr__(self) -> str:
        return "Colonist"


def _is_fight(game: HexGame) -> bool:
    turns = (HexGame.from_position(game.stones, to_move=player) for player in (0, 1))
    return any(turn.solve(max_nodes=_DANGER_NODES).win for turn in turns)


def match(first: object, second: object, options: argparse.Namespace, **rules: Any) -> ArenaResult:
    """With `--folder`, a match that was cut short goes on."""
    name = re.sub(r"[^\w.]+", "-", f"{first} {second} {rules}").strip("-")
    out = options.folder and options.folder / f"{name}.json"
    rules |= {"seed": 0, "workers": options.workers, "out": out, "resume": bool(out)}
    result = Arena(first, second, options.games, **rules).play(False)
    print(result, "\n")
    return result


def bench_cost(options: argparse.Namespace) -> None:
    """A simulation's CPU time, solver included, early and late in the same games."""
    games = list(islice(_drawn_games(), COST_GAMES))
    for model in options.models:
        searcher = Searcher(make_evaluator(load_model(model)))
        costs = [_microseconds(searcher, games, stones) for stones in COST_STONES]
        listed = ", ".join(f"{cost:.1f}" for cost in costs)
        print(f"{model} at {COST_STONES} stones: {listed} µs. Ratio {costs[-1] / costs[0]:.2f}")


def _drawn_games() -> Iterator[list[Cell]]:
    """Games of `champion-1` against itself that last beyond the largest count."""
    bot = Orca.load("champion-1", sims=32, seed=0)
    for game in fair_openings(50 * COST_GAMES, 0):
        while not game.is_over and game.total_stones <= COST_STONES[-1] + 20:
            game.place(*bot.best_move(game))
        if not game.is_over:
            yield game.moves


def _microseconds(searcher: Searcher, games: list[list[Cell]], stones: int) -> float:
    seconds, simulations = 0.0, 0
    for moves in games:
        searcher.reset(0)
        searcher.search([HexGame.from_moves(moves[: stones - 4])], 1)  # as the turn before did
        game, start = HexGame.from_moves(moves[:stones]), time.process_time()
        simulations += searcher.search([game], COST_SIMS)[0].simulations
        seconds += time.process_time() - start
    return 1e6 * seconds / simulations


def bench_threads(options: argparse.Namespace) -> None:
    match(f"orca:time={THREADS_SECONDS},threads=2", f"orca:time={THREADS_SECONDS}", options)


def bench_clock(options: argparse.Namespace) -> None:
    result = match("orca", "orca:model=champion-1", options, clock=CLOCK)
    timeouts = sum(game.metadata["reason"] == TIMEOUT for game in result.games)
    print(f"Lost on time: {timeouts} of {result.total_games} games")


def bench_levels(options: argparse.Namespace) -> None:
    for lower, higher in pairwise(f"orca:level={level.number}" for level in LEVELS):
        match(higher, lower, options)


def bench_hexnet(options: argparse.Namespace) -> None:
    match("orca:model=hexnet,sims=200,solver_nodes=0", "heuristic", options)


def bench_colonies(options: argparse.Namespace) -> None:
    match(f"orca:time={SECONDS}", Colonist(), options)


def bench_time(_options: argparse.Namespace) -> None:
    games = _turns_of_long_games()
    for limit in LIMITS:
        bot = Orca.load(time=limit)
        taken = np.array([_seconds_for_turn(bot, game) for game in games])
        is_long = np.array([game.total_stones >= LONG_GAME for game in games])
        for name, times in (("early", taken[~is_long]), (f"from {LONG_GAME}", taken[is_long])):
            print(
                f"{limit * 1e3:.0f} ms, {len(times)} turns {name}: "
                f"mean {times.mean() * 1e3:.1f} ms, longest {times.max() * 1e3:.1f}, "
                f"{np.mean(times <= 1.1 * limit + 0.002):.1%} within 110% plus 2 ms"
            )
    scatters = {"on a grid": _on_a_grid, "at random": _at_random}
    for threads, (where, scatter) in product((1, 2), scatters.items()):
        bot = Orca.load(time=SCATTERED_SECONDS, threads=threads)
        longest = max(_seconds_for_turn(bot, scatter(seed)) for seed in range(10))
        print(f"{SCATTERED_STONES:,} stones {where}, threads={threads}: longest {longest:.3f} s")
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", _FIRST_MOVE], check=True)
    print(f"From starting Python to the first move: {time.perf_counter() - start:.2f} s")


def _turns_of_long_games() -> list[HexGame]:
    """The first and the last 100 stones of games that the heuristic draws against itself."""
    turns: list[HexGame] = []
    for seed in range(100):
        game, bot = HexGame(max_stones=LONG_GAME + 100), make_policy("heuristic", seed)
        while not game.is_over:
            game.place(*bot.best_move(game))
        if game.winner is None:
            counts = (*range(1, 100, 2), *range(LONG_GAME + 1, game.total_stones, 2))
            turns += [HexGame.from_moves(game.moves[:count]) for count in counts]
        if len(turns) >= 600:
            break
    return turns


def _on_a_grid(seed: int) -> HexGame:
    """One stone in each square of a grid, so far apart that no window holds two."""
    dice, side = random.Random(seed), math.ceil(math.sqrt(SCATTERED_STONES))
    squares = (divmod(index, side) for index in range(SCATTERED_STONES))
    cells = [(_REACH * q + dice.randrange(3), _REACH * r + dice.randrange(3)) for q, r in squares]
    return HexGame.from_position({cell: dice.randrange(2) for cell in cells}, to_move=0)


def _at_random(seed: int) -> HexGame:
    """As thinly spread, but some stones meet, so that the solver has work."""
    dice, side = random.Random(seed), _REACH * math.isqrt(SCATTERED_STONES)
    cells = (divmod(index, side) for index in dice.sample(range(side**2), SCATTERED_STONES))
    return HexGame.from_position({cell: dice.randrange(2) for cell in cells}, to_move=0)


def _seconds_for_turn(bot: Bot, game: HexGame) -> float:
    game, start = game.clone(), time.perf_counter()
    for _ in range(game.stones_left):
        if not game.is_over:
            game.place(*bot.best_move(game))
    return time.perf_counter() - start


def bench_people(options: argparse.Namespace) -> None:
    """A turn's stones may come in either order, so its first also matches by its second."""
    searcher, hits = Searcher(make_evaluator(load_model("champion"))), []
    for record in load_games(options.human_games) if options.human_games else ():
        game = HexGame.from_moves(record.moves[:1])
        for ply, cell in enumerate(record.moves[1:], 1):
            choices, turn = _choices(searcher, game), record.moves[ply : ply + game.stones_left]
            hits.append([bool({*own} & {*choices[:n]}) for own in ([cell], turn) for n in (1, TOP)])
            game.place(*cell)
    if hits:
        shares = [f"{share:.1%}" for share in np.mean(hits, axis=0)]
        print(f"{len(hits):,} stones. The next: first choice {shares[0]}, top {TOP} {shares[1]}")
        print(f"Any still to come in the turn: first choice {shares[2]}, top {TOP} {shares[3]}")


def _choices(searcher: Searcher, game: HexGame) -> list[Cell]:
    """The stone that the search plays, and then the others that it tried, most visited first."""
    result = searcher.search([game], DEFAULT_SIMS)[0]
    order = np.argsort(-result.policy, kind="stable")[: np.count_nonzero(result.policy)]
    return list(dict.fromkeys([result.best, *map(tuple, result.cells[order].tolist())]))


BENCHMARKS: dict[str, Callable[[argparse.Namespace], None]] = {
    "cost": bench_cost,
    "threads": bench_threads,
    "clock": bench_clock,
    "levels": bench_levels,
    "hexnet": bench_hexnet,
    "colonies": bench_colonies,
    "time": bench_time,
    "people": bench_people,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the shipped models.")
    parser.add_argument("--only", choices=BENCHMARKS)
    parser.add_argument("--games", type=int, default=200, help="in each match")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--models", nargs="+", default=["champion", "champion-1"], help="for cost")
    parser.add_argument("--folder", type=Path, help="keep the matches here, and go on with them")
    parser.add_argument("--human-games", type=Path, help="a record file, which `people` needs")
    options = parser.parse_args()
    if options.only == "people" and not options.human_games:
        parser.error("--only people needs --human-games")
    if options.folder:
        options.folder.mkdir(parents=True, exist_ok=True)
    for name, benchmark in BENCHMARKS.items():
        if options.only in (None, name):
            benchmark(options)


if __name__ == "__main__":
    main()
