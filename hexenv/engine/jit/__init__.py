"""The decorators that mark compiled code.

`kernel` marks an entry point that Python calls; `helper` and `inline` mark functions that only
compiled code calls. Everything compiles on first use. Compiled code cannot allocate: that
frees array arguments from reference counting, which would otherwise cost more than a small helper.

    internals   Numba's compiler, cut down to what kernels need
    cache       compiled kernels, as files
    memory      aligned arrays, working arrays on the stack, and prefetching
    simd        32 bytes as one value
    atomics     integers that threads share
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from hexenv.engine.jit.cache import KernelCache
from hexenv.engine.jit.internals import dispatcher_of, register_helper

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise ImportError("hexenv cannot run without Numba's compiler: unset NUMBA_DISABLE_JIT")

_SCALARS = {bool: numba.boolean, int: numba.int64, float: numba.float64}


def helper(function: Function) -> Function:
    """Let compiled code call `function`. It stays a call, so that it is optimised only once."""
    return _helper(function, "noinline")


def inline(function: Function) -> Function:
    """A `helper` that is expanded in its caller."""
    return _helper(function, "alwaysinline")


def kernel(function: Function) -> Function:
    """Compile `function` for Python to call. It holds the GIL, so threads may share its board."""
    return dispatcher_of(function, KernelCache(function), nogil=False, allocates=False)


def threaded_kernel(function: Function) -> Function:
    """A `kernel` that releases the GIL. Each call must have the memory it writes to itself."""
    return dispatcher_of(function, KernelCache(function), nogil=True, allocates=False)


def public_kernel(function: Function) -> Function:
    """A `kernel` for users' compiled code. It is plain Numba, so it can allocate."""
    return dispatcher_of(function, KernelCache(function), nogil=False, allocates=True)


@functools.cache
def bound(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel without Numba's look at the types it is given, which can cost more than its work.

    Each of `arguments` is `bool`, `int`, `float`, or the element type and dimensions of a
    C-contiguous array. Nothing checks that a call keeps to them.
    """
    kinds = [
        _SCALARS.get(kind) or numba.types.Array(numba.from_dtype(np.dtype(kind[0])), kind[1], "C")
        for kind in arguments
    ]
    return function.compile(tuple(kinds))


class Direct:
    """The kernels of a module, each `bound` on first use to the types of its annotations.

    `arrays` says what each annotation stands for. Only kernels that keep to that may be called.
    """

    def __init__(self, module: dict[str, Any], arrays: dict[Any, tuple[Any, int]]) -> None:
        self._module, self._arrays = module, arrays

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        function = self._module[name]
        kinds = (kind for key, kind in function.py_func.__annotations__.items() if key != "return")
        vars(self)[name] = bound(function, *(self._arrays.get(kind, kind) for kind in kinds))
        return vars(self)[name]


def _helper(function: Function, attribute: str) -> Function:
    vars(function)["attribute"] = attribute  # where the cache's hash finds it
    register_helper(function, attribute)
    return function
