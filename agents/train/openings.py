"""How self-play games begin, and how long they may last."""

from typing import NamedTuple

import numpy as np

from agents.train.config import SHORTEST_LIMIT, TrainConfig
from agents.train.episode import COLONY, HEURISTIC, SELF
from hexenv import HexGame
from hexenv.checks import Cell
from hexenv.engine.cells import ORIGIN, steps_within, unpack
from hexenv.engine.state import DEFAULT_RADIUS

_OPENING_SPREAD = 3  # Steps from the first stone.
_COLONY_SPREAD = 2  # Steps from the colony's first stone.
_COLONY_STONES = (2, 4)
_COLONY_DISTANCE = 6  # At least: too far for any window to join it to the other stones.
_SHORT_PARTS = 8


class Start(NamedTuple):
    """A new game. Against an outside opponent, `seat` is that opponent's."""

    game: HexGame
    opponent: str
    seat: int


def draw_start(config: TrainConfig, generator: np.random.Generator) -> Start:
    """A stone on the origin and a few random ones near it, and who is to play on.

    The game has no stone limit: a search that saw one coming would value it as a draw.
    """
    game = HexGame.from_moves([(0, 0)])
    stones = int(generator.integers(config.opening_stones + 1))
    for q, r in _shuffled_around((0, 0), _OPENING_SPREAD, generator)[:stones]:
        game.place(q, r)
    if generator.random() < config.heuristic_prob:
        opponent = HEURISTIC
    else:
        opponent = COLONY if generator.random() < config.colony_prob else SELF
    return Start(game, opponent, int(generator.integers(2)))


def draw_length(config: TrainConfig, generator: np.random.Generator) -> int:
    """The stone at which a game is cut off."""
    if config.short_prob and generator.random() < config.short_prob:
        return max(config.max_stones // _SHORT_PARTS, SHORTEST_LIMIT)
    return config.max_stones


def colony_cells(game: HexGame, generator: np.random.Generator) -> list[Cell]:
    """A few empty cells close together, the first of them in reach but far from every stone."""
    stones = np.array(game.moves)
    cells = np.array(game.legal_moves())
    dq, dr = np.moveaxis(cells[:, None] - stones, -1, 0)
    distances = ((abs(dq) + abs(dr) + abs(dq + dr)) // 2).min(axis=1)
    far = cells[distances == generator.integers(_COLONY_DISTANCE, DEFAULT_RADIUS + 1)]
    q, r = generator.choice(far).tolist()
    count = generator.integers(*_COLONY_STONES, endpoint=True)
    return [(q, r), *_shuffled_around((q, r), _COLONY_SPREAD, generator)[: count - 1]]


def _shuffled_around(centre: Cell, spread: int, generator: np.random.Generator) -> list[Cell]:
    dq, dr = unpack(ORIGIN + generator.permutation(steps_within(spread)))
    return list(zip((centre[0] + dq).tolist(), (centre[1] + dr).tolist(), strict=True))
