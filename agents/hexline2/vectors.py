"""SIMD vectors of integers, which compiled code keeps in vector registers.

A cell's 32 channels are 16 bits each, and 32 bits while they are sums of products. LLVM makes
these operations from whatever vector instructions the processor has.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from agents.hexline.vectors import CHANNELS
from hexenv.engine.jit.internals import (
    INT32,
    INTP,
    VectorType,
    declare_function,
    has_feature,
    items_at,
)

Vector = Any

BLOCK = 16  # cells whose logits make one vector
FOLDED = 4  # cells whose scores make one vector
SCORES = 8  # of a cell, from which its logit is made

_CHAINS = 4  # sums in a product, so that few additions wait for another
_SHORT = ir.IntType(16)
_SHORT_LIMIT = 1 << 15
_SHORTS, _INTS = (VectorType(ir.VectorType(item, CHANNELS)) for item in (_SHORT, INT32))
_LOGITS = VectorType(ir.VectorType(INT32, BLOCK))


def _address(context: Any, builder: Any, array: Any, vector: Any) -> Any:
    data = items_at(context, builder, array, INTP(0), INTP(vector.count))
    return builder.bitcast(data, vector.as_pointer())


def _loaded(context: Any, builder: Any, array: Any, vector: Any) -> Any:
    return builder.load(_address(context, builder, array, vector), align=1)


def _picked(builder: Any, vector: Any, places: Iterable[int]) -> Any:
    places = list(places)
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(places))(places))


def _repeated(builder: Any, number: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), builder.trunc(number, vector.element), INT32(0))
    return _picked(builder, first, [0] * vector.count)


def _chosen(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed(comparison, first, second), first, second)


def _summed_pairs(builder: Any, vector: Any) -> Any:
    even, odd = (_picked(builder, vector, range(start, vector.type.count, 2)) for start in (0, 1))
    return builder.add(even, odd)


def _pair_products(builder: Any, first: Any, second: Any) -> Any:
    """One instruction on most processors."""
    wide = ir.VectorType(INT32, first.type.count)
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    return _summed_pairs(builder, products)


def _plus_pair_products(context: Any, builder: Any, sums: Any, first: Any, second: Any) -> Any:
    """AVX-512 VNNI has one instruction for this, which LLVM would split in two.

    Its saturating form is left whole, and no sum comes near the limit.
    """
    if not has_feature(context, "avx512vnni"):
        return builder.add(sums, _pair_products(builder, first, second))
    kind = ir.FunctionType(_LOGITS.vector, [_LOGITS.vector] * 3)
    instruction = declare_function(builder.module, kind, "llvm.x86.avx512.vpdpwssds.512")
    operands = [builder.bitcast(each, _INTS.vector) for each in (sums, first, second)]
    halves = (range(start, start + BLOCK) for start in (0, BLOCK))
    results = [
        builder.call(instruction, [_picked(builder, each, half) for each in operands])
        for half in halves
    ]
    return _joined(builder, *results)


def _joined(builder: Any, first: Any, second: Any) -> Any:
    places = list(range(2 * first.type.count))
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(places))(places))


def _loading(kind: Any) -> Callable[[Any], Vector]:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _loaded(context, builder, arguments[0], kind.vector)

    return intrinsic(lambda _context, row: (kind(row), emit))


def _filling(kind: Any) -> Callable[[int], Vector]:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0], kind.vector)

    return intrinsic(lambda _context, _number: (kind(types.int64), emit))


# From the start of a contiguous array: 32 of int16, 32 of int32, and a block's logits.
load, load_wide, load_logits = map(_loading, (_SHORTS, _INTS, _LOGITS))
# The same number in every place.
spread, spread_wide, spread_logits = map(_filling, (_SHORTS, _INTS, _LOGITS))


@intrinsic
def store(_context: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, arguments[0], vector.vector)
        builder.store(arguments[1], address, align=1)
        return context.get_dummy_value()

    return types.void(row, vector), emit


def _elementwise(operation: Callable[..., Any]) -> Callable[[Vector, Vector | int], Vector]:
    """An intrinsic of two vectors of one kind. The second may be a number, for all its places."""

    def typed(_context: Any, first: Any, second: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            one, other = arguments
            other = other if second == first else _repeated(builder, other, first.vector)
            return operation(builder, one, other)

        return first(first, first if second == first else types.int64), emit

    return intrinsic(typed)


add = _elementwise(lambda builder, a, b: builder.add(a, b))  # It wraps around, so it can be undone.
subtract = _elementwise(lambda builder, a, b: builder.sub(a, b))
multiply = _elementwise(lambda builder, a, b: builder.mul(a, b))
bit_and = _elementwise(lambda builder, a, b: builder.and_(a, b))
shift_right = _elementwise(lambda builder, a, b: builder.ashr(a, b))
maximum = _elementwise(lambda builder, a, b: _chosen(builder, ">", a, b))
minimum = _elementwise(lambda builder, a, b: _chosen(builder, "<", a, b))


@intrinsic
def widen(_context: Any, _shorts: Any) -> Any:
    """From 16 bits with no sign, to 32."""
    return _INTS(_SHORTS), lambda _, builder, __, given: builder.zext(given[0], _INTS.vector)


@intrinsic
def narrow(_context: Any, _ints: Any) -> Any:
    """From 32 bits to 16. What does not fit becomes the nearest number that does."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        raised = _chosen(builder, ">", arguments[0], _INTS.vector(-_SHORT_LIMIT))
        fitting = _chosen(builder, "<", raised, _INTS.vector(_SHORT_LIMIT - 1))
        return builder.trunc(fitting, _SHORTS.vector)

    return _SHORTS(_INTS), emit


