"""Time alpha-beta and the tree search beside hexbot's, on one core.

    pip install ".[bench,train]"
    python scripts/benchmarks/search.py

The positions are seeded middle games of the heuristic with some random stones, in which neither
side has a threat or a forced win.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import hexgame
import numpy as np
import torch

from agents import create_network
from agents.arena.openings import is_fair
from agents.loading import CHAMPION, load_model, make_evaluator
from agents.mcts import Searcher
from agents.nets.inference import as_callable
from hexenv import HexGame, make_policy, observe

POSITIONS = 20
STONES = 25
HEXBOT_EDGE = 9  # Its board is a fixed array.
LINE_SIMS = 5_000
WINDOW_SIMS = 400
BATCH = 64


def middle_games() -> list[HexGame]:
    bot = make_policy("heuristic:epsilon=0.15", seed=0)
    games: list[HexGame] = []
    while len(games) < POSITIONS:
        game = HexGame(max_stones=STONES)
        while not game.is_over:
            game.place(*bot.best_move(game))
        if game.winner is None and np.abs(game.moves).max() <= HEXBOT_EDGE and is_fair(game):
            games.append(HexGame.from_moves(game.moves))
    return games


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def bench_alphabeta(games: list[HexGame]) -> None:
    games[0].search(depth=2)
    ours = [seconds(partial(game.search, depth=8)) for game in games]
    theirs = [seconds(partial(hexgame.HexGame.from_moves(g.moves).search, depth=8)) for g in games]
    ratios = [slow / fast for slow, fast in zip(theirs, ours, strict=True)]
    print(f"search(depth=8), mean: {np.mean(ours):.3f} s; hexbot {np.mean(theirs):.3f} s")
    print(
        f"  {sum(theirs) / sum(ours):.1f}x sooner in all; by position, median "
        f"{statistics.median(ratios):.1f}x and least {min(ratios):.1f}x"
    )


def simulations_a_second(net: object, games: list[HexGame], sims: int) -> float:
    searcher = Searcher(make_evaluator(net), seed=0)
    searcher.search(games[:1], sims)
    searcher.reset(0)
    start = time.perf_counter()
    made = sum(searcher.search([game], sims)[0].simulations for game in games)
    return made / (time.perf_counter() - start)


def hexbot_simulations_a_second(games: list[HexGame]) -> float:
    from orca.encoding import CGameState
    from orca.network import create_network as create_hexbot_network
    from orca.search import BatchedMCTS  # what its `mcts_search` and its bots use

    net = create_hexbot_network("fast").eval()
    search = BatchedMCTS(net, num_simulations=WINDOW_SIMS, batch_size=BATCH)
    states = [CGameState() for _ in games]
    for state, game in zip(states, games, strict=True):
        for move in game.moves:
            state.place_stone(*move)
    _warm_up, *times = (seconds(partial(search.search, state)) for state in states)
    return len(times) * WINDOW_SIMS / sum(times)


def bench_tree_search(games: list[HexGame]) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for name, line in (
        ("untrained", create_network("hex-line-2")),
        ("champion", load_model(CHAMPION)),
    ):
        speed = simulations_a_second(line, games, LINE_SIMS)
        print(f"hex-line-2, {name}, leaf solver on: {speed:,.0f} simulations/s")

    net, games = create_network("fast"), games[: POSITIONS // 2]
    run = partial(as_callable(net), np.stack([observe(games[0]).observation] * BATCH))
    alone = BATCH / statistics.median(seconds(run) for _ in range(40))
    ours, theirs = simulations_a_second(net, games, WINDOW_SIMS), hexbot_simulations_a_second(games)
    print(f"fast alone, in batches of {BATCH}: {alone:,.0f} positions/s")
    print(f"fast in the search: {ours:,.0f} simulations/s, {ours / alone:.0%} of that")
    print(f"hexbot with its fast: {theirs:,.0f} simulations/s; ours is {ours / theirs:.1f}x")


def main() -> None:
    benchmarks = {"alphabeta": bench_alphabeta, "mcts": bench_tree_search}
    parser = argparse.ArgumentParser(description="Time the searches beside hexbot's.")
    parser.add_argument("--only", choices=benchmarks)
    only, games = parser.parse_args().only, middle_games()
    for name, benchmark in benchmarks.items():
        if only in (None, name):
            benchmark(games)


if __name__ == "__main__":
    main()
