"""`Observer`: how other code follows a run, and ends it; and the one that shows progress."""

import sys
from datetime import timedelta
from time import monotonic
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from agents.train.config import TrainConfig
from agents.train.state import Metrics
from hexenv import Record
from hexenv.checks import quote
from hexenv.render import printable

_SECONDS_PER_LINE = 10.0
_REDRAWS_PER_SECOND = 4
_BAR_WIDTH = 20
_SHOWN = {
    "total_games": "{:,} games",
    "policy_loss": "policy {:.3f}",
    "value_loss": "value {:.3f}",
    "positions_per_second": "{:,.0f} positions/s",
    "elo": "Elo {:.0f}",
}


class Observer:
    """Shows only warnings. Any object with some of these methods is an observer too.

    All are called on the thread that called `run`.
    """

    def on_training_start(self, config: TrainConfig, iterations_done: int) -> None:
        """The run has been created or restored."""

    def on_iteration_start(self, iteration: int, total: int | None) -> None:
        """Iterations count from 1. `total` is the option `iterations`."""

    def on_game_complete(self, record: Record) -> None:
        """A self-play game has come in."""

    def on_iteration_complete(self, metrics: Metrics) -> None:
        """`metrics` is the iteration's line of `metrics.jsonl`."""

    def on_training_complete(self) -> None:
        """The run has ended, for whatever reason."""

    def on_message(self, text: str) -> None:
        """News, such as where the run resumes or what the tuner changed."""

    def on_warning(self, text: str) -> None:
        """Something is wrong, and the run goes on."""
        print(printable(f"warning: {text}"), file=sys.stderr, flush=True)

    def should_stop(self) -> bool:
        """Asked many times a second. True saves the run and ends it."""
        return False


_HOOKS = [name for name in vars(Observer) if not name.startswith("_")]


def as_observer(given: Any) -> Observer:
    """An observer with the methods of `given`, and the default ones for those it lacks."""
    hooks = {name: getattr(given, name) for name in _HOOKS if hasattr(given, name)}
    if isinstance(given, type) or not hooks:
        raise TypeError(
            f"observer must be an object with one of {', '.join(_HOOKS)}, not {quote(given)}"
        )
    observer = Observer()
    vars(observer).update(hooks)
    return observer


class ProgressObserver(Observer):
    """The default observer. It prints each rating, and other iterations every ten seconds."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(_BAR_WIDTH),
            TimeElapsedColumn(),
            TextColumn("{task.fields[standing]}"),
            console=self._console,
            transient=True,
            refresh_per_second=_REDRAWS_PER_SECOND,
        )

    def on_training_start(self, config: TrainConfig, iterations_done: int) -> None:
        self._config, self._first, self._done = config, iterations_done, iterations_done
        self._began = self._next_line = monotonic()
        self._games, self._latest = 0, ""
        has_end = config.minutes or config.iterations
        self._task = self._bar.add_task("starting", total=1 if has_end else None, standing="")
        if self._console.is_interactive or self._console.is_jupyter:
            self._bar.start()

    def on_iteration_start(self, iteration: int, total: int | None) -> None:
        title = f"iteration {iteration}" + (f"/{total}" if total else "")
        self._bar.update(self._task, description=title)

    def on_game_complete(self, record: Record) -> None:
        self._games += 1
        self._update_bar()

    def on_iteration_complete(self, metrics: Metrics) -> None:
        self._done = metrics["iteration"]
        if "loss" in metrics:
            self._latest = f", loss {metrics['loss']:.3f}"
        self._update_bar()
        if "elo" in metrics or monotonic() >= self._next_line:
            self._next_line = monotonic() + _SECONDS_PER_LINE
            self.on_message(_line(metrics))

    def on_training_complete(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        self._bar.remove_task(self._task)

    def on_message(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)

    def on_warning(self, text: str) -> None:
        self.on_message(f"warning: {text}")

    def _update_bar(self) -> None:
        minutes, iterations = self._config.minutes, self._config.iterations
        by_time = (monotonic() - self._began) / 60 / minutes if minutes else 0
        by_count = (self._done - self._first) / (iterations - self._first) if iterations else 0
        standing = f"{self._games:,} games{self._latest}"
        self._bar.update(self._task, completed=max(by_time, by_count), standing=standing)


def _line(metrics: Metrics) -> str:
    shown = [form.format(metrics[name]) for name, form in _SHOWN.items() if name in metrics]
    clock = timedelta(seconds=round(metrics["total_seconds"]))
    return f"{clock} iteration {metrics['iteration']}: {', '.join(shown)}"
