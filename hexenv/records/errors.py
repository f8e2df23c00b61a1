"""How the readers say where a file went wrong."""

from reprlib import Repr

_BRIEF = Repr()
_BRIEF.maxstring = 60
_BRIEF.maxlevel = 2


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
