"""A saved match's games count their given stones, name no folder, and hold no error's message.

The first files differed in all three, so they are put right as a file is read.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hexenv.records.record import Record
from hexenv.records.site import NAME_KEYS

MATCH, ROUND_ROBIN = "hexenv-match", "hexenv-round-robin"
GIVEN_KEY = "openingstones"  # In metadata: the first moves, which the players did not choose.

_GAMES_PER_OPENING = 2
_FOLDERS = re.compile(
    r"""
    (?<![\w./\\]) (?:~|\.\.?|[A-Za-z]:)? [/\\] (?=[^\s/]) (?:[^'"]*[/\\])?  # from a root
    | (?<![\w./\\:-]) (?:[\w.-]+[/\\])+ (?=[\w-]+\.[A-Za-z])  # before a file's name
    """,
    re.VERBOSE,
)
_WITH_MESSAGE = re.compile(r"(.*?, line \d+): (.*)", re.DOTALL)


def without_folders(text: str) -> str:
    """`text`, with what looks like a path cut down to its last part."""
    return _FOLDERS.sub("", text)


def make_public(notes: dict[str, Any]) -> str:
    """Clean a game's metadata in place, and give the exception's message that it had, if any."""
    for key in NAME_KEYS:
        if isinstance(notes.get(key), str):
            notes[key] = without_folders(notes[key])
    if notes.get("reason") == "error" and (parts := _WITH_MESSAGE.match(str(notes.get("detail")))):
        notes["detail"] = parts[1]
        return parts[2]
    return ""


def note_opening(record: Record, openings: Any) -> None:
    """Put the length of the game's opening, one of its match's `openings`, in its metadata."""
    with suppress(LookupError, TypeError, ZeroDivisionError):  # A file may have been edited.
        pair = (record.metadata["game"] - 1) // _GAMES_PER_OPENING
        moves = list(map(tuple, openings[pair % len(openings)]["moves"]))
        if moves and moves == record.moves[: len(moves)]:
            record.metadata[GIVEN_KEY] = len(moves)


def openings_in(result: Any) -> Any:
    """Those of a saved match, or of a round robin, whose matches all have the same."""
    with suppress(LookupError, TypeError):
        return result.get("openings") or result.get("matches")[0]["openings"]


def given_stones(notes: Mapping[str, Any]) -> int:
    """The count under `GIVEN_KEY`, which HTTTX and the page hold as text. Else 0."""
    count = re.fullmatch(r"\s*([0-9]{1,5})(?:\.0*)?\s*", str(notes.get(GIVEN_KEY)))
    return int(count[1]) if count else 0
