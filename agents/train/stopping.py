"""When a run ends early: at its time limit, on Ctrl-C, or when its observer says so."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopper:
    """Call it to ask whether to stop. Once it has said yes, it always does."""

    def __init__(self, minutes: float | None, is_asked: Callable[[], bool]) -> None:
        self.interrupted = False
        self._deadline = math.inf if minutes is None else monotonic() + 60 * minutes
        self._is_asked, self._is_due = is_asked, False

    def __call__(self) -> bool:
        if not self._is_due:
            self._is_due = self.interrupted or monotonic() >= self._deadline or self._is_asked()
        return bool(self._is_due)

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Turn the first Ctrl-C or SIGTERM into a request to stop. A second acts as usual."""
        is_main = threading.current_thread() is threading.main_thread()
        handlers = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
        handlers = {number: handler for number, handler in handlers.items() if handler is not None}

        def restore() -> None:
            for number, handler in handlers.items():
                signal.signal(number, handler)

        def interrupt(*_: object) -> None:
            self.interrupted = True
            restore()

        for number in handlers:
            signal.signal(number, interrupt)
        try:
            yield
        finally:
            restore()
