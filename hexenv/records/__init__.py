"""Game files: reads the formats in use in the community, and writes ours and HTTTX."""

from hexenv.records.loading import load_games
from hexenv.records.record import Record
from hexenv.records.saving import save_games

__all__ = ["Record", "load_games", "save_games"]
