"""Write a bot of your own, and rate it.

python scripts/custom_bot.py
hexenv arena scripts/custom_bot.py:Blocker:choices=2 heuristic --games 200
"""

import random

from agents import Arena, Bot
from hexenv import HexGame


class Blocker:
    """Completes its own threats, blocks the opponent's, and else picks a well-scored cell.

    A bot needs only `best_move`. It is asked once for each stone, and leaves the game as it was.
    """

    def __init__(self, choices: int = 3) -> None:
        self.choices = choices
        self.random = random.Random()

    def reset(self, seed: int | None = None) -> None:
        """Called before each game. Drawing from `seed` makes a match repeatable."""
        self.random.seed(seed)

    def best_move(self, game: HexGame) -> tuple[int, int]:
        me, opponent = game.current_player, 1 - game.current_player
        wins = [gaps for gaps in gaps_in_threats(game, me) if len(gaps) <= game.stones_left]
        if wins:
            return wins[0][0]
        blocks = [cell for gaps in gaps_in_threats(game, opponent) for cell in gaps]
        if blocks:
            return max(blocks, key=blocks.count)
        q, r, _ = self.random.choice(game.scored_moves(self.choices))
        return q, r


def gaps_in_threats(game: HexGame, player: int) -> list[list[tuple[int, int]]]:
    """For each of the player's threats, the cells that it still needs."""
    stones = game.stones
    return [[cell for cell in threat if cell not in stones] for threat in game.threats(player)]


if __name__ == "__main__":
    for rival in (Bot.random(), Bot.heuristic()):
        Arena(Blocker(), rival, num_games=20, seed=0).play()
        print()
