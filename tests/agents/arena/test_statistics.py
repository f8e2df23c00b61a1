import math
from collections import Counter

import numpy as np
import pytest

from agents.arena.statistics import (
    HIGH,
    LOW,
    Group,
    Sample,
    SequentialTest,
    elo_of,
    fit_ratings,
    score_of,
)

PAIR_POINTS = np.arange(5) / 2


def independent(score, draws=0.0):
    """The chances of 0, 0.5, ... 2 points from a pair whose games have nothing in common."""
    game = [1 - score - draws / 2, draws, score - draws / 2]
    return np.convolve(game, game)


def whole(score):
    """The opening suits one bot, which wins both games."""
    return np.array([1 - score, 0, 0, 0, score])


def mostly_split(score):
    """Seven openings in ten are won by the same seat both times."""
    return 0.7 * np.array([0, 0, 1, 0, 0]) + 0.3 * independent(score)


def sample(counts):
    return Sample(+Counter({Group(k / 2, 2): int(count) for k, count in enumerate(counts)}))


MATCHES = {
    "even": independent(0.5),
    "uneven": independent(0.75),
    "lopsided": independent(0.97),
    "drawish": independent(0.6, draws=0.4),
    "correlated": whole(0.7),
    "partly correlated, with draws": (whole(0.7) + independent(0.7, draws=0.2)) / 2,
    "decided by the seat": mostly_split(0.7),
}


def coverage(chances, pairs):
    truth = chances @ PAIR_POINTS / 2
    draws = np.random.default_rng(0).multinomial(pairs, chances, 2000)
    intervals = (sample(counts).score_interval for counts in draws.tolist())
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize("kind", MATCHES)
@pytest.mark.parametrize("pairs", [50, 250])
def test_the_interval_covers_the_true_score_about_95_times_in_100(kind, pairs):
    assert 0.93 <= coverage(MATCHES[kind], pairs) <= 0.98


@pytest.mark.parametrize("kind", MATCHES)
@pytest.mark.parametrize("pairs", [1, 3, 10])
def test_the_interval_is_not_overconfident_in_a_short_match(kind, pairs):
    assert coverage(MATCHES[kind], pairs) >= 0.91


def test_a_sweep_leaves_room_for_doubt():
    sweep = sample([0, 0, 0, 0, 50])
    assert sweep.score_interval == (pytest.approx(0.929, abs=0.001), 1.0)
    assert sweep.elo_interval[0] < sweep.elo < sweep.elo_interval[1] == math.inf
    assert sweep.elo > sample([0, 0, 0, 1, 49]).elo
    assert sample([50, 0, 0, 0, 0]).elo == pytest.approx(-sweep.elo)


def test_split_pairs_tell_more_than_whole_ones_but_never_everything():
    split, correlated = sample([0, 0, 50, 0, 0]), sample([25, 0, 0, 0, 25])
    assert correlated.score_interval[0] < split.score_interval[0] < 0.49


def test_no_games_tell_nothing():
    assert sample([]).score_interval == (0, 1)
    assert sample([]).elo == 0


def test_elo_follows_the_usual_scale():
    assert elo_of(10 / 11) == pytest.approx(400)
    assert score_of(-400) == pytest.approx(1 / 11)


def verdict(chances, generator):
    test = SequentialTest(0, 100)
    for points in generator.choice(PAIR_POINTS, 1000, p=chances).tolist():
        if found := test.add(Group(points, 2)):
            return found


@pytest.mark.parametrize("kind", [independent, whole, lambda score: independent(score, 0.4)])
@pytest.mark.parametrize(("elo", "right"), [(0, LOW), (100, HIGH)])
def test_the_sequential_test_errs_about_5_times_in_100_at_its_bounds(kind, elo, right):
    generator = np.random.default_rng(0)
    errors = np.mean([verdict(kind(score_of(elo)), generator) != right for _ in range(600)])
    assert 0.015 <= errors <= 0.07


def test_rating_intervals_cover_the_true_ratings():
    truth, generator, hits = [-200, -50, 50, 200], np.random.default_rng(0), []
    for _ in range(300):
        matches = {
            (a, b): sample(generator.multinomial(20, whole(score_of(truth[a] - truth[b]))))
            for a in range(4)
            for b in range(a + 1, 4)
        }
        fitted = zip(truth, fit_ratings(4, matches), strict=True)
        hits += [abs(elo - true) <= margin for true, (elo, margin) in fitted]
    assert 0.93 <= np.mean(hits) <= 0.98


def test_ratings_stay_finite_and_in_order_when_every_match_is_a_sweep():
    sweeps = {(a, b): sample([0, 0, 0, 0, 5000]) for a in range(6) for b in range(a + 1, 6)}
    elos = [elo for elo, _ in fit_ratings(6, sweeps)]
    assert elos == sorted(elos, reverse=True)
    assert sum(elos) == pytest.approx(0, abs=1e-3)
