"""The champion below full strength: five levels, and any rating between them.

A weakened champion errs as people do. It searches less, now and then plays a stone by instinct
alone, and sometimes overlooks a threat. The last is what lets a weaker player win some games:
without it, each level would beat the one below in nearly all.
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


_BEGINNER = Strength(570, 2, 1.5, 0, 0.0, 0.45)
_CASUAL = Strength(1540, 6, 0.95, 0, 0.1, 0.3)
_CLUB = Strength(2420, 28, 0.55, 16, 0.06, 0.26)
_EXPERT = Strength(2930, 150, 0.25, 48, 0.0, 0.1)
_CHAMPION = Strength(3380, 400, 0.35, 48, 0.0, 0.0)
STRENGTHS = (
    Strength(310, 2, 1.8, 0, 0.0, 0.6),
    _BEGINNER,
    Strength(1120, 2, 1.25, 0, 0.0, 0.42),
    Strength(1420, 2, 1.0, 0, 0.05, 0.4),
    _CASUAL,
    Strength(1830, 16, 0.75, 0, 0.08, 0.26),
    # The solver adds hundreds of Elo at once, so it comes in between two rows that are equal.
    Strength(2140, 48, 0.5, 0, 0.06, 0.2),
    Strength(2140, 8, 1.3, 8, 0.1, 0.26),
    _CLUB,
    _EXPERT,
    _CHAMPION,
)


@dataclass(frozen=True)
class Level:
    number: int
    name: str
    description: str
    strength: Strength


LEVELS = (
    Level(1, "Beginner", "Plays by instinct, and often overlooks a threat.", _BEGINNER),
    Level(2, "Casual", "Looks a stone ahead, and overlooks many a threat.", _CASUAL),
    Level(3, "Club", "Finds forced wins, but overlooks some threats.", _CLUB),
    Level(4, "Expert", "Plans deeply, and only now and then overlooks a threat.", _EXPERT),
    Level(5, "Champion", "Plans deeper still, and overlooks nothing.", _CHAMPION),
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
