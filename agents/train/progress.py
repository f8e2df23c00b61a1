"""`ProgressObserver`: a bar on a terminal and plain lines in a log, on standard error."""

from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from agents.train.config import TrainConfig
from agents.train.observers import Observer
from agents.train.state import Metrics
from hexenv import Record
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
