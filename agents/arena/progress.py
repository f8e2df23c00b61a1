"""Shows how far a match has come, on standard error: a bar on a terminal, lines in a log."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from agents.arena.pairing import winning_side
from agents.arena.referee import PlayedGame
from agents.arena.result import ArenaResult
from hexenv.render import printable

_SECONDS_PER_LINE = 10.0
_SECONDS_PER_REDRAW = 0.1

Display = Callable[[int, str], None]  # Takes the number of games played, and the standing.


@contextmanager
def progress(matches: Sequence[ArenaResult], shown: bool) -> Iterator[Callable[[PlayedGame], None]]:
    """Gives the function to call with each further game of `matches`."""
    if not shown:
        yield lambda _: None
        return
    is_single = len(matches) == 1
    title = printable(" vs ".join(matches[0].names)) if is_single else "Round robin"
    total = sum(match._settings.num_games for match in matches)
    tally = Counter(winning_side(game) for match in matches for game in match._played)
    console = Console(stderr=True)
    is_live = console.is_interactive or console.is_jupyter
    with _bar(title, total, console) if is_live else _lines(title, total) as display:

        def on_game(game: PlayedGame) -> None:
            tally[winning_side(game)] += 1
            decided = f"won {tally[0]}, lost {tally[1]}, " if is_single else ""
            display(tally.total(), f"{decided}drawn {tally[None]}")

        yield on_game


@contextmanager
def _bar(title: str, total: int, console: Console) -> Iterator[Display]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[standing]}"),
        TimeRemainingColumn(),
    )
    # Drawn between games only: a thread of its own would run on the bots' clocks.
    with Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task(title, total=total, standing="")
        is_due = _every(_SECONDS_PER_REDRAW)
        yield lambda done, standing: bar.update(
            task, completed=done, standing=standing, refresh=is_due()
        )


@contextmanager
def _lines(title: str, total: int) -> Iterator[Display]:
    is_due = _every(_SECONDS_PER_LINE)

    def display(done: int, standing: str) -> None:
        if is_due() or done == total:
            print(f"{title}: {done}/{total} games, {standing}", file=sys.stderr, flush=True)

    yield display


def _every(seconds: float) -> Callable[[], bool]:
    """A function that says yes at first, and then at most once in `seconds`."""
    due = monotonic()

    def is_due() -> bool:
        nonlocal due
        if monotonic() < due:
            return False
        due = monotonic() + seconds
        return True

    return is_due
