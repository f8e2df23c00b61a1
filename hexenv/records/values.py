"""Names, numbers and players, in the ways that people and spreadsheets spell them."""

import re
from collections.abc import Iterable, KeysView, Mapping
from functools import lru_cache
from typing import Any

from hexenv.records.errors import brief

SIGNED = r"(?:[-+\u2212]\s*)?[0-9]+"
# "3.0" and "3,00" are 3, but "3.000" is three thousand in much of the world.
WHOLE_NUMBER = re.compile(r"([-+]?)\s*([0-9]{1,18})(?:[.,](?!000$)0+)?")
SCIENTIFIC = re.compile(r"[-+]?[0-9](?:\.[0-9]+)?e[-+]?[0-9]{1,2}")  # As `numpy.savetxt` writes.
NOBODY = {"", "none", "null", "draw", "tie", "unfinished", "na", "n/a", "nan", "1/2-1/2", "*"}
CHESS_RESULTS = {"1-0": "x", "0-1": "o"}
SYNONYMS = {
    **{"cross": "x", "circle": "o", "first": "x", "second": "o"},
    **{f"{word}{number}": f"p{number}" for word in ("p", "player") for number in range(3)},
}

Code = int | str  # How a file names a player, in one spelling: 1, -1, "x", "p1", or an id.


class Fields:
    """A JSON object whose keys are found in any letter case: `moveId`, `move_id`, `Move ID`."""

    def __init__(self, data: object, what: str) -> None:
        if not isinstance(data, dict):
            raise ValueError(f"{what} must be a JSON object, not {brief(data)}")
        self._data: Mapping[str, Any] = data
        self._what = what
        self._spellings = _spellings(tuple(data))

    def __contains__(self, name: str) -> bool:
        return plain_name(name) in self._spellings

    def __getitem__(self, name: str) -> Any:
        keys = self._spellings.get(plain_name(name))
        if keys is None:
            raise ValueError(f'{self._what} has no "{name}"')
        if len(keys) > 1:
            raise ValueError(f'{self._what} has "{name}" twice: {brief(keys)}')
        return self._data[keys[0]]

    def keys(self) -> KeysView[str]:
        """The keys, spelled as in the file."""
        return self._data.keys()

    def get(self, name: str, default: Any = None) -> Any:
        """The value, or `default` if it is missing or null."""
        if plain_name(name) not in self._spellings:
            return default
        value = self[name]
        return default if value is None else value

    def first(self, names: Iterable[str], default: Any = None) -> Any:
        """As `get`, for a field that has several names."""
        for name in names:
            if plain_name(name) in self._spellings and (value := self[name]) is not None:
                return value
        return default

    def integer(self, name: str) -> int:
        return integer(self[name], f'"{name}"')

    def array(self, name: str) -> list[Any]:
        value = self[name]
        if not isinstance(value, list):
            raise ValueError(f'"{name}" must be a list, not {brief(value)}')
        return value

    def others(self, *names: str) -> dict[str, Any]:
        """Every field but these, spelled as in the file."""
        known = set(map(plain_name, names))
        return {key: value for key, value in self._data.items() if plain_name(key) not in known}


@lru_cache(maxsize=16)
def _spellings(keys: tuple[str, ...]) -> dict[str, list[str]]:
    """The keys by their plain names. A file's objects repeat a few sets of keys."""
    spellings: dict[str, list[str]] = {}
    for key in keys:
        spellings.setdefault(plain_name(key), []).append(key)
    return spellings


@lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    """`name` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


def whole_number(value: object) -> int | None:
    """The integer that `value` is or spells, if any."""
    if type(value) is int:
        return value
    text = _plain_text(value)
    if match := WHOLE_NUMBER.fullmatch(text):
        return int(match[1] + match[2])
    if SCIENTIFIC.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    return None


def integer(value: object, what: str) -> int:
    number = whole_number(value)
    if number is None:
        raise ValueError(f"{what} must be a whole number, not {brief(value)}")
    return number


@lru_cache(maxsize=1024)
def integer_in(text: str, what: str) -> int:
    """As `integer`. Millions of cells repeat a few values, so each is parsed only once."""
    return integer(text, what)


def code_of(value: object) -> Code | None:
    """The same for `1`, `1.0` and `+1`, or `P1` and `player-1`. None for a blank or a draw."""
    return None if value is None else value if type(value) is int else _code(str(value))


@lru_cache(maxsize=64)
def _code(spelling: str) -> Code | None:
    text = _plain_text(spelling)
    if text in NOBODY:
        return None
    if text in CHESS_RESULTS:
        return CHESS_RESULTS[text]
    number = whole_number(text.removesuffix(".000"))
    return SYNONYMS.get(plain_name(text), text) if number is None else number


def check_version(version: object, newest: int, of_what: str) -> None:
    number = integer(version, "the version")
    if number > newest:
        raise ValueError(
            f"{of_what} version {number} is newer than version {newest}, "
            "which this hexenv reads; upgrade hexenv"
        )
    if number < 1:
        raise ValueError(f"there is no {of_what} version {number}")


def check_numbering(number: int, expected: int, what: str) -> None:
    """A gap or a repeat would hand every later stone to the wrong player."""
    if number != expected:
        raise ValueError(f"expected {what} {expected}, but found {what} {number}")


def _plain_text(value: object) -> str:
    return str(value).strip().lower().replace("\u2212", "-")
