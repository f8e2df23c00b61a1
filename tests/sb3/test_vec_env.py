import subprocess
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import hexenv
import hexenv.sb3
from hexenv.sb3 import make_vec_env

ENV_ID = "hexenv:HexConnect6-v0"


def first_legal(env):
    return get_action_masks(env).argmax(axis=1)


def last_info(env):
    """The info that ends the episode of a one-game `env`."""
    env.reset()
    while True:
        _, _, dones, infos = env.step(first_legal(env))
        if dones[0]:
            return infos[0]


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_public_names():
    assert hexenv.sb3.__all__ == ["HexFeatures", "HexPolicy", "PatternPolicy", "make_vec_env"]


def test_torch_is_imported_only_on_request_and_a_missing_extra_is_named():
    result = run_python(
        "import sys, hexenv; print('torch' in sys.modules);"
        "sys.modules['sb3_contrib'] = None; import hexenv.sb3"
    )
    assert result.stdout == "False\n"
    assert result.stderr.endswith("hexenv.sb3 needs sb3_contrib: pip install 'hexenv[sb3]'\n")


@pytest.mark.filterwarnings("ignore:.*(image|resolution)")  # It takes any 3-D box for a photo.
@pytest.mark.parametrize("mask_in_observation", [False, True])
@pytest.mark.parametrize(
    "id_", [id_ for id_ in gymnasium.registry if id_.startswith("HexConnect6")]
)
def test_the_single_env_passes_check_env(id_, mask_in_observation):
    check_env(gymnasium.make(id_, mask_in_observation=mask_in_observation))


def test_the_single_env_runs_in_subprocesses():
    remote = SubprocVecEnv([partial(gymnasium.make, ENV_ID)] * 2, start_method="spawn")
    native = make_vec_env(2, seed=3)
    try:
        remote.seed(3)
        np.testing.assert_array_equal(remote.reset(), native.reset())
        assert is_masking_supported(remote)
        actions = first_legal(remote)
        np.testing.assert_array_equal(remote.step(actions)[0], native.step(actions)[0])
    finally:
        remote.close()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": 9, "mask_in_observation": True, "opening_stones": 4, "random_symmetry": True},
        {"opponent": "random", "seat": 0, "max_stones": 12},
    ],
)
def test_it_plays_as_a_dummy_vec_env_does(options):
    ours = make_vec_env(3, seed=7, **options)
    theirs = DummyVecEnv([lambda: Monitor(gymnasium.make(ENV_ID, **options))] * 3)
    theirs.seed(7)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    np.testing.assert_equal(ours.reset(), dict_or_array(theirs.reset()))
    endings = 0
    for _ in range(30):
        np.testing.assert_array_equal(get_action_masks(ours), get_action_masks(theirs))
        actions = first_legal(ours)
        got, expected = ours.step(actions), theirs.step(actions)
        for info in got[3] + expected[3]:
            info.get("episode", {}).pop("t", None)  # the time of day
        np.testing.assert_equal(got, (dict_or_array(expected[0]), *expected[1:]))
        np.testing.assert_equal(ours.unwrapped.reset_infos, theirs.reset_infos)
        assert (got[1].dtype, got[2].dtype) == (np.float32, bool)
        endings += got[2].sum()
    assert endings >= 3


def dict_or_array(observations):
    return dict(observations) if isinstance(observations, dict) else observations


@pytest.mark.parametrize("seat", [0, 1])
def test_every_cut_off_is_bootstrapped_from_the_learners_own_view(seat):
    info = last_info(make_vec_env(1, seed=0, seat=seat, max_stones=4))
    assert info["TimeLimit.truncated"] is True
    assert (info["terminal_observation"][3] == seat).all()


def test_self_play_is_refused_and_the_opponent_stays():
    with pytest.raises(ValueError, match=r"opponent=None.*pool"):
        make_vec_env(1, opponent=None)
    env = make_vec_env(1, seed=0)
    with pytest.raises(ValueError, match=r"opponent=None.*pool"):
        env.env_method("set_opponent", None)
    assert last_info(env)["opponent_index"] == 0


def test_a_seed_serves_one_reset():
    env = make_vec_env(2, seed=5, opening_stones=9)
    first, second = env.reset(), env.reset()
    assert not np.array_equal(first, second)
    assert env.seed(5) == [5, 6]
    np.testing.assert_array_equal(env.reset(), first)


def test_each_game_takes_its_own_reset_options_once():
    env, moves = make_vec_env(2, seed=0, seat=0), [(0, 0), (1, 0), (2, 0)]
    env.set_options([{}, {"moves": moves}])
    observations = env.reset()
    assert [game.moves for game in env.get_attr("game")] == [[], moves]
    assert [planes[:2].sum() for planes in observations] == [0, 3]
    env.reset()
    assert [game.moves for game in env.get_attr("game")] == [[], []]


def test_set_opponent_reaches_every_game():
    env = make_vec_env(3, seed=0)
    assert env.env_method("set_opponent", ["heuristic", "random"], weights=[0, 1]) == [None] * 3
    env.reset()
    assert [info["opponent_index"] for info in env.step(first_legal(env))[3]] == [1, 1, 1]


def test_set_opponent_refuses_some_of_the_games():
    with pytest.raises(ValueError, match="all games share their opponents"):
        make_vec_env(2).env_method("set_opponent", "random", indices=[0])


def test_attributes_and_methods_take_indices():
    env = make_vec_env(3, seed=0, opening_stones=5)
    env.reset()
    masks = get_action_masks(env)
    np.testing.assert_array_equal(env.env_method("action_masks", indices=[2, 0]), masks[[2, 0]])
    np.testing.assert_array_equal(env.get_attr("action_masks", -1)[0](), masks[2])
    assert env.get_attr("render_mode", np.int64(1)) == [None]
    assert env.env_is_wrapped(Monitor, [0, 1]) == [False, False]
    with pytest.raises(ValueError, match="an index must be from -3 to 2, not 3"):
        env.get_attr("game", 3)


def test_unknown_attributes_are_refused():
    env = make_vec_env(1)
    assert env.has_attr("action_masks")
    assert not env.has_attr("gravity")
    with pytest.raises(AttributeError, match="no attribute 'gravity'"):
        env.env_method("gravity")


def test_set_attr_points_to_set_opponent():
    with pytest.raises(AttributeError, match="set_opponent"):
        make_vec_env(1).set_attr("opponent", "random")


def test_pictures_are_tiled():
    env = make_vec_env(2, seed=0, render_mode="rgb_array")
    env.reset()
    np.testing.assert_array_equal(env.render(), np.concatenate(env.get_images()))


def test_human_mode_prints_each_game_once(capsys):
    env = make_vec_env(2, seed=0, opening_stones=3, render_mode="human")
    env.reset()
    env.render()
    assert capsys.readouterr().out == "".join(f"{game}\n\n" for game in env.get_attr("game"))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"n_envs": 0}, ValueError, "n_envs must be at least 1"),
        ({"n_envs": "HexConnect6-v0"}, TypeError, "n_envs must be an integer"),
        ({"n_envs": 1, "seed": -1}, ValueError, "seed must be at least 0"),
        ({"n_envs": 1, "window": 10}, ValueError, "window must be odd"),
        ({"n_envs": 1, "autoreset_mode": "NextStep"}, TypeError, "resets in the same step"),
        ({"n_envs": 1, "oponent": "random"}, TypeError, "oponent"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        make_vec_env(**arguments)
