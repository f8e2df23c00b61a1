"""SIMD vectors: 32 floats as one value, which compiled code keeps in vector registers.

Loops over a cell's channels are too short for the compiler to do well with by itself.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hexenv.engine.jit.internals import INT32, INTP, VectorType, items_at

CHANNELS = 32
Vector = Any

_VECTOR = ir.VectorType(ir.FloatType(), CHANNELS)
_FLOAT_BYTES = 4
_FUSABLE = ("contract",)  # A product and a sum may become one instruction.
_FLOATS = VectorType(_VECTOR)


def _address(context: Any, builder: Any, row: Any) -> Any:
    data = items_at(context, builder, row, INTP(0), INTP(CHANNELS))
    return builder.bitcast(data, _VECTOR.as_pointer())


def _indices(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(INT32, len(numbers)), list(numbers))


@intrinsic
def load(_context: Any, row: Any) -> Any:
    """The first 32 items of a contiguous float32 array."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, arguments[0]), align=_FLOAT_BYTES)

    return _FLOATS(row), emit


@intrinsic
def store(_context: Any, row: Any, _vector: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, arguments[0])
        builder.store(arguments[1], address, align=_FLOAT_BYTES)
        return context.get_dummy_value()

    return types.void(row, _FLOATS), emit


@intrinsic
def spread(_context: Any, _number: Any) -> Any:
    """The same number in every channel."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], INT32(0))
        return builder.shuffle_vector(first, first, _indices([0] * CHANNELS))

    return _FLOATS(types.float32), emit


@intrinsic
def total(_context: Any, _vector: Any) -> Any:
    """The sum of the channels."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector, width = arguments[0], CHANNELS
        while width > 1:
            width //= 2
            low, high = (range(start, start + width) for start in (0, width))
            halves = (
                builder.shuffle_vector(vector, vector, _indices(part)) for part in (low, high)
            )
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, INT32(0))

    return types.float32(_FLOATS), emit


def _elementwise(emit: Callable[..., Any]) -> Callable[[Vector, Vector], Vector]:
    def typed(_context: Any, _first: Any, _second: Any) -> Any:
        return _FLOATS(_FLOATS, _FLOATS), lambda _, builder, __, arguments: emit(
            builder, *arguments
        )

    return intrinsic(typed)


def _comparing(comparison: str) -> Callable[[Vector, Vector], Vector]:
    """It gives 1 or 0."""
    return _elementwise(
        lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(comparison, a, b), _VECTOR)
    )


add = _elementwise(lambda builder, a, b: builder.fadd(a, b, flags=_FUSABLE))
multiply = _elementwise(lambda builder, a, b: builder.fmul(a, b, flags=_FUSABLE))
maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
same, less = _comparing("=="), _comparing("<")
