"""Scores and Elo with their 95% intervals, the sequential test, and Bradley-Terry ratings.

The two games of an opening are not independent, so the unit of evidence is the pair.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Z_95 = NormalDist().inv_cdf(0.975)
ELO_PER_LOGIT = 400 / math.log(10)
EVEN = 0.5
LOW, HIGH = "low", "high"  # The sequential test's verdicts.

# Until the pairs show otherwise they are taken to vary as much as they can, as if each were won
# or lost whole. This is that assumption's weight; one such pair at an even score would be 0.25.
_CAUTION = 0.5
_ERROR_RATE = 0.05  # Of each wrong verdict, when the true Elo is at the other bound.
_ENOUGH_EVIDENCE = math.log((1 - _ERROR_RATE) / _ERROR_RATE)
_PRIOR_DRAWS = 1.0  # For each bot, shared among its opponents. Keeps the unbeaten finite.
_MOST_STEPS = 200
_TOLERANCE = 1e-9
_WIDEST_GAP = 2_000  # In Elo. Further than this from all opponents, an interval has no end.

Interval = tuple[float, float]
Array = NDArray[np.float64]


class Group(NamedTuple):
    """Games that stand or fall together: an opening's pair, and any exact repeats of it."""

    points: float
    games: int


@dataclass(frozen=True)
class Sample:
    """How often each kind of group came up."""

    groups: Counter[Group]

    @property
    def games(self) -> int:
        return sum(group.games * count for group, count in self.groups.items())

    @property
    def points(self) -> float:
        return sum(group.points * count for group, count in self.groups.items())

    @property
    def score(self) -> float:
        return self.points / self.games if self.groups else EVEN

    @property
    def effective_games(self) -> float:
        """How many independent games without draws would tell as much about the score."""
        if not self.groups:
            return 0.0
        games, score, counts = self.games, self.score, self.groups.items()
        groups = games**2 / sum(count * group.games**2 for group, count in counts)
        residuals = sum(
            count * (group.points - score * group.games) ** 2 for group, count in counts
        )
        spread = residuals * (groups / games) ** 2
        widest_spread = groups * score * (1 - score)
        return groups * (widest_spread + _CAUTION) / (spread + _CAUTION)

    @property
    def score_interval(self) -> Interval:
        """Wilson's interval on the effective number of games."""
        games, score = self.effective_games, self.score
        centre = (games * score + Z_95**2 / 2) / (games + Z_95**2)
        half = Z_95 * math.sqrt(games * score * (1 - score) + Z_95**2 / 4) / (games + Z_95**2)
        if not games:
            return 0.0, 1.0
        return (0.0 if score == 0 else centre - half), (1.0 if score == 1 else centre + half)

    @property
    def elo(self) -> float:
        """The score as Elo. A clean sweep has none, and is rated as if a draw had followed."""
        if self.score in (0, 1):
            return elo_of((self.points + EVEN) / (self.games + 1))
        return elo_of(self.score)

    @property
    def elo_interval(self) -> Interval:
        low, high = self.score_interval
        return elo_of(low), elo_of(high)


def elo_of(score: float) -> float:
    if score in (0, 1):
        return math.inf if score else -math.inf
    return ELO_PER_LOGIT * math.log(score / (1 - score))


def score_of(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_PER_LOGIT))


class SequentialTest:
    """A sequential probability ratio test between two Elo differences."""

    def __init__(self, low_elo: float, high_elo: float) -> None:
        low, high = score_of(low_elo), score_of(high_elo)
        self._per_win, self._per_loss = math.log(high / low), math.log((1 - high) / (1 - low))
        self._sample = Sample(Counter())

    def add(self, pair: Group) -> str | None:
        """Count `pair`, and give `LOW` or `HIGH` if the log-likelihood ratio now suffices."""
        self._sample.groups[pair] += 1
        games, score = self._sample.effective_games, self._sample.score
        evidence = games * (score * self._per_win + (1 - score) * self._per_loss)
        if abs(evidence) < _ENOUGH_EVIDENCE:
            return None
        return HIGH if evidence > 0 else LOW


