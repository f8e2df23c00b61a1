"""Game files: reads the community's formats, and writes two. Users import from `hexenv`."""

from hexenv.records.loading import load_games
from hexenv.records.record import Record
from hexenv.records.saving import save_games
from hexenv.records.tree import GameNode, Mark

__all__ = ["GameNode", "Mark", "Record", "load_games", "save_games"]
