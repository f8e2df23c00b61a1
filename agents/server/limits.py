"""What the server refuses to go past. docs/server.md states each limit."""

from dataclasses import dataclass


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
    bot_tables: int = 8  # unfinished, with a bot in both seats
    listeners: int = 2_000  # event streams and waiting requests
    wait_seconds: float = 25.0  # that a request waits for a change

    thinkers: int = 4  # jobs at once
    waiting_requests: int = 16  # for a thinker
    turn_seconds: float = 1.0  # for a timed bot's turn
    thinking_seconds: float = 5.0  # the most that a request may ask for
    stuck_seconds: float = 60.0  # before a bot's process is stopped

    rate: Rate = Rate(burst=300, per_second=50)
    loopback_rate: Rate = Rate(burst=2_000, per_second=500)
