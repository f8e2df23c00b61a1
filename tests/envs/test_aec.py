import copy
import pickle

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import api_test, render_test, seed_test

import hexenv

X_WINS = [(0, 0), (0, 3), (1, 3), (1, 0), (2, 0), (2, 3), (3, 3), (3, 0), (4, 0), (7, 0), (7, 1)]
X_WINS += [(5, 0)]
CENTRE = 180


def endings(env):
    """Each agent's reward and flags, as `last` gives them on its dead step."""
    seen = {}
    for agent in env.agent_iter():
        seen[agent] = env.last()[1:4]
        env.step(None)
    return seen


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice against dict observations
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"opening_stones": 5, "random_symmetry": True, "illegal": "retry", "window": 9},
        {"mask_in_observation": False, "max_stones": 20, "illegal": "raise"},
    ],
)
def test_passes_pettingzoos_checks(options):
    api_test(hexenv.aec_env(**options), num_cycles=300)
    seed_test(lambda: hexenv.aec_env(**options))


def test_passes_pettingzoos_render_check():
    render_test(hexenv.aec_env)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_is_in_pettingzoos_registry():
    assert pettingzoo.make("aec", "HexConnect6-v0", window=9).action_space("player_0").n == 81


def test_the_three_envs_and_observe_agree():
    aec, single = hexenv.aec_env(), gym.make("HexConnect6-v0", opponent=None)
    vector, game = gym.make_vec("HexConnect6-v0", 1, opponent=None), hexenv.HexGame(200)
    aec.reset()
    results, rng = [single.reset(), vector.reset()], np.random.default_rng(0)
    while not game.is_over:
        view = hexenv.observe(game)
        expected = {"observation": view.observation, "action_mask": view.action_mask}
        assert aec.agent_selection == f"player_{game.current_player}"
        for seen in (aec.last()[0], aec.observe(aec.agent_selection)):
            assert data_equivalence(seen, expected, exact=True)
        for result in results:
            np.testing.assert_array_equal(result[0].squeeze(), view.observation)
            np.testing.assert_array_equal(result[-1]["action_mask"].squeeze(), view.action_mask)
        action = rng.choice(np.flatnonzero(view.action_mask))
        game.place(*view.action_to_cell(action))
        aec.step(action)
        results = [single.step(action), vector.step([action])]


def test_the_waiting_agent_sees_its_own_side_and_no_action():
    env = hexenv.aec_env()
    env.reset(options={"moves": X_WINS[:5]})
    mover, waiting = (env.observe(agent) for agent in ("player_1", "player_0"))
    np.testing.assert_array_equal(
        waiting["observation"][[0, 1, 2, 5, 6]], mover["observation"][[1, 0, 2, 6, 5]]
    )
    assert not waiting["action_mask"].any() and not waiting["observation"][3:5].any()


def test_a_win_on_a_turns_first_stone_rewards_both_agents():
    env = hexenv.aec_env()
    env.reset()
    for cell in X_WINS:
        assert env.last()[1:4] == (0, False, False)
        env.step(env.cell_to_action(cell))
    assert endings(env) == {"player_0": (1, True, False), "player_1": (-1, True, False)}


def test_the_stone_limit_truncates_both_agents():
    env = hexenv.aec_env(max_stones=1)
    env.reset()
    env.step(CENTRE)
    assert set(endings(env).values()) == {(0, False, True)}


def test_an_illegal_action_forfeits():
    env = hexenv.aec_env()
    env.reset()
    env.step(CENTRE)
    env.step(CENTRE)
    assert endings(env) == {"player_0": (1, True, False), "player_1": (-1, True, False)}


def test_a_retry_costs_the_offender_once():
    env = hexenv.aec_env(illegal="retry")
    env.reset()
    env.step(CENTRE)
    env.step(CENTRE)
    assert (env.agent_selection, env.last()[1]) == ("player_1", -0.01)
    env.step(CENTRE + 1)
    assert (env.last()[1], env.rewards) == (0, {"player_0": 0, "player_1": 0})


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(duplicate):
    env = hexenv.aec_env(opening_stones=3, max_stones=30)
    env.reset(seed=0)
    twin = duplicate(env)
    for _ in env.agent_iter():
        last = env.last()
        assert data_equivalence(last, twin.last(), exact=True)
        for each in (env, twin):
            each.step(None if last[2] or last[3] else last[0]["action_mask"].argmax())
    assert twin.agents == []


def test_misuse_is_named():
    env = hexenv.aec_env()
    for call in (env.last, lambda: env.step(0), lambda: env.observe("player_0")):
        with pytest.raises(gym.error.ResetNeeded):
            call()
    env.reset()
    with pytest.raises(ValueError, match="agent must be"):
        env.observe("player_2")
    with pytest.raises(TypeError, match="action must be an integer"):
        env.step(None)


def test_the_state_is_the_view_of_player_0():
    env = hexenv.aec_env(opening_stones=3)
    env.reset(seed=0)
    for _ in range(4):
        assert env.state() in env.state_space
        assert np.array_equal(env.state(), env.observe("player_0")["observation"])
        env.step(env.last()[0]["action_mask"].argmax())
