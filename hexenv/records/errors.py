"""What the readers refuse, and how they say where. There is no limit on the number of games."""

from reprlib import Repr

from hexenv.engine.state import STONE_LIMIT

_BRIEF = Repr()
_BRIEF.maxstring = 60
_BRIEF.maxlevel = 2

MAX_CHARACTERS = 4_000_000  # In a line or a game. The site's longest game would take half.
MAX_NESTING = 32  # Levels of JSON arrays and objects in a game.
MAX_ATTRIBUTES = 100  # In an HTTTX game.
MAX_VARIATION_DEPTH = 100  # Variations within variations, in HTTTX.
MAX_TITLE_LINES = 20  # Above the first game or the CSV header.

TOO_LONG = f"over the limit of {MAX_CHARACTERS:,} characters for one line or game"
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
VARIATIONS_TOO_DEEP = f"variations are nested deeper than the limit of {MAX_VARIATION_DEPTH} levels"


class LineError(ValueError):
    """A fault at a known line. `load_games` adds the file's name."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")
        self.cause = cause


class at_line:  # A class, like `contextlib.suppress`, since every game enters it several times.
    """Blames `line` for any bad value that has not been placed more exactly."""

    def __init__(self, line: int) -> None:
        self._line = line

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error and isinstance(error, TypeError | ValueError) and not isinstance(error, LineError):
            raise LineError(self._line, error) from None


def brief(value: object) -> str:
    """`repr(value)`, kept short enough for a message."""
    return _BRIEF.repr(value)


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
