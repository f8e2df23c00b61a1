"""Which code a file may name: only what the user has brought in.

A checkpoint, a saved match and a `config.toml` can each name `module:factory`, and give it
arguments. So it is not enough that the module is imported: `subprocess` always is.
"""

import importlib
import os
import sys
import sysconfig
from functools import partial
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import Any

from hexenv import checks
from hexenv.checks import quote

_OUR_PACKAGES = ("hexenv", "agents")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))

_named: set[str] = set()  # The modules that the user's command or program has named.
_requested: list[str] = []  # The arguments of `bring_in`.


def import_named(module: str) -> ModuleType:
    """Import a module that the user named. From now on, files may name what it defines."""
    search_current_folder()
    imported = importlib.import_module(module)
    _named.add(module)
    return imported


def search_current_folder() -> None:
    """Only once the user names code: a library's optional import must not find a received file."""
    if "" not in sys.path:
        sys.path.append("")


def bring_in(*places: str) -> None:
    """Import modules or `.py` files, and let files name what they define, in workers too.

    This is the commands' `--import`.
    """
    for place in places:
        try:
            if place.endswith(".py"):
                _import_script(place := os.fspath(checks.path("--import", place).resolve()))
            else:
                import_named(place)
        except ImportError as error:
            raise ValueError(f"cannot import {place}: {error}") from None
        if place not in _requested:
            _requested.append(place)


def requested() -> list[str]:
    """What a worker process must `bring_in` too."""
    return list(_requested)


def brought_in(place: str, name: str, origin: object) -> Any:
    """`name` in the module or `.py` file `place`, as the file `origin` has it. Imports nothing."""
    found: Any = _imported_from(place) if place.endswith(".py") else sys.modules.get(place)
    named = f"{origin} names the code {quote(f'{place}:{name}')}"
    if found is None or not _is_the_users(found.__name__):
        raise ValueError(
            f"{named}, which you have not brought in. If you trust it, "
            f"add --import {place}, or in Python call hexenv.bring_in({place!r})"
        )
    for part in name.split("."):
        found = getattr(found, part, None)
        if not _is_defined_by_the_user(found):
            raise ValueError(f"{named}, but {place} does not define {quote(name)}")
    return found


def place_in_users_code(error: BaseException) -> str | None:
    """The innermost file and line of the user's own that `error` passed through."""
    places = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in walk_tb(error.__traceback__)
        if _is_named(frame.f_globals.get("__name__", ""))
    ]
    return places[-1] if places else None


def _import_script(file: str) -> None:
    path = Path(file)
    if not path.is_file():
        raise ImportError("there is no such file")
    if os.fspath(path.parent) not in sys.path:
        sys.path.append(os.fspath(path.parent))
    import_named(path.stem)
    if _imported_from(file) is None:
        raise ImportError(f"another module is named {path.stem}")


def _imported_from(file: str) -> ModuleType | None:
    wanted = checks.path("a file", file).resolve()
    for module in list(sys.modules.values()):
        if (own := _file_of(module)) and own.name == wanted.name and own.resolve() == wanted:
            return module
    return None


def _file_of(module: Any) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")  # `getattr` would wake a lazy module.
    return Path(file) if isinstance(file, str) else None


def _is_named(module: str) -> bool:
    return any(f"{module}.".startswith(f"{named}.") for named in _named)


def _is_the_users(module: str) -> bool:
    """Whether the user named it or its package, or it is imported and is no library's."""
    if _is_named(module):
        return True
    if (file := _file_of(sys.modules.get(module))) is None:
        return module == "__main__"
    return not (
        module.partition(".")[0] in _OUR_PACKAGES
        or _LIBRARY_FOLDERS.intersection(file.parts)
        or file.is_relative_to(_STANDARD_LIBRARY)
    )


def _is_defined_by_the_user(found: Any) -> bool:
    """A user's module also holds what it has imported from libraries."""
    if found is None or isinstance(found, ModuleType):
        return False
    if isinstance(found, partial) or not callable(found):
        return True
    return _is_the_users(getattr(found, "__module__", None) or "")
