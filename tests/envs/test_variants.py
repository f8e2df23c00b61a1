"""The registered ids, bounded boards in the envs, and starts from a given position."""

import copy
import pickle
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import api_test

import hexenv
from hexenv import HexGame, observe
from tests.rules import around, position
from tests.test_bounded import full_board

FILES = Path(__file__).parent / "files"
IDS = [id_ for id_ in gym.registry if id_.startswith("HexConnect6")]
SMALL = "HexConnect6-Small-v0"


def sampled(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


@pytest.mark.filterwarnings("error:.*forfeited")
@pytest.mark.parametrize("id_", IDS)
def test_gymnasium_s_checker_passes(id_):
    check_env(gym.make(id_).unwrapped)


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice against dict observations
@pytest.mark.parametrize("board_radius", [None, 5, 9])
def test_pettingzoo_s_checker_passes(board_radius):
    api_test(hexenv.env(board_radius=board_radius), num_cycles=300)


@pytest.mark.parametrize("id_", IDS)
def test_the_vector_env_plays_as_single_envs_do(id_):
    options = {"num_envs": 3, "random_symmetry": True}
    native, sync = (
        gym.make_vec(id_, vectorization_mode=mode, **options)
        for mode in ("vector_entry_point", "sync")
    )
    rng, step = np.random.default_rng(0), native.reset(seed=1)
    assert np.array_equal(step[0], sync.reset(seed=1)[0])
    for _ in range(120):
        actions = sampled(step[-1]["action_mask"], rng)
        step, expected = native.step(actions), sync.step(actions)
        assert all(map(np.array_equal, step[:4], expected[:4]))
        assert np.array_equal(step[4]["action_mask"], expected[4]["action_mask"])


@pytest.mark.parametrize(("id_", "radius"), [(SMALL, 5), ("HexConnect6-Bounded-v0", 9)])
def test_a_bounded_env_shows_its_whole_board(id_, radius):
    env = gym.make(id_, seat=0)
    observation, info = env.reset(seed=0)
    assert observation.shape == (7, 2 * radius + 1, 2 * radius + 1)
    cells = [env.action_to_cell(action) for action in np.flatnonzero(info["action_mask"])]
    assert cells == sorted(around((0, 0), radius))
    observation = env.step(env.cell_to_action((radius, 0)))[0]
    assert env.game.moves[0] == (radius, 0)
    assert np.array_equal(observation, observe(env.game).observation)


def test_an_opening_stone_off_the_board_is_illegal():
    env = gym.make(SMALL, seat=0)
    env.reset(seed=0)
    assert env.step(0)[1:3] == (-1.0, True)


def test_a_full_board_terminates_and_a_stone_limit_truncates():
    *moves, last = full_board(3).moves
    env = gym.make(SMALL, board_radius=3)
    env.reset(options={"moves": moves})
    assert env.step(env.cell_to_action(last))[1:4] == (0.0, True, False)
    env = gym.make(SMALL, board_radius=3, max_stones=len(moves))
    env.reset(options={"moves": moves[:-1]})
    assert env.step(env.cell_to_action(moves[-1]))[1:4] == (0.0, False, True)


@pytest.mark.parametrize("random_symmetry", [False, True])
def test_an_episode_starts_from_a_set_up(random_symmetry):
    game = position("X X X X . O", "O", at=(40, 7))
    env = gym.make("HexConnect6-v0", random_symmetry=random_symmetry)
    for seed in range(6):
        observation, info = env.reset(seed=seed, options={"game": game})
        assert (env.game.stones, info["seat"]) == (game.stones, 0)
        images = [game.transformed(k) for k in range(12 if random_symmetry else 1)]
        assert any(np.array_equal(observation, observe(image).observation) for image in images)
        env.step(env.cell_to_action((39, 7)))
        twin = copy.deepcopy(env)
        for each in (env, twin):
            assert each.step(each.cell_to_action((44, 7)))[1:3] == (1.0, True)
            assert each.game.moves == [(39, 7), (44, 7)]
    assert game.moves == []
    env.reset()
    assert "setup" not in env.game.to_dict() and env.game.total_stones <= 1


def test_each_game_of_a_vector_env_starts_from_its_own_position():
    games = [HexGame.triangle(), HexGame.from_moves([(7, 7)]), position("X . O", stones_left=1)]
    envs = gym.make_vec("HexConnect6-v0", 3, opponent=None, random_symmetry=True)
    infos = envs.reset(seed=0, options={"games": games})[1]
    actions = sampled(infos["action_mask"], np.random.default_rng(0))
    cells = envs.actions_to_cells(actions)
    assert np.array_equal(envs.cells_to_actions(cells), actions)
    envs.step(actions)
    for index, game in enumerate(games):
        game.place(*cells[index])
        assert envs.get_game(index).stones == game.stones


def test_pettingzoo_starts_with_the_position_s_mover():
    env = hexenv.env()
    env.reset(options={"game": HexGame.triangle()})
    assert env.agent_selection == "player_1"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"game": HexGame.from_moves([(6, 0)])}, r"\(6, 0\).*off the board"),
        ({"games": [HexGame(), position("X", at=(0, 6))]}, r"game 1.*\(0, 6\).*off the board"),
        ({"game": HexGame(board_radius=4)}, "board_radius=4"),
        ({"games": [HexGame()]}, "list of 2"),
        ({"game": [(0, 0)]}, "must be a HexGame"),
        ({"game": HexGame(), "moves": [(0, 0)]}, "one start"),
    ],
)
def test_a_start_that_does_not_fit_is_named_and_changes_nothing(options, cause):
    envs = gym.make_vec(SMALL, 2, opening_stones=5)
    envs.reset(seed=0)
    before = [game.moves for game in envs.get_attr("game")]
    with pytest.raises((TypeError, ValueError), match=cause):
        envs.reset(options=options)
    assert [game.moves for game in envs.get_attr("game")] == before


def small_with_a_set_up():
    envs = gym.make_vec(SMALL, 2, random_symmetry=True)
    envs.reset(seed=0, options={"games": [HexGame.triangle(), HexGame.from_moves([(5, 0)])]})
    return envs


def test_a_stored_env_of_version_3_goes_on_alike():
    stored, fresh = pickle.loads((FILES / "vector_v3.pickle").read_bytes()), small_with_a_set_up()
    assert stored.get_game(0).to_dict() == fresh.get_game(0).to_dict()
    for _ in range(30):
        actions = fresh.action_masks().argmax(axis=1)
        assert data_equivalence(stored.step(actions), fresh.step(actions), exact=True)


@pytest.mark.parametrize(("illegal", "told"), [("forfeit", 1), ("retry", 0)])
def test_a_learner_that_ignores_the_mask_is_told_once(illegal, told):
    envs = gym.make_vec(SMALL, 4, illegal=illegal)
    envs.reset(seed=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(40):
            envs.step([0] * 4)
    assert ["MaskablePPO" in str(warning.message) for warning in caught] == [True] * told


def test_a_bounded_board_has_no_stone_limit_by_default():
    limits = []
    for board_radius in (None, 9):
        env = hexenv.aec_env(board_radius=board_radius)
        env.reset()
        limits.append(env.game.to_dict()["max_stones"])
    assert limits == [200, None]


def test_pettingzoo_s_advice_names_the_mask_in_the_observation():
    env = hexenv.env(board_radius=5)
    with pytest.warns(UserWarning, match=r'observation\["action_mask"\]'):
        for _ in range(10):
            env.reset()
            env.step(0)
