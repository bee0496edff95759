"""What loops do with lanes: twelve floats that they treat as one number. No index is checked."""

from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba.core import cgutils

from onlinefc.engine.compiler.vectors import HAS_WIDE_VECTORS as HAS_WIDE_VECTORS
from onlinefc.engine.compiler.vectors import WIDTH as WIDTH
from onlinefc.engine.compiler.vectors import Part
from onlinefc.engine.compiler.vectors import lanewise as lanewise

Lanes: TypeAlias = Any
"""As an argument, a float may stand for itself in every lane."""

SPACING = 16
"""Lanes that are stored this far apart each start a line of the processor's cache."""

_LINE = 8  # floats in a line of the cache


def _address(array: Part, index: Any) -> Part:
    return array.emit("gep", array, [array.operand(index)])


def _vector_at(array: Part, index: Any) -> Part:
    first = _address(_address(array, index), array.lanes.start)
    return array.emit("bitcast", first, array.vector.as_pointer())


@lanewise
def load(array: Any, index: int) -> Lanes:
    """`array[index : index + WIDTH]`"""
    return array.emit("load", _vector_at(array, index), align=8)


@lanewise
def store(array: Any, index: int, value: Lanes) -> None:
    """`array[index : index + WIDTH] = value`"""
    array.emit("store", value, _vector_at(array, index), align=8)


@lanewise
def prefetch(array: Any, index: int) -> None:
    """Say that `array[index : index + WIDTH]` will soon be used. It may be past the end."""
    if array.lanes.start % _LINE == 0:
        address = array.emit("bitcast", _vector_at(array, index), cgutils.voidptr_t)
        _call(array, "prefetch.p0", ir.VoidType(), address.value, *map(cgutils.int32_t, (0, 3, 1)))


def _scattered(array: Part, shift: Any, places: Part, index: Any) -> list[Part]:
    first, table = _address(array, shift), _address(places, index)
    return [_address(first, table.emit("load", _address(table, lane))) for lane in array.lanes]


@lanewise
def gather(array: Any, shift: int, places: Any, index: int) -> Lanes:
    """`array[shift + places[index : index + WIDTH]]`"""
    found = array.vector(ir.Undefined)
    for place, address in enumerate(_scattered(array, shift, places, index)):
        one = array.emit("fpext", array.emit("load", address), ir.DoubleType())
        found = array.emit("insert_element", found, one, place)
    return found


@lanewise
def scatter(array: Any, shift: int, places: Any, index: int, value: Lanes) -> None:
    """`array[shift + places[index : index + WIDTH]] = value`"""
    for place, address in enumerate(_scattered(array, shift, places, index)):
        one = array.emit("extract_element", value, place)
        array.emit("store", array.emit("fptrunc", one, array.value.type.pointee), address)


@lanewise
def splat(value: float) -> Lanes:
    """One number in every lane."""
    return value


def _call(part: Part, name: str, result: Any, *values: Any) -> Part:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(part.builder.module, kind, f"llvm.{name}")
    return part.emit("call", function, values)


@lanewise
def magnitude(x: Lanes) -> Lanes:
    return _call(x, f"fabs.v{len(x.lanes)}f64", x.vector, x.value)


@lanewise
def root(x: Lanes) -> Lanes:
    return _call(x, f"sqrt.v{len(x.lanes)}f64", x.vector, x.value)


def _compare(instruction: str, relation: str, a: Lanes, b: Lanes) -> bool:
    """Truly a `Part` with a truth for each lane. A loop is given whether any holds."""
    return cast(bool, (a if isinstance(a, Part) else b).emit(instruction, relation, a, b))


@lanewise
def any_above(a: Lanes, b: Lanes) -> bool:
    return _compare("fcmp_ordered", ">", a, b)


@lanewise
def any_reach(a: Lanes, b: Lanes) -> bool:
    """Whether a ≥ b, or either is NaN, in any lane."""
    return _compare("fcmp_unordered", ">=", a, b)


@lanewise
def any_nan(a: Lanes) -> bool:
    return _compare("fcmp_unordered", "uno", a, a)


def _select(where: Any, yes: Lanes, no: Lanes) -> Lanes:
    return where.emit("select", where, yes, no)


@lanewise
def if_above(a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    """`yes` where a > b, and `no` elsewhere, as where either is NaN."""
    return _select(any_above(a, b), yes, no)


@lanewise
def if_number(a: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    """`no` where a is NaN, and `yes` elsewhere."""
    return _select(any_nan(a), no, yes)


@lanewise
def larger(a: Lanes, b: Lanes) -> Lanes:
    """`b` where either is NaN."""
    return if_above(a, b, a, b)


@lanewise
def smaller(a: Lanes, b: Lanes) -> Lanes:
    """`b` where either is NaN."""
    return if_above(b, a, a, b)
