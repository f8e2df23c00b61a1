"""The `alphabeta` policy."""

import math
import random
import threading
from functools import cache

from hexenv import checks
from hexenv.checks import Cell
from hexenv.game import HexGame
from hexenv.policies.protocol import Timed, TurnKeeper, in_play
from hexenv.search.alphabeta import MOST_DEPTH, Result, search

DEFAULT_DEPTH = 8


class AlphaBeta(Timed):
    """Alpha-beta over whole turns, with the forced-win solver at its leaves.

    Args:
        depth: How many stones to look ahead. By default 8, or no limit if it is timed.
        time: Seconds for a whole turn.
        seed: Fixes how ties are broken.
    """

    _stop: threading.Event | None = None  # of the turn under way

    def __init__(
        self, depth: int | None = None, time: float | None = None, seed: int | None = None
    ) -> None:
        self._depth = None if depth is None else checks.integer("depth", depth, 1, MOST_DEPTH)
        self._time = None if time is None else checks.positive("time", time)
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        self._noise = random.Random(checks.seed(seed)).getrandbits(63)
        self._turns = TurnKeeper()
        self._forget_clock()
        if self._time:
            _compile()

    def set_time(self, seconds: float | None) -> None:
        super().set_time(seconds)
        _compile()

    def set_clock(self, remaining: float, increment: float) -> None:
        super().set_clock(remaining, increment)
        _compile()

    def best_move(self, game: HexGame) -> Cell:
        return self._turns.next_stone(in_play(game), self.best_turn)

    def best_turn(self, game: HexGame) -> list[Cell]:
        self._stop = threading.Event()
        try:
            return self.search(game).line[: game.stones_left]
        finally:
            self._stop = None

    def stop(self) -> None:
        """From another thread: have the turn under way answered with the best so far."""
        if stop := self._stop:
            stop.set()

    def search(self, game: HexGame) -> Result:
        seconds, own_depth = self._seconds, None if self._given_time else self._depth
        depth = own_depth or (MOST_DEPTH if seconds else DEFAULT_DEPTH)
        return search(
            in_play(game)._board, depth, seconds or math.inf, self._noise, stop=self._stop
        )

    def __repr__(self) -> str:
        options = {"depth": self._depth, "time": self._time}
        given = ",".join(f"{name}={value}" for name, value in options.items() if value)
        return f"alphabeta:{given}" if given else "alphabeta"


@cache
def _compile() -> None:
    """Load every kernel now, so that no turn's time goes on it."""
    three = {(0, 0): 0, (1, 0): 0, (2, 0): 0}
    for stones in ({}, three, three | {(0, 1): 0, (0, 2): 0}):
        HexGame.from_position(stones, to_move=0).search(depth=2)
    TurnKeeper().next_stone(HexGame.triangle(), lambda _: [(1, 1), (2, 2)])
