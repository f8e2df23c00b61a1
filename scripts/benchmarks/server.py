"""Time people's moves on a loaded server, over loopback, and check that none is lost.

    pip install ".[server]"
    python scripts/benchmarks/server.py

Each game has two people, who both follow its events and place a stone about once a second. Games
between timed bots keep all of the server's thinkers busy. At the end the server is killed
and started again, and every game must hold exactly the stones that were acknowledged.
"""

import argparse
import asyncio
import gc
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx2
import numpy as np

from agents import Bot
from agents.server.limits import Limits
from hexenv import HexGame

TARGET_MS = 100
TARGET_SHARE = 0.99
TIMEOUT_SECONDS = 60
ARRIVAL_SECONDS = 0.02  # between new games, to keep within the rate limit


@dataclass
class Played:
    """A game of two people, as they saw it."""

    path: str
    tokens: list[str]
    game: HexGame = field(default_factory=HexGame)  # the acknowledged stones
    milliseconds: list[float] = field(default_factory=list)


@contextmanager
def server(data: str) -> Iterator[str]:
    """The URL of a server, which is killed without warning after the block."""
    command = [sys.executable, "-m", "agents", "serve", "--port", "0", "--data", data]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            yield next(line.split()[2] for line in process.stderr if line.startswith("Serving on"))
        finally:
            process.kill()


def connect(url: str) -> httpx2.AsyncClient:
    """One for each user. There is no TLS here, and loading its certificates takes long."""
    return httpx2.AsyncClient(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False, verify=False)


async def post(client: httpx2.AsyncClient, path: str, **options: Any) -> Any:
    return (await client.post(path, **options)).raise_for_status().json()


async def sit_down(client: httpx2.AsyncClient) -> Played:
    path = "/api/games/" + (await post(client, "/api/games", json={"seats": ["human"] * 2}))["id"]
    return Played(path, [(await post(client, f"{path}/seats/{n}"))["token"] for n in (0, 1)])


async def follow(url: str, path: str) -> None:
    async with connect(url) as client, client.stream("GET", f"{path}/events") as events:
        async for _ in events.raise_for_status().aiter_raw():
            pass


async def play(url: str, played: Played, pause: float, until: float, seed: int) -> None:
    # A spec's look-up takes milliseconds. 200 of them would bunch all the first stones together.
    policy, pauses, game = Bot.heuristic(seed=seed), random.Random(seed), played.game
    async with connect(url) as client:
        while not game.is_over:
            await asyncio.sleep(pauses.uniform(0, 2 * pause))
            if time.monotonic() > until:
                return
            q, r = policy.best_move(game)
            headers = {"Authorization": f"Bearer {played.tokens[game.current_player]}"}
            start = time.perf_counter()
            await post(client, f"{played.path}/moves", json={"q": q, "r": r}, headers=headers)
            played.milliseconds.append(1_000 * (time.perf_counter() - start))
            game.place(q, r)


async def keep_bots_thinking(url: str, bot: str, turns: list[int]) -> None:
    async with connect(url) as client:
        while True:
            state = await post(client, "/api/games", json={"seats": [bot, bot]})
            while not state["is_over"]:
                path, seen = f"/api/games/{state['id']}", state["version"]
                state = (await client.get(path, params={"after": seen})).raise_for_status().json()
                turns.append(state["version"] - seen)


async def load(url: str, options: argparse.Namespace) -> tuple[list[Played], int]:
    """The people's games, and how many turns the bots played meanwhile."""
    games: list[Played] = []
    turns: list[int] = []
    async with asyncio.TaskGroup() as group, connect(url) as client:
        background = []
        for _ in range(options.games):
            games.append(await sit_down(client))
            background += [group.create_task(follow(url, games[-1].path)) for _ in range(2)]
            await asyncio.sleep(ARRIVAL_SECONDS)
        for _ in range(Limits.bot_tables):
            background.append(group.create_task(keep_bots_thinking(url, options.bot, turns)))
        until = time.monotonic() + options.seconds
        plays = (play(url, game, options.pause, until, seed) for seed, game in enumerate(games))
        await asyncio.gather(*plays)
        for task in background:
            task.cancel()
    return games, sum(turns)


def count_changed(url: str, games: list[Played]) -> int:
    with httpx2.Client(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False) as client:
        states = [client.get(played.path).raise_for_status().json() for played in games]
    pairs = zip(states, games, strict=True)
    return sum(state["moves"] != played.game.to_dict()["moves"] for state, played in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=200, help="games of two people, at once")
    parser.add_argument("--seconds", type=float, default=60, help="how long they play")
    parser.add_argument("--pause", type=float, default=1, help="mean seconds before each stone")
    parser.add_argument("--bot", choices=["orca", "alphabeta"], default="orca")
    options = parser.parse_args()
    Bot.heuristic().best_move(HexGame.triangle())  # Compiled before any clock runs.
    gc.disable()  # This process's own pauses would count as the server's.
    with tempfile.TemporaryDirectory() as data:
        with server(data) as url:
            games, turns = asyncio.run(load(url, options))
        with server(data) as url:
            changed = count_changed(url, games)

    times = np.concatenate([played.milliseconds for played in games])
    median, p99, longest = np.percentile(times, [50, 99, 100])
    share = np.mean(times <= TARGET_MS)
    print(f"{len(games)} games for {options.seconds:g} s, beside {turns} turns of {options.bot}")
    print(f"{len(times):,} stones: median {median:.1f} ms, 99% {p99:.1f}, longest {longest:.1f}")
    print(f"{share:.2%} within {TARGET_MS} ms; games that differ after the kill: {changed}")
    sys.exit(int(changed > 0 or share < TARGET_SHARE))


if __name__ == "__main__":
    main()