@intrinsic
def scaled_root(_context: Any, _ints: Any, _scale: Any) -> Any:
    """`scaled_root(ints, scale)`: their square roots times `scale`, rounded down."""
    floats = ir.VectorType(ir.FloatType(), CHANNELS)

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(floats, [floats])
        root = declare_function(builder.module, kind, f"llvm.sqrt.v{CHANNELS}f32")
        roots = builder.call(root, [builder.sitofp(arguments[0], floats)])
        scale = builder.insert_element(floats(None), arguments[1], INT32(0))
        scaled = builder.fmul(roots, _picked(builder, scale, [0] * CHANNELS))
        return builder.fptosi(scaled, _INTS.vector)

    return _INTS(_INTS, types.float32), emit


@intrinsic
def product(_context: Any, row: Any, matrix: Any) -> Any:
    """`product(row, matrix)`: 32 sums, for 32 inputs and weights `(16 pairs, 32 outputs, 2)`."""
    pairs, weights = CHANNELS // 2, ir.VectorType(_SHORT, 2 * CHANNELS)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        inputs = _address(context, builder, arguments[0], _SHORTS.vector)
        inputs = builder.bitcast(inputs, INT32.as_pointer())
        rows = _address(context, builder, arguments[1], weights)
        sums = [_INTS.vector(None)] * _CHAINS
        for pair in range(pairs):
            both = builder.load(builder.gep(inputs, [INTP(pair)]), align=1)
            repeated = builder.bitcast(_repeated(builder, both, _INTS.vector), weights)
            column, chain = builder.load(builder.gep(rows, [INTP(pair)]), align=1), pair % _CHAINS
            sums[chain] = _plus_pair_products(context, builder, sums[chain], repeated, column)
        return reduce(builder.add, sums)

    return _INTS(row, matrix), emit


@intrinsic
def fold(_context: Any, _a: Any, _b: Any, _c: Any, _d: Any) -> Any:
    """The scores of four cells: the sum of three quarters of their channels, less the fourth."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        cells = _joined(builder, *(_joined(builder, *arguments[at : at + 2]) for at in (0, 2)))
        firsts = [cell * CHANNELS + k for cell in range(FOLDED) for k in range(SCORES)]
        a, b, c, d = (
            _picked(builder, cells, [start + place for place in firsts])
            for start in range(0, CHANNELS, SCORES)
        )
        return builder.add(builder.add(a, b), builder.sub(c, d))

    return _SHORTS(*[_SHORTS] * FOLDED), emit


@intrinsic
def weigh_scores(_context: Any, scores: Any, _weights: Any) -> Any:
    """`weigh_scores(scores, weights)`: a block's logits, by the first 8 places of a vector."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        block = _loaded(context, builder, arguments[0], ir.VectorType(_SHORT, BLOCK * SCORES))
        weights = _picked(builder, arguments[1], list(range(SCORES)) * BLOCK)
        sums = _pair_products(builder, block, weights)
        while sums.type.count > BLOCK:
            sums = _summed_pairs(builder, sums)
        return sums

    return _LOGITS(scores, _SHORTS), emit


@intrinsic
def where(_context: Any, _bits: Any, _chosen: Any, _others: Any) -> Any:
    """`where(bits, chosen, others)`: a block's logits, from `chosen` where a bit is set."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(BLOCK))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), BLOCK))
        return builder.select(flags, *arguments[1:])

    return _LOGITS(types.int64, _LOGITS, _LOGITS), emit


@intrinsic
def bits_above(_context: Any, _logits: Any, _floor: Any) -> Any:
    """`bits_above(logits, floor)`: a bit for each of a block's logits that is greater."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        floor = _repeated(builder, arguments[1], _LOGITS.vector)
        flags = builder.icmp_signed(">", arguments[0], floor)
        return builder.zext(builder.bitcast(flags, ir.IntType(BLOCK)), INTP)

    return types.int64(_LOGITS, types.int64), emit


@intrinsic
def highest(_context: Any, _logits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(INT32, [_LOGITS.vector])
        greatest = declare_function(builder.module, kind, f"llvm.vector.reduce.smax.v{BLOCK}i32")
        return builder.sext(builder.call(greatest, arguments), INTP)

    return types.int64(_LOGITS), emit
