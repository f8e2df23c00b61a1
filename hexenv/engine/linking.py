"""Helpers that are optimised once, as part of the kernel that calls them.

Numba's `register_jitable` optimises each function and makes machine code for it, with all that it
calls, and again for each width of integer that it is given. For an engine of many small functions
that doubles the time to compile. Here a helper is only translated, and linked into its callers.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from hexenv.engine.indexing import Pipeline


def register(function: Callable[..., Any], always_inline: bool) -> None:
    """Let compiled code call `function` with positional arguments. Integers arrive as int64."""

    @cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        return _translate(function, arguments, always_inline)

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            widened = tuple(map(_widen, arguments))
            result = types.unliteral(translated(widened).signature.return_type)
            return None if keywords else result(*widened)

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = translated(signature.args)
        context.add_linking_libs([target.library])
        result = context.call_internal(builder, target.fndesc, target.signature, arguments)
        return context.cast(builder, result, target.signature.return_type, signature.return_type)


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_functions(self, _module: Any) -> None:
        """Leave that to the kernel."""

    def _optimize_final_module(self) -> None:
        """Leave that to the kernel."""

    def _finalize_final_module(self) -> None:
        """Make no machine code."""
        self._finalized = True


def _translate(
    function: Callable[..., Any], arguments: tuple[Any, ...], always_inline: bool
) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False
    flags.error_model = "numpy"
    flags.forceinline = always_inline
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _LinkOnlyLibrary(target.codegen(), function.__qualname__)
    with _collector_paused():
        return compiler.compile_extra(
            typing, target, function, arguments, None, flags, {}, library, Pipeline
        )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes many objects and little garbage, so collecting only slows it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _widen(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)
