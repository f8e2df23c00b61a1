"""Time the environments beside OpenSpiel, pgx and release 1. Run it in a git checkout.

    pip install ".[bench]"
    python scripts/benchmarks/envs.py [--only steps scale pgx memory start] [--rounds 9]

Actions are recorded first and then replayed on the clock, so that choosing them is not timed.
Every step makes an observation and a mask, and resets are timed too. The contestants take turns,
and each figure is the median of its rounds.
"""

import argparse
import io
import multiprocessing
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import hexenv

ROOT = Path(__file__).parents[2]
RELEASE_1 = "ce76923"
GAMES = 256
SINGLE_STEPS = 20_000
PLAY = {"random": (None, 400), "good": ("orca:sims=16,temperature=0.5", 200)}  # policy, steps
LEAN: dict[str, Any] = {"dtype": "uint8", "copy": False}

Trial = Callable[[], float]  # runs once, and gives steps a second
rng = np.random.default_rng(0)


@dataclass
class Recording:
    """A vector env's episodes from seed 0."""

    opponent: str | None
    actions: np.ndarray  # (steps, GAMES)
    restarts: np.ndarray  # the same; these steps place no stone, so they do not count
    positions: list[list[tuple[int, int]]]  # the moves of a game still on, from every stage


def random_actions(masks: np.ndarray) -> np.ndarray:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=-1)


def record(opponent: str | None, spec: str | None, steps: int) -> Recording:
    """The policy of `spec` plays wherever its cell is in view. Other actions are random."""
    env: Any = gym.make_vec("HexConnect6-v0", GAMES, opponent=opponent)
    policy = spec and hexenv.make_policy(spec, seed=0)
    masks, done = env.reset(seed=0)[1]["action_mask"], np.zeros(GAMES, bool)
    actions, restarts, positions = [], [], []
    for _ in range(steps):
        chosen = random_actions(masks)
        if policy:
            games = map(env.get_game, range(GAMES))
            cells = [(0, 0) if game.is_over else policy.best_move(game) for game in games]
            wanted = env.cells_to_actions(cells)
            chosen = np.where(wanted >= 0, wanted, chosen)
        positions += [env.get_game(game).moves for game in rng.choice(np.flatnonzero(~done), 2)]
        actions.append(chosen)
        restarts.append(done)
        _, _, terminated, truncated, info = env.step(chosen)
        masks, done = info["action_mask"], terminated | truncated
    return Recording(opponent, np.array(actions), np.array(restarts), positions)


