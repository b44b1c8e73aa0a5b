"""Machine instructions that Numba does not expose. They work inside kernels only."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


@_instruction
def multiply_high(_context: Any, left: Any, right: Any) -> Any:
    """Return the upper 64 bits of the product of two unsigned words."""

    def emit(_context: Any, builder: Any, _signature: Any, words: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in words))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@_instruction
def float32_bits(_context: Any, value: Any) -> Any:
    """Return the bits of a float32 as an int32."""
    return types.int32(types.float32), _reinterpret


@_instruction
def float32_from_bits(_context: Any, bits: Any) -> Any:
    """Return the float32 with the bits of an int32."""
    return types.float32(types.int32), _reinterpret


@_instruction
def count_ones(_context: Any, word: Any) -> Any:
    """Return the number of set bits in a word."""

    def emit(_context: Any, builder: Any, _signature: Any, words: Any) -> Any:
        return builder.ctpop(words[0])

    return types.int64(types.uint64), emit


@_instruction
def trailing_zeros(_context: Any, word: Any) -> Any:
    """Return the position of a word's lowest set bit, or 64 if it has none."""

    def emit(_context: Any, builder: Any, _signature: Any, words: Any) -> Any:
        return builder.cttz(words[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit
