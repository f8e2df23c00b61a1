"""A model that was trained under `VecNormalize` plays with its statistics, or not at all."""

import pickle

import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

from hexenv import HexGame, make_policy, observe
from hexenv.sb3 import HexPolicy, make_vec_env

WINDOW = 7
MOVES = [(0, 0), (1, 0), (0, 1), (2, -1), (-1, -1), (1, 1), (-1, 2), (2, 1), (0, -2)]
GAMES = [HexGame.from_moves(MOVES[:count]) for count in range(1, len(MOVES) + 1)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def trained(callback=None, mask_in_observation=False, seed=0, dtype="float32", **normalizing):
    env = make_vec_env(2, window=WINDOW, mask_in_observation=mask_in_observation, dtype=dtype)
    env = VecNormalize(env, **normalizing)
    model = MaskablePPO(HexPolicy, env, n_steps=8, batch_size=8, n_epochs=1, seed=seed)
    model.learn(16, callback).save("model.zip")
    return model, env


def predicted(model, env=None, dtype="float32"):
    """SB3's own choices, with the statistics of `env`."""
    cells = []
    for view in (observe(game, WINDOW, dtype) for game in GAMES):
        seen = view.observation
        if model.observation_space.shape is None:
            seen = {"observation": seen, "action_mask": view.action_mask}
        seen = env.normalize_obs(seen) if env else seen
        action, _ = model.predict(seen, deterministic=True, action_masks=view.action_mask)
        cells.append(view.action_to_cell(action))
    return cells


def played(spec):
    return make_policy(spec).best_moves(GAMES)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"clip_obs": 0.5, "epsilon": 0.1},
        {"mask_in_observation": True},
        {"mask_in_observation": True, "norm_obs_keys": ["observation"]},
    ],
)
def test_it_finds_its_own_statistics_beside_it(options, tmp_path):
    trained(seed=1, **options)[1].save("another.pkl")
    (tmp_path / "broken.pkl").write_text("not a pickle")
    model, env = trained(**options)
    env.save("its_own.pkl")
    assert played("model.zip") == predicted(model, env) != predicted(model)


def test_it_finds_them_inside_it():
    model, env = trained()
    model.save("model.zip", include=["_vec_normalize_env"])
    assert played("model.zip") == predicted(model, env)


def test_it_finds_those_of_a_checkpoint():
    trained(CheckpointCallback(4, ".", save_vecnormalize=True))
    model = MaskablePPO.load("rl_model_8_steps.zip")
    env = VecNormalize.load("rl_model_vecnormalize_8_steps.pkl", make_vec_env(2, window=WINDOW))
    assert played("rl_model_8_steps.zip") == predicted(model, env)


def test_they_can_be_named_or_left_out_and_a_pickle_keeps_them(tmp_path):
    model, _ = trained()
    model.get_env().step(model.get_env().env_method("action_masks")[0].nonzero()[0][:2])
    model.get_env().save("later.pkl")
    pickled = pickle.dumps(make_policy("~/model.zip:vecnormalize=~/later.pkl"))
    (tmp_path / "later.pkl").unlink()
    assert pickle.loads(pickled).best_moves(GAMES) == predicted(model, model.get_env())
    assert played("model.zip:vecnormalize=false") == predicted(model)


def test_it_is_refused_without_its_own():
    trained(seed=1)[1].save("vec_normalize.pkl")
    model, env = trained()
    model.set_env(env)
    model.save("given_an_env.zip")
    for name in ("model.zip", "given_an_env.zip"):
        with pytest.raises(ValueError, match=f"VecNormalize.*{name}:vecnormalize=FILE.pkl"):
            make_policy(name)


def test_a_file_of_something_else_is_named(tmp_path):
    trained()
    (tmp_path / "list.pkl").write_bytes(pickle.dumps([1]))
    with pytest.raises(ValueError, match=r"list\.pkl holds no VecNormalize"):
        make_policy("model.zip:vecnormalize=list.pkl")


def test_normalized_rewards_need_no_statistics():
    model, _ = trained(norm_obs=False)
    assert played("model.zip") == predicted(model)


def test_a_dqn_needs_them_only_if_it_had_them():
    env = make_vec_env(1, window=WINDOW, illegal="retry")
    DQN("MlpPolicy", env, buffer_size=8, seed=0).learn(4).save("raw.zip")
    DQN("MlpPolicy", VecNormalize(env), buffer_size=8, seed=0).learn(4).save("normalized.zip")
    assert len(played("raw.zip")) == len(GAMES)
    with pytest.raises(ValueError, match="VecNormalize"):
        make_policy("normalized.zip")


@pytest.mark.parametrize("norm_obs", [False, True])
@pytest.mark.parametrize("mask_in_observation", [False, True])
def test_a_model_that_saw_bytes_is_shown_bytes(norm_obs, mask_in_observation):
    model, env = trained(None, mask_in_observation, dtype="uint8", norm_obs=norm_obs)
    env.save("statistics.pkl")
    assert played("model.zip") == predicted(model, env, "uint8")
