"""A sequential probability ratio test, which ends a match as soon as it has its answer."""

import math
from collections import Counter

from agents.arena.statistics import Group, Sample, score_of

ERROR_RATE = 0.05  # Of each wrong verdict, when the true Elo is at the other bound.
LOW, HIGH = "low", "high"
_THRESHOLD = math.log((1 - ERROR_RATE) / ERROR_RATE)


class SequentialTest:
    """Decides between two Elo differences, from one pair of games after another."""

    def __init__(self, low_elo: float, high_elo: float) -> None:
        self._low, self._high = score_of(low_elo), score_of(high_elo)
        self._sample = Sample(Counter())

    def add(self, pair: Group) -> str | None:
        """Count `pair`, and give `LOW` or `HIGH` if the evidence now suffices."""
        self._sample.groups[pair] += 1
        evidence = self._log_likelihood_ratio()
        if abs(evidence) < _THRESHOLD:
            return None
        return HIGH if evidence > 0 else LOW

    def _log_likelihood_ratio(self) -> float:
        score = self._sample.score
        per_win = math.log(self._high / self._low)
        per_loss = math.log((1 - self._high) / (1 - self._low))
        return self._sample.effective_games * (score * per_win + (1 - score) * per_loss)
