"""Checks on what callers pass in. Each gives a clean value, or raises an error that names it."""

import math
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from functools import cache
from numbers import Real
from operator import index
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Cell = tuple[int, int]
Choice = TypeVar("Choice")

_LONGEST_QUOTE = 60
_INT64 = np.dtype(np.int64)


def quote(value: Any) -> str:
    """`repr(value)`, cut short enough for a message."""
    try:
        text = repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "a huge number"
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."


def integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    """`value` as an `int` from `low` to `high`. NumPy integers count, and booleans do not."""
    try:
        if isinstance(value, bool | np.bool_):
            raise TypeError
        number = index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {quote(value)}") from None
    _check_range(name, number, low, high)
    return number


def integers(name: str, value: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """`value` as a contiguous int64 array of `shape`, by default of one dimension."""
    if type(value) is np.ndarray and value.dtype is _INT64 and value.shape == shape:
        return np.ascontiguousarray(value)
    array = np.asarray(value)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    if array.shape != shape and (shape is not None or array.ndim != 1):
        raise ValueError(f"{name} must have shape {shape or '(n,)'}, not {array.shape}")
    if array.dtype.kind == "u":
        array = np.minimum(array, np.uint64(np.iinfo(np.int64).max))  # so that none turns negative
    return np.ascontiguousarray(array, np.int64)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite `float` from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {quote(value)}")
    try:
        result = float(value)
    except OverflowError:
        result = math.inf
    if not math.isfinite(result):
        raise ValueError(f"{name} must be finite, not {quote(value)}")
    _check_range(name, result, low, high)
    return result


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be more than 0, not {quote(value)}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {quote(value)}")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[Choice]) -> Choice:
    for choice in choices:
        if type(value) is type(choice) and value == choice:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {quote(value)}")


def seed(value: Any) -> int | None:
    return None if value is None else integer("seed", value, 0)


def cell(name: str, value: Any) -> Cell:
    """`value` as a pair of integers."""
    try:
        if isinstance(value, bytes | Set | Mapping):
            raise TypeError
        q, r = value
        return integer("q", q), integer("r", r)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a pair of integers (q, r), not {quote(value)}") from None


def path(name: str, value: Any) -> Path:
    """`value` as a `Path`, with `~` expanded. A name such as `~notes`, of no user, stays."""
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {quote(value)}")
    return Path(os.path.expanduser(value))  # noqa: PTH111


def fits_in_memory(count: int, what: str, bytes_each: int) -> None:
    """Refuse at once what would end in a `MemoryError`, or in the process being killed."""
    if count * bytes_each > (memory := _memory()):
        raise ValueError(
            f"{quote(count)} {what} do not fit in memory: at {bytes_each / 1e3:,.0f} kB each, "
            f"the {memory / 1e9:,.1f} GB here hold at most {memory // bytes_each:,}"
        )


@cache
def _memory() -> int:
    if not hasattr(os, "sysconf"):  # Windows refuses an allocation that it cannot back.
        return sys.maxsize
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    with suppress(OSError, ValueError):  # A container's. Without a limit, it holds "max".
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


@contextmanager
def extra(name: str, needed_by: str) -> Iterator[None]:
    """Around the imports of optional packages: an error for a missing one says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        message = f"{needed_by} needs {package}: pip install 'hexenv[{name}]'"
        raise ModuleNotFoundError(message, name=package) from None


def has_keys(what: str, data: Any, *keys: str) -> None:
    if not isinstance(data, Mapping):
        raise TypeError(f"{what} must be a mapping, not {quote(data)}")
    for key in keys:
        if key not in data:
            raise ValueError(f"{what} needs {key!r}")


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        wanted = f"from {low:,} to {high:,}" if high < math.inf else f"at least {low:,}"
        raise ValueError(f"{name} must be {wanted}, not {quote(value)}")
