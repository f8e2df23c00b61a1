"""The compile cache: a file for each kernel, named by a hash of all that went into it.

The hash is of the code and the constants that the kernel can reach, as they are in memory. So
no edit can run a stale kernel, and checkouts, versions and processors can share a folder.
"""

import hashlib
import inspect
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from hexenv.atomic import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # known by their versions
_HASHED_MEMBERS = FunctionType | Enum | int | float | tuple | np.ndarray
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
_COMPILER = hashlib.sha256(Path(__file__).with_name("internals.py").read_bytes()).hexdigest()

# The folders that hold this process's kernels, and those of any that could be saved nowhere.
in_use: set[Path] = set()
unwritable: set[Path] = set()
# By package: what to say, once, when one of its kernels is not in the cache.
notices: dict[str, str] = {}


class KernelCache:
    """The files of one kernel. A key has whatever else than its code went into a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load(self, key: Any) -> bytes | None:
        files = self._files(key)
        for index, file in enumerate(files):
            with suppress(OSError):
                content = file.read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(payload).digest():  # Else it will be written anew.
                    if not any(_written(earlier, content) for earlier in files[:index]):
                        in_use.add(file.parent)
                    return payload
        if notice := notices.pop(self._function.__module__.rpartition(".")[0], None):
            logging.getLogger("hexenv").warning(notice)
        return None

    def save(self, key: Any, payload: bytes) -> None:
        files = self._files(key)
        if not any(_written(file, hashlib.sha256(payload).digest() + payload) for file in files):
            unwritable.update(file.parent for file in files)

    def _files(self, key: Any) -> list[Path]:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = [str(getattr(numba.config, name)) for name in _SETTINGS]
        digest = fingerprint((self._function, key, versions, settings, _COMPILER))
        name = f"{self._function.__module__}.{self._function.__name__}.{digest}.kernel"
        return [folder / name for folder in _folders(self._function)]


def _folders(function: Callable[..., Any]) -> list[Path]:
    """Where a kernel is looked for. It is saved in the first of them that can be written."""
    beside_source = Path(inspect.getfile(function)).parent / "__pycache__"
    first = Path(numba.config.CACHE_DIR).expanduser() if numba.config.CACHE_DIR else beside_source
    return [first, platformdirs.user_cache_path("hexenv") / "kernels"]


def _written(file: Path, content: bytes) -> bool:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft:
            draft.write(content)
    except OSError:
        return False
    in_use.add(file.parent)
    return True


def fingerprint(root: Any) -> str:
    """A hash of `root` and of everything that it refers to, short of other libraries' code."""
    digest, pending = hashlib.sha256(), [root]
    seen: dict[int, tuple[int, Any]] = {}  # Holding an object keeps its id from being reused.
    while pending:
        value = pending.pop()
        if isinstance(value, FunctionType | type):
            if id(value) in seen:
                digest.update(b"again %d;" % seen[id(value)][0])
                continue
            seen[id(value)] = len(seen), value
        own, parts = _contents(value)
        digest.update(b"%d %d %b" % (len(own), len(parts), own))
        pending += parts
    return digest.hexdigest()[:24]


def _contents(value: Any) -> tuple[bytes, list[Any]]:
    """What a value holds itself, and the values that it refers to."""
    if isinstance(value, np.ndarray):
        return value.tobytes(), [value.dtype, value.shape]
    if isinstance(value, tuple | list):
        return b"sequence", list(value)
    if isinstance(value, dict):
        return b"dict", list(value.items())
    if isinstance(value, CodeType):
        layout = value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
        return value.co_code, [repr(layout), value.co_consts]
    if isinstance(value, ModuleType):
        return value.__name__.encode(), []
    if wrapped := getattr(value, "__wrapped__", None):  # a kernel or an intrinsic
        return b"wrapper", [wrapped]
    if isinstance(value, FunctionType | type):
        is_library = value.__module__.partition(".")[0] in _LIBRARIES
        name = f"{value.__module__}.{value.__qualname__}"
        return name.encode(), [] if is_library else _references(value)
    text = repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
    return text.encode(), [type(value)]


def _references(value: FunctionType | type) -> list[Any]:
    if isinstance(value, type):
        members = (getattr(value, name, None) for name in vars(value))
        return [member for member in members if isinstance(member, _HASHED_MEMBERS)]
    names = sorted(set(_names(value.__code__)))
    used = [value.__globals__[name] for name in names if name in value.__globals__]
    used += [cell.cell_contents for cell in value.__closure__ or ()]
    modules = []
    for module in used:  # This also visits what it appends, as in `package.module.CONSTANT`.
        if isinstance(module, ModuleType) and module not in modules:
            modules.append(module)
            if module.__name__.partition(".")[0] not in _LIBRARIES:
                used += [vars(module)[name] for name in names if name in vars(module)]
    return [value.__code__, value.__defaults__, vars(value), *used]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
