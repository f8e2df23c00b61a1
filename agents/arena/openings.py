"""The positions that games start from: fair ones drawn from a seed, or the user's own."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, product
from typing import Any

import numpy as np

from hexenv import HexGame
from hexenv.checks import Cell, quote
from hexenv.engine.cells import cells_within
from hexenv.engine.state import STONE_LIMIT
from hexenv.engine.symmetry import MATRICES
from hexenv.records import Record, load_games

OPENING_STONES = 5  # Three whole turns.
_SPREAD = 3  # Steps from the first stone. Allows thousands, which fit the smallest board.
_SOLVER_TURNS = 8
_SOLVER_NODES = 2_000
_PATIENCE = 1_000  # Repeats in a row after which the openings count as used up.

_ORIGIN = (0, 0)
_CELLS = [
    (q, r)
    for q, r in product(range(-_SPREAD, _SPREAD + 1), repeat=2)
    if abs(q + r) <= _SPREAD and (q, r) != _ORIGIN
]

Opening = dict[str, Any]  # As `HexGame.to_dict` gives it.


def fair_openings(count: int, seed: int, board_radius: int | None = None) -> list[HexGame]:
    """`count` fair openings, distinct up to symmetry for as long as new ones can be found."""
    varied = _varied_openings(random.Random(seed), board_radius)
    return list(islice(filter(is_fair, varied), count))


def is_fair(game: HexGame) -> bool:
    """Whether the solver finds a forced win for neither side, even if it were given the move."""
    stones, bound = game.stones, game.board_radius
    turns = (HexGame.from_position(stones, player, board_radius=bound) for player in (0, 1))
    return not any(
        turn.solve(max_turns=_SOLVER_TURNS, max_nodes=_SOLVER_NODES).win for turn in turns
    )


def is_full(game: HexGame) -> bool:
    return game.board_radius is not None and game.total_stones == cells_within(game.board_radius)


def shape_of(stones: Mapping[Cell, int]) -> bytes:
    """A value that is equal for positions that differ only by a turn, a mirror or a shift.

    A puzzle's split is a hash of these bytes, so they must stay as they are.
    """
    images = np.array(list(stones)) @ MATRICES.transpose(0, 2, 1)
    images -= images.min(axis=1, keepdims=True)
    codes = images[..., 0] << 32 | images[..., 1] << 1 | np.array(list(stones.values()))
    return min(image.tobytes() for image in np.sort(codes).astype("<i8"))


def _varied_openings(generator: random.Random, board_radius: int | None) -> Iterator[HexGame]:
    seen: set[bytes] = set()
    repeats = 0
    while True:
        moves = [_ORIGIN, *generator.sample(_CELLS, OPENING_STONES - 1)]
        game = HexGame.from_moves(moves, board_radius=board_radius)
        shape = shape_of(game.stones)
        if shape not in seen:
            seen.add(shape)
            repeats = 0
            yield game
        elif (repeats := repeats + 1) == _PATIENCE:
            seen.clear()


def checked_openings(
    given: Any, needed: int, max_stones: int | None, board_radius: int | None
) -> tuple[Opening, ...]:
    """The first `needed` of a file's games, or of a list of games, records or move lists.

    Without a `board_radius`, each stays on its own board.
    """
    source = ""
    if isinstance(given, str | os.PathLike):
        source, given = f"{given}, ", load_games(given)
    if not isinstance(given, Iterable):
        raise TypeError(f"openings must be a file, or a list of games, not {quote(given)}")
    openings = []
    for number, opening in enumerate(islice(given, needed), 1):
        try:
            openings.append(_as_opening(opening, max_stones, board_radius))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{source}opening {number}: {error}") from None
    if not openings:
        raise ValueError("there are no openings to play; [[]] stands for the empty board")
    return tuple(openings)


def _as_opening(given: Any, max_stones: int | None, board_radius: int | None) -> Opening:
    game = _as_game(given)
    if board_radius not in (None, game.board_radius):
        game = HexGame.from_dict(game.to_dict() | {"board_radius": board_radius})
    if game.winner is not None:
        raise ValueError("the game is already won")
    if is_full(game):
        raise ValueError("its stones fill the board")
    if game.total_stones >= (max_stones or STONE_LIMIT):
        raise ValueError(f"its {game.total_stones} stones leave no room under max_stones")
    return game.to_dict() | {"max_stones": max_stones}


def _as_game(opening: Any) -> HexGame:
    if isinstance(opening, HexGame):
        return opening
    if isinstance(opening, Record):
        return opening.game()
    if isinstance(opening, Mapping):
        return HexGame.from_dict(opening)
    return HexGame.from_moves(opening)
