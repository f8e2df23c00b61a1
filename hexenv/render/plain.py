"""Makes text from other people's files safe to show."""

import unicodedata

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs"}  # Controls, bidi and other format marks, lone surrogates.
_JOINERS = "\u200c\u200d"  # Format marks too, but Persian, Indic scripts and emoji need them.
_INVALID_IN_XML = "\ufffe\uffff"
_ELLIPSIS = "..."


def printable(text: str) -> str:
    """`text` on one line, with nothing that a terminal would obey or XML would refuse."""
    return "".join(" " if char.isspace() else char for char in text if not _is_hidden(char))


def shortened(text: str, width: int) -> str:
    """`printable(text)`, cut to `width` characters."""
    text = printable(text)
    if len(text) <= width:
        return text
    return text[: max(0, width - len(_ELLIPSIS))] + _ELLIPSIS


def _is_hidden(char: str) -> bool:
    if char.isspace() or char in _JOINERS:
        return False
    return char in _INVALID_IN_XML or unicodedata.category(char) in _HIDDEN_CATEGORIES
