"""How the project's functions are compiled and cached.

`kernel` marks an entry point that Python calls; `helper` and `inline` mark functions that only
compiled code calls. Everything compiles on first use. Compiled code cannot allocate: that frees
array arguments from reference counting, which would otherwise cost more than a small helper.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba

from hexenv.engine.indexing import Pipeline
from hexenv.engine.linking import register

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent
_HELPERS: set[Callable[..., Any]] = set()
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": Pipeline,
}


def helper(function: Function) -> Function:
    """Let compiled code call `function`."""
    register(function, always_inline=False)
    _HELPERS.add(function)
    return function


def inline(function: Function) -> Function:
    """A `helper` that is always expanded in its caller."""
    register(function, always_inline=True)
    _HELPERS.add(function)
    return function


def kernel(function: Function) -> Function:
    """Compile `function` for Python to call. It holds the GIL, so threads may share its board."""
    return _entry_point(function, nogil=False)


def threaded_kernel(function: Function) -> Function:
    """A `kernel` that releases the GIL. Each call must have the memory it writes to itself."""
    return _entry_point(function, nogil=True)


@cache
def bound(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel without Numba's look at the types it is given, which can cost more than its work.

    Each of `arguments` is `bool`, or the element type and dimensions of a C-contiguous array.
    Nothing checks that a call keeps to them.
    """
    kinds = [
        numba.boolean
        if kind is bool
        else numba.types.Array(numba.from_dtype(kind[0]), kind[1], "C")
        for kind in arguments
    ]
    return function.compile(tuple(kinds))


def _entry_point(function: Function, nogil: bool) -> Function:
    # Numba's cache watches only the function's own file, and names its files after the function.
    # A name that covers every source it may call keeps an upgrade from running stale code.
    named = cast(FunctionType, function)
    named.__qualname__ += "_" + _digest(frozenset(_source_folders(named, set())))
    try:
        return cast(Function, numba.njit(cache=True, nogil=nogil, **_OPTIONS)(function))
    except RuntimeError:  # No folder for the cache is writable.
        return cast(Function, numba.njit(nogil=nogil, **_OPTIONS)(function))


def _source_folders(function: FunctionType, seen: set[str]) -> set[Path]:
    """The engine's folder, that of `function`, and those of the helpers it may reach."""
    seen.add(function.__module__)
    folders = {_ENGINE, Path(inspect.getfile(function)).parent}
    for other in function.__globals__.values():
        if isinstance(other, FunctionType) and other in _HELPERS and other.__module__ not in seen:
            folders |= _source_folders(other, seen)
    return folders


@cache
def _digest(folders: frozenset[Path]) -> str:
    """A short hash of the sources in `folders`, and of the bounds-checking mode."""
    digest = hashlib.sha256(b"checked" if numba.config.BOUNDSCHECK else b"")
    for source in sorted(source for folder in folders for source in folder.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]
