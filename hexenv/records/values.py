"""Names, numbers and results, in the ways that people and spreadsheets spell them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from hexenv.records.errors import brief

SIGNED = r"(?:[-+\u2212]\s*)?[0-9]+"
# "3.0" and "3,00" are 3, but "3.000" is three thousand in much of the world.
WHOLE_NUMBER = re.compile(r"([-+]?)\s*([0-9]{1,18})(?:[.,](?!000$)0+)?")
SCIENTIFIC = re.compile(r"[-+]?[0-9](?:\.[0-9]+)?e[-+]?[0-9]{1,2}")  # As `numpy.savetxt` writes.
WINNER_BY_RESULT = {1: 0, -1: 1, 0: None}
WINNER_BY_NAME = {"0": 0, "1": 1, "x": 0, "o": 1, "cross": 0, "circle": 1}
NOBODY = {"", "none", "null", "draw", "na", "n/a", "nan"}


class Fields:
    """A JSON object whose keys are found in any letter case: `moveId`, `move_id`, `Move ID`."""

    def __init__(self, data: object, what: str) -> None:
        if not isinstance(data, dict):
            raise ValueError(f"{what} must be a JSON object, not {brief(data)}")
        self._data: Mapping[str, Any] = data
        self._what = what
        self._spellings: dict[str, list[str]] = {}
        for key in data:
            self._spellings.setdefault(plain_name(key), []).append(key)

    def __contains__(self, name: str) -> bool:
        return self._key(name) is not None

    def __getitem__(self, name: str) -> Any:
        key = self._key(name)
        if key is None:
            raise ValueError(f'{self._what} has no "{name}"')
        return self._data[key]

    def get(self, name: str, default: Any = None) -> Any:
        """The value, or `default` if it is missing or null."""
        key = self._key(name)
        return default if key is None or self._data[key] is None else self._data[key]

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

    def _key(self, name: str) -> str | None:
        keys = self._spellings.get(plain_name(name), [])
        if len(keys) > 1:
            raise ValueError(f'{self._what} has "{name}" twice: {brief(keys)}')
        return keys[0] if keys else None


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


def winner_by_result(result: object) -> int | None:
    """+1 is a win for Player 0, and -1 for Player 1. Zero or a blank leaves it to the board."""
    text = _plain_text(result)
    if text in NOBODY:
        return None
    number = whole_number(text.removesuffix(".000"))
    if number is None or number not in WINNER_BY_RESULT:
        raise ValueError(f"the result must be 1, -1 or 0, not {brief(result)}")
    return WINNER_BY_RESULT[number]


def winner_by_name(winner: object) -> int | None:
    text = _plain_text(winner).removesuffix(".0")
    if text not in NOBODY and text not in WINNER_BY_NAME:
        raise ValueError(f"the winner must be 0, 1, cross or circle, not {brief(winner)}")
    return WINNER_BY_NAME.get(text)


def agreed_winner(claims: Iterable[int | None]) -> int | None:
    """The winner, where a game names one in several places."""
    winners = set(claims) - {None}
    if len(winners) > 1:
        raise ValueError("both players are given as the winner")
    return winners.pop() if winners else None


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
