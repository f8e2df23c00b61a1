"""32 bytes as one value, which compiled code keeps in vector registers.

The loops over a view are too short for the compiler to vectorise well by itself. LLVM makes these
from whatever vector instructions the processor has. All bytes are signed.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hexenv.engine.jit.internals import INT32, INTP, VectorType, items_at

WIDTH = 32
FIFTHS = 5  # in one
Bytes = Any

_BYTE = ir.IntType(8)
_VECTOR = ir.VectorType(_BYTE, WIDTH)
_PAIRS = ir.VectorType(ir.IntType(16), WIDTH // 2)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(INT32, WIDTH)
_BYTES = VectorType(_VECTOR)


def _address(context: Any, builder: Any, arguments: Any, vector: Any) -> Any:
    data = items_at(context, builder, arguments[0], arguments[1], INTP(WIDTH))
    return builder.bitcast(data, vector.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    vector = ir.VectorType(number.type, WIDTH)
    first = builder.insert_element(vector(None), number, INT32(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


@intrinsic
def load(_context: Any, array: Any, _start: Any) -> Any:
    """`load(array, start)`: 32 items of a contiguous array of bytes."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, arguments, _VECTOR), align=1)

    return _BYTES(array, types.int64), emit


def _storing(convert: Callable[..., Any], *item_types: Any) -> Callable[[Any, int, Bytes], None]:
    def typed(_context: Any, array: Any, _start: Any, _bytes: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            items = convert(builder, array.dtype, arguments[2])
            builder.store(items, _address(context, builder, arguments, items.type), align=1)
            return context.get_dummy_value()

        return (types.void(array, types.int64, _BYTES), emit) if array.dtype in item_types else None

    return intrinsic(typed)


def _from_fifths(builder: Any, item: Any, fifths: Any) -> Any:
    if item == types.uint8:  # Processors multiply no bytes, but no product carries into the next.
        pairs = builder.mul(builder.bitcast(fifths, _PAIRS), _PAIRS(255 // FIFTHS))
        return builder.bitcast(pairs, _VECTOR)
    floats = builder.uitofp(fifths, _FLOATS)
    return builder.fmul(floats, _repeated(builder, ir.FloatType()(1 / FIFTHS)))


# `store(array, start, bytes)`, and the same for fifths: five are 1 in float32, and 255 in uint8.
store = _storing(lambda _builder, _item, vector: vector, types.uint8, types.int8)
store_fifths = _storing(_from_fifths, types.uint8, types.float32)


@intrinsic
def store_repeated(_context: Any, array: Any, _start: Any, _number: Any) -> Any:
    """`store_repeated(array, start, number)`: one number 32 times, in an array of any type."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        items = _repeated(builder, arguments[2])
        builder.store(items, _address(context, builder, arguments, items.type), align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, array.dtype), emit


def _byte_by_byte(emit: Callable[..., Any]) -> Callable[[Bytes | int, Bytes | int], Bytes]:
    """An intrinsic of two vectors. An integer stands for 32 copies of its lowest byte."""

    def typed(_context: Any, first: Any, second: Any) -> Any:
        def emit_on_vectors(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            vectors = (
                each if each.type == _VECTOR else _repeated(builder, builder.trunc(each, _BYTE))
                for each in arguments
            )
            return emit(builder, *vectors)

        kinds = (kind if kind == _BYTES else types.int64 for kind in (first, second))
        return _BYTES(*kinds), emit_on_vectors

    return intrinsic(typed)


def _choosing(comparison: str) -> Callable[[Bytes | int, Bytes | int], Bytes]:
    return _byte_by_byte(lambda code, a, b: code.select(code.icmp_signed(comparison, a, b), a, b))


def _comparing(comparison: str) -> Callable[[Bytes | int, Bytes | int], Bytes]:
    return _byte_by_byte(lambda code, a, b: code.sext(code.icmp_signed(comparison, a, b), _VECTOR))


add = _byte_by_byte(lambda builder, a, b: builder.add(a, b))
subtract = _byte_by_byte(lambda builder, a, b: builder.sub(a, b))
bit_and = _byte_by_byte(lambda builder, a, b: builder.and_(a, b))
bit_or = _byte_by_byte(lambda builder, a, b: builder.or_(a, b))
shift_left = _byte_by_byte(lambda builder, a, b: builder.shl(a, b))
shift_right = _byte_by_byte(lambda builder, a, b: builder.lshr(a, b))  # fills with zeros
maximum, minimum = _choosing(">"), _choosing("<")
equal, greater = _comparing("=="), _comparing(">")  # All bits are set where it holds.


@intrinsic
def expand(_context: Any, _bits: Any) -> Any:
    """A byte for each of an integer's lowest 32 bits: all ones, or zero."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(WIDTH))
        return builder.sext(builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH)), _VECTOR)

    return _BYTES(types.int64), emit


@intrinsic(prefer_literal=True)
def skip(_context: Any, _bytes: Any, places: Any) -> Any:
    """`skip(bytes, places)`: byte k + `places` as byte k, and then zeros. `places` is constant."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        indices = _INDICES([places.literal_value + index for index in range(WIDTH)])
        return builder.shuffle_vector(arguments[0], _VECTOR(None), indices)

    return (_BYTES(_BYTES, places), emit) if isinstance(places, types.IntegerLiteral) else None
