"""Results as plain text."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agents.arena.sequential import HIGH
from hexenv.render import printable

if TYPE_CHECKING:
    from agents.arena.result import ArenaResult
    from agents.arena.tournament import RoundRobinResult


def match_report(result: "ArenaResult", is_public: bool = False) -> str:
    """A public report leaves out the messages of the bots' exceptions."""
    first, second = result.names
    if not result.total_games:
        return printable(f"{first} vs {second}: interrupted before any game had ended")
    wins, losses = result.wins
    lines = [
        f"{first} vs {second}: won {wins}, lost {losses}, drawn {result.draws}",
        "Score {:.1%}, 95% interval {:.1%} to {:.1%}".format(result.score, *result.score_interval),
        f"Elo {result.elo:+z.0f}, 95% interval {_elo_range(result.elo_interval)}",
        f"{result.total_games} games, {result.distinct_games} distinct, "
        f"{result.avg_length:.1f} stones on average, seed {result.seed}",
        *_times(result),
        *_forfeits(result, is_public),
        *_ending(result),
    ]
    return "\n".join(map(printable, lines))


def round_robin_report(result: "RoundRobinResult", is_public: bool = False) -> str:
    ratings = result.ratings
    standings = [
        (
            rating.name,
            f"{rating.elo:+z.0f}",
            _elo_range(rating.elo_interval),
            f"{rating.score:.1%}",
            str(rating.games),
        )
        for rating in ratings
    ]
    matches = [
        (
            " vs ".join(match.names),
            *map(str, (*match.wins, match.draws, match.distinct_games)),
            "{:.1%} to {:.1%}".format(*match.score_interval),
        )
        for match in result.matches
        if match.total_games
    ]
    rated = {rating.name for rating in ratings}
    lines = [
        *_table(("Bot", "Elo", "95% interval", "Score", "Games"), standings),
        "",
        *_table(("Match", "Won", "Lost", "Drawn", "Distinct", "Score, 95% interval"), matches),
        "",
        *(line for match in result.matches for line in _forfeits(match, is_public)),
        *(f"{name} has not played" for name in result.names if name not in rated),
        f"Elo is relative to the field's average. Seed {result.seed}",
        *(["Interrupted before all games were played"] if result.interrupted else []),
    ]
    return "\n".join(map(printable, lines))


def _elo_range(interval: Sequence[float]) -> str:
    return " to ".join(f"{elo:+z.0f}" for elo in interval)


def _times(result: "ArenaResult") -> Iterator[str]:
    rows = [
        (name, *(f"{1000 * seconds:.2f}" for seconds in times))
        for name, times in zip(result.names, result.turn_times, strict=True)
    ]
    return _table(("Milliseconds a turn", "mean", "99%", "max"), rows)


def _forfeits(result: "ArenaResult", is_public: bool) -> Iterator[str]:
    for side, name in enumerate(result.names):
        if games := result._forfeited_by(side):
            notes = games[0].record.metadata
            cause = notes["detail"] if is_public else games[0].cause
            first = f"game {notes['game']}, {notes['reason']}: {cause}"
            yield f"{name} forfeited {len(games)} of {result.total_games} games; first in {first}"


def _ending(result: "ArenaResult") -> Iterator[str]:
    settings = result._settings
    if settings.sprt:
        low, high = (f"{elo:+g}" for elo in settings.sprt)
        if result.verdict is None:
            yield f"Sequential test: undecided between Elo {low} and {high}"
        else:
            chosen, other = (high, low) if result.verdict == HIGH else (low, high)
            yield f"Sequential test: chose Elo {chosen} over {other}"
    if result.interrupted:
        yield f"Interrupted after {result.total_games} of {settings.num_games} games"


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Lines with the first column to the left and the others to the right."""
    rows = [heading, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
