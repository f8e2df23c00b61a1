"""How often each position of a game is drawn for training."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from agents.train.episode import Episode, mover_at
from hexenv import HexGame

BLOCKING_BOOST = 3.0
SURVIVAL_BOOST = 2.0

_PRIORITY_FROM_LENGTH = {0: 0.0, 10: 0.2, 20: 0.4, 30: 0.7, 40: 1.0, 45: 1.3, 60: 1.8}
_LENGTHS = list(_PRIORITY_FROM_LENGTH)
_STONES_TO_NEXT_TURN = 4  # At most: the mover's two, and the opponent's two.


def length_priority(stones: int) -> float:
    return _PRIORITY_FROM_LENGTH[_LENGTHS[bisect_right(_LENGTHS, stones) - 1]]


def priorities(
    episode: Episode, blocking_boost: float, survival_boost: float, by_length: bool = True
) -> NDArray[np.float32]:
    """`(P,)`: the priority of the game's length, times the boosts that each position earns."""
    base = length_priority(len(episode.moves)) if by_length else 1.0
    result = np.full(len(episode), base, np.float32)
    if blocking_boost == survival_boost == 1:
        return result
    index_of = {ply: index for index, ply in enumerate(episode.plies.tolist())}
    game = HexGame()
    for ply, (q, r) in enumerate(episode.moves.tolist()):
        if ply in index_of and (threats := game.threats(1 - mover_at(ply))):
            if any((q, r) in threat for threat in threats):
                result[index_of[ply]] *= blocking_boost
            if _survives(episode, ply):
                result[index_of[ply]] *= survival_boost
        game.place(q, r)
    return result


def _survives(episode: Episode, ply: int) -> bool:
    """Whether the mover at `ply` has not lost by the end of the opponent's next turn."""
    is_lost = episode.winner == 1 - mover_at(ply)
    return not is_lost or len(episode.moves) > ply + _STONES_TO_NEXT_TURN
