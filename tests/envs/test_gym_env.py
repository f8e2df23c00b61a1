import copy
import pickle
import warnings
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

from hexenv import HexGame, IllegalMoveError, make_policy, observe
from tests.rules import Rules, long_game

CENTRE = 180
# X, to move, has four in a row from (0, 0), and so has O from (0, 3).
FOURS = [(0, 0), (0, 3), (1, 3), (1, 0), (2, 0), (2, 3), (3, 3), (3, 0), (-4, 6), (7, -5), (8, -7)]


def make(**options):
    return gym.make("HexConnect6-v0", **options).unwrapped


def play(env, seed, policy=None, **reset):
    """One episode of random actions, or of a policy's: the result of its reset and of each step."""
    rng = np.random.default_rng(seed)
    results = [env.reset(seed=seed, **reset)]
    while len(results) == 1 or not (results[-1][2] or results[-1][3]):
        action = policy and env.cell_to_action(policy.best_move(env.game))
        legal = np.flatnonzero(results[-1][-1]["action_mask"])
        results.append(env.step(rng.choice(legal) if action is None else action))
    return results


def first_legal(game):
    return game.legal_moves()[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"opponent": None, "window": 11},
        {"opponent": ["random", first_legal], "random_symmetry": True, "opening_stones": 6},
        {"mask_in_observation": True, "illegal": "retry", "max_stones": None},
    ],
)
def test_passes_gymnasiums_checks(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(**options))


@pytest.mark.parametrize("opponent", ["heuristic", "random", first_legal, None])
def test_every_step_shows_what_observe_shows(opponent):
    env, rng = make(opponent=opponent), np.random.default_rng(0)
    for seed in range(5):
        (observation, info), done = env.reset(seed=seed), False
        while not done:
            view = observe(env.game.from_moves(env.game.moves))
            assert data_equivalence(observation, view.observation, exact=True)
            assert data_equivalence(info["action_mask"], view.action_mask)
            assert data_equivalence(env.action_masks(), view.action_mask)
            assert info["seat"] == info["current_player"] == env.game.current_player
            action = rng.choice(np.flatnonzero(view.action_mask))
            stones, cell = env.game.total_stones, env.action_to_cell(action)
            observation, _, terminated, truncated, info = env.step(action)
            assert env.game.moves[stones] == cell == view.action_to_cell(action)
            done = terminated or truncated
        if terminated or info["seat"] == info["current_player"]:
            assert data_equivalence(observation, observe(env.game).observation, exact=True)
        assert info["action_mask"].all()


@pytest.mark.parametrize("seat", [0, 1])
def test_a_win_pays_one_and_a_loss_costs_one(seat):
    won = play(make(opponent="random", seat=seat), 0, make_policy("heuristic", 0))
    lost = play(make(seat=seat), 0)
    assert (won[-1][1:4], lost[-1][1:4]) == ((1.0, True, False), (-1.0, True, False))
    assert {step[1] for step in won[1:-1] + lost[1:-1]} == {0.0}
    assert [type(value) for value in won[-1][1:4]] == [float, bool, bool]


def test_in_self_play_the_reward_is_for_who_just_placed():
    env = make(opponent=None)
    env.reset(options={"moves": FOURS})
    assert env.step(env.cell_to_action((4, 0)))[1:3] == (0.0, False)
    _, reward, terminated, _, info = env.step(env.cell_to_action((5, 0)))
    assert (reward, terminated, info["current_player"], info["opponent_index"]) == (1, True, 1, -1)


@pytest.mark.parametrize("max_stones", [4, 5, 6, 7])
def test_max_stones_truncates_on_either_sides_stone(max_stones):
    env = make(max_stones=max_stones, seat=0)
    assert play(env, 0)[-1][1:4] == (0.0, False, True)
    assert env.game.total_stones == max_stones


def test_a_game_without_a_limit_outgrows_its_first_memory():
    env = make(opponent=None, max_stones=None)
    env.reset(options={"moves": long_game(250, 1)})
    for cell in long_game(1100, 1)[250:]:
        env.step(env.cell_to_action(cell))
    assert env.game.moves == long_game(1100, 1)


def test_both_seats_are_drawn():
    env = make()
    seats = Counter(env.reset(seed=seed)[1]["seat"] for seed in range(200))
    assert 70 < seats[0] < 130


def test_a_given_position_seats_the_learner_as_its_mover():
    env = make()
    assert {env.reset(seed=s, options={"moves": FOURS})[1]["seat"] for s in range(9)} == {0}
    assert env.game.moves == FOURS


def test_a_game_lost_during_reset_is_reported_by_the_first_step():
    env = make(seat=1)
    assert env.reset(options={"moves": FOURS})[1]["action_mask"].all()
    assert env.step(0)[1:4] == (-1.0, True, False)


