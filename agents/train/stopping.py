"""When a run ends early: at its time limit, on Ctrl-C, or when its observer says so."""

import math
from collections.abc import Callable
from time import monotonic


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

    def interrupt(self) -> None:
        """The first time, ask the run to stop. The second does not wait for it."""
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
