"""Vector loops and prefetching, which Numba does not expose. They work inside kernels only."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _distinct(module: Any, *operands: Any, is_loop: bool = False) -> Any:
    """Return a metadata node that is equal to no other. A loop's must begin with itself."""

    class Distinct(ir.MDValue):  # type: ignore[misc]
        __eq__, __hash__ = object.__eq__, object.__hash__

        def descr(self, text: list[str]) -> None:
            text.append("distinct ")
            super().descr(text)

    node = Distinct(module, (), name=str(len(module.metadata)))
    node.operands = (node, *operands) if is_loop else operands
    return node


def _for_each_index(typing: Any, step: Any, count: Any, arguments: Any) -> Any:
    called = typing.resolve_function_type(step, (types.uintp, *arguments), {})

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        module, given = builder.module, cgutils.unpack_tuple(builder, values[2])
        accesses, existing = _distinct(module), set(builder.function.blocks)
        with cgutils.for_range(builder, values[1]) as loop:
            context.get_function(step, called)(builder, [loop.index, *given])
            last = builder.block
        # When the step is inlined, its loads and stores take the group from its call.
        for block in set(builder.function.blocks) - existing:
            for instruction in block.instructions:
                if isinstance(instruction, ir.CallInstr):
                    instruction.set_metadata("llvm.access.group", accesses)
        hints = [["llvm.loop.parallel_accesses", accesses]]
        # Where narrow types cannot be masked, asking for masks would leave the loop scalar.
        if "+avx512bw" in context.codegen().magic_tuple()[2]:
            hints.append(["llvm.loop.vectorize.predicate.enable", ir.IntType(1)(1)])
            hints.append(["llvm.loop.interleave.count", ir.IntType(32)(1)])
        node = _distinct(module, *map(module.add_metadata, hints), is_loop=True)
        last.terminator.set_metadata("llvm.loop", node)

    return types.void(step, types.intp, arguments), emit


for_each_index: Callable[[Callable[..., None], int, tuple[Any, ...]], None] = intrinsic(
    _for_each_index
)
"""Call the helper ``step(index, *arguments)`` for each unsigned index under a count.

No turn may write what another reads or writes, as in OpenMP's ``simd``. LLVM vectorises an
ordinary loop behind tests that its arrays do not overlap, and finishes it one element at a time,
which on a short row is most of the work. This one has no such tests and, with AVX-512,
ends with one masked vector.
"""


def _spread_bits(_context: Any, word: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        lanes = ir.VectorType(ir.IntType(64), 8)
        first = builder.insert_element(lanes(None), values[0], cgutils.int32_t(0))
        copies = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, 8)(None))
        bits = builder.and_(
            builder.lshr(copies, lanes([*range(8)])), lanes([0x0101010101010101] * 8)
        )
        data = context.make_array(target)(context, builder, values[1]).data
        builder.store(bits, builder.bitcast(data, lanes.as_pointer()), align=1)

    return types.void(types.uint64, target), emit


spread_bits: Callable[[Any, Any], None] = intrinsic(_spread_bits)
"""Write each bit of a word to a byte of its own, in the first 64 of a contiguous row."""

CACHE_LINE = 64


def _prefetch(_context: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        byte = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [values[1]])
        # For reading, into every level of the cache, as data.
        arguments = [byte, *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [one.type for one in arguments])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, arguments)

    return types.void(array, types.intp), emit


prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""Start to load the `CACHE_LINE` at so many bytes into an array. Past its end is harmless."""
