import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import A2C, DQN, PPO

from hexenv import HexGame, IllegalMoveError, make_policy, observe
from hexenv.sb3 import HexFeatures, HexPolicy, make_vec_env

WINDOW = 9
FILES = Path(__file__).parent / "files"


@pytest.fixture(scope="module")
def model():
    env = make_vec_env(2, window=WINDOW)
    return MaskablePPO(HexPolicy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(16)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.zip")
    return tmp_path / "model.zip"


def play(policy, stones=20):
    game = HexGame(max_stones=stones)
    while not game.is_over:
        game.place(*policy.best_move(game))
    return game.moves


def positions():
    moves = play(make_policy("heuristic", seed=0))
    return [HexGame.from_moves(moves[:count]) for count in range(len(moves))]


def test_it_plays_what_the_model_predicts(model, path):
    policy, games, expected = make_policy(path), positions(), []
    for view in (observe(game, WINDOW) for game in games):
        action, _ = model.predict(
            view.observation, deterministic=True, action_masks=view.action_mask
        )
        expected.append(view.action_to_cell(action))
    assert [policy.best_move(game) for game in games] == expected
    assert policy.best_moves(games) == expected
    assert policy.best_moves([]) == []


@pytest.mark.parametrize("mask_in_observation", [False, True])
@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, A2C, DQN])
def test_any_algorithm_plays_legally(algorithm, mask_in_observation, tmp_path):
    env = make_vec_env(1, window=7, mask_in_observation=mask_in_observation)
    algorithm(
        "MultiInputPolicy" if mask_in_observation else "MlpPolicy",
        env,
        policy_kwargs={"features_extractor_class": HexFeatures},
        seed=0,
        **({"buffer_size": 8} if algorithm is DQN else {}),
    ).save(tmp_path / "model.zip")
    assert len(play(make_policy(tmp_path / "model.zip"), stones=10)) == 10


def test_it_plays_in_a_set_up_position_far_away(path):
    game = HexGame.from_position({(10**6, -(10**6)): 0}, to_move=1)
    assert make_policy(path).best_move(game) in game.legal_moves()


def test_the_seed_fixes_its_draws(path):
    policy = make_policy(f"{path}:temperature=1", seed=1)
    first, second = play(policy), play(policy)
    policy.reset(1)
    assert play(policy) == first != second


def test_the_global_generators_are_left_alone(path):
    def states():
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()

    before = states()
    play(pickle.loads(pickle.dumps(make_policy(f"{path}:temperature=1", seed=1))))
    np.testing.assert_equal(states(), before)


def test_a_pickle_carries_on_without_the_file(path):
    policy = make_policy(f"{path}:temperature=1", seed=1)
    play(policy)
    path.unlink()
    assert play(pickle.loads(pickle.dumps(policy))) == play(policy)


@pytest.mark.parametrize(
    "load",
    [
        lambda: make_policy(FILES / "model_v1.zip"),
        lambda: pickle.loads((FILES / "policy_v1.pickle").read_bytes()),
    ],
)
def test_a_model_of_release_1_plays_as_it_did(load):
    policy, game = load(), HexGame.from_moves([(0, 0), (1, 0), (0, 1), (2, -1), (-1, -1)])
    for _ in range(6):
        game.place(*policy.best_move(game))
    assert game.moves[5:] == [(4, 3), (4, -3), (-2, -1), (-2, -2), (4, 2), (4, 1)]


def test_a_model_of_release_1_trains_on():
    model = MaskablePPO.load(FILES / "model_v1.zip", make_vec_env(1, window=7), device="cpu")
    assert model.learn(16, reset_num_timesteps=False).num_timesteps == 256 + 16


def test_it_is_the_opponent_of_a_vector_env_with_another_window(path):
    env = make_vec_env(2, seed=0, opponent=str(path), seat=0, window=11)
    env.reset()
    env.step(get_action_masks(env).argmax(axis=1))
    expected = play(make_policy(path), stones=3)
    assert [game.moves for game in env.get_attr("game")] == [expected, expected]


def test_bad_arguments_are_named(path):
    with pytest.raises(ValueError, match="temperature must be at least 0"):
        make_policy(f"{path}:temperature=-1")
    with pytest.raises(IllegalMoveError, match="the game is over"):
        make_policy(path).best_move(HexGame.from_moves([(0, 0)], max_stones=1))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:1000])


def of_photos(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("holiday.jpg", "")


def with_broken_weights(path):
    with zipfile.ZipFile(path) as archive:
        data = archive.read("data")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data", data)
        archive.writestr("policy.pth", "")


def for_another_game(path):
    PPO("MlpPolicy", "CartPole-v1").save(path)


def recurrent(path):
    options = {"lstm_hidden_size": 4}
    RecurrentPPO("MlpLstmPolicy", make_vec_env(1, window=7), policy_kwargs=options).save(path)


def of_quantiles(path):
    options = {"n_quantiles": 2}
    QRDQN("MlpPolicy", make_vec_env(1, window=7), buffer_size=8, policy_kwargs=options).save(path)


@pytest.mark.parametrize(
    ("overwrite", "cause"),
    [
        (cut_short, "it is not a zip file, or it is cut short"),
        (of_photos, "it holds no Stable-Baselines3 model"),
        (with_broken_weights, r"\w+"),
        (for_another_game, "hexenv observations have shape"),
        (recurrent, "its RecurrentActorCriticPolicy is not from MaskablePPO"),
        (of_quantiles, "its QRDQNPolicy is not from MaskablePPO"),
    ],
)
def test_a_broken_or_foreign_zip_is_named(overwrite, cause, path):
    overwrite(path)
    with pytest.raises(ValueError, match=rf"^cannot play .*model\.zip: {cause}"):
        make_policy(path)
