"""Atomic operations on the items of an integer array, for kernels that run on several threads."""

import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hexenv.engine.jit.internals import INTP, declare_function, items_at

_HAS_PAUSE = platform.machine().lower() in ("x86_64", "amd64")


def _address(context: Any, builder: Any, arguments: Any) -> Any:
    return items_at(context, builder, arguments[0], arguments[1], INTP(1))


def _updating(operation: str) -> Callable[[Any, int, int], int]:
    def typed(_context: Any, array: Any, _index: Any, _value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, arguments)
            value = context.cast(builder, arguments[2], types.int64, array.dtype)
            before = builder.atomic_rmw(operation, address, value, "acq_rel")
            return context.cast(builder, before, array.dtype, types.int64)

        return types.int64(array, types.int64, types.int64), emit

    return intrinsic(typed)


# `fetch_add(array, index, value)`, and so on. Each gives what the item held before.
fetch_add, fetch_or, fetch_max, exchange = map(_updating, ("add", "or", "max", "xchg"))


@intrinsic
def load(_context: Any, array: Any, _index: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, arguments), "acquire", 8)

    return types.int64(array, types.int64), emit


@intrinsic
def store(_context: Any, array: Any, _index: Any, _value: Any) -> Any:
    """Like `load`, it is for int64 alone."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        builder.store_atomic(arguments[2], _address(context, builder, arguments), "release", 8)
        return context.get_dummy_value()

    return types.void(array, types.int64, types.int64), emit


@intrinsic
def pause(_context: Any) -> Any:
    """Tell the processor that this is a spin loop."""

    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        if _HAS_PAUSE:
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(declare_function(builder.module, kind, "llvm.x86.sse2.pause"), [])
        return context.get_dummy_value()

    return types.void(), emit
