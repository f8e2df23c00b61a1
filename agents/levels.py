"""The five difficulty levels at which the champion plays."""

from dataclasses import dataclass

from hexenv import checks


@dataclass(frozen=True)
class Level:
    """`oversight` is the chance that a stone ignores a threat. The rest are `Bot`'s arguments."""

    number: int
    name: str
    description: str
    sims: int
    temperature: float
    solver_nodes: int
    oversight: float = 0.0


LEVELS = (
    Level(1, "Beginner", "Plays by instinct, and often overlooks a threat.", 1, 2.5, 0, 0.9),
    Level(2, "Casual", "Plays by instinct, and now and then overlooks a threat.", 4, 1.0, 0, 0.2),
    Level(3, "Club", "Looks a little ahead, but not for long forced wins.", 16, 0.3, 0),
    Level(4, "Expert", "Searches briefly, and finds most forced wins.", 100, 0.1, 32),
    Level(5, "Champion", "Full strength.", 10_000, 0.0, 48),
)


def level_of(number: int) -> Level:
    return LEVELS[checks.integer("level", number, 1, len(LEVELS)) - 1]