@pytest.mark.parametrize("stones", [1, 6, 60])
def test_openings_are_seeded_and_hold_no_open_three(stones):
    env, games = make(opponent=None, opening_stones=stones), []
    for seed in (0, 0, 1):
        env.reset(seed=seed)
        games.append(env.game.moves)
        rules = Rules.of(env.game.from_moves(env.game.moves))
        assert (len(rules.stones), rules.windows(0, 3) | rules.windows(1, 3)) == (stones, set())
    assert games[0] == games[1] and (stones == 1 or games[1] != games[2])


def test_random_symmetry_shows_every_image_of_the_true_game():
    env, seen = make(opponent=first_legal, random_symmetry=True), set()
    for seed in range(80):
        env.reset(seed=seed, options={"moves": FOURS})
        env.step(env.cell_to_action((-2, -1)))
        observation = env.step(env.cell_to_action((-3, 0)))[0]
        assert env.game.moves[:14] == [*FOURS, (-2, -1), (-3, 0), (-12, 6)]
        images = [observe(env.game.transformed(k)).observation for k in range(12)]
        seen.add([np.array_equal(observation, image) for image in images].index(True))
    assert len(seen) == 12


def test_an_illegal_action_forfeits():
    env = make(seat=1)
    env.reset()
    _, reward, terminated, truncated, info = env.step(CENTRE)
    assert (reward, terminated, truncated, info["illegal_action"]) == (-1.0, True, False, 1)
    assert info["action_mask"].all() and env.game.moves == [(0, 0)]


def test_retries_cost_a_little_and_run_out():
    env = make(seat=1, illegal="retry")
    observation, _ = env.reset()
    steps = [env.step(CENTRE) for _ in range(51)]
    assert [step[1:3] for step in steps] == [(-0.01, False)] * 50 + [(-1.0, True)]
    assert np.array_equal(steps[0][0], observation)


@pytest.mark.parametrize(
    ("action", "message"),
    [(CENTRE, r"\(0, 0\).*occupied"), (0, "out of reach")],
)
def test_an_illegal_action_can_raise_and_change_nothing(action, message):
    env = make(seat=1, illegal="raise")
    mask = env.reset()[1]["action_mask"]
    with pytest.raises(IllegalMoveError, match=message):
        env.step(action)
    assert env.game.total_stones == 1
    assert not env.step(mask.argmax())[2]


@pytest.mark.parametrize("action", [-1, -3, 361, 2**70, 1.0, "3", None, True, np.arange(2)])
def test_an_action_outside_the_space_is_an_error(action):
    env = make(seat=0)
    env.reset()
    with pytest.raises((TypeError, ValueError), match="action"):
        env.step(action)
    assert not env.step(np.array(CENTRE))[2]


def test_a_step_outside_an_episode_asks_for_a_reset():
    env = make()
    for call in (lambda: env.step(0), env.action_masks, lambda: env.action_to_cell(0)):
        with pytest.raises(ResetNeeded):
            call()
    play(env, 0)
    with pytest.raises(ResetNeeded, match="over"):
        env.step(0)


@pytest.mark.parametrize("answer", [(0, 0), (50, 50), (2**70, 0), None, "a1", (1.0, 1.0)])
def test_an_illegal_opponent_is_named(answer):
    def cheat(game):
        return answer

    env = make(opponent=cheat, seat=0)
    env.reset()
    with pytest.raises(IllegalMoveError, match="the opponent, cheat, played illegally"):
        env.step(CENTRE)
    with pytest.raises(ResetNeeded, match="opponent"):
        env.step(0)
    env.set_opponent("random")
    assert len(play(env, 0)) > 3


def test_an_opening_too_far_out_for_a_symmetry_is_the_opponents_fault():
    env = make(opponent=lambda game: (10**9, 10**9), seat=1, random_symmetry=True)
    with pytest.raises(IllegalMoveError, match=r"opponent.*random_symmetry"):
        env.reset()


def test_an_empty_list_of_moves_is_the_empty_board():
    env = make(opening_stones=6)
    assert env.reset(options={"moves": []})[1]["seat"] == env.game.total_stones == 0


