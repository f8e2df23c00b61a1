"""Pairs: games `2k` and `2k + 1` share an opening, and the first bot is Player 0 in `2k`."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from agents.arena.referee import PlayedGame
from agents.arena.settings import GAMES_PER_PAIR
from agents.arena.statistics import EVEN, Group, Sample
from hexenv.records import Record


def seat_of(side: int, index: int) -> int:
    """The seat in game `index` of the first bot (side 0) or the second; also the reverse."""
    return (side + index) % GAMES_PER_PAIR


def winning_side(game: PlayedGame) -> int | None:
    winner = game.record.winner
    return None if winner is None else seat_of(winner, game.index)


def group_of(games: Sequence[PlayedGame]) -> Group:
    """The first bot's points in `games`."""
    sides = [winning_side(game) for game in games]
    return Group(sides.count(0) + EVEN * sides.count(None), len(games))


def identity(record: Record) -> Hashable:
    """Equal for games that went exactly alike."""
    return str(record.setup), tuple(record.moves), record.winner


def sample_of(games: Iterable[PlayedGame]) -> Sample:
    """`games` in independent groups. A pair that repeats another adds weight, but no evidence."""
    pairs = defaultdict(list)
    for game in games:
        pairs[game.index // GAMES_PER_PAIR].append(game)
    alike = defaultdict(list)
    for pair in pairs.values():
        alike[tuple(identity(game.record) for game in pair)].extend(pair)
    return Sample(Counter(map(group_of, alike.values())))
