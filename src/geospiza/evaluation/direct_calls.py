"""Calling a quick Python objective from the fused loop, with no Python between its calls.

Making an array for each solution would cost as much as such a call, so one array is filled again
and again. That is safe only while the objective neither keeps the array nor changes its shape,
type or flags. Each of these alters the array's C structure, which holds its reference count, so
the structure is compared after every call. At the first difference the array is left to the
objective, and `Plain` goes on with fresh ones.
"""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.jit import kernel
from geospiza.core.numba.interpreter import (
    call_object,
    raise_if,
    release,
    release_gil,
    take_gil,
    to_float,
    type_of,
)
from geospiza.core.numba.intrinsics import copy_row
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.local import FIXED_SIZE_NUMBERS, Plain

_NUMBER_TYPES = np.array([id(kind) for kind in (*FIXED_SIZE_NUMBERS, int)])
_Structure = ctypes.c_int64 * (np.ndarray.__basicsize__ // 8)
_BETWEEN_BATCHES = -1


class _HandedBackError(Exception):
    """The objective kept or altered its argument, or returned something other than a number."""


def _hand_back(returned: Any) -> None:
    raise _HandedBackError(returned)


class DirectCalls:
    """Evaluates whole batches in a kernel. It calls `before_batch` at the start of each."""

    def __init__(self, evaluator: Plain, sample: Array, before_batch: Callable[[], None]) -> None:
        self.evaluator, self.cursor = evaluator, np.array([_BETWEEN_BATCHES])
        # NumPy makes views refer to the last array in a chain of bases, so this one's base is not
        # an array. Not owning its memory, it also cannot be resized.
        self._argument = np.ndarray(sample.size, sample.dtype, bytearray(sample.nbytes))
        self._objects = evaluator.caller.function, self._argument, before_batch, _hand_back

    @classmethod
    def of(cls, evaluator: Plain, before_batch: Callable[[], None]) -> "DirectCalls | None":
        """Return direct calls, if a solution is a flat array of the genes themselves."""
        layout = evaluator.layout
        is_genes = getattr(layout.space, "is_its_genes", False)
        if evaluator.needs_fresh_arguments or evaluator.caller.is_numbered or not is_genes:
            return None
        sample = layout.decode([np.zeros((1, layout.size), layout.blocks[0].dtype)])
        return cls(evaluator, sample, before_batch) if sample.ndim == 2 else None

    @property
    def is_in_batch(self) -> bool:
        """Whether the kernel has stopped part of the way through a batch."""
        return bool(self.cursor[0] != _BETWEEN_BATCHES)

    def call(self, block: Array, values: Floats) -> Call:
        """Return the evaluation of a whole block of genes."""
        structure = np.asarray(_Structure.from_address(id(self._argument)))
        objects = np.array([id(one) for one in self._objects]), _NUMBER_TYPES
        argument = self._argument, structure, structure.copy()
        return partial(_call_on_rows, *objects, *argument, block, values, self.cursor)

    def note_stop(self, batch: Batch, error: BaseException) -> None:
        """Record in `batch` how far the kernel came before it raised `error`."""
        batch.mark(0, row := int(self.cursor[0]))
        self.evaluator.needs_fresh_arguments = True
        if isinstance(error, _HandedBackError):
            self.evaluator.store(batch, row, error.args[0], fail_fast=True)
        else:
            self.evaluator.fail(batch, row, error, fail_fast=True)


@kernel
def _call_on_rows(
    objects: Indices,
    number_types: Indices,
    x: Array,
    structure: Indices,
    unaltered: Indices,
    block: Array,
    values: Floats,
    cursor: Indices,
) -> None:
    objective, argument, before_batch, hand_back = objects[0], objects[1], objects[2], objects[3]
    gil, cursor[0] = take_gil(), 0
    returned = call_object(before_batch, 0)
    release(returned)
    has_raised = returned == 0
    copy_row(structure, unaltered)
    while cursor[0] < len(block) and not has_raised:
        genes = block[cursor[0]]
        for gene in range(len(x)):
            x[gene] = genes[gene]
        returned = call_object(objective, argument)
        if returned == 0:
            has_raised = True
            break
        kind, is_number, is_altered = type_of(returned), False, False
        for index in range(len(number_types)):
            is_number |= kind == number_types[index]
        for word in range(len(structure)):
            is_altered |= structure[word] != unaltered[word]
        if is_number:
            values[cursor[0]], is_number = to_float(returned)
        if is_number and not is_altered:
            cursor[0] += 1
        else:
            has_raised = call_object(hand_back, returned) == 0
        release(returned)
    release_gil(gil)
    raise_if(has_raised)
    cursor[0] = _BETWEEN_BATCHES
