"""`-v0` plays as release 1 did. Every digest and file here was made by release 1."""

import hashlib
import pickle
import random
import zlib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from hexenv import make_policy

FILES = Path(__file__).parent / "files"


def digest(results):
    summary = hashlib.sha256()
    for value in leaves(results):
        summary.update(np.asarray(value, "<f8").tobytes())
    return summary.hexdigest()[:16]


def leaves(value):
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def any_legal(rng, mask):
    legal = np.flatnonzero(mask)
    return legal[int(rng.random() * len(legal))]


def episodes(**options):
    """Wins, losses and cut-offs. Release 1 showed some cut-offs from the wrong side: not those."""
    opponents = ["heuristic", "random", "heuristic:epsilon=0.3"]
    env = gym.make("HexConnect6-v0", opponent=opponents, max_stones=40, **options).unwrapped
    learner, results, endings = make_policy("heuristic:epsilon=0.4", 0), [], set()
    for seed in range(30):
        results.append(env.reset(seed=seed))
        terminated = truncated = False
        while not (terminated or truncated):
            action = env.cell_to_action(learner.best_move(env.game))
            step = env.step(env.action_masks().argmax() if action is None else action)
            _, reward, terminated, truncated, info = step
            results.append(
                step[1:] if truncated and info["current_player"] != info["seat"] else step
            )
        results.append(env.game.moves)
        endings.add(reward)
    assert endings == {-1, 0, 1}
    return results


def long_random_games(window):
    """Threats pile up in these, many of them outside the view, which has to move for some."""
    env = gym.make_vec("HexConnect6-v0", 8, opponent=None, window=window, max_stones=400)
    rng, masks = random.Random(0), env.reset(seed=0)[1]["action_mask"]
    for _ in range(600):
        observations, rewards, _, _, info = env.step([any_legal(rng, mask) for mask in masks])
        masks = info["action_mask"]
        yield zlib.crc32(observations), zlib.crc32(masks), rewards


def steps_of_single(env, count):
    rng = random.Random(0)
    for _ in range(count):
        yield (step := env.step(any_legal(rng, env.action_masks())))
        if step[2] or step[3]:
            yield env.reset()


def steps_of_vector(env, count):
    rng = random.Random(0)
    for _ in range(count):
        yield env.step([any_legal(rng, mask) for mask in env.action_masks()])


def steps_of_aec(env, count):
    rng = random.Random(0)
    for _ in range(count):
        yield (last := env.last())
        yield [env.observe(agent) for agent in env.possible_agents]
        env.step(None if last[2] or last[3] else any_legal(rng, last[0]["action_mask"]))
        if not env.agents:
            env.reset()


@pytest.mark.parametrize(
    ("seat", "random_symmetry", "expected"),
    [
        (0, False, "c66ad0cc3f334ff3"),
        (0, True, "4e977c019d820498"),
        (1, False, "c2093093cef2eaf9"),
        (1, True, "16c3338e1f08de94"),
        ("random", False, "92ff2f1579021fdb"),
        ("random", True, "40fc15610cc91f8a"),
    ],
)
def test_seeded_episodes_are_the_same(seat, random_symmetry, expected):
    assert digest(episodes(seat=seat, random_symmetry=random_symmetry)) == expected


@pytest.mark.parametrize(
    ("window", "expected"),
    [(7, "6921161f670ce3ed"), (19, "c01b58fed48d53a1"), (35, "b03edbd8af729c1c")],
)
def test_long_random_games_are_the_same(window, expected):
    assert digest(list(long_random_games(window))) == expected


@pytest.mark.parametrize(
    ("name", "steps", "expected"),
    [
        ("single", steps_of_single, "f8603266bdec28eb"),
        ("vector", steps_of_vector, "c4d0e231ea96d9b8"),
        ("aec", steps_of_aec, "4b75ce4b6c3bbc83"),
    ],
)
def test_an_env_pickled_in_mid_episode_plays_on_the_same(name, steps, expected):
    env = pickle.loads((FILES / f"{name}_v1.pickle").read_bytes())
    assert digest(list(steps(env, 60))) == expected
