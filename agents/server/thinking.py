"""The queue for the worker processes, where everything slow runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, TypeVar

from agents.cluster.cores import threads_for
from agents.server.errors import Refusal
from agents.server.limits import Limits
from agents.server.workers import Workers

Answer = TypeVar("Answer")


class Thinking:
    """Runs a few jobs at once, as `Workers.call` does. A thread waits for each."""

    def __init__(self, limits: Limits) -> None:
        self.workers = Workers(limits.stuck_seconds, threads_for(limits.thinkers))
        self._limits = limits
        self._threads = ThreadPoolExecutor(limits.thinkers, "hexenv-thinking")
        self._free = asyncio.Semaphore(limits.thinkers)
        self._waiting = 0

    async def run(
        self, job: Callable[..., Answer], *arguments: Any, patience: float | None = None
    ) -> Answer:
        """`job(*arguments)` for a request: 429 if no worker is free within `patience` seconds."""
        busy = Refusal(HTTPStatus.TOO_MANY_REQUESTS, "the server is busy thinking: try again")
        if self._waiting >= self._limits.waiting_requests:
            raise busy
        longest = self._limits.thinking_seconds
        self._waiting += 1
        try:
            async with asyncio.timeout(longest if patience is None else min(patience, longest)):
                await self._free.acquire()
        except TimeoutError:
            raise busy from None
        finally:
            self._waiting -= 1
        return await self._start(job, arguments)

    async def run_in_turn(self, job: Callable[..., Answer], *arguments: Any) -> Answer:
        """`job(*arguments)` for a table, which waits however long the queue is."""
        await self._free.acquire()
        return await self._start(job, arguments)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.workers.close()

    async def _start(self, job: Callable[..., Answer], arguments: tuple[Any, ...]) -> Answer:
        work = asyncio.wrap_future(self._threads.submit(self.workers.call, job, *arguments))
        work.add_done_callback(self._finish)
        return await asyncio.shield(work)  # A caller that leaves does not free the thread.

    def _finish(self, work: asyncio.Future[Any]) -> None:
        self._free.release()
        if not work.cancelled():
            work.exception()  # If the caller has left, no one need hear of it.
