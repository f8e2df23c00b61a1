"""A game in short: how it ended, and how each side played."""

from dataclasses import dataclass
from typing import Literal

from agents.analysis.turns import Word
from hexenv import HexGame, Record
from hexenv.engine.cells import cells_within

Ending = Literal[
    "six-in-a-row",
    "resignation",
    "timeout",
    "disconnection",
    "forfeit",
    "proof",
    "agreement",
    "stone-limit",
    "full-board",
    "aborted",
    "unknown",
    "unfinished",
]

# By what the online game, HTTTX, the arena, the trainer and the server's tables write.
_WINS: dict[str, Ending] = {
    **dict.fromkeys(("resignation", "resign", "surrender"), "resignation"),
    **dict.fromkeys(("timeout", "time"), "timeout"),
    **dict.fromkeys(("disconnection", "disconnect"), "disconnection"),
    **dict.fromkeys(("forfeit", "error", "illegal-move", "changed-game"), "forfeit"),
    "proof": "proof",
}
_AGREED = ("agreement", "draw-agreement", "draw")


@dataclass(frozen=True)
class Side:
    """One player's game.

    Attributes:
        name: As the record gives it, made printable.
        words: How many turns got each word.
        text: The result and what decided it, in sentences.
    """

    name: str | None
    words: dict[Word, int]
    text: str


@dataclass(frozen=True)
class Summary:
    """A whole game.

    Attributes:
        ending: "unknown" for a win whose cause the record does not give.
        loss_is_proven: Whether the winner had a proven win after the losing turn.
        text: How it ended, as a sentence.
        sides: X and O.
    """

    ending: Ending
    loss_is_proven: bool
    text: str
    sides: list[Side]


def ending_of(record: Record, end: HexGame) -> Ending:
    """The board speaks first, and then the record's `reason` or `endreason`."""
    if end.winner is not None:
        return "six-in-a-row"
    reasons = [str(record.metadata.get(key)).strip().lower() for key in ("reason", "endreason")]
    if record.winner is not None:
        return next((_WINS[reason] for reason in reasons if reason in _WINS), "unknown")
    if end.board_radius is not None and end.total_stones == cells_within(end.board_radius):
        return "full-board"
    if end.is_over or "stone-limit" in reasons:
        return "stone-limit"
    if "aborted" in reasons:
        return "aborted"
    return "agreement" if any(reason in _AGREED for reason in reasons) else "unfinished"
