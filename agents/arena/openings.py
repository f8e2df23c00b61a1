"""The positions that games start from."""

import random
from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from hexenv import HexGame
from hexenv.checks import Cell
from hexenv.engine.symmetry import MATRICES

OPENING_STONES = 5  # Three whole turns.
_SPREAD = 3  # Steps from the first stone. Allows thousands of fair openings.
_SOLVER_TURNS = 8
_SOLVER_NODES = 2_000
_PATIENCE = 1_000  # Repeats in a row after which the openings count as used up.

_ORIGIN = (0, 0)
_CELLS = [
    (q, r)
    for q, r in product(range(-_SPREAD, _SPREAD + 1), repeat=2)
    if abs(q + r) <= _SPREAD and (q, r) != _ORIGIN
]

Shape = tuple[tuple[int, ...], ...]


def fair_openings(count: int, seed: int) -> list[HexGame]:
    """`count` fair openings, distinct up to symmetry for as long as new ones can be found."""
    return list(islice(filter(is_fair, _varied_openings(random.Random(seed))), count))


def is_fair(game: HexGame) -> bool:
    """Whether the solver finds a forced win for neither side, even if it were given the move."""
    turns = (HexGame.from_position(game.stones, to_move=player) for player in (0, 1))
    return not any(
        turn.solve(max_turns=_SOLVER_TURNS, max_nodes=_SOLVER_NODES).win for turn in turns
    )


def shape_of(stones: dict[Cell, int]) -> Shape:
    """A value that is equal for positions that differ only by a turn, a mirror or a shift."""
    images = np.array(list(stones)) @ MATRICES.transpose(0, 2, 1)
    images -= images.min(axis=1, keepdims=True)
    return min(
        tuple(sorted((q, r, owner) for (q, r), owner in zip(image, stones.values(), strict=True)))
        for image in images.tolist()
    )


def _varied_openings(generator: random.Random) -> Iterator[HexGame]:
    seen: set[Shape] = set()
    repeats = 0
    while True:
        game = HexGame.from_moves([_ORIGIN, *generator.sample(_CELLS, OPENING_STONES - 1)])
        shape = shape_of(game.stones)
        if shape not in seen:
            seen.add(shape)
            repeats = 0
            yield game
        elif (repeats := repeats + 1) == _PATIENCE:
            seen.clear()
