"""An episode's first action and its last observation, in all three envs."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import hexenv

ID = "hexenv:HexConnect6-v0"
WINDOW, ACTIONS = 9, 81
CUT_OFFS = [4, 5, 6, 7]  # each stone of each side's turn


def first_candidate(game):
    return game.candidate_moves()[0]


def view_of(player, game):
    """What `player` sees: the mover's planes, or those with the sides changed."""
    planes = hexenv.observe(game, WINDOW).observation
    if player != game.current_player:
        planes = planes[[1, 0, 2, 3, 4, 6, 5]]
        planes[3], planes[4] = player, 0
    return planes


@pytest.mark.parametrize("opponent", ["heuristic", first_candidate])
@pytest.mark.parametrize("max_stones", CUT_OFFS)
@pytest.mark.parametrize("seat", [0, 1])
def test_a_cut_off_episode_ends_on_the_learners_own_view(seat, max_stones, opponent):
    env = gym.make(ID, opponent=opponent, seat=seat, max_stones=max_stones, window=WINDOW)
    (_, info), truncated = env.reset(seed=0), False
    while not truncated:
        observation, _, _, truncated, info = env.step(info["action_mask"].argmax())
    game = env.unwrapped.game
    np.testing.assert_array_equal(observation, view_of(seat, game))
    assert (info["seat"], info["current_player"]) == (seat, game.current_player)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("max_stones", CUT_OFFS)
@pytest.mark.parametrize("seat", [0, 1])
def test_so_it_does_in_the_vector_env(seat, max_stones, mode):
    options = {"opponent": first_candidate, "seat": seat, "max_stones": max_stones}
    envs = gym.make_vec(ID, 2, window=WINDOW, autoreset_mode=mode, **options)
    (_, infos), game = envs.reset(seed=0), hexenv.HexGame(max_stones)
    while not game.is_over:
        if game.current_player != seat:
            game.place(*first_candidate(game))
            continue
        actions = infos["action_mask"].argmax(axis=1)
        game.place(*hexenv.observe(game, WINDOW).action_to_cell(actions[0]))
        observations, _, _, truncated, infos = envs.step(actions)
    assert truncated.all()
    for last in infos["final_obs"] if mode is AutoresetMode.SAME_STEP else observations:
        np.testing.assert_array_equal(last, view_of(seat, game))


@pytest.mark.parametrize("max_stones", CUT_OFFS)
def test_each_agent_of_pettingzoo_ends_on_its_own_view(max_stones):
    env, last = hexenv.aec_env(window=WINDOW, max_stones=max_stones), {}
    env.reset(seed=0)
    for agent in env.agent_iter():
        last[agent], _, _, truncated, _ = env.last()
        env.step(None if truncated else last[agent]["action_mask"].argmax())
    for player, agent in enumerate(env.possible_agents):
        np.testing.assert_array_equal(last[agent]["observation"], view_of(player, env.game))


@pytest.mark.parametrize("max_stones", CUT_OFFS)
def test_self_play_ends_on_the_next_movers_view(max_stones):
    env = gym.make(ID, opponent=None, max_stones=max_stones, window=WINDOW)
    _, info = env.reset(seed=0)
    for _ in range(max_stones):
        observation, _, _, _, info = env.step(info["action_mask"].argmax())
    np.testing.assert_array_equal(observation, view_of(info["current_player"], env.unwrapped.game))


@pytest.mark.parametrize("illegal", ["forfeit", "retry", "raise"])
def test_any_action_opens_the_game_as_the_centre_does(illegal):
    env = gym.make(ID, seat=0, window=WINDOW, illegal=illegal, random_symmetry=True).unwrapped
    mask = env.reset(seed=0)[1]["action_mask"]
    assert np.flatnonzero(mask).tolist() == [ACTIONS // 2]
    expected = env.step(ACTIONS // 2)
    for action in range(ACTIONS):
        env.reset(seed=0)
        assert env.action_to_cell(action) == (0, 0)
        np.testing.assert_equal(env.step(action), expected)
        assert env.game.moves[0] == (0, 0)


@pytest.mark.parametrize("illegal", ["forfeit", "retry", "raise"])
def test_any_action_opens_a_game_of_the_vector_env(illegal):
    envs = gym.make_vec(ID, ACTIONS, opponent=None, window=WINDOW, illegal=illegal)
    envs.reset(seed=0)
    _, rewards, terminated, _, infos = envs.step(np.arange(ACTIONS))
    assert not (rewards.any() or terminated.any() or infos["illegal_action"].any())
    assert [envs.get_game(index).moves for index in range(ACTIONS)] == [[(0, 0)]] * ACTIONS


@pytest.mark.parametrize("illegal", ["forfeit", "retry", "raise"])
def test_any_action_opens_a_game_of_pettingzoo(illegal):
    env = hexenv.aec_env(window=WINDOW, illegal=illegal)
    for action in range(ACTIONS):
        env.reset()
        env.step(action)
        assert (env.game.moves, env.agent_selection) == ([(0, 0)], "player_1")
        assert not any(env.rewards.values())
