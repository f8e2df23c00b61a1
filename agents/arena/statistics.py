"""Scores, Elo and their 95% intervals.

The two games of an opening are not independent, so the unit of evidence is the pair.
"""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

Z_95 = NormalDist().inv_cdf(0.975)
ELO_PER_LOGIT = 400 / math.log(10)
EVEN = 0.5

# Until the pairs show otherwise they are taken to vary as much as they can, as if each were won
# or lost whole. This is that assumption's weight; one such pair at an even score would be 0.25.
_CAUTION = 0.5

Interval = tuple[float, float]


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
