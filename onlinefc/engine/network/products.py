"""Matrix products in single precision.

BLAS rounds differently with the number of rows, so an update would not equal a fit. Here each sum
is taken in one order. The vectors are plain LLVM types, which every processor supports.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from onlinefc.arrays import Singles
from onlinefc.engine.jit import compiled
from onlinefc.engine.lanes import HAS_WIDE_VECTORS

_ROWS, _PARTS, _PART = 6, 2, 16
COLUMNS = _PARTS * _PART
"""The columns of a product must be a multiple of this."""

_VECTOR = ir.VectorType(ir.FloatType(), _PART)
_FUSE = ("contract",)


@compiled
def multiply(
    x: Singles, weights: Singles, start: Singles, every: int, lowest: float, out: Singles
) -> None:
    """For each matrix of a stack: out = max(start + x @ weights, lowest).

    Each row of `start` serves `every` rows.
    """
    last = x.shape[1] - 1
    for i in range(len(x)):
        for row in range(0, last + 1, _ROWS):
            # Past the end, the last row is worked out again.
            a, b, c = min(row + 1, last), min(row + 2, last), min(row + 3, last)
            d, e = min(row + 4, last), min(row + 5, last)
            starts = row // every, a // every, b // every, c // every, d // every, e // every
            for column in range(0, out.shape[2], COLUMNS):
                _tile(x, weights, start, out, i, (row, a, b, c, d, e), starts, column, lowest)


@intrinsic  # type: ignore[untyped-decorator]
def _tile(
    _: Any,
    x: Any,
    weights: Any,
    start: Any,
    out: Any,
    i: Any,
    rows: Any,
    starts: Any,
    column: Any,
    lowest: Any,
) -> Any:
    """A few rows and columns of a product, summed in registers."""
    return types.void(x, weights, start, out, i, rows, starts, column, lowest), _generate_tile


def _generate_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    x, weights, start, out = (
        (kind, context.make_array(kind)(context, builder, value))
        for kind, value in zip(signature.args[:4], arguments, strict=False)
    )
    i, rows, starts, column, lowest = arguments[4:]
    rows, starts = cgutils.unpack_tuple(builder, rows), cgutils.unpack_tuple(builder, starts)

    def place(array: Any, *index: Any) -> Any:
        return cgutils.get_item_pointer(context, builder, *array, index)

    def vectors(parts: range, array: Any, *index: Any) -> list[Any]:
        first = builder.bitcast(place(array, *index, column), _VECTOR.as_pointer())
        return [cgutils.gep(builder, first, part) for part in parts]

    def load(pointer: Any) -> Any:
        return builder.load(pointer, align=4)

    def repeated(value: Any) -> Any:
        one = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _PART)(None))

    floor = repeated(context.cast(builder, lowest, signature.args[-1], types.float32))
    # The sums of a whole tile fit only in the registers of AVX-512.
    at_once = _PARTS if HAS_WIDE_VECTORS else 1
    for parts in (range(first, first + at_once) for first in range(0, _PARTS, at_once)):
        sums = [
            [
                cgutils.alloca_once_value(builder, load(first))
                for first in vectors(parts, start, row)
            ]
            for row in starts
        ]
        with cgutils.for_range(builder, builder.extract_value(x[1].shape, 2)) as loop:
            line = [load(pointer) for pointer in vectors(parts, weights, i, loop.index)]
            for row, totals in zip(rows, sums, strict=True):
                value = repeated(builder.load(place(x, i, row, loop.index)))
                for weight, total in zip(line, totals, strict=True):
                    product = builder.fmul(value, weight, flags=_FUSE)
                    builder.store(builder.fadd(builder.load(total), product, flags=_FUSE), total)
        for row, totals in zip(rows, sums, strict=True):
            for pointer, total in zip(vectors(parts, out, i, row), totals, strict=True):
                value = builder.load(total)
                is_low = builder.fcmp_ordered("<", value, floor)
                builder.store(builder.select(is_low, floor, value), pointer, align=4)
    return context.get_dummy_value()
