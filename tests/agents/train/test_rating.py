import math
from types import SimpleNamespace

import pytest

import agents
from agents.checkpoints import list_checkpoints, load_checkpoint
from agents.train import TrainingError
from agents.train.rating import Outcome, blended, opponents_among, performance, rate, thinned
from agents.train.schedule import next_rating
from agents.train.state import RATING, RATINGS, RunState
from scripts.benchmarks import trainer_elo

BLEND_ALONE = {"elo_ladder_games": 0, "elo_games": 2, "elo_baseline_games": 0}
LADDER_ALONE = {"elo_games": 0, "elo_baseline_games": 0}


def even(elo):
    return [Outcome(elo, 0.5, 4)]


def test_the_blend_is_60_20_20():
    metrics = blended({"generations": even(2000), "random": even(500), "heuristic": even(1000)})
    assert metrics["elo_blend"] == pytest.approx(1500, abs=0.1)


def test_parts_that_are_off_leave_their_weight_to_the_others():
    assert blended({"generations": even(2000)})["elo_blend"] == pytest.approx(2000, abs=0.1)
    assert blended({}) == {}


def test_a_score_becomes_elo_and_a_sweep_stays_finite():
    assert performance([Outcome(1000, 0.76, 10_000)]) == pytest.approx(1200, abs=1)
    assert performance([Outcome(1000, 1.0, 4)]) == pytest.approx(1382, abs=1)


def test_the_vault_keeps_the_first_the_last_and_an_even_spread():
    assert thinned(range(0, 90, 10), 5) == [0, 20, 40, 60, 80]


@pytest.mark.parametrize("size", range(1, 30))
def test_opponents_are_distinct_and_run_from_the_newest_to_the_oldest(size):
    opponents = opponents_among(range(size), 6)
    assert len(set(opponents)) == min(size, 6)
    assert (opponents[0], opponents[-1]) == (size - 1, 0)


def test_a_rating_plays_what_the_options_say(train, matches):
    options = {"elo_games": 4, "elo_baseline_games": 2, "elo_max_opponents": 2, "elo_sims": 5}
    result = train(iterations=3, elo_every=3, elo_ladder_games=0, **options)
    assert ["elo_blend" in metrics for metrics in result.metrics] == [False, False, True]
    assert [match.total_games for _, match in matches] == [4, 4, 2, 2]
    assert all(match.distinct_games >= match.total_games / 2 for _, match in matches)
    assert all("sims=5" in repr(bot) for bot, _ in matches)
    assert result.metrics[-1]["score_random"] == 1
    assert result.elo is None


def test_elo_is_what_the_ladder_gives_the_checkpoint(train):
    result = train(iterations=1, elo_every=1, elo_ladder_games=3, elo_sims=2, **LADDER_ALONE)
    (metrics,), checkpoint = result.metrics, load_checkpoint(result.checkpoint)
    (seed,) = RunState(seed=1, steps=2).seeds(RATING)
    rated = agents.rate(agents.Bot(checkpoint, sims=2), 4, seed)
    assert (result.elo, metrics["ladder"], metrics["elo_sims"]) == (rated.elo, rated.ladder, 2)
    ends = metrics.get("elo_low", -math.inf), metrics.get("elo_high", math.inf)
    assert ends == tuple(rated.elo_interval)
    assert [checkpoint.metadata[name] for name in RATINGS] == list(map(metrics.get, RATINGS))


def test_the_ladder_begins_at_the_last_rating_and_an_open_end_is_left_out(train, monkeypatch):
    guesses = []

    def sweep(*_, guess):
        guesses.append(guess)
        return SimpleNamespace(elo=3000, elo_interval=(2800, math.inf), ladder=1, forfeits=0)

    monkeypatch.setattr("agents.arena.ladder.rate", sweep)
    train(iterations=3, elo_every=2, **LADDER_ALONE)
    last = train(iterations=4, elo_every=2, **LADDER_ALONE).metrics[-1]
    assert (guesses, last["elo_low"], "elo_high" in last) == ([None, 3000], 2800, False)


@pytest.mark.parametrize(
    ("options", "rated"),
    [
        ({"elo_every": 30, "elo_first": 1}, {1, 4, 16, 30, 60}),
        ({"elo_every": 30, "elo_first": 40}, {30, 60}),
        ({"elo_every": 25}, {25, 50, 75}),
        ({"elo_every": 0, "elo_first": 4}, {None}),
        ({"elo_ladder_games": 0, **LADDER_ALONE}, {None}),
    ],
)
def test_the_iterations_that_are_rated(config, options, rated):
    assert {next_rating(config(**options), done) for done in range(60)} == rated


def test_an_iteration_that_was_not_rated_has_no_elo(train):
    result = train(iterations=3, elo_every=2, **BLEND_ALONE)
    assert "elo_blend" in result.metrics[1]
    assert result.elo is load_checkpoint(result.checkpoint).metadata["elo_blend"] is None


def test_vault_size_bounds_the_checkpoints(train, run_dir):
    train(iterations=5, vault_size=2)
    assert [path.stem for path in list_checkpoints(run_dir)] == [
        f"checkpoint-{number}" for number in (0, 4, 5)
    ]


def test_a_damaged_past_model_leaves_the_vault_with_a_warning(train, run_dir, recorder):
    train()
    list_checkpoints(run_dir)[0].write_bytes(b"broken")
    result = train(iterations=3, elo_every=1, **BLEND_ALONE)
    assert "leaves the vault" in recorder.warnings[0]
    assert result.metrics[-1]["elo_blend"] == result.metrics[-1]["elo_generations"]


@pytest.mark.parametrize("games", [0, 8])
def test_a_rating_that_is_stopped_gives_nothing(config, games):
    assert rate(None, [], config(elo_ladder_games=games), 0, should_stop=lambda: True) == {}


@pytest.mark.parametrize("games", [0, 8])
def test_a_broken_network_is_an_error_and_not_a_lost_game(config, games):
    with pytest.raises(TrainingError, match=r"a rating game failed.*ZeroDivisionError"):
        rate(lambda observations: 1 / 0, [], config(elo_ladder_games=games), 0, lambda: False)


def test_the_benchmark_correlates_ranks_and_shares_those_that_tie(capsys):
    rows = [{"name": "run", "elo": elo} for elo in (1000, 1100, 1100, 1900)]
    trainer_elo.report(rows, [-300, 0, 100, 200])
    assert capsys.readouterr().out.endswith("span 500 Elo\nrank correlation of elo: 0.95\n")
