"""Matches and round robins, with win rates that carry their uncertainty.

`match.run_match` is the one match runner. It hands games to a `runners.Runner`, and wherever that
plays them, `referee.play_game` applies the rules.
"""

from agents.arena.arena import Arena
from agents.arena.result import ArenaResult
from agents.arena.runners import WorkerError
from agents.arena.tournament import RoundRobinResult, round_robin

__all__ = ["Arena", "ArenaResult", "RoundRobinResult", "WorkerError", "round_robin"]
