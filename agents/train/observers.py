"""`Observer`: how other code follows a run, and ends it."""

import sys
from typing import Any

from agents.train.config import TrainConfig
from agents.train.state import Metrics
from hexenv import Record
from hexenv.checks import quote
from hexenv.render import printable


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
