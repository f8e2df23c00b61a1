"""How far the games have come: a bar on a terminal, and lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from hexenv.render import printable

_SECONDS_PER_LINE = 10.0
_SECONDS_PER_REDRAW = 0.1


@contextmanager
def progress(
    title: str, total: int | None, shown: bool, unit: str = "games"
) -> Iterator[Callable[[int, str], None]]:
    """Gives the function to call with the number of `unit` done, and how things stand."""
    if not shown:
        yield lambda *_: None
        return
    title, bar, due = printable(title), _progress_bar(), monotonic()

    def show(done: int, standing: str) -> None:
        nonlocal due
        if is_due := monotonic() >= due:
            due = monotonic() + (_SECONDS_PER_LINE if bar.disable else _SECONDS_PER_REDRAW)
        if not bar.disable:
            bar.update(task, completed=done, standing=standing, refresh=is_due)
        elif is_due or done == total:
            count = f"{done}/{total}" if total else done
            print(f"{title}: {count} {unit}, {standing}", file=sys.stderr, flush=True)

    with nullcontext() if bar.disable else bar:
        task = bar.add_task(title, total=total, standing="")
        yield show


def _progress_bar() -> Progress:
    """Disabled where standard error is a log."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[standing]}"),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        auto_refresh=False,  # A thread of its own would run on the bots' clocks.
        disable=not (console.is_interactive or console.is_jupyter),
    )
