"""Everything but the players that decides a match."""

import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

from agents.arena.openings import OPENING_STONES, fair_openings
from hexenv import HexGame, checks
from hexenv.checks import quote
from hexenv.engine.state import STONE_LIMIT
from hexenv.records import Record, load_games

DEFAULT_GAMES = 100
DEFAULT_MAX_STONES = 500
GAMES_PER_PAIR = 2
_MOST_GAMES = 1_000_000
_LARGEST_ELO = 1_000
_LONGEST_TIME_LIMIT = 1_000_000

Opening = dict[str, Any]  # As `HexGame.to_dict` gives it.


@dataclass(frozen=True)
class Settings:
    """The options of `Arena`, checked. `openings` is empty until they are given or drawn."""

    num_games: int
    seed: int
    max_stones: int | None
    time_limit: float | None
    sprt: tuple[float, float] | None
    openings: tuple[Opening, ...]

    @classmethod
    def checked(
        cls,
        num_games: int = DEFAULT_GAMES,
        seed: int | None = None,
        max_stones: int | None = DEFAULT_MAX_STONES,
        time_limit: float | None = None,
        sprt: Any = None,
        openings: Any = None,
    ) -> Self:
        num_games = checks.integer("num_games", num_games, 1, _MOST_GAMES)
        seed = checks.seed(seed)
        if max_stones is not None:
            fewest = OPENING_STONES + 1 if openings is None else 1
            max_stones = checks.integer("max_stones", max_stones, fewest, STONE_LIMIT)
        return cls(
            num_games,
            secrets.randbits(32) if seed is None else seed,
            max_stones,
            None if time_limit is None else _time_limit(time_limit),
            None if sprt is None else _elo_bounds(sprt),
            () if openings is None else _openings(openings, _pairs(num_games), max_stones),
        )

    def with_openings(self) -> Self:
        """These settings, with fair openings drawn from the seed if there are none yet."""
        if self.openings:
            return self
        games = fair_openings(_pairs(self.num_games), self.seed)
        return replace(self, openings=tuple(_limited(game, self.max_stones) for game in games))


def _pairs(games: int) -> int:
    return -(-games // GAMES_PER_PAIR)


def _time_limit(value: Any) -> float:
    if checks.number("time_limit", value) <= 0:
        raise ValueError(f"time_limit must be more than 0 seconds, not {quote(value)}")
    return checks.number("time_limit", value, 0, _LONGEST_TIME_LIMIT)


def _elo_bounds(value: Any) -> tuple[float, float]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"sprt must be two Elo differences, such as (0, 50), not {quote(value)}")
    low, high = (checks.number("an Elo in sprt", x, -_LARGEST_ELO, _LARGEST_ELO) for x in value)
    if low >= high:
        raise ValueError(f"sprt must give the lower Elo first, such as (0, 50), not {quote(value)}")
    return low, high


def _openings(given: Any, needed: int, max_stones: int | None) -> tuple[Opening, ...]:
    if isinstance(given, str | os.PathLike):
        given = load_games(given)
    if not isinstance(given, Iterable):
        raise TypeError(f"openings must be a file, or a list of games, not {quote(given)}")
    openings = []
    for number, opening in enumerate(islice(given, needed), 1):
        try:
            openings.append(_limited(_as_game(opening), max_stones))
        except (TypeError, ValueError) as error:
            raise type(error)(f"opening {number}: {error}") from None
    if not openings:
        raise ValueError("there are no openings to play; [[]] stands for the empty board")
    return tuple(openings)


def _as_game(opening: Any) -> HexGame:
    if isinstance(opening, HexGame):
        return opening
    if isinstance(opening, Record):
        return opening.game()
    if isinstance(opening, Mapping):
        return HexGame.from_dict(opening)
    return HexGame.from_moves(opening)


def _limited(game: HexGame, max_stones: int | None) -> Opening:
    if game.winner is not None:
        raise ValueError("the game is already won")
    if game.total_stones >= (max_stones or STONE_LIMIT):
        raise ValueError(f"its {game.total_stones} stones leave no room under max_stones")
    return game.to_dict() | {"max_stones": max_stones}
