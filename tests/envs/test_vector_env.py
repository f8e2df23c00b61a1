import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from hexenv import IllegalMoveError, checks, observe
from tests.rules import long_game

ID = "hexenv:HexConnect6-v0"


def first_candidate(game):
    return game.candidate_moves()[0]


def mostly_legal(rng, masks):
    noise = rng.random(masks.shape)
    return (noise + masks * (rng.random((len(masks), 1)) < 0.98)).argmax(axis=1)


def assert_play_alike(first, second, steps, mode=AutoresetMode.NEXT_STEP):
    """Returns how many episodes ended."""
    rng, masks, ended = np.random.default_rng(0), first.action_masks(), 0
    for _ in range(steps):
        actions = mostly_legal(rng, masks)
        result = first.step(actions)
        assert data_equivalence(result, second.step(actions), exact=True)
        done = result[2] | result[3]
        ended += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            resets = [env.reset(options={"reset_mask": done}) for env in (first, second)]
            assert data_equivalence(*resets, exact=True)
        masks = first.action_masks()
    return ended


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"opponent": None, "max_stones": 30, "mask_in_observation": True},
        {"opponent": ["random", first_candidate], "random_symmetry": True, "opening_stones": 3},
        {"opponent": "heuristic:epsilon=0.3", "illegal": "retry", "window": 9, "seat": 1},
    ],
)
def test_plays_exactly_as_a_sync_vector_env(mode, options):
    native = gym.make_vec(ID, 5, autoreset_mode=mode, **options)
    sync = gym.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **options)
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    assert data_equivalence(native.reset(seed=7), sync.reset(seed=7), exact=True)
    assert assert_play_alike(native, sync, 120, mode) >= 5


def test_plays_exactly_as_an_async_vector_env():
    native, processes = gym.make_vec(ID, 2), gym.make_vec(ID, 2, "async", {"context": "spawn"})
    assert data_equivalence(native.reset(seed=7), processes.reset(seed=7), exact=True)
    assert assert_play_alike(native, processes, 30) >= 2
    processes.close()


@pytest.mark.parametrize("threads", [2, 3, 50])
def test_threads_change_nothing(threads):
    opponents = ["heuristic", first_candidate]
    envs = [gym.make_vec(ID, 7, opponent=opponents, threads=n) for n in (1, threads)]
    for env in envs:
        env.reset(seed=0)
    assert assert_play_alike(*envs, 60) >= 3
    envs[1].close()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(duplicate):
    env = gym.make_vec(ID, 4, threads=2, opening_stones=2)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax(axis=1))
    assert assert_play_alike(env, duplicate(env), 40) >= 4


def test_a_game_depends_on_the_seed_and_its_index_alone():
    small, large = (gym.make_vec(ID, n, opening_stones=5) for n in (2, 6))
    masks = [env.reset(seed=3)[1]["action_mask"] for env in (small, large)]
    for _ in range(40):
        steps = [env.step(m.argmax(axis=1)) for env, m in zip((small, large), masks, strict=True)]
        np.testing.assert_array_equal(steps[0][0], steps[1][0][:2])
        masks = [step[4]["action_mask"] for step in steps]


@pytest.mark.parametrize("start", [[], long_game(240)])
def test_long_random_games_show_what_observe_shows(start):
    env, rng = gym.make_vec(ID, 4, opponent=None, max_stones=None), np.random.default_rng(1)
    info = env.reset(seed=0, options={"moves": start})[1]
    for _ in range(300):
        actions = (rng.random((4, 361)) + info["action_mask"]).argmax(axis=1)
        observations, _, terminated, _, info = env.step(actions)
        for index in np.flatnonzero(~terminated):
            game = env.get_game(index)
            view = observe(game.from_moves(game.moves))
            np.testing.assert_array_equal(observations[index], view.observation)
            np.testing.assert_array_equal(info["action_mask"][index], view.action_mask)


def test_a_batched_opponent_is_asked_once_per_stone():
    class Batched:
        best_move = staticmethod(first_candidate)

        def best_moves(self, games):
            sizes.append(len(games))
            return np.array([first_candidate(game) for game in games])

    sizes, env = [], gym.make_vec(ID, 6, opponent=Batched(), seat=0)
    env.reset()
    env.step([180] * 6)
    assert sizes == [6, 6]


@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ([181, 361], ValueError, "env 1 must be from 0 to 360"),
        ([181, -3], ValueError, "env 1"),
        (np.array([181, 2**64 - 3], np.uint64), ValueError, "env 1"),
        ([181, 0], IllegalMoveError, "action 0 in env 1 is illegal"),
        ([180], ValueError, "shape"),
        ([[180, 180]], ValueError, "shape"),
        ([180.0, 180.0], TypeError, "integers"),
        (None, TypeError, "integers"),
    ],
)
def test_bad_actions_move_no_game(actions, error, message):
    env = gym.make_vec(ID, 2, seat=1, illegal="raise")
    env.reset()
    with pytest.raises(error, match=message):
        env.step(actions)
    assert env.get_game(0).moves == [(0, 0)]
    env.step(np.full(4, 181, np.uint8)[::2])
    assert env.get_game(0).total_stones == 2


