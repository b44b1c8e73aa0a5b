"""Machine instructions that Numba does not expose. They work inside kernels only."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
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


def _is_row(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C"


@_instruction
def copy_row(_context: Any, source: Any, target: Any) -> Any:
    """Fill `target` from the start of `source`, a contiguous row of its type, by memcpy.

    On short rows of varying length this beats a loop, whose remainder branches are mispredicted.
    """

    def emit(context: Any, builder: Any, signature: Any, arrays: Any) -> Any:
        read, written = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arrays, strict=True)
        )
        cgutils.raw_memcpy(builder, written.data, read.data, written.nitems, written.itemsize)
        return context.get_dummy_value()

    if _is_row(source) and _is_row(target) and source.dtype == target.dtype:
        return types.none(source, target), emit
    return None


MIRRORED = 8
"""The elements that `mirror_ends` moves at each end, as one vector."""


@_instruction
def mirror_ends(_context: Any, row: Any, start: Any, stop: Any) -> Any:
    """Swap the first and last `MIRRORED` elements of ``row[start:stop]``, each reversed."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        data = context.make_array(row)(context, builder, values[0]).data
        vector = ir.VectorType(context.get_data_type(row.dtype), MIRRORED)
        backwards = ir.Constant(ir.VectorType(ir.IntType(32), MIRRORED), [*range(MIRRORED)][::-1])
        ends = [
            builder.bitcast(builder.gep(data, [place]), ir.PointerType(vector))
            for place in (values[1], builder.sub(values[2], ir.IntType(64)(MIRRORED)))
        ]
        loaded = [builder.load(end, typ=vector, align=1) for end in ends]
        for end, other in zip(ends, loaded[::-1], strict=True):
            builder.store(builder.shuffle_vector(other, other, backwards), end, align=1)
        return context.get_dummy_value()

    return (types.none(row, types.int64, types.int64), emit) if _is_row(row) else None


LANES = 16
"""The columns that `sum_lanes` sums at once, in registers."""


def _emit_sum(context: Any, builder: Any, signature: Any, values: Any) -> None:
    out, weights, rows = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args[:3], values, strict=False)
    )
    count, column = values[3:]
    lanes, index = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)

    def lanes_at(array: Any, offset: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [offset]), lanes.as_pointer())

    total = cgutils.alloca_once_value(builder, lanes(None))
    with cgutils.for_range(builder, count) as loop:
        weight = builder.load(builder.gep(weights.data, [loop.index]))
        first = builder.insert_element(lanes(None), weight, index(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))
        start = builder.mul(loop.index, builder.extract_value(rows.shape, 1))
        row = builder.load(lanes_at(rows, builder.add(start, column)), align=8)
        term = builder.fmul(spread, row, flags=["contract"])
        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    builder.store(builder.load(total), lanes_at(out, column), align=8)


@_instruction
def sum_lanes(_context: Any, out: Any, weights: Any, rows: Any, count: Any, column: Any) -> Any:
    """Set ``out = weights[:count] @ rows[:count]``, for `LANES` columns from the given one."""
    if out.layout == weights.layout == rows.layout == "C":
        return types.void(out, weights, rows, types.intp, types.intp), _emit_sum
    return None