def per_second(steps: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return steps / (time.perf_counter() - start)


def openspiel() -> Trial:
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game("gomoku(size=19,connect=6)")
    observation = make_observation(game)
    episodes: list[list[int]] = []
    while sum(map(len, episodes)) < SINGLE_STEPS:
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        episodes.append(state.history())

    def replay() -> None:
        for actions in episodes:
            state = game.new_initial_state()
            for action in actions:
                state.apply_action(action)
                observation.set_from(state, 0)
                state.legal_actions_mask()

    return partial(per_second, sum(map(len, episodes)), replay)


def one_by_one(played: Recording) -> tuple[list[list[int | None]], int]:
    """Some of the games, with `None` for a reset; and their number of steps."""
    games = SINGLE_STEPS // len(played.actions)
    actions = np.where(played.restarts, None, played.actions).T[:games]  # type: ignore[call-overload]
    return actions.tolist(), int((~played.restarts[:, :games]).sum())


def aec(played: Recording) -> Trial:
    env, (games, steps) = hexenv.aec_env(), one_by_one(played)

    def replay() -> None:
        for actions in games:
            env.reset()
            for action in actions:
                if action is None:
                    env.reset()
                else:
                    env.last()
                    env.step(action)

    return partial(per_second, steps, replay)


def single(played: Recording) -> Trial:
    env, (games, steps) = gym.make("HexConnect6-v0", opponent=played.opponent), one_by_one(played)

    def replay() -> None:
        for seed, actions in enumerate(games):
            env.reset(seed=seed)
            for action in actions:
                if action is None:
                    env.reset()
                else:
                    env.step(action)

    return partial(per_second, steps, replay)


def vector(
    played: Recording, games: int = GAMES, steps: int | None = None, **options: Any
) -> Trial:
    """More than `GAMES` games repeat the recorded ones."""
    env = gym.make_vec("HexConnect6-v0", games, opponent=played.opponent, **options)
    actions, repeats = np.tile(played.actions[:steps], games // GAMES), games // GAMES

    def replay() -> None:
        results = None  # A program holds one step's arrays while it takes the next.
        for batch in actions:
            results = env.step(batch)
        del results

    def trial() -> float:
        env.reset(seed=list(range(GAMES)) * repeats)  # type: ignore[arg-type]
        return per_second(int((~played.restarts[:steps]).sum()) * repeats, replay)

    return trial


def game_batch(played: Recording, turns: int = 100) -> Trial:
    games = map(hexenv.HexGame.from_moves, played.positions)
    roots = hexenv.GameBatch(games).take(rng.choice(len(played.positions), GAMES, replace=False))
    parents = rng.integers(GAMES, size=(turns, GAMES))
    actions = [random_actions(masks) for masks in roots.observe()[1][parents]]

    def expand() -> None:
        for indices, batch in zip(parents, actions, strict=True):
            children = roots.take(indices)
            children.step(batch)
            children.observe("uint8")

    return partial(per_second, turns * GAMES, expand)


def pgx_hex(steps: int = 100) -> Trial:
    import jax
    import pgx

    game = pgx.make("hex")
    step = jax.jit(jax.vmap(game.step))
    first = state = jax.jit(jax.vmap(game.init))(jax.random.split(jax.random.key(0), GAMES))
    actions = []
    for _ in range(steps):
        actions.append(jax.numpy.asarray(random_actions(np.asarray(state.legal_action_mask))))
        state = step(state, actions[-1])

    def replay() -> None:
        state = first
        for batch in actions:
            state = step(state, batch)
        jax.block_until_ready(state)

    return partial(per_second, steps * GAMES, replay)


# Release 1 and pgx run in processes of their own, which keep their trials.

_TRIALS: list[Trial] = []


def _keep(make: Callable[[], Trial]) -> int:
    _TRIALS.append(make())
    return len(_TRIALS) - 1


def _run(number: int) -> float:
    return _TRIALS[number]()


def elsewhere(process: Executor, make: Callable[[], Trial]) -> Trial:
    number = process.submit(_keep, make).result()
    return lambda: process.submit(_run, number).result()


def _keep_to_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def process_with(package: Path, one_core: bool = False) -> Executor:
    sys.path.insert(0, str(package))
    spawn = multiprocessing.get_context("spawn")
    process = ProcessPoolExecutor(1, spawn, _keep_to_one_core if one_core else None)
    process.submit(int).result()  # It starts now, with this `sys.path`.
    del sys.path[0]
    return process


def medians(trials: dict[Any, Trial], rounds: int) -> dict[Any, float]:
    results = [{name: trial() for name, trial in trials.items()} for _ in range(1 + rounds)]
    return {name: statistics.median(each[name] for each in results[1:]) for name in trials}


def report_steps(alone: Recording, against: Recording, release_1: Path, rounds: int) -> None:
    rows: dict[str, partial[Trial]] = {
        "AEC, last() and step()": partial(aec, alone),
        "gym.make, self-play": partial(single, alone),
        "gym.make, heuristic": partial(single, against),
        "Vector, self-play": partial(vector, alone),
        "Vector, self-play, lean": partial(vector, alone, **LEAN),
        "Vector, heuristic": partial(vector, against),
        "Vector, heuristic, lean": partial(vector, against, **LEAN),
        "1,024 envs, self-play, lean": partial(vector, alone, 1024, **LEAN),
        "1,024 envs, self-play, lean, 2 threads": partial(vector, alone, 1024, threads=2, **LEAN),
        "1,024 envs, heuristic, lean": partial(vector, against, 1024, **LEAN),
        "1,024 envs, heuristic, lean, 2 threads": partial(vector, against, 1024, threads=2, **LEAN),
        "GameBatch: take, step and observe uint8": partial(game_batch, alone),
    }
    with process_with(release_1) as process:
        trials: dict[Any, Trial] = {"OpenSpiel": openspiel()}
        for name, make in rows.items():
            trials[name] = make()
            if not make.keywords and make.func is not game_batch:
                trials[name, RELEASE_1] = elsewhere(process, make)
        speeds = medians(trials, rounds)
    print(f"{'':<42}{'Steps a second':>16}{'To OpenSpiel':>14}{'Release 1':>11}")
    for name in ("OpenSpiel", *rows):
        before = speeds.get((name, RELEASE_1))
        ratios = (
            f"{speed / speeds['OpenSpiel']:.2f}" if speed else ""
            for speed in (speeds[name], before)
        )
        print("{:<42}{:>16,.0f}{:>14}{:>11}".format(name, speeds[name], *ratios))


def report_scale(played: Recording, rounds: int) -> None:
    for name, options in {"lean": LEAN, "defaults": {}}.items():
        trials = {games: vector(played, games, 200, **options) for games in (GAMES, 40_960)}
        few, many = medians(trials, -(-rounds // 3)).values()
        print(f"A step at 40,960 envs, to one at 256, self-play, {name}: {few / many:.2f}")


def report_pgx(rounds: int) -> None:
    if find_spec("pgx") is None:
        print("pgx is not installed")
        return
    with process_with(ROOT, one_core=True) as process:
        peer, speed = medians({0: openspiel(), 1: elsewhere(process, pgx_hex)}, rounds).values()
    print(f"pgx hex, 256 games: {speed:,.0f} steps a second, {speed / peer:.2f} times OpenSpiel")


MEMORY = """
import gymnasium as gym, numpy as np, psutil
games, rng, process = 4096, np.random.default_rng(0), psutil.Process()
def play(env):
    info = env.reset(seed=0)[1]
    for _ in range(1000):
        info = env.step((rng.random((games, 361), np.float32) + info["action_mask"]).argmax(1))[4]
    return env
make = lambda: gym.make_vec("hexenv:HexConnect6-v0", games, opponent=None)
first = play(make())
before = process.memory_info().rss
second = play(make())
print((process.memory_info().rss - before) / games / 1000)
"""
STARTS = {
    "an env": "import gymnasium as gym; env = gym.make('hexenv:HexConnect6-v0'); "
    "env.step(env.reset(seed=0)[1]['action_mask'].argmax())",
    "the agent": "import hexenv; game = hexenv.HexGame.from_moves([(0, 0), (1, 0), (0, 1)]); "
    "hexenv.make_policy('orca').best_move(game)",
}


def run_python(code: str, package: Path, **variables: str) -> str:
    command, environment = [sys.executable, "-c", code], os.environ | variables
    return subprocess.run(
        command, cwd=package, env=environment, check=True, capture_output=True, text=True
    ).stdout


def report_memory(release_1: Path) -> None:
    now, before = (float(run_python(MEMORY, package)) for package in (ROOT, release_1))
    print(f"Memory for a game, after 1,000 random steps: {now:.1f} kB; release 1 {before:.1f} kB")


def report_start(release_1: Path, rounds: int) -> None:
    def seconds(code: str, package: Path) -> list[float]:
        with tempfile.TemporaryDirectory() as cache:
            start = partial(run_python, code, package, NUMBA_CACHE_DIR=cache)
            return [1 / per_second(1, start) for _ in ("cold", "warm")]

    for name, code in STARTS.items():
        runs = [[seconds(code, each) for each in (ROOT, release_1)] for _ in range(-(-rounds // 3))]
        now, before = ("{:.1f} s cold, {:.1f} s warm".format(*each) for each in np.median(runs, 0))
        print(f"From Python's start to the first move of {name}: {now}; release 1 {before}")


def main() -> None:
    parts = ["steps", "scale", "pgx", "memory", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        release_1 = Path(folder)
        archive = subprocess.check_output(["git", "archive", RELEASE_1], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release_1, filter="data")
        for play, (spec, steps) in PLAY.items() if {"steps", "scale"} & {*options.only} else ():
            print(f"With {play} play")
            alone, against = (record(opponent, spec, steps) for opponent in (None, "heuristic"))
            if "steps" in options.only:
                report_steps(alone, against, release_1, options.rounds)
            if "scale" in options.only:
                report_scale(alone, options.rounds)
            print()
        if "pgx" in options.only:
            report_pgx(options.rounds)
        if "memory" in options.only:
            report_memory(release_1)
        if "start" in options.only:
            report_start(release_1, options.rounds)


if __name__ == "__main__":
    main()
