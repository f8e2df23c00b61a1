"""Whether an object's fast path still stands for its methods.

A subclass inherits its base's fast path, and a wrapper's `__getattr__` forwards it. Taking it
would skip whatever they override.
"""

import math
from typing import Any

FORWARDED = math.inf


def shortcut(owner: Any, name: str, *methods: str) -> Any:
    """The attribute `name` of `owner`, if it may be used in place of `methods`; else `None`.

    It may unless it is forwarded, or one of the methods is defined nearer to `owner` than it is.
    """
    found = getattr(owner, name, None)
    if found is None or (depth := depth_of(owner, name)) == FORWARDED:
        return None
    return None if any(depth_of(owner, method) < depth for method in methods) else found


def depth_of(owner: Any, name: str) -> float:
    """0 for an attribute of `owner` itself, 1 for one of its class, and more for each base.

    `FORWARDED` for one that it lacks, or that belongs to something it wraps.
    """
    own = getattr(owner, "__dict__", {})
    if name in own:
        copied = getattr(own.get("__wrapped__"), "__dict__", {})  # by `functools.wraps`
        return FORWARDED if name in copied and copied[name] is own[name] else 0
    classes = enumerate(type(owner).__mro__, 1)
    return next((depth for depth, kind in classes if name in vars(kind)), FORWARDED)
