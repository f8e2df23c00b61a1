"""How the readers say where a file went wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from reprlib import Repr

_BRIEF = Repr()
_BRIEF.maxstring = 60
_BRIEF.maxlevel = 2


class LineError(ValueError):
    """A fault at a known line. `load_games` adds the file's name."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")
        self.cause = cause


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Blames `line` for any bad value that has not been placed more exactly."""
    try:
        yield
    except LineError:
        raise
    except (TypeError, ValueError) as error:
        raise LineError(line, error) from None


def brief(value: object) -> str:
    """`repr(value)`, kept short enough for a message."""
    return _BRIEF.repr(value)
