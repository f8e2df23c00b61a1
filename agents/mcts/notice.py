"""Says, once, that the search is compiling, since that takes long enough to look like a hang."""

import logging

from numba.core import event

_MESSAGE = "hexenv is compiling its tree search. That takes about ten seconds, this time only."


class _Notice(event.Listener):
    """Numba starts this event only for code that is not in its cache."""

    _is_due = True

    def on_start(self, started: event.Event) -> None:
        if self._is_due and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self._is_due = False
            logging.getLogger("hexenv").warning(_MESSAGE)

    def on_end(self, ended: event.Event) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _Notice())
