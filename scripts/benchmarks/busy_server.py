"""Time the bot API and a review, first alone and then beside a busy process on every core.

    pip install ".[server]"
    python scripts/benchmarks/busy_server.py

The busy processes stand in for a training run. They have normal priority and share the server's
session, so that the system gives the server no share of its own.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice

import httpx2
import numpy as np
from server import TIMEOUT_SECONDS, server

from hexenv import HexGame, make_policy
from hexenv.envs.threads import usable_cores
from hexenv.policies.remote import DEFAULT_ROOT, PIECES

STONES = 41
SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as running:
        for _ in range(count):
            process = running.enter_context(subprocess.Popen([sys.executable, "-c", SPIN]))
            running.callback(process.kill)
        yield


def positions() -> list[HexGame]:
    """The start of each turn in a game between two heuristics."""
    game, policy, starts = HexGame.from_moves([(0, 0)]), make_policy("heuristic", 0), []
    while not game.is_over and game.total_stones <= STONES:
        if game.stones_left == 2:
            starts.append(game.clone())
        game.place(*policy.best_move(game))
    return starts


def turn_seconds(client: httpx2.Client, game: HexGame, limit: float) -> float:
    cells = [{"q": q, "r": r, "p": PIECES[player]} for (q, r), player in game.stones.items()]
    request = {"board": {"to_move": PIECES[game.current_player], "cells": cells}}
    start = time.perf_counter()
    client.post(f"/{DEFAULT_ROOT}/turn", json=request | {"time_limit": limit}).raise_for_status()
    return time.perf_counter() - start


def review_seconds(client: httpx2.Client, game: HexGame) -> float:
    start = time.perf_counter()
    client.post("/api/study/review", json={"moves": game.moves}).raise_for_status()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=40, help="requests to the bot API")
    parser.add_argument("--limit", type=float, default=0.5, help="seconds for each")
    parser.add_argument("--busy", type=int, default=usable_cores(), help="busy processes")
    options, games, late = parser.parse_args(), positions(), 0
    with (
        tempfile.TemporaryDirectory() as data,
        server(data) as url,
        httpx2.Client(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False) as client,
    ):
        for count in (0, options.busy):
            with busy_processes(count):
                asked = islice(cycle(games), options.turns)
                times = np.array([turn_seconds(client, game, options.limit) for game in asked])
                review = review_seconds(client, games[-1])
            late += (over := int((times > options.limit).sum()))
            print(
                f"{count} busy: turns took {np.median(times):.3f} s in the median and "
                f"{times.max():.3f} s at most, {over} of {len(times)} over {options.limit:g} s; "
                f"a review of {games[-1].total_stones} stones took {review:.1f} s"
            )
    sys.exit(int(late > 0))


if __name__ == "__main__":
    main()
