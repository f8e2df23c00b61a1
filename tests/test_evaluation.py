import gymnasium as gym
import pytest

import hexenv
from hexenv.evaluation import Evaluation

PUZZLES = "HexConnect6-Puzzle-v0"


def by_rule(game):
    return hexenv.make_policy("heuristic", 0).best_move(game)


def test_the_results_are_those_of_single_envs():
    options = {"max_stones": 24, "opening_stones": 3}
    env, rewards = gym.make("HexConnect6-Small-v0", **options), []
    for seed in range(5, 35):
        env.reset(seed=seed)
        ended = False
        while not ended:
            action = env.unwrapped.cell_to_action(by_rule(env.unwrapped.game))
            _, reward, terminated, truncated, _ = env.step(action)
            ended = terminated or truncated
        rewards.append(reward)
    result = hexenv.evaluate(by_rule, "HexConnect6-Small-v0", 30, seed=5, **options)
    assert result == Evaluation(*map(rewards.count, (1, 0, -1)))
    assert result.wins and result.draws


def test_losses_are_counted():
    assert hexenv.evaluate("random", "hexenv:HexConnect6-v0", 6) == Evaluation(0, 0, 6)


@pytest.mark.parametrize(("options", "split"), [({}, "test"), ({"split": "train"}, "train")])
def test_each_puzzle_is_played_once(options, split):
    seen = []

    def solver(game):
        seen.append(game.zhash)
        return game.solve().line[0]

    assert hexenv.evaluate(solver, PUZZLES, 5, turns=3, **options) == Evaluation(5, 0, 0)
    assert seen[:5] == [game.zhash for game in hexenv.load_puzzles(3, split)[:5]]


def test_a_stone_outside_the_view_loses_with_a_warning():
    def far(game):
        return (8, 0)

    with pytest.warns(UserWarning, match="far lost 3 of 3 episodes by playing outside"):
        assert hexenv.evaluate(far, episodes=3, window=7, seat=1, opening_stones=0) == Evaluation(
            0, 0, 3, forfeits=3, repeats=2
        )


def test_a_policy_that_answers_in_cells_is_not_held_to_the_usual_view():
    result = hexenv.evaluate("heuristic", episodes=10)
    assert (result.forfeits, result.repeats) == (0, 0) and result.draws
    with pytest.warns(UserWarning, match="outside the env's view"):
        assert hexenv.evaluate("heuristic", episodes=10, window=19).forfeits


@pytest.mark.parametrize("window", [None, 9])
@pytest.mark.parametrize("env_id", ["HexConnect6-v0", PUZZLES])
def test_a_policy_with_a_view_of_its_own_is_played_in_that_view(env_id, window, monkeypatch):
    widths, play = [], hexenv.evaluation._play

    def spy(policy, envs):
        widths.append(envs.single_observation_space.shape[-1])
        return play(policy, envs)

    monkeypatch.setattr(hexenv.evaluation, "_play", spy)
    hexenv.evaluate(hexenv.ObservationPolicy(lambda _, masks: masks * 0.0, window), env_id, 2)
    assert widths == [window or 19]


def test_games_that_repeat_are_counted_and_openings_prevent_them():
    options = {"opponent": by_rule, "episodes": 4, "seat": 0, "max_stones": 9}
    assert hexenv.evaluate(by_rule, **options).repeats == 0
    result = hexenv.evaluate(by_rule, opening_stones=0, **options)
    assert str(result).endswith("; only 1 distinct")


def test_mistaken_arguments_are_named():
    with pytest.raises(TypeError, match="their number is episodes="):
        hexenv.evaluate("random", games=10)
    with pytest.raises(TypeError, match="env_id must be an id"):
        hexenv.evaluate("random", gym.make("HexConnect6-v0"))


def test_the_interval_is_wilsons():
    assert str(Evaluation(3, 1, 1)) == (
        "won 60.0% of 5 games (95% interval 23.1% to 88.2%), drew 1, lost 1"
    )
    assert Evaluation(0, 0, 400).interval == pytest.approx((0, 0.0095), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes must be at least 1"),
        ({"opponent": None}, "there must be an opponent"),
        ({"env_id": "CartPole-v1"}, "one of hexenv's"),
        ({"env_id": PUZZLES, "episodes": 501}, "episodes must be from 1 to 500"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        hexenv.evaluate("random", **options)