def rating_against(opponents: Mapping[int, Sample]) -> tuple[float, Interval]:
    """The most likely Elo to the nearest point, and its interval, from pairs keyed by known Elos.

    The interval holds each Elo that a score test accepts. Against one opponent it is Wilson's, as
    `Sample` has it. Scores that no one Elo explains widen it. After a sweep, one end is
    infinite, and the Elo is as if a draw had followed.
    """
    elos = np.arange(min(opponents) - _WIDEST_GAP, max(opponents) + _WIDEST_GAP + 1.0)
    pairs, scores, expected = _expectations(opponents, elos)
    surplus = (scores - expected) @ pairs
    widest_spread = (expected * (1 - expected)) @ pairs
    best = np.abs(surplus).argmin()
    spread = (scores - expected[best]) ** 2 @ pairs
    variance = widest_spread * (spread + _CAUTION) / (widest_spread[best] + _CAUTION)
    ends = np.array([-math.inf, *elos[1:-1], math.inf])
    accepted = ends[[best, *np.flatnonzero(surplus**2 <= Z_95**2 * variance)]]
    if math.isinf(ends[best]):
        nearest = max(opponents) if best else min(opponents)
        draw = (EVEN - _expected_score(elos - nearest)) / 2  # It is half a pair.
        best = np.abs(surplus + draw).argmin()
    return float(elos[best]), (float(accepted.min()), float(accepted.max()))


def expected_elo(opponents: Mapping[int, Sample], elos: Array, prior: NormalDist) -> float:
    """The posterior mean over `elos`. Unlike the most likely Elo, a sweep moves it only so far."""
    pairs, scores, expected = _expectations(opponents, elos)
    logs = (scores * np.log(expected) + (1 - scores) * np.log1p(-expected)) @ (2 * pairs)
    logs -= ((elos - prior.mean) / prior.stdev) ** 2 / 2
    return float(np.average(elos, weights=np.exp(logs - logs.max())))


def _expectations(opponents: Mapping[int, Sample], elos: Array) -> tuple[Array, Array, Array]:
    """For each kind of pair: its count, its score, and the score that each Elo expects."""
    kinds = [
        (elo, count, pair.points / pair.games)
        for elo, sample in opponents.items()
        for pair, count in sample.groups.items()
    ]
    theirs, pairs, scores = np.reshape(kinds, (-1, 3)).T
    return pairs, scores, _expected_score(elos[:, None] - theirs)


def _expected_score(lead: Array) -> Array:
    return 1 / (1 + np.exp(-lead / ELO_PER_LOGIT))


def fit_ratings(bots: int, matches: Mapping[tuple[int, int], Sample]) -> list[tuple[float, float]]:
    """Each bot's Elo against the field's average, and the half-width of its 95% interval.

    `matches` is keyed by the two bots' numbers, and its scores are the first's.
    """
    games = (1 - np.eye(bots)) * _PRIOR_DRAWS / (bots - 1)
    points = EVEN * games
    for (first, second), sample in matches.items():
        games[[first, second], [second, first]] += sample.effective_games
        points[first, second] += sample.effective_games * sample.score
        points[second, first] += sample.effective_games * (1 - sample.score)
    strengths, covariance = _most_likely(games, points)
    return [
        (ELO_PER_LOGIT * strength, ELO_PER_LOGIT * Z_95 * math.sqrt(variance))
        for strength, variance in zip(strengths.tolist(), np.diag(covariance), strict=True)
    ]


def _most_likely(games: Array, points: Array) -> tuple[Array, Array]:
    """Strengths in logits that sum to zero, by damped Newton steps, and their covariance."""
    strengths = np.zeros(len(games))
    average = np.full_like(games, 1 / len(games))  # The one direction that games cannot tell.
    for _ in range(_MOST_STEPS):
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = games * expected * expected.T
        information = np.diag(weights.sum(axis=1)) - weights
        covariance = np.linalg.inv(information + average) - average
        step = covariance @ (points - games * expected).sum(axis=1)
        size = np.abs(step).max()
        strengths += step / max(size, 1)
        if size < _TOLERANCE:
            break
    return strengths, covariance
