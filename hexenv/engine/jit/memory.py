"""Memory as compiled code needs it: aligned, on the stack, seen as other types, and prefetched."""

import math
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any

import numba
import numpy as np
import numpy.typing as npt
from llvmlite import ir
from numba.extending import intrinsic

from hexenv.engine.jit.internals import (
    INT32,
    INTP,
    POINTER,
    add_to_pointer,
    allocate_on_stack,
    array_at,
    count_of,
    data_of,
    declare_function,
    item_bytes,
    items_at,
)

CACHE_LINE = 64  # bytes


def aligned_zeros(shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """Zeros that begin on a cache line."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Any, shape: int | tuple[int, ...], dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    memory = allocate(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -addressof(c_char.from_buffer(memory)) % CACHE_LINE)


def scratch(length: int, dtype: type) -> Callable[[], np.ndarray]:
    """A function for compiled code that gives an unfilled array, which lasts until it returns."""
    kind = numba.from_dtype(np.dtype(dtype))[::1]

    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        data = allocate_on_stack(builder, context.get_data_type(kind.dtype), size=length)
        data.align = CACHE_LINE
        return array_at(context, builder, kind, data, [INTP(length)])

    return intrinsic(lambda _context: (kind(), emit))


def flat_view(item: Any) -> Callable[[np.ndarray], np.ndarray]:
    """A function for compiled code that sees a contiguous array as a row of Numba's type `item`."""

    def typed(_context: Any, array: Any) -> Any:
        kind = numba.types.Array(item or array.dtype, 1, "C", readonly=not array.mutable)

        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            old, new = (INTP(item_bytes(context, each)) for each in (array, kind))
            size = builder.mul(count_of(builder, arguments[0]), old, flags=["nuw"])
            data = data_of(builder, arguments[0])
            return array_at(context, builder, kind, data, [builder.udiv(size, new)])

        return (kind(array), emit) if array.layout == "C" else None

    return intrinsic(typed)


# A contiguous array in one dimension: of its own items, of int64, and of uint8.
flat, words_of, bytes_of = map(flat_view, (None, numba.int64, numba.uint8))


@intrinsic
def part(_context: Any, array: Any, _index: Any, _length: Any) -> Any:
    """`part(array, index, length)`: a row of a contiguous array, as if rows had that length."""
    kind = array.copy(ndim=1)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        given, index, length = arguments
        data = items_at(context, builder, given, builder.mul(index, length), length)
        return array_at(context, builder, kind, data, [length])

    return (kind(array, numba.int64, numba.int64), emit) if array.layout == "C" else None


@intrinsic
def address_of(_context: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(data_of(builder, arguments[0]), INTP)

    return numba.int64(array), emit


@intrinsic
def prefetch(_context: Any, array: Any, _byte: Any) -> Any:
    """`prefetch(array, byte)` starts to load that byte into the cache. Any offset is harmless."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = data_of(builder, arguments[0])
        address = add_to_pointer(builder, data, arguments[1], POINTER)
        kind = ir.FunctionType(ir.VoidType(), [POINTER, *[INT32] * 3])
        function = declare_function(builder.module, kind, "llvm.prefetch.p0")
        reading, nearest_cache, of_data = map(INT32, (0, 3, 1))
        builder.call(function, [address, reading, nearest_cache, of_data])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), emit
