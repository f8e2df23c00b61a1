import pytest

from agents.checkpoints import list_checkpoints, load_checkpoint
from agents.train import TrainingError, rating
from agents.train.rating import Outcome, blended, opponents_among, performance, rate, thinned


@pytest.fixture
def matches(monkeypatch):
    """Each rating match that is played, as the bot and the result."""
    played, match = [], rating._match

    def recording(bot, *arguments):
        played.append((bot._bot, match(bot, *arguments)))
        return played[-1][1]

    monkeypatch.setattr(rating, "_match", recording)
    return played


def even(elo):
    return [Outcome(elo, 0.5, 4)]


def test_the_blend_is_60_20_20():
    metrics = blended({"generations": even(2000), "random": even(500), "heuristic": even(1000)})
    assert metrics["elo"] == pytest.approx(1500, abs=0.1)


def test_parts_that_are_off_leave_their_weight_to_the_others():
    assert blended({"generations": even(2000)})["elo"] == pytest.approx(2000, abs=0.1)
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
    result = train(iterations=3, elo_every=3, **options)
    assert ["elo" in metrics for metrics in result.metrics] == [False, False, True]
    assert [match.total_games for _, match in matches] == [4, 4, 2, 2]
    assert all(match.distinct_games >= match.total_games / 2 for _, match in matches)
    assert all("sims=5" in repr(bot) for bot, _ in matches)
    assert result.metrics[-1]["score_random"] == 1
    assert result.elo == load_checkpoint(result.checkpoint).metadata["elo"]


def test_an_iteration_that_was_not_rated_has_no_elo(train):
    result = train(iterations=3, elo_every=2, elo_games=2, elo_baseline_games=0)
    assert "elo" in result.metrics[1]
    assert result.elo is load_checkpoint(result.checkpoint).metadata["elo"] is None


def test_vault_size_bounds_the_checkpoints(train, run_dir):
    train(iterations=5, vault_size=2)
    assert [path.stem for path in list_checkpoints(run_dir)] == [
        f"checkpoint-{number}" for number in (0, 4, 5)
    ]


def test_a_damaged_past_model_leaves_the_vault_with_a_warning(train, run_dir, recorder):
    train()
    list_checkpoints(run_dir)[0].write_bytes(b"broken")
    result = train(iterations=3, elo_every=1, elo_games=2, elo_baseline_games=0)
    assert "leaves the vault" in recorder.warnings[0]
    assert result.elo == result.metrics[-1]["elo_generations"]


def test_a_rating_that_is_stopped_gives_nothing(config):
    assert rate(None, [], config(), 0, should_stop=lambda: True) == {}


def test_a_broken_network_is_an_error_and_not_a_lost_game(config):
    with pytest.raises(TrainingError, match=r"a rating game failed.*ZeroDivisionError"):
        rate(lambda observations: 1 / 0, [], config(), 0, should_stop=lambda: False)
