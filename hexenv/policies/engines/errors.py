"""What an engine can do wrong."""

# The cause of a fault in play begins with these words, and that of a failure to start does not.
IN_PLAY = "the engine "


class EngineError(RuntimeError):
    """An engine died, flooded its output or reported an error.

    Attributes:
        cause: In our own words, so that it may be saved and served.
        said: A line of the engine's that bears on it, which can hold anything.
        log: The end of what the engine wrote to standard error.
    """

    def __init__(self, cause: str, said: str = "", log: str = "") -> None:
        super().__init__(cause, said, log)
        self.cause, self.said, self.log = cause, said, log

    def __str__(self) -> str:
        return f"{self.cause}: {self.said}" if self.said else self.cause


class EngineTimeoutError(EngineError):
    """It did not answer in time."""


class EngineMoveError(EngineError):
    """Its `bestmove` is not a legal turn."""
