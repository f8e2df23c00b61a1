"""Bit counting and pseudo-random numbers on 64-bit integers.

Everything is signed, because Numba turns a mix of signed and unsigned integers into floats.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import int64
from numba.extending import intrinsic

from hexenv.engine.jit import inline

GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)  # 2**64 / the golden ratio
_MIX_FIRST = 0xBF58476D1CE4E5B9 - (1 << 64)
_MIX_SECOND = 0x94D049BB133111EB - (1 << 64)
_FRACTION_BITS = 53

_WORD = ir.IntType(64)
_ZERO_IS_DEFINED = ir.IntType(1)(0)


def _unary(emit: Callable[..., Any]) -> Callable[[int], int]:
    def typed(_context: Any, word: Any) -> Any:
        return int64(int64), lambda _, builder, __, arguments: emit(builder, *arguments)

    return intrinsic(typed)


def _binary(emit: Callable[..., Any]) -> Callable[[int, int], int]:
    def typed(_context: Any, first: Any, second: Any) -> Any:
        return int64(int64, int64), lambda _, builder, __, arguments: emit(builder, *arguments)

    return intrinsic(typed)


count_bits = _unary(lambda builder, word: builder.ctpop(word))
lowest_bit = _unary(lambda builder, word: builder.cttz(word, _ZERO_IS_DEFINED))
highest_bit = _unary(
    lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _ZERO_IS_DEFINED))
)
shift_down = _binary(lambda builder, word, places: builder.lshr(word, places))  # fills with zeros
# Numba's own `+` and `*` promise LLVM that they do not overflow. These wrap around.
wrapping_add = _binary(lambda builder, first, second: builder.add(first, second))
wrapping_multiply = _binary(lambda builder, first, second: builder.mul(first, second))


@inline
def mix(word: int) -> int:
    """64 random-looking bits made from `word` (SplitMix64). Repeat it for a random sequence."""
    word = wrapping_add(word, GOLDEN)
    word = wrapping_multiply(word ^ shift_down(word, 30), _MIX_FIRST)
    word = wrapping_multiply(word ^ shift_down(word, 27), _MIX_SECOND)
    return word ^ shift_down(word, 31)


@inline
def below(noise: int, bound: int) -> int:
    """A number in `range(bound)`, from the top half of 64 random bits. `bound` is under 2**31."""
    return shift_down(shift_down(noise, 32) * bound, 32)


@inline
def fraction(noise: int) -> float:
    """A number in [0, 1), from 64 random bits."""
    return shift_down(noise, 64 - _FRACTION_BITS) / (1 << _FRACTION_BITS)
