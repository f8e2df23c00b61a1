"""The games of a saved match name no folder, and hold no exception's message.

The first files had both, so they are taken out as a file is read.
"""

import re
from typing import Any

from hexenv.records.site import NAME_KEYS

MATCH, ROUND_ROBIN = "hexenv-match", "hexenv-round-robin"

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
