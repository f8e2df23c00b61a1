"""What the routes of one server share."""

from pathlib import Path

from agents.server.bots import Bots
from agents.server.journal import Journal
from agents.server.limits import Limits
from agents.server.tables import Tables
from agents.server.thinking import Thinking


class Services:
    def __init__(self, data: Path, models: Path | None, limits: Limits) -> None:
        self.limits = limits
        self._journal = Journal(data)
        self.thinking = Thinking(limits)
        self.bots = Bots(models, limits.turn_seconds)
        self.tables = Tables(self._journal, self.bots, self.thinking, limits)

    async def close(self) -> None:
        await self.tables.close()
        self.thinking.close()
        self._journal.close()
