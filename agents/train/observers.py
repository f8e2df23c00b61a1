"""`Observer`: how other code follows a run, and ends it; and the one that shows progress."""

import math
import sys
from collections import deque
from datetime import timedelta
from time import monotonic
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from agents.train.config import TrainConfig
from agents.train.schedule import next_rating
from agents.train.state import Metrics
from hexenv import Record
from hexenv.checks import quote
from hexenv.render import printable

_SECONDS_PER_LINE = 10.0
_REDRAWS_PER_SECOND = 4
_BAR_WIDTH = 20
_LONGEST_SECONDS = 1e12  # A `timedelta` holds no more than 86 times this.
_PACE_ITERATIONS = 30  # The latest ones, as games grow longer during a run.
_SHOWN = {
    "total_games": "{:,} games",
    "policy_loss": "policy {:.3f}",
    "value_loss": "value {:.3f}",
    "positions_per_second": "{:,.0f} positions/s",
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
        self._ends = deque([self._began], _PACE_ITERATIONS + 1)  # of iterations, by the clock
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
        self._ends.append(monotonic())
        if self._done == self._first + 2:  # The first one also loads or compiles the kernels.
            self._ends.popleft()
        if "loss" in metrics:
            self._latest = f", loss {metrics['loss']:.3f}"
        self._update_bar()
        if rating_text(metrics) or monotonic() >= self._next_line:
            self._next_line = monotonic() + _SECONDS_PER_LINE
            self.on_message(_line(metrics) + self._outlook())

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
        standing = f"{self._games:,} games{self._latest}{self._outlook()}"
        self._bar.update(self._task, completed=max(by_time, by_count), standing=standing)

    def _outlook(self) -> str:
        """The time until the nearer limit. In a run that has none, that until the next rating."""
        minutes, iterations = self._config.minutes, self._config.iterations
        ends = [self._began + 60 * minutes if minutes else None, self._end_of(iterations)]
        if known := [end for end in ends if end is not None]:
            left = _clock(min(known) - monotonic())
            return f"; about {left} left" if left else ""
        rated = None if iterations else self._end_of(next_rating(self._config, self._done))
        return "" if rated is None else f"; next rating in about {_clock(rated - monotonic())}"

    def _end_of(self, iteration: int | None) -> float | None:
        """When it will end at the latest pace, once there is one."""
        if iteration is None or self._done == self._first:
            return None
        pace = (self._ends[-1] - self._ends[0]) / (len(self._ends) - 1)
        return self._ends[-1] + pace * (iteration - self._done)


def rating_text(metrics: Metrics) -> str:
    """An iteration's Elo on the ladder, or else its blend, or else nothing."""
    if "elo" not in metrics:
        return f"blend {metrics['elo_blend']:.0f}" if "elo_blend" in metrics else ""
    low, high = metrics.get("elo_low", -math.inf), metrics.get("elo_high", math.inf)
    return f"Elo {metrics['elo']:.0f} ({low:.0f} to {high:.0f})"


def _line(metrics: Metrics) -> str:
    shown = [form.format(metrics[name]) for name, form in _SHOWN.items() if name in metrics]
    text = ", ".join(filter(None, [*shown, rating_text(metrics)]))
    return f"{_clock(metrics['total_seconds'])} iteration {metrics['iteration']}: {text}"


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(min(max(seconds, 0), _LONGEST_SECONDS)))
