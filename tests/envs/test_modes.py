"""Lean, default and threaded envs, `GameBatch` and `observe` all show the same."""

import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import hexenv
from hexenv import GameBatch, observe

ID = "hexenv:HexConnect6-v0"
LEAN = {"dtype": "uint8", "copy": False}
FILES = Path(__file__).parent / "files"


def as_bytes(value):
    """Results, with each float32 observation as `dtype="uint8"` is meant to give it."""
    if isinstance(value, dict):
        return {key: as_bytes(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(as_bytes, value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return [as_bytes(part) for part in value]
    if isinstance(value, np.ndarray) and value.dtype == np.float32:
        return np.floor(value.astype(np.float64) * 255 + 0.5).astype(np.uint8)
    return value


def drifting(rng, masks, legal=1.0):
    """Random actions that favour one border, so that the view keeps moving."""
    scores = rng.random(masks.shape) + np.linspace(0, 0.2, masks.shape[1])
    return (scores + 2 * masks * (rng.random((len(masks), 1)) < legal)).argmax(axis=1)


def first_candidate(game):
    return game.candidate_moves()[0]


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    "options",
    [
        {"opponent": None, "max_stones": 70, "random_symmetry": True},
        {"opponent": None, "window": 7, "illegal": "retry", "max_episode_steps": 90},
        {"opponent": "heuristic:epsilon=0.8", "window": 35, "opening_stones": 6},
        {"opponent": ["random", first_candidate], "max_stones": 41, "mask_in_observation": True},
    ],
)
def test_every_mode_gives_the_same_results(mode, options):
    variants = [{}, {"copy": False}, {"dtype": "uint8"}, LEAN, LEAN | {"threads": 2}]
    envs = [gym.make_vec(ID, 34, autoreset_mode=mode, **options, **each) for each in variants]
    rng = np.random.default_rng(0)

    def agreed(call):
        first, *others = (as_bytes(call(env)) for env in envs)
        assert all(data_equivalence(first, other, exact=True) for other in others)
        return first

    masks, ended = agreed(lambda env: env.reset(seed=3))[1]["action_mask"], 0
    for _ in range(120):
        actions = drifting(rng, masks, legal=0.995)
        _, _, terminated, truncated, info = agreed(lambda env: env.step(actions))  # noqa: B023
        masks, done = info["action_mask"], terminated | truncated
        ended += done.sum()
        chosen = (done & (mode is AutoresetMode.DISABLED)) | (rng.random(34) < 0.002)
        if chosen.any():
            agreed(lambda env: env.reset(options={"reset_mask": chosen}))  # noqa: B023
            masks = agreed(lambda env: env.action_masks())
    assert ended >= 34


@pytest.mark.parametrize("window", [7, 19, 47])
def test_a_batch_and_observe_show_what_the_env_shows(window):
    env = gym.make_vec(ID, 6, opponent=None, window=window, max_stones=None, **LEAN)
    batch, rng = GameBatch(6, window), np.random.default_rng(window)
    observations, info = env.reset(seed=0)
    done, origins = np.zeros(6, bool), set()
    for _ in range(250):
        planes, masks = batch.observe("uint8")
        assert np.array_equal(planes, observations)
        assert np.array_equal(masks[~done], info["action_mask"][~done])
        views = [observe(game, window) for game in batch]
        assert np.array_equal([view.observation for view in views], batch.observe()[0])
        assert np.array_equal([view.action_mask for view in views], masks)
        origins.add(views[0].origin)
        actions = drifting(rng, masks)
        assert np.array_equal(env.actions_to_cells(actions), batch.actions_to_cells(actions))
        batch.step(actions)
        batch.reset(where=done)
        observations, _, done, _, info = env.step(actions)
        assert np.array_equal(done, batch.is_over)
    assert len(origins) > 3


def test_under_a_symmetry_cells_are_true_and_the_view_is_that_of_the_transformed_game():
    env = gym.make_vec(ID, 40, opponent=None, random_symmetry=True, opening_stones=5, **LEAN)
    rng, symmetries = np.random.default_rng(0), [set(range(12)) for _ in range(40)]
    masks = env.reset(seed=0)[1]["action_mask"]
    for _ in range(12):
        actions = drifting(rng, masks)
        cells = env.actions_to_cells(actions)
        assert np.array_equal(env.cells_to_actions(cells), actions)
        observations, _, _, _, info = env.step(actions)
        masks = info["action_mask"]
        for index, game in enumerate(env.get_attr("game")):
            assert game.moves[-1] == tuple(cells[index])
            seen = {k: observe(game.transformed(k), dtype="uint8") for k in symmetries[index]}
            symmetries[index] = {
                k for k, view in seen.items() if (view.observation == observations[index]).all()
            }
    assert all(symmetries)
    assert len(set().union(*symmetries)) > 8
    assert (env.cells_to_actions(np.tile([10**17, 0], (40, 1))) == -1).all()


def test_a_batch_too_large_for_the_cache_plays_the_same():
    few, many = (gym.make_vec(ID, games, window=7, **LEAN) for games in (3, 2100))
    rng, masks = np.random.default_rng(0), many.reset(seed=0)[1]["action_mask"]
    few.reset(seed=2097)
    for _ in range(20):
        actions = drifting(rng, masks)
        observations, _, _, _, info = many.step(actions)
        assert np.array_equal(few.step(actions[-3:])[0], observations[-3:])
        masks = info["action_mask"]


def test_kept_arrays_are_read_only_and_others_are_the_callers():
    lean, default = (gym.make_vec(ID, 2, opponent=None, **options) for options in (LEAN, {}))
    (kept, info), (own, _) = lean.reset(seed=0), default.reset(seed=0)
    for array in (kept, info["action_mask"], lean.action_masks()):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    own[:] = 7
    assert np.shares_memory(kept, lean.step([0, 0])[0])
    assert np.array_equal(as_bytes(default.step([0, 0])[0]), kept)
    assert (own == 7).all()


@pytest.mark.parametrize("dtype", ["uint8", np.uint8, np.dtype("uint8")])
def test_every_env_has_bytes_in_a_space_of_bytes(dtype):
    space = gym.spaces.Box(0, 255, (7, 19, 19), np.uint8)
    single, aec = gym.make(ID, dtype=dtype, seat=1), hexenv.aec_env(dtype=dtype)
    vector = gym.make_vec(ID, 2, dtype=dtype)
    aec.reset()
    assert single.observation_space == vector.single_observation_space == aec.state_space == space
    assert vector.reset()[0] in vector.observation_space
    assert aec.last()[0] in aec.observation_space("player_0")
    assert aec.state()[4, 0, 0] == 128  # One stone left is a half, rounded up.
    observation, _ = single.reset(seed=0)
    assert observation.dtype == np.uint8
    assert np.array_equal(observation, as_bytes(observe(single.unwrapped.game).observation))


@pytest.mark.parametrize("dtype", ["float64", "bytes", None, int, 8])
def test_another_type_is_refused(dtype):
    for make in (
        lambda: gym.make(ID, dtype=dtype),
        lambda: hexenv.aec_env(dtype=dtype),
        lambda: observe(hexenv.HexGame(), dtype=dtype),
        lambda: GameBatch(1).observe(dtype),
    ):
        with pytest.raises(ValueError, match="dtype must be 'float32' or 'uint8'"):
            make()


def lean_env_in_mid_episode():
    env = gym.make_vec(ID, 2, opponent=None, window=7, max_episode_steps=12, **LEAN)
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.action_masks().argmax(axis=1))
    return env


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda _: pickle.loads((FILES / "vector_v2.pickle").read_bytes())]
)
def test_a_lean_env_plays_on_from_a_copy_and_from_a_version_2_pickle(duplicate):
    env = lean_env_in_mid_episode()
    other, truncations = duplicate(env), []
    for _ in range(10):
        actions = env.action_masks().argmax(axis=1)
        result = other.step(actions)
        assert data_equivalence(env.step(actions), result, exact=True)
        truncations.append(result[3].all())
    assert truncations.index(True) == 6
