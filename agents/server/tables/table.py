"""A table in memory: its latest saved state, and who is waiting for the next."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from agents.server.tables.state import State

WATCHED_SECONDS = 15.0  # After a request for a table, so that a script that polls is watching.

Rule = Callable[[State], State]


class Table:
    def __init__(self, state: State) -> None:
        self.state = state
        self.changed_at = time.monotonic()
        self.lock = asyncio.Lock()
        self.listeners = 0
        self.duties: dict[str, asyncio.Task[None]] = {}  # To move its bots, and watch its clock.
        self._changed = asyncio.Event()
        self._watched_until = 0.0

    @property
    def is_watched(self) -> bool:
        return self.listeners > 0 or time.monotonic() < self._watched_until

    def note_request(self) -> None:
        self._watched_until = time.monotonic() + WATCHED_SECONDS

    def forget_requests(self) -> None:
        self._watched_until = 0.0

    def publish(self, state: State) -> None:
        self.state, self.changed_at = state, time.monotonic()
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
