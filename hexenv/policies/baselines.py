"""The `random` and `heuristic` policies. The environments run these without leaving the kernel."""

import random

from hexenv import checks
from hexenv.checks import Cell
from hexenv.engine.calls import choose_cell
from hexenv.engine.cells import unpack
from hexenv.game import HexGame
from hexenv.policies.protocol import in_play


class Heuristic:
    """Takes a win that its stones can complete, blocks if it can, and else takes the best score.

    Args:
        epsilon: The chance that a stone is placed at random instead, wins and blocks included.
        seed: Fixes how ties are broken.
    """

    def __init__(self, epsilon: float = 0.0, seed: int | None = None) -> None:
        self.epsilon = checks.number("epsilon", epsilon, 0, 1)
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        self._random = random.Random(checks.seed(seed))

    def best_move(self, game: HexGame) -> Cell:
        noise = self._random.getrandbits(64) - (1 << 63)
        return unpack(choose_cell(in_play(game)._board, float(self.epsilon), noise))

    def __repr__(self) -> str:
        return f"heuristic:epsilon={self.epsilon}" if self.epsilon else "heuristic"


class Random(Heuristic):
    """Draws evenly from the game's `candidate_moves()`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(epsilon=1.0, seed=seed)

    def __repr__(self) -> str:
        return "random"
