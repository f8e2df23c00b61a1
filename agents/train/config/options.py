"""What an option is: its default, its help, its flag and the values it accepts.

Pydantic fits neither way: lax, it takes `True` for a count; strict, it refuses NumPy's integers and
TOML's lists.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args

from agents.nets.registry import plain_size
from hexenv import checks
from hexenv.checks import quote

Range = tuple[int, int]
Texts = tuple[str, ...]
Sizes = dict[str, Any]


@dataclass(frozen=True)
class Option:
    name: str
    kind: Any
    default: Any
    help: str
    flag: str
    low: float
    high: float
    choices: Sequence[str]
    shows_default: bool

    @property
    def shown_default(self) -> str:
        if self.kind is bool:
            return "on" if self.default else "off"
        parts = self.default if self.kind == Range else [self.default]
        is_shown = self.shows_default and self.default is not None
        return " ".join(map(str, parts)) if is_shown else ""

    def checked(self, value: Any) -> Any:
        """`value` as the config holds it, or an error that names the option."""
        if self.choices:
            return checks.one_of(self.name, value, self.choices)
        if self.kind is bool:
            return checks.flag(self.name, value)
        if self.kind is int:
            return checks.integer(self.name, value, self.low, self.high)
        if self.kind is float:
            if self.low == POSITIVE:
                return checks.number(self.name, checks.positive(self.name, value), 0, self.high)
            return checks.number(self.name, value, self.low, self.high)
        if self.kind == Range:
            return self._range(value)
        if self.kind == Sizes:
            return self._sizes(value)
        if self.kind == Texts:
            return tuple(map(self._text, value if isinstance(value, tuple | list) else [value]))
        return checks.path(self.name, self._text(value)) if self.kind is Path else self._text(value)

    def _text(self, value: Any) -> str:
        if not isinstance(value, str | os.PathLike):
            raise TypeError(f"{self.name} must be text, not {quote(value)}")
        if value == "":
            raise ValueError(f"{self.name} must not be empty")
        return os.fspath(value)

    def _sizes(self, value: Any) -> Sizes:
        """As a checkpoint gives them back, and as TOML can hold them."""
        checks.has_keys(self.name, value)
        sizes = {self._text(name): plain_size(name, size) for name, size in value.items()}
        if _holds_none(sizes):
            raise TypeError(f"{self.name} cannot hold None, as {quote(value)} does")
        return sizes

    def _range(self, value: Any) -> Range:
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise TypeError(f"{self.name} must be two integers, not {quote(value)}")
        first, last = (checks.integer(self.name, end, self.low, self.high) for end in value)
        if first > last:
            raise ValueError(f"{self.name} must give the smaller number first, not {quote(value)}")
        return first, last


POSITIVE = math.ulp(0)  # As a `low`: anything more than 0.


def option(
    default: Any,
    help: str,
    low: float = 0,
    high: float = math.inf,
    *,
    flag: str | None = None,
    choices: Sequence[str] = (),
    shows_default: bool = True,
) -> Any:
    """A dataclass field that is an option. `flag` is needed where it is not the field's name."""
    details = {"help": help, "low": low, "high": high, "flag": flag, "choices": choices}
    return field(default=default, metadata=details | {"shows_default": shows_default})


def options_of(config: type) -> dict[str, Option]:
    """The options among the fields of a dataclass."""
    return {
        each.name: Option(
            each.name,
            _without_none(each.type),
            each.default,
            **{**each.metadata, "flag": each.metadata["flag"] or each.name.replace("_", "-")},
        )
        for each in fields(config)
        if each.metadata
    }


def _holds_none(value: Any) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_holds_none, parts))


def _without_none(kind: Any) -> Any:
    if isinstance(kind, UnionType):
        return next(member for member in get_args(kind) if member is not NoneType)
    return kind
