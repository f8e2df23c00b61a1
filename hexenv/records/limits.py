"""How much a file may hold. There is no limit on the number of games."""

from hexenv.engine.state import STONE_LIMIT

MAX_CHARACTERS = 4_000_000  # In a line or a JSON game. The site's longest game would take half.
MAX_NESTING = 32  # Levels of JSON arrays and objects in a game.
MAX_ATTRIBUTES = 100  # In an HTTTX game.
MAX_TITLE_LINES = 20  # Above the first game or the CSV header.

TOO_LONG = f"over the limit of {MAX_CHARACTERS:,} characters for one line or game"
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"


def check_stone_count(count: int) -> None:
    if count > STONE_LIMIT:
        raise ValueError(f"the game is over the limit of {STONE_LIMIT:,} stones")


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nests = [item for item in level if isinstance(item, (dict, list, tuple))]
        if not nests:
            return
        level = [item for n in nests for item in (n.values() if isinstance(n, dict) else n)]
    raise ValueError(TOO_DEEP)
