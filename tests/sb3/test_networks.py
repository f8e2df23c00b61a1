from itertools import product

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor

import hexenv
from hexenv.sb3 import HexFeatures, HexPolicy, PatternPolicy, make_vec_env
from hexenv.sb3.features import open_window_counts

EXTRACTOR = {"features_extractor_class": HexFeatures}


def new_policy(window=9, **options):
    env = make_vec_env(1, window=window)
    torch.manual_seed(0)
    return HexPolicy(env.observation_space, env.action_space, lambda _: 0.001, **options)


def counted_by_hand(stones):
    size = stones.shape[-1]
    counts = np.zeros((2, 5, size, size), int)
    starts = range(-5, size + 5)
    for side, q, r, (dq, dr) in product((0, 1), starts, starts, [(1, 0), (0, 1), (1, -1)]):
        line = [(q + k * dq, r + k * dr) for k in range(6)]
        cells = [cell for cell in line if min(cell) >= 0 and max(cell) < size]
        own, enemy = (sum(stones[who][cell] for cell in cells) for who in (side, 1 - side))
        if 1 <= own <= 5 and not enemy:
            for cell in cells:
                counts[side, own - 1][cell] += 1
    return counts.reshape(10, size, size)


@pytest.mark.parametrize(("size", "chances"), [(7, [0.8, 0.1, 0.1]), (11, [0.4, 0.5, 0.1])])
def test_open_windows_are_counted_along_the_three_lines(size, chances):
    owners = np.random.default_rng(0).choice(3, (size, size), p=chances)
    stones = np.stack([owners == 1, owners == 2]).astype(int)
    counts = open_window_counts(torch.tensor(stones[None], dtype=torch.float32))
    np.testing.assert_array_equal(counts[0], counted_by_hand(stones))


@pytest.mark.parametrize("mask_in_observation", [False, True])
@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(PPO, {"n_steps": 8, "batch_size": 8}), (A2C, {}), (DQN, {"buffer_size": 64})],
)
def test_the_extractor_trains_with_ordinary_algorithms(algorithm, options, mask_in_observation):
    env = make_vec_env(2, window=7, mask_in_observation=mask_in_observation)
    policy = "MultiInputPolicy" if mask_in_observation else "CnnPolicy"
    model = algorithm(policy, env, policy_kwargs=dict(EXTRACTOR), seed=0, **options)
    model.learning_starts = 0
    extractor = next(part for part in model.policy.modules() if isinstance(part, HexFeatures))
    before = extractor.stem.weight.clone()
    model.learn(16)
    assert not torch.equal(extractor.stem.weight, before)


def test_the_policy_learns_to_beat_random():
    env = make_vec_env(32, opponent="random", window=7, illegal="raise")
    options = {"n_steps": 16, "batch_size": 128, "n_epochs": 2, "gamma": 0.9}
    model = MaskablePPO(HexPolicy, env, learning_rate=0.01, seed=0, **options).learn(10_000)
    assert np.mean([game["r"] for game in model.ep_info_buffer]) > 0.8


def test_logits_move_with_the_stones():
    planes = torch.zeros(1, 7, 19, 19)
    planes[0, 0, 8, 8] = planes[0, 0, 9, 8] = planes[0, 1, 9, 9] = 1
    both = torch.cat([planes, planes.roll((1, 2), (2, 3))])
    logits = new_policy(19).get_distribution(both).distribution.logits.view(2, 19, 19)
    here, there = logits[0, 4:14, 4:14], logits[1, 5:15, 6:16]
    assert here.std() > 1e-3
    torch.testing.assert_close(here - here.mean(), there - there.mean())


def test_weights_carry_over_to_another_window():
    small, large = new_policy(7), new_policy(19)
    large.load_state_dict(small.state_dict())
    assert large.predict_values(torch.zeros(2, 7, 19, 19)).shape == (2, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"net_arch": [5]},
        {"net_arch": {"pi": [3, 5]}, "share_features_extractor": False},
        {"net_arch": {"pi": [5], "vf": [4]}, "features_extractor_kwargs": {"layers": 0}},
    ],
)
def test_a_policy_of_any_shape_saves_and_loads(options, tmp_path):
    policy, planes = new_policy(**options), torch.rand(2, 7, 9, 9).round()
    assert policy.action_net[0].in_features == 5
    policy.save(tmp_path / "policy.pt")
    loaded = HexPolicy.load(tmp_path / "policy.pt", device="cpu")
    torch.testing.assert_close(loaded(planes, True), policy(planes, True))


def test_an_extractor_without_cells_is_refused():
    class Pooled(FlattenExtractor):
        features_dim = 10

    with pytest.raises(ValueError, match="as many features for each of 81 cells"):
        new_policy(features_extractor_class=Pooled)


def test_foreign_observations_are_refused():
    with pytest.raises(ValueError, match=r"have shape \(7, window, window\)"):
        HexFeatures(gymnasium.spaces.Box(0, 1, (3, 19, 19)))


def test_bad_sizes_are_refused():
    with pytest.raises(ValueError, match="channels must be at least 1"):
        new_policy(features_extractor_kwargs={"channels": 0})


@pytest.mark.parametrize("mask_in_observation", [False, True])
def test_a_pattern_policy_trains_and_every_saved_form_plays_alike(mask_in_observation, tmp_path):
    env = make_vec_env(4, window=7, max_stones=12, mask_in_observation=mask_in_observation)
    options = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"channels": 6}}
    model = MaskablePPO(PatternPolicy, env, seed=0, **options).learn(32)
    model.save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pt")
    planes = torch.tensor(hexenv.observe(hexenv.HexGame.triangle(), 7).observation[None])
    logits, values = model.policy.network(planes)
    assert logits.any() and model.policy.network.logit.in_features == 6
    for policy in (
        MaskablePPO.load(tmp_path / "model.zip").policy,
        PatternPolicy.load(tmp_path / "policy.pt"),
        hexenv.make_policy(tmp_path / "model.zip")._network,
    ):
        torch.testing.assert_close(policy.network(planes), (logits, values))


def test_a_model_in_place_of_its_file_is_told_to_be_saved():
    with pytest.raises(TypeError, match=r"MaskablePPO .* save it, and pass the path of its \.zip"):
        hexenv.evaluate(MaskablePPO(PatternPolicy, make_vec_env(1, window=7), n_steps=64))
