"""Finds the classes that a saved model names, among those that the program already has."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from torch import nn

from hexenv.checks import quote
from hexenv.sb3.pickles import Stored

_SCRIPT = "__main__"
_LIBRARIES = ("hexenv.", "sb3_contrib.", "stable_baselines3.", "torch.")


def with_classes(value: Any) -> Any:
    """`value` with a subclass of `nn.Module` in place of each name in it, at any depth."""
    match value:
        case list() | tuple():
            return type(value)(map(with_classes, value))
        case dict():
            return {key: with_classes(item) for key, item in value.items()}
        case Stored("partial", state=(function, args, keywords, _)):
            return partial(_activation(function), *with_classes(args), **with_classes(keywords))
        case Stored() | type():
            return class_of(value, nn.Module)
    return value


def class_of(stored: Any, base: type) -> type:
    """The subclass of `base` that `stored` names. Its module must have been imported."""
    module, name = _name_of(stored, base)
    namesakes = [kind for kind in _subclasses(base) if name in (kind.__name__, kind.__qualname__)]
    found = [kind for kind in namesakes if kind.__module__ == module]
    if not found and module == _SCRIPT:  # The script that trained it may be a module by now.
        found = [kind for kind in namesakes if not kind.__module__.startswith(_LIBRARIES)]
    places = sorted({kind.__module__ for kind in found})
    if len(places) > 1:
        raise ValueError(f"it needs a class {name}, and {' and '.join(places)} each have one")
    if not found:
        raise ValueError(_why_missing(module, name, base))
    return found[-1]  # the latest, if a notebook has defined it again


def _name_of(stored: Any, base: type) -> tuple[str, str]:
    match stored:
        case type() if issubclass(stored, Stored):
            return stored.module, stored.name
        case Stored("_make_function"):
            found = "a function"
        case Stored(name):
            found = f"an object made by {quote(name)}"
        case _:
            found = quote(stored)
    raise ValueError(f"it holds {found}, and may only name a subclass of {base.__name__}")


def _activation(stored: Any) -> type:
    """Other modules could do anything with the arguments that a file chooses for them."""
    kind = class_of(stored, nn.Module)
    if kind.__module__ != nn.ReLU.__module__:
        raise ValueError(f"it gives arguments to {kind.__name__}, which is no activation function")
    return kind


def _subclasses(base: type) -> Iterator[type]:
    children: list[type] = base.__subclasses__()
    for kind in children:
        yield kind
        yield from _subclasses(kind)


def _why_missing(module: str, name: str, base: type) -> str:
    if module == _SCRIPT:
        return (
            f"it needs the class {quote(name)} of the script that trained it: define that class, "
            "import its module first, or pass --import MODULE"
        )
    if module not in sys.modules and all(map(str.isidentifier, module.split("."))):
        return (
            f"it needs {quote(name)} from {module}. If you trust that module, "
            f"import {module} first, or pass --import {module}"
        )
    return f"it names {quote(f'{module}.{name}')}, which is not a subclass of {base.__name__}"
