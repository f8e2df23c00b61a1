"""Everything but the players that decides a match."""

import secrets
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Real
from typing import Any, NamedTuple, Self

from agents.arena.openings import OPENING_STONES, Opening, checked_openings, fair_openings
from hexenv import checks
from hexenv.checks import quote
from hexenv.engine.state import STONE_LIMIT
from hexenv.game import checked_board_radius

DEFAULT_GAMES = 100
DEFAULT_MAX_STONES = 500
GAMES_PER_PAIR = 2  # Games `2k` and `2k + 1` share an opening. The first bot is Player 0 in `2k`.
_MOST_GAMES = 1_000_000
_LARGEST_ELO = 1_000
_LONGEST_TIME_LIMIT = 1_000_000

Pairing = tuple[int, int]  # Two places in the lineup, the lower first.


class Clock(NamedTuple):
    """Each side starts a game with `main` seconds, and gains `increment` after each turn."""

    main: float
    increment: float

    def __str__(self) -> str:
        return f"{self.main:g}+{self.increment:g}"


@dataclass(frozen=True)
class Settings:
    """The options of `Arena`, checked. `openings` is empty until they are given or drawn."""

    num_games: int
    seed: int
    max_stones: int | None
    board_radius: int | None
    time_limit: float | None
    sprt: tuple[float, float] | None
    openings: tuple[Opening, ...]
    clock: Clock | None = None

    @classmethod
    def checked(
        cls,
        num_games: int = DEFAULT_GAMES,
        seed: int | None = None,
        max_stones: int | None = DEFAULT_MAX_STONES,
        time_limit: float | None = None,
        sprt: Any = None,
        openings: Any = None,
        board_radius: int | None = None,
        clock: Any = None,
    ) -> Self:
        num_games = checks.integer("num_games", num_games, 1, _MOST_GAMES)
        seed = checks.seed(seed)
        if max_stones is not None:
            fewest = OPENING_STONES + 1 if openings is None else 1
            max_stones = checks.integer("max_stones", max_stones, fewest, STONE_LIMIT)
        board_radius = checked_board_radius(board_radius)
        if openings is not None:
            openings = checked_openings(openings, _pairs(num_games), max_stones, board_radius)
        return cls(
            num_games,
            secrets.randbits(32) if seed is None else seed,
            max_stones,
            board_radius,
            None if time_limit is None else _time_limit(time_limit),
            None if sprt is None else _elo_bounds(sprt),
            openings or (),
            None if clock is None else _clock(clock),
        )

    def with_openings(self) -> Self:
        """These settings, with fair openings drawn from the seed if there are none yet."""
        if self.openings:
            return self
        games = fair_openings(_pairs(self.num_games), self.seed, self.board_radius)
        openings = checked_openings(games, len(games), self.max_stones, self.board_radius)
        return replace(self, openings=openings)

    @property
    def is_bounded(self) -> bool:
        """Whether any game is, by `board_radius` or by its opening."""
        return any("board_radius" in opening for opening in self.openings)


def pairings_of(bots: int, gauntlet: bool) -> list[Pairing]:
    """Every two bots; in a gauntlet, the first and each other."""
    return [pair for pair in combinations(range(bots), 2) if not gauntlet or pair[0] == 0]


def seat_of(side: int, index: int) -> int:
    """The seat in game `index` of the first bot (side 0) or the second; also the reverse."""
    return (side + index) % GAMES_PER_PAIR


def _pairs(games: int) -> int:
    return -(-games // GAMES_PER_PAIR)


def _time_limit(value: Any) -> float:
    if checks.number("time_limit", value) <= 0:
        raise ValueError(f"time_limit must be more than 0 seconds, not {quote(value)}")
    return checks.number("time_limit", value, 0, _LONGEST_TIME_LIMIT)


def _clock(value: Any) -> Clock:
    advice = f'clock must be seconds and an increment, such as "10+0.1", not {quote(value)}'
    if isinstance(value, str):
        before, plus, after = value.partition("+")
        try:
            value = float(before), float(after) if plus else 0
        except ValueError:
            raise ValueError(advice) from None
    elif isinstance(value, Real):
        value = value, 0
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(advice)
    names = "the clock's main time", "the clock's increment"
    main, increment = (
        checks.number(name, seconds, 0, _LONGEST_TIME_LIMIT)
        for name, seconds in zip(names, value, strict=True)
    )
    return Clock(checks.positive(names[0], main), increment)


def _elo_bounds(value: Any) -> tuple[float, float]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"sprt must be two Elo differences, such as (0, 50), not {quote(value)}")
    low, high = (checks.number("an Elo in sprt", x, -_LARGEST_ELO, _LARGEST_ELO) for x in value)
    if low >= high:
        raise ValueError(f"sprt must give the lower Elo first, such as (0, 50), not {quote(value)}")
    return low, high
