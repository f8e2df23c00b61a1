"""The turns that stop every threat."""

from hexenv import HexGame
from hexenv.checks import Cell


def forced_blocks(game: HexGame) -> list[list[Cell]]:
    """Every pair of cells that stops all threats against the mover, if it takes a pair.

    Empty when the mover has a stone to spare, and when no pair is enough.
    """
    stones = game.stones.keys()
    gaps = [set(threat) - stones for threat in game.threats(1 - game.current_player)]
    if not gaps or set.intersection(*gaps) or game.stones_left < 2:
        return []
    pairs = (
        [first, second]
        for first in gaps[0]
        for second in set.intersection(*(gap for gap in gaps if first not in gap))
    )
    return [list(pair) for pair in sorted({tuple(sorted(pair)) for pair in pairs})]
