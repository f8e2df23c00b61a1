"""The champion below full strength: five levels, and any rating between them.

A weakened champion errs as people do. It searches less, now and then plays a stone by instinct
alone, and at the lowest strengths sometimes overlooks a threat.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

from hexenv import checks


class Strength(NamedTuple):
    """`Bot`'s arguments, and what they make of the champion on the ladder.

    `lapse` is the chance that a stone is played by instinct, and `oversight` the chance that one
    ignores a threat. `scripts/tools/calibrate_levels.py` measured the ratings.
    """

    elo: int
    sims: int
    temperature: float
    solver_nodes: int
    lapse: float
    oversight: float


STRENGTHS = (
    Strength(134, 1, 2.5, 0, 0.0, 0.9),
    Strength(1648, 4, 1.0, 0, 0.0, 0.2),
    Strength(2103, 16, 0.3, 0, 0.0, 0.0),
    Strength(2650, 100, 0.1, 32, 0.0, 0.0),
    Strength(3300, 10_000, 0.1, 48, 0.0, 0.0),
)


@dataclass(frozen=True)
class Level:
    number: int
    name: str
    description: str
    strength: Strength


LEVELS = (
    Level(1, "Beginner", "Plays by instinct, and often overlooks a threat.", STRENGTHS[0]),
    Level(2, "Casual", "Plays by instinct, and now and then overlooks a threat.", STRENGTHS[1]),
    Level(3, "Club", "Looks a little ahead, but not for long forced wins.", STRENGTHS[2]),
    Level(4, "Expert", "Searches briefly, and finds most forced wins.", STRENGTHS[3]),
    Level(5, "Champion", "Full strength.", STRENGTHS[4]),
)


def level_of(number: int) -> Level:
    return LEVELS[checks.integer("level", number, 1, len(LEVELS)) - 1]


def strength_at(elo: float) -> Strength:
    """Between the two nearest that were measured. Budgets go by their logarithms."""
    elo = checks.number("elo", elo, STRENGTHS[0].elo, STRENGTHS[-1].elo)
    upper = min(bisect_right(STRENGTHS, elo, key=lambda each: each.elo), len(STRENGTHS) - 1)
    low, high = STRENGTHS[upper - 1 : upper + 1]
    share = (elo - low.elo) / (high.elo - low.elo)

    def between(first: float, second: float) -> float:
        return (1 - share) * first + share * second

    def budget(first: int, second: int) -> int:
        return round(math.expm1(between(math.log1p(first), math.log1p(second))))

    return Strength(
        round(elo),
        budget(low.sims, high.sims),
        between(low.temperature, high.temperature),
        budget(low.solver_nodes, high.solver_nodes),
        between(low.lapse, high.lapse),
        between(low.oversight, high.oversight),
    )
