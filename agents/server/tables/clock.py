"""The two clocks of a timed game."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Self

from hexenv.policies.protocol import turn_seconds

_LEAST_SECONDS = 0.001


@dataclass(frozen=True)
class Clock:
    """Each seat starts with `seconds`, and after its turn gains `increment` or starts afresh."""

    seconds: int
    increment: int
    per_turn: bool
    banked: Sequence[float]  # Each seat's seconds, as they were at `since`.
    running: int | None = None  # The seat whose time is passing.
    since: float = field(default_factory=monotonic)  # Of use to this process alone.

    @classmethod
    def full(cls, seconds: int, increment: int, per_turn: bool) -> Self:
        return cls(seconds, increment, per_turn, (seconds, seconds))

    def remaining(self, seat: int) -> float:
        spent = monotonic() - self.since if seat == self.running else 0.0
        return max(self.banked[seat] - spent, 0.0)

    def share(self, seat: int) -> float:
        """The seconds that a bot can afford for its turn."""
        gain = self.seconds if self.per_turn else self.increment
        return turn_seconds(max(self.remaining(seat), _LEAST_SECONDS), gain)

    def running_for(self, seat: int | None) -> Self:
        """With the time so far charged. `None` stops it."""
        banked = self.remaining(0), self.remaining(1)
        return replace(self, banked=banked, running=seat, since=monotonic())

    def pressed(self, seat: int) -> Self:
        """After a turn of `seat`. The turn that starts the clock earns nothing."""
        clock = self.running_for(1 - seat)
        banked = list(clock.banked)
        if self.running == seat:
            banked[seat] = self.seconds if self.per_turn else banked[seat] + self.increment
        return replace(clock, banked=banked)