def test_a_step_outside_an_episode_asks_for_a_reset():
    env = gym.make_vec(ID, 2, seat=1, autoreset_mode="Disabled")
    with pytest.raises(ResetNeeded):
        env.step([180, 180])
    with pytest.raises(ResetNeeded, match="env 1"):
        env.reset(options={"reset_mask": np.array([True, False])})
    env.reset()
    env.step([181, 0])
    with pytest.raises(ResetNeeded, match="env 1"):
        env.step([0, 0])


@pytest.mark.parametrize(
    ("option", "value"),
    [("num_envs", 0), ("threads", 0), ("autoreset_mode", "never"), ("render_mode", "3d")],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(ValueError, match=option):
        gym.make_vec(ID, **{option: value})


def test_threads_that_race_on_one_env_leave_legal_games():
    env = gym.make_vec(ID, 64, opponent=None, max_stones=None)
    env.reset(seed=0)

    def race(seed):
        rng = np.random.default_rng(seed)
        for _ in range(300):
            env.step(mostly_legal(rng, env.action_masks()))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(race, range(3)))
    for game in map(env.get_game, range(64)):
        assert game.from_moves(game.moves).zhash == game.zhash


def test_renders_every_game():
    env = gym.make_vec(ID, 2, seat=1, render_mode="ansi")
    env.reset()
    assert env.render() == (str(env.get_game(0)), str(env.get_game(1)))


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("options", [{"illegal": "retry"}, {"opponent": first_candidate}])
def test_a_step_limit_is_that_of_gymnasiums_time_limit(mode, options):
    options = options | {"max_episode_steps": 6}
    native = gym.make_vec(ID, 5, autoreset_mode=mode, **options)
    sync = gym.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **options)
    native.reset(seed=1), sync.reset(seed=1)
    assert assert_play_alike(native, sync, 40, mode) >= 25


def test_calls_and_attributes_are_those_of_a_sync_vector_env():
    options = {"opening_stones": 4, "random_symmetry": True, "render_mode": "ansi"}
    native, sync = gym.make_vec(ID, 3, **options), gym.make_vec(ID, 3, "sync", **options)
    for env in (native, sync):
        env.reset(seed=0)
        env.set_attr("label", ["a", "b", "c"])
        env.set_attr("double", lambda number: 2 * number)
        assert env.call("set_opponent", "random") == (None,) * 3
        env.reset(seed=0)
    for call in (
        lambda env: env.call("action_masks"),
        lambda env: env.call("action_to_cell", 17),
        lambda env: env.call("cell_to_action", cell=(1, 1)),
        lambda env: env.call("render"),
        lambda env: env.call("double", 4),
        lambda env: env.get_attr("label"),
        lambda env: env.get_attr("render_mode"),
        lambda env: env.get_attr("action_space"),
        lambda env: tuple(game.moves for game in env.get_attr("game")),
    ):
        assert data_equivalence(call(native), call(sync), exact=True)
    assert_play_alike(native, sync, 10)


def test_a_bad_attribute_is_named():
    env = gym.make_vec(ID, 2)
    with pytest.raises(AttributeError, match="no attribute 'colour'"):
        env.get_attr("colour")
    with pytest.raises(AttributeError, match="cannot set 'window'"):
        env.set_attr("window", 9)
    with pytest.raises(ValueError, match="must have 2, not 3"):
        env.set_attr("label", [1, 2, 3])


def test_more_envs_than_the_memory_holds_are_refused(monkeypatch):
    monkeypatch.setattr(checks, "_memory", lambda: 16 * 10**9)
    with pytest.raises(ValueError, match=r"envs do not fit .* 16\.0 GB here hold at most 40"):
        gym.make_vec(ID, 10**6)


def test_a_game_of_200_stones_takes_under_20_kilobytes():
    gym.make_vec(ID, 1).reset()
    tracemalloc.start()
    env, rng = gym.make_vec(ID, 500, opponent=None), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(200):
        env.step((rng.random((500, 361)) + env.action_masks()).argmax(axis=1))
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert max(game.total_stones for game in env.get_attr("game")) == 200
    assert used / 500 < 20_000


def test_a_pickle_holds_no_bounds_for_each_game():
    env = gym.make_vec(ID, 1000)
    space, stored = env.observation_space, pickle.dumps(env)
    assert len(stored) < 300_000
    assert pickle.loads(stored).observation_space == space
