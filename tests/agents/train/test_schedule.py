import pytest

from agents.train.schedule import adapt, scheduled
from agents.train.state import RunState

CALM = {"repeated_share": 0, "cut_off_share": 0, "reuse": 4, "loss": 3.0}


def sims_after(config, ratings):
    state, changes = RunState(seed=0), []
    for state.iteration, elo in enumerate(ratings, 1):
        changes += adapt(config, state, {"elo_blend": elo, "elo": -elo})
    return scheduled(config, state).mcts_sims, changes


def tuned(config, iterations):
    state = RunState(seed=0)
    changes = [change for each in iterations for change in adapt(config, state, CALM | each)]
    return scheduled(config, state), changes


@pytest.mark.parametrize(
    ("hours", "sims", "games"),
    [(0, 50, 60), (0.49, 50, 60), (0.5, 100, 50), (1.5, 150, 40), (3, 200, 30), (99, 200, 30)],
)
def test_the_curriculum_follows_the_hours_trained(config, hours, sims, games):
    now = scheduled(config(), RunState(seed=0, seconds=hours * 3600))
    assert (now.mcts_sims, now.games_per_iter) == (sims, games)


@pytest.mark.parametrize(
    ("iteration", "shares"), [(0, (1, 1)), (5, (0.575, 0.525)), (10, (0.15, 0.05))]
)
def test_the_heuristics_shares_fall_during_the_warm_up(config, iteration, shares):
    now = scheduled(
        config(blend_warmup=10, chosen=frozenset({"c_blend_adjacent"})),
        RunState(seed=0, iteration=iteration),
    )
    assert (now.c_blend_adjacent, now.c_blend_distant) == pytest.approx(shares)


def test_the_curriculum_can_be_turned_off(config):
    assert sims_after(config(use_curriculum=False), [1000] * 30) == (400, [])


def test_the_users_value_wins_over_the_curriculum(config):
    chosen = config(mcts_sims=7, chosen=frozenset({"mcts_sims"}))
    assert sims_after(chosen, [1000] * 30) == (7, [])
    assert scheduled(chosen, RunState(seed=0)).games_per_iter == 60


def test_a_plateau_adds_simulations_and_says_why(config):
    assert sims_after(config(), range(1000, 1011)) == (
        100,
        ["mcts_sims 50 -> 100: under 15 Elo gained in 10 iterations"],
    )


@pytest.mark.parametrize(
    ("options", "sims"),
    [
        ({"plateau_threshold": 5}, 50),
        ({"plateau_iters": 5}, 150),
        ({"plateau_boost": 20}, 70),
        ({"plateau_boost": 1000}, 400),
    ],
)
def test_the_plateau_options(config, options, sims):
    assert sims_after(config(**options), range(1000, 1011))[0] == sims


@pytest.mark.parametrize(
    ("iterations", "option", "value", "reason"),
    [
        ([{"repeated_share": 0.5}] * 5, "dirichlet_epsilon", 0.3, "50% of the games repeat"),
        ([{"cut_off_share": 0.5}] * 5, "max_stones", 300, "50% of the games are cut off"),
        ([{"reuse": 80}] * 5, "train_steps", 150, "drawn 80 times"),
        ([{}] * 4 + [{"loss": 6.0}], "lr", 0.0005, "rose by 100%"),
    ],
)
def test_each_rule_of_the_tuner(config, iterations, option, value, reason):
    now, (change,) = tuned(config(), iterations)
    assert getattr(now, option) == value
    assert change.startswith(option) and reason in change
    for unwilling in (config(use_auto_tuner=False), config(chosen=frozenset({option}))):
        now, changes = tuned(unwilling, iterations)
        assert (getattr(now, option), changes) == (getattr(config(), option), [])


def test_the_tuner_leaves_a_healthy_run_alone(config):
    assert tuned(config(), [{}] * 20)[1] == []
