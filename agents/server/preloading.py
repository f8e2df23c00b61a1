"""Imported by the process that workers are forked from, so that each is ready at once."""

import gc
import signal

from agents.server.api import runs, study  # noqa: F401 (`runs` has jobs too)
from agents.server.tables import turns


def warm_up() -> None:
    turns.warm_up()
    study.warm_up()


signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to act on.
warm_up()
gc.freeze()  # No collection walks what is loaded by now.
