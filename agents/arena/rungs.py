"""The ladder: its rungs, their ratings and its rules.

All of it is frozen, and whatever changes how a rung plays needs a new `VERSION`. So a spec names
its weights and every option, whatever the defaults. `scripts/tools/calibrate_ladder.py` measured
the ratings.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.arena.openings import Opening
from agents.arena.settings import GAMES_PER_PAIR, Settings

VERSION = 1
MAX_STONES = 500
OPENINGS = 500
MOST_GAMES = GAMES_PER_PAIR * OPENINGS

_RADIUS = 8
_BOOK = Path(__file__).with_name(f"openings-{VERSION}.jsonl")


class Rung(NamedTuple):
    spec: str
    elo: int


def _heuristic(epsilon: float) -> str:
    return f"heuristic:epsilon={epsilon}"


def _champion(sims: int, temperature: float, solver_nodes: int, number: int = 1) -> str:
    """Without a temperature `champion-1` mostly draws with itself, which would hide the gaps."""
    options = f"sims={sims},temperature={temperature},solver_nodes={solver_nodes}"
    return f"orca:model=champion-{number},{options}"


ANCHOR = Rung("heuristic", 1000)
RUNGS = (
    Rung("random", -1843),
    Rung(_heuristic(0.992), -1667),
    Rung(_heuristic(0.975), -1475),
    Rung(_heuristic(0.94), -1256),
    Rung(_heuristic(0.89), -1061),
    Rung(_heuristic(0.82), -851),
    Rung(_heuristic(0.73), -659),
    Rung(_heuristic(0.62), -437),
    Rung(_heuristic(0.51), -240),
    Rung(_heuristic(0.4), -40),
    Rung(_heuristic(0.3), 141),
    Rung(_heuristic(0.2), 345),
    Rung(_heuristic(0.12), 549),
    Rung(_heuristic(0.065), 726),
    Rung(_heuristic(0.03), 875),
    ANCHOR,
    Rung(_champion(1, 1.49, 0), 1099),
    Rung(_champion(1, 1.15, 0), 1276),
    Rung(_champion(1, 0.92, 0), 1491),
    Rung(_champion(4, 1, 0), 1682),
    Rung(_champion(14, 0.75, 0), 1893),
    Rung(_champion(35, 0.58, 0), 2055),
    Rung(_champion(84, 0.4, 0), 2230),
    Rung(_champion(40, 0.3, 48), 2479),
    Rung(_champion(64, 0.18, 48), 2609),
    Rung(_champion(110, 0, 48), 2791),
    Rung(_champion(56, 0, 48, number=2), 2902),
    Rung(_champion(100, 0, 48, number=2), 3058),
    Rung(_champion(180, 0, 48, number=2), 3259),
    Rung(_champion(320, 0, 48, number=2), 3474),
)


def ladder_settings(seed: int, games: int = MOST_GAMES) -> Settings:
    """Those of a match on the ladder. The seed chooses where among the openings it begins."""
    start = int(np.random.SeedSequence(seed).generate_state(1)[0]) % OPENINGS
    return Settings(
        num_games=games,
        seed=seed,
        max_stones=MAX_STONES,
        board_radius=None,
        time_limit=None,
        sprt=None,
        openings=_openings()[start:] + _openings()[:start],
    )


@cache
def _openings() -> tuple[Opening, ...]:
    rules = {"max_stones": MAX_STONES, "radius": _RADIUS}
    return tuple(json.loads(line) | rules for line in _BOOK.read_bytes().splitlines())
