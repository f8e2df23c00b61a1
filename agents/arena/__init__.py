"""Matches and round robins, with win rates that carry their uncertainty.

`match.Matches` is the one match runner. It hands games to a `runners.Runner`, and wherever that
plays them, `referee.play_game` applies the rules. `contest.Contest` adds the result's file.
"""

from agents.arena.arena import Arena, round_robin
from agents.arena.match import BrokenBotError
from agents.arena.result import ArenaResult
from agents.arena.runners import WorkerError
from agents.arena.tournament import RoundRobinResult

__all__ = [
    "Arena",
    "ArenaResult",
    "BrokenBotError",
    "RoundRobinResult",
    "WorkerError",
    "round_robin",
]
