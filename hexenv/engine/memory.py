"""Working arrays on the stack, since compiled code cannot allocate; and prefetching."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64  # bytes


def scratch(length: int, dtype: type) -> Callable[[], np.ndarray]:
    """A function for compiled code that gives an unfilled array, which lasts until it returns."""
    item = numba.from_dtype(np.dtype(dtype))
    kind = item[::1]

    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, context.get_data_type(item), size=length)
        count, size = (cgutils.intp_t(n) for n in (length, np.dtype(dtype).itemsize))
        layout = {"shape": [count], "strides": [size], "itemsize": size}
        context.populate_array(array, data=data, meminfo=None, **layout)
        return array._getvalue()

    return intrinsic(lambda _context: (kind(), emit))


@intrinsic
def prefetch(_context: Any, array: Any, _byte: Any) -> Any:
    """`prefetch(array, byte)` starts to load that byte into the cache. Any offset is harmless."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = cgutils.pointer_add(builder, data, arguments[1], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        reading, nearest_cache, of_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, reading, nearest_cache, of_data])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), emit