def test_a_step_cut_short_cannot_play_the_opponents_stone(monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    env = make(opponent=first_legal, seat=0)
    env.reset()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hexenv.envs.single._read_report", interrupted)
        env.step(CENTRE)
    with pytest.raises(ResetNeeded):
        env.step(CENTRE + 1)


def test_an_opponents_own_error_is_kept_and_names_it():
    def broken(game):
        raise KeyError("weights")

    with pytest.raises(KeyError, match="raised by the opponent, broken"):
        make(opponent=broken, seat=1).reset()


def test_neither_an_opponent_nor_a_caller_can_change_the_game():
    def meddle(game):
        cell = first_legal(game)
        while game.moves:
            game.undo()
        return cell

    env = make(opponent=meddle, seat=0)
    env.reset()
    env.game.place(500, 500)
    assert env.game.moves == []
    env.step(CENTRE)
    assert env.game.moves == [(0, 0), (-8, 0), (-16, 0)]


def test_opponents_are_drawn_by_weight_and_replaced_at_the_next_reset():
    env = make(opponent=first_legal, seat=0)
    env.reset(seed=0)
    env.set_opponent(["random", "heuristic", "random"], weights=[3, 1, 0])
    env.step(CENTRE)
    assert env.game.moves[1] == (-8, 0)
    drawn = Counter(env.reset()[1]["opponent_index"] for _ in range(400))
    assert 260 < drawn[0] < 340 and drawn[2] == 0


def test_the_opponent_is_reset_with_a_repeatable_seed():
    class Bot:
        best_move = staticmethod(first_legal)

        def reset(self, seed):
            seeds.append(seed)

    seeds, env = [], make(opponent=Bot())
    for seed in (5, None, 5):
        env.reset(seed=seed)
    assert seeds[0] == seeds[2] != seeds[1]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(duplicate):
    env = gym.make(
        "HexConnect6-v0", opponent=["random", first_legal], random_symmetry=True, opening_stones=4
    )
    mask = env.reset(seed=1)[1]["action_mask"]
    twin, rng = duplicate(env), np.random.default_rng(0)
    for _ in range(300):
        action = rng.choice(np.flatnonzero(mask))
        result = env.step(action)
        assert data_equivalence(result, twin.step(action), exact=True)
        if result[2] or result[3]:
            result = env.reset()
            assert data_equivalence(result, twin.reset(), exact=True)
        mask = result[-1]["action_mask"]


def test_a_version_1_pickle_continues():
    env = pickle.loads((Path(__file__).parent.parent / "fixtures/env_v1.pickle").read_bytes())
    fresh = make(opening_stones=4, window=7)
    action = fresh.reset(seed=1)[1]["action_mask"].argmax()
    assert data_equivalence(env.step(action), fresh.step(action), exact=True)


def test_version_0_plays_as_it_always_has():
    env = make()
    play(env, 0, make_policy("heuristic:epsilon=0.2", 0))
    assert env.game.zhash == 2461691550611215822


def test_results_are_fresh_arrays():
    env = make(mask_in_observation=True)
    (first, info), (second, *_) = play(env, 0)[:2]
    arrays = [*first.values(), info["action_mask"], *second.values(), env.action_masks()]
    assert not any(np.shares_memory(a, b) for a in arrays for b in arrays if a is not b)


def test_renders_in_each_mode(capsys):
    envs = {mode: make(render_mode=mode, seat=1) for mode in ("ansi", "rgb_array", "human")}
    for env in envs.values():
        env.reset()
    assert "(X)" in envs["ansi"].render() and "(X)" in capsys.readouterr().out
    assert envs["rgb_array"].render().shape == (512, 512, 3)


def test_unknown_reset_options_only_warn():
    with pytest.warns(UserWarning, match="colour"):
        make().reset(options={"colour": 1})


@pytest.mark.parametrize(
    "reset",
    [
        {"options": {"moves": [(0, 0), (0, 0)]}},
        {"options": {"moves": [*FOURS, (4, 0), (5, 0)]}},
        {"options": {"moves": 3}},
        {"options": 3},
        {"seed": -1},
        {"seed": "one"},
    ],
)
def test_a_bad_reset_leaves_the_episode_as_it_was(reset):
    env = make(seat=0)
    env.reset()
    with pytest.raises((TypeError, ValueError)):
        env.reset(**reset)
    env.step(CENTRE)
    assert env.game.total_stones == 3


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("seat", 2),
        ("seat", True),
        ("window", 18),
        ("max_stones", 0),
        ("illegal", "ignore"),
        ("opening_stones", 200),
        ("random_symmetry", "yes"),
        ("mask_in_observation", 1),
        ("opponent", []),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises((TypeError, ValueError), match=option):
        make(**{option: value})


@pytest.mark.parametrize(
    "weights", [[1], [0, 0], [-1, 2], np.float32([np.inf, 1]), "ab", 3, {0: 1, 1: 0}]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises((TypeError, ValueError), match="weight"):
        make().set_opponent(["random", "heuristic"], weights)


def test_the_game_follows_the_steps_under_a_symmetry_and_far_from_the_centre():
    env = gym.make("hexenv:HexConnect6-v0", opponent=None, random_symmetry=True, max_stones=None)
    env.reset(seed=3)
    game, moves = env.unwrapped.game, []
    for _ in range(300):
        action = env.unwrapped.action_masks().argmax()
        moves.append(env.unwrapped.action_to_cell(action))
        if game.moves and len(moves) % 7 == 0:
            game.undo()  # It is not kept.
        if env.step(action)[2]:
            break
        assert game.moves == moves
    assert len(moves) > 100
    assert game.zhash == HexGame.from_moves(moves).zhash
