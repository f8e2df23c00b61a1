"""Time the engine and the environments beside OpenSpiel and hexbot, on one core.

    pip install ".[bench]"
    python scripts/bench_envs.py

Random legal actions are recorded first and then replayed on the clock, so that choosing them is
not timed. Every step makes an observation and a mask, and resets are timed too. The contestants
take turns, and each figure is the median of its rounds.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import hexgame
import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

import hexenv
from hexenv.engine.board import place, undo
from hexenv.engine.cells import pack
from hexenv.engine.jit import kernel

ROUNDS = 9
SINGLE_STEPS = 20_000
GAMES = 256
VECTOR_STEPS = 600
STEPS_FROM_POSITION = 40

Trial = Callable[[], float]  # runs once, and gives operations a second
rng = np.random.default_rng(0)


def per_second(operations: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return operations / (time.perf_counter() - start)


def random_actions(masks: np.ndarray) -> np.ndarray:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=-1)


def openspiel() -> Trial:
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

    return lambda: per_second(sum(map(len, episodes)), replay)


def aec() -> Trial:
    env = hexenv.aec_env()
    episodes: list[list[int]] = []
    while sum(map(len, episodes)) < SINGLE_STEPS:
        env.reset()
        episodes.append([])
        while (mask := env.last()[0]["action_mask"]).any():
            episodes[-1].append(int(random_actions(mask)))
            env.step(episodes[-1][-1])

    def replay() -> None:
        for actions in episodes:
            env.reset()
            for action in actions:
                env.last()
                env.step(action)

    return lambda: per_second(sum(map(len, episodes)), replay)


def single(**options: Any) -> Trial:
    env = gym.make("HexConnect6-v0", **options)
    actions, info = [], env.reset(seed=0)[1]
    for _ in range(SINGLE_STEPS):
        actions.append(int(random_actions(info["action_mask"])))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            info = env.reset()[1]

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return lambda: per_second(SINGLE_STEPS, replay)


def vector(steps: int = VECTOR_STEPS, start: Any = None, **options: Any) -> Trial:
    env = gym.make_vec("HexConnect6-v0", GAMES, **options)
    actions, info = [], env.reset(seed=0, options=start)[1]
    restarts, done = 0, np.zeros(GAMES, bool)
    for _ in range(steps):
        restarts += int(done.sum())  # These steps place no stone, so they do not count.
        actions.append(random_actions(info["action_mask"]))
        _, _, terminated, truncated, info = env.step(actions[-1])
        done = terminated | truncated

    def replay() -> None:
        for batch in actions:
            env.step(batch)

    def trial() -> float:
        env.reset(seed=0, options=start)
        return per_second(GAMES * steps - restarts, replay)

    return trial


def filling() -> Trial:
    def fill() -> None:
        for _ in range(VECTOR_STEPS):
            np.empty((GAMES, 7, 19, 19), np.float32).fill(0.5)
            np.empty((GAMES, 19 * 19), np.int8).fill(1)

    return lambda: per_second(GAMES * VECTOR_STEPS, fill)


def quiet_game(stones: int) -> hexenv.HexGame:
    """A game of random moves near the stones, none of which makes a threat."""
    game, bot = hexenv.HexGame(), hexenv.make_policy("random", seed=0)
    while game.total_stones < stones:
        player = game.current_player
        game.place(*bot.best_move(game))
        if game.threats(player):
            game.undo()
    return game


def from_position(stones: int) -> Trial:
    start = {"moves": quiet_game(stones).moves}
    return vector(STEPS_FROM_POSITION, start, opponent=None, max_stones=None)


def place_and_undo(game: Any, cells: list[tuple[int, int]]) -> Trial:
    def work() -> None:
        for q, r in cells:
            game.place(q, r)
            game.undo()

    return lambda: per_second(len(cells), work)


@kernel
def place_and_undo_each(board: np.ndarray, cells: np.ndarray) -> None:
    for index in range(len(cells)):
        place(board, cells[index])
        undo(board)


def in_kernel(game: hexenv.HexGame, cells: list[tuple[int, int]]) -> Trial:
    packed = np.array([pack(q, r) for q, r in cells] * 10)
    return lambda: per_second(len(packed), lambda: place_and_undo_each(game._board, packed))


def medians(trials: dict[str, Trial]) -> dict[str, float]:
    rounds = [{name: trial() for name, trial in trials.items()} for _ in range(1 + ROUNDS)]
    return {name: statistics.median(result[name] for result in rounds[1:]) for name in trials}


def report(trials: dict[str, Trial], unit: str) -> dict[str, float]:
    """Print each speed, and its ratio to the first."""
    speeds = medians(trials)
    peer = next(iter(speeds.values()))
    for name, speed in speeds.items():
        print(f"{name:<44}{speed:>14,.0f} {unit}/s {speed / peer:>7.2f}x")
    print()
    return speeds


PEAK_MEMORY = """
import gymnasium as gym, numpy as np, re
env, rng = gym.make_vec("hexenv:HexConnect6-v0", 4096, opponent={!r}), np.random.default_rng(0)
info = env.reset(seed=0)[1]
for _ in range(1000):
    info = env.step((rng.random((4096, 361), np.float32) + info["action_mask"]).argmax(1))[4]
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024)
"""
FIRST_STEP = """
import gymnasium as gym
env = gym.make("hexenv:HexConnect6-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


def run_python(code: str, **variables: str) -> str:
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


def report_processes() -> None:
    if sys.platform == "linux":  # `getrusage` would include the peak of this process.
        for opponent in (None, "heuristic"):
            peak = run_python(PEAK_MEMORY.format(opponent))
            print(f"Peak memory, 4,096 envs, 1,000 steps, opponent={opponent}: {peak} MB")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("no", "a"):
            speed = per_second(1, lambda: run_python(FIRST_STEP, NUMBA_CACHE_DIR=cache))
            print(f"Start Python, import, make and first step, {state} cache: {1 / speed:.1f} s")


def main() -> None:
    steps = {
        "OpenSpiel gomoku(size=19,connect=6)": openspiel(),
        "AEC, last() and step()": aec(),
        "gym.make, self-play": single(opponent=None),
        "gym.make, heuristic opponent": single(),
        "Vector, self-play": vector(opponent=None),
        "Vector, heuristic opponent": vector(),
        "Vector, self-play, 2 threads": vector(opponent=None, threads=2),
        "Vector, heuristic opponent, 2 threads": vector(threads=2),
        "Only filling the vector env's arrays": filling(),
    }
    speeds = report(steps, "steps")
    share = speeds["Vector, self-play"] / speeds["Only filling the vector env's arrays"]
    print(f"Self-play runs at {share:.0%} of the speed of only filling its arrays\n")

    game = quiet_game(40)
    cells = game.candidate_moves() * 500
    pairs = {
        "hexbot, place and undo": place_and_undo(hexgame.HexGame.from_moves(game.moves), cells),
        "hexenv, place and undo": place_and_undo(game, cells),
        "hexenv, inside a kernel": in_kernel(game, cells),
    }
    report(pairs, "pairs")
    report({f"Vector, from {n:,} stones": from_position(n) for n in (200, 2000)}, "steps")
    report_processes()


if __name__ == "__main__":
    main()
