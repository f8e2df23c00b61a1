"""One rating for each bot from the matches among them: the Bradley-Terry model."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from agents.arena.statistics import ELO_PER_LOGIT, EVEN, Z_95, Sample

_PRIOR_DRAWS = 1.0  # For each bot, shared among its opponents. Keeps the unbeaten finite.
_MOST_STEPS = 200
_TOLERANCE = 1e-9

Array = NDArray[np.float64]
Matches = Mapping[tuple[int, int], Sample]  # By the two bots' numbers; scores are the first's.


def fit_ratings(bots: int, matches: Matches) -> list[tuple[float, float]]:
    """Each bot's Elo against the field's average, and the half-width of its 95% interval."""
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
