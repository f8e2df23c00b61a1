"""Breaks into a bot that does not come back."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


class Alarm(BaseException):
    """Not an `Exception`, so that a bot's own error handling lets it through."""


@contextmanager
def alarm_after(seconds: float | None) -> Iterator[None]:
    """Raise `Alarm` in the block after `seconds`, where the system's timer is ours to use."""
    if seconds is None or not _timer_is_free():
        yield
        return
    handler = signal.signal(signal.SIGALRM, _ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _timer_is_free() -> bool:
    return (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and signal.getitimer(signal.ITIMER_REAL)[0] == 0
    )


def _ring(*_: object) -> NoReturn:
    raise Alarm
