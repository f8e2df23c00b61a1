"""Ctrl-C, SIGTERM and a closed terminal, as one request to stop."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none.
_ECHO_SECONDS = 1.0  # Shells, `timeout` and systemd send a second signal right after the first.
_OUTPUTS = (1, 2)


@contextmanager
def on_interrupt(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` for each request in the block. Only the main thread gets any."""
    terminals, latest = list(filter(os.isatty, _OUTPUTS)), -math.inf

    def handle(number: int, _: object) -> None:
        nonlocal latest
        _discard_output(terminal for terminal in terminals if not os.isatty(terminal))
        if number == signal.SIGINT or monotonic() - latest >= _ECHO_SECONDS:
            latest = monotonic()
            action()

    handlers = {number: signal.signal(number, handle) for number in _ours_to_handle()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def interrupt() -> None:
    raise KeyboardInterrupt


def _ours_to_handle() -> list[int]:
    """Not those with a handler from outside Python, which could not be put back."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:  # as under `nohup`
        numbers.append(_HANG_UP)
    return [number for number in numbers if signal.getsignal(number) is not None]


def _discard_output(closed_terminals: Iterator[int]) -> None:
    """Printing there would fail, in the middle of saving."""
    for descriptor in closed_terminals:
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, descriptor)
        os.close(nowhere)
