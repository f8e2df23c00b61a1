"""Matches, tournaments and ratings, with figures that carry their uncertainty.

Each module imports only from those above it:

    statistics  scores, Elo, the sequential test and ratings
    openings    the positions that games start from
    settings    a match's options, checked
    referee     one game, with its clocks and forfeits
    players     the bots: names, specs, hashes, and copies for workers
    workers     where games run: here, in worker processes or on Ray
    result      `ArenaResult`, and the file format
    standings   `RoundRobinResult`
    match       which games to play, and when to stop
    progress    a bar, or lines in a log
    tournament  `Arena` and `round_robin`, which add saving and resuming
    rungs       the frozen ladder
    ladder      `rate`, which plays it
"""

from agents.arena.ladder import LadderRating, rate
from agents.arena.match import BrokenBotError
from agents.arena.result import ArenaResult
from agents.arena.standings import RoundRobinResult
from agents.arena.tournament import Arena, round_robin
from agents.arena.workers import WorkerError

__all__ = [
    "Arena",
    "ArenaResult",
    "BrokenBotError",
    "LadderRating",
    "RoundRobinResult",
    "WorkerError",
    "rate",
    "round_robin",
]
