"""`Bot`: the ready-made players."""

from typing import Self

from hexenv import HexGame, Policy
from hexenv.checks import Cell
from hexenv.policies import protocol
from hexenv.policies.baselines import Heuristic, Random


class Bot:
    """A ready-made policy. Get one from `Bot.random()`, `Bot.heuristic()` or `Bot.alphabeta()`."""

    _policy: Policy

    def __init__(self) -> None:
        raise TypeError("choose a bot: Bot.random(), Bot.heuristic() or Bot.alphabeta()")

    @classmethod
    def random(cls, *, seed: int | None = None) -> Self:
        """Draws evenly from the game's `candidate_moves()`."""
        return cls._playing(Random(seed))

    @classmethod
    def heuristic(cls, epsilon: float = 0.0, *, seed: int | None = None) -> Self:
        """Wins, blocks or takes the best-scored cell; with chance `epsilon`, a random one."""
        return cls._playing(Heuristic(epsilon, seed))

    @classmethod
    def alphabeta(
        cls, depth: int | None = None, time: float | None = None, *, seed: int | None = None
    ) -> Self:
        """Searches `depth` stones ahead, or for `time` seconds a turn."""
        from hexenv.policies.alphabeta import AlphaBeta

        return cls._playing(AlphaBeta(depth, time, seed))

    def best_move(self, game: HexGame) -> Cell:
        """The cell for the next stone. The game is left as it was."""
        return self._policy.best_move(game)

    def reset(self, seed: int | None = None) -> None:
        """Begin a new game. The same seed gives the same choices, unless the bot is timed."""
        protocol.reset(self._policy, seed)

    def __repr__(self) -> str:
        return f"Bot({self._spec})"

    @classmethod
    def _playing(cls, policy: Policy) -> Self:
        bot = object.__new__(cls)
        bot._policy = policy
        return bot

    @property
    def _spec(self) -> str:
        return repr(self._policy)
