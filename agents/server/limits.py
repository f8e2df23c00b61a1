"""What the server refuses to go past. docs/server.md states each limit."""

import logging
import sys
from contextlib import suppress
from dataclasses import dataclass, replace

_SPARE_FILES = 2_000  # Beside the listeners: other connections, the journal and the workers' pipes.


@dataclass(frozen=True)
class Rate:
    """Requests from one address: so many at once, and then so many a second."""

    burst: int
    per_second: float


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 1 << 20
    stones: int = 1_000  # in a game or a position

    tables: int = 1_000  # unfinished, and changed within `idle_seconds`
    idle_seconds: float = 3_600.0
    bot_tables: int = 8  # unfinished and watched, with a bot in both seats
    listeners: int = 2_000  # event streams and waiting requests
    wait_seconds: float = 25.0  # that a request waits for a change

    thinkers: int = 4  # jobs at once
    waiting_requests: int = 16  # for a thinker
    turn_seconds: float = 1.0  # for a timed bot's turn
    thinking_seconds: float = 5.0  # the most that a request may ask for
    stuck_seconds: float = 60.0  # before a bot's process is stopped

    rate: Rate = Rate(burst=300, per_second=50)
    loopback_rate: Rate = Rate(burst=2_000, per_second=500)


def within_open_files(limits: Limits) -> Limits:
    """Raise the process's limit on open files to fit the listeners, or else allow fewer of them."""
    if sys.platform == "win32":
        return limits
    import resource

    wanted = limits.listeners + _SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return limits
    with suppress(OSError, ValueError):  # macOS has a ceiling below its hard limit.
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    if (listeners := soft * limits.listeners // wanted) < limits.listeners:
        logging.getLogger(__name__).warning(
            "The system allows %d open files, so the server takes %d listeners", soft, listeners
        )
    return replace(limits, listeners=listeners)
