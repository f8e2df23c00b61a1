"""Everything that plays and learns hex Connect-6."""

from agents.arena import Arena, ArenaResult, round_robin
from agents.bot import Bot

__all__ = ["Arena", "ArenaResult", "Bot", "round_robin"]
