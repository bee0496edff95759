"""Twelve floats that compiled code treats as one number.

LLVM's own vectoriser gives up on the guarded update, so the vectors are written out. They are
plain LLVM vector types, which every processor supports. Twelve divides the usual counts of
horizons. They are split to suit the processor's registers, which changes no lane's result.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 12
SPACING = 16
"""Lanes that are stored this far apart each start a line of the processor's cache."""

HAS_WIDE_VECTORS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_PARTS = (range(8), range(8, 12)) if HAS_WIDE_VECTORS else (range(4), range(4, 8), range(8, 12))
_VECTORS = [ir.VectorType(ir.DoubleType(), len(part)) for part in _PARTS]
_LANES = ir.LiteralStructType(_VECTORS)
_INDEX = ir.IntType(32)
_FUSE = ("contract",)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, _LANES)


_lanes = _LanesType()


def _join(builder: Any, parts: list[Any]) -> Any:
    result = ir.Constant(_LANES, ir.Undefined)
    for i, part in enumerate(parts):
        result = builder.insert_value(result, part, i)
    return result


def _from_scalars(builder: Any, scalars: list[Any]) -> Any:
    vectors = [kind(ir.Undefined) for kind in _VECTORS]
    for i, part in enumerate(_PARTS):
        for place, lane in enumerate(part):
            vectors[i] = builder.insert_element(vectors[i], scalars[lane], _INDEX(place))
    return _join(builder, vectors)


def _split(builder: Any, value: Any) -> list[Any]:
    """The parts of lanes, or of one number in every lane."""
    if value.type == _LANES:
        return [builder.extract_value(value, i) for i in range(len(_PARTS))]
    one = builder.insert_element(_VECTORS[0](ir.Undefined), value, _INDEX(0))
    firsts = (ir.VectorType(_INDEX, len(part))(None) for part in _PARTS)
    return [builder.shuffle_vector(one, one, first) for first in firsts]


def _each_part(operation: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = zip(*(_split(builder, argument) for argument in arguments), strict=True)
        return _join(builder, [operation(builder, *operands) for operands in parts])

    return generate


def _define(function: Any, instruction: str) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def result_type(context: Any) -> Any:
        return lambda a, b: _lanes if _lanes in (a, b) else None

    generate = _each_part(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for pair in [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]:
        lower_builtin(function, *pair)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _vector_addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    first = _address(context, builder, signature.args[0], *arguments[:2])
    starts = (cgutils.gep(builder, first, part.start) for part in _PARTS)
    return [
        builder.bitcast(at, kind.as_pointer()) for at, kind in zip(starts, _VECTORS, strict=True)
    ]


def _load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index : index + WIDTH]`, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _vector_addresses(context, builder, signature, arguments)
        return _join(builder, [builder.load(address, align=8) for address in addresses])

    return _lanes(array, types.int64), generate


def _store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index : index + WIDTH] = value`, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _vector_addresses(context, builder, signature, arguments)
        for address, part in zip(addresses, _split(builder, arguments[2]), strict=True):
            builder.store(part, address, align=8)
        return context.get_dummy_value()

    return types.none(array, types.int64, value), generate


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Say that `array[index : index + WIDTH]` will soon be used. It may be past the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _address(context, builder, array, *arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for lane in (0, 8):  # a line of the cache holds eight
            address = builder.bitcast(cgutils.gep(builder, first, lane), cgutils.voidptr_t)
            builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _scattered_addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    base = _address(context, builder, signature.args[0], *arguments[:2])
    table = _address(context, builder, signature.args[2], *arguments[2:4])
    return [builder.gep(base, [builder.load(cgutils.gep(builder, table, i))]) for i in range(WIDTH)]


def _gather(typing: Any, array: Any, shift: Any, places: Any, index: Any) -> Any:
    """`array[shift + places[index : index + WIDTH]]`, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = map(builder.load, _scattered_addresses(context, builder, signature, arguments))
        floats = [context.cast(builder, value, array.dtype, types.float64) for value in found]
        return _from_scalars(builder, floats)

    return _lanes(array, types.int64, places, types.int64), generate


def _scatter(typing: Any, array: Any, shift: Any, places: Any, index: Any, value: Any) -> Any:
    """`array[shift + places[index : index + WIDTH]] = value`, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _scattered_addresses(context, builder, signature, arguments)
        for part, vector in zip(_PARTS, _split(builder, arguments[4]), strict=True):
            for place, lane in enumerate(part):
                one = builder.extract_element(vector, _INDEX(place))
                builder.store(
                    context.cast(builder, one, types.float64, array.dtype), addresses[lane]
                )
        return context.get_dummy_value()

    return types.none(array, types.int64, places, types.int64, value), generate


def _splat(typing: Any, value: Any) -> Any:
    """One number in every lane."""
    return _lanes(types.float64), _each_part(lambda builder, part: part)


def _of_llvm(name: str) -> Callable[..., Any]:
    def call(builder: Any, part: Any) -> Any:
        kind, full_name = (
            ir.FunctionType(part.type, [part.type]),
            f"llvm.{name}.v{part.type.count}f64",
        )
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [part])

    return _each_part(call)


def _magnitude(typing: Any, value: Any) -> Any:
    return _lanes(_lanes), _of_llvm("fabs")


def _root(typing: Any, value: Any) -> Any:
    return _lanes(_lanes), _of_llvm("sqrt")


def _select(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), yes, no)


def _if_above(typing: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """`yes` where a > b, and `no` elsewhere, as where either is NaN."""
    return _lanes(a, b, yes, no), _each_part(_select)


def _if_number(typing: Any, a: Any, yes: Any, no: Any) -> Any:
    """`no` where a is NaN, and `yes` elsewhere."""

    def select(builder: Any, a: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("ord", a, a), yes, no)

    return _lanes(a, yes, no), _each_part(select)


def _larger(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(a, b), _each_part(lambda builder, a, b: _select(builder, a, b, a, b))


def _smaller(typing: Any, a: Any, b: Any) -> Any:
    """`b` where either is NaN, as with `larger`."""
    return _lanes(a, b), _each_part(lambda builder, a, b: _select(builder, b, a, a, b))


def _any_lane(compare: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = zip(*(_split(builder, argument) for argument in arguments), strict=True)
        found = [compare(builder, *operands) for operands in parts]
        if not HAS_WIDE_VECTORS:
            found = [functools.reduce(builder.or_, found)]
        masks = [builder.bitcast(each, ir.IntType(each.type.count)) for each in found]
        return functools.reduce(builder.or_, [cgutils.is_not_null(builder, m) for m in masks])

    return generate


def _any_above(typing: Any, a: Any, b: Any) -> Any:
    return types.boolean(a, b), _any_lane(lambda builder, a, b: builder.fcmp_ordered(">", a, b))


def _no_lane(compare: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *rest: builder.not_(_any_lane(compare)(context, builder, *rest))


def _all_below(typing: Any, a: Any, b: Any) -> Any:
    """False also where a value is NaN."""
    return types.boolean(a, b), _no_lane(lambda builder, a, b: builder.fcmp_unordered(">=", a, b))


def _all_within(typing: Any, low: Any, value: Any, high: Any) -> Any:
    """False also where a value is NaN."""

    def outside(builder: Any, low: Any, value: Any, high: Any) -> Any:
        below = builder.fcmp_unordered("<", value, low)
        return builder.or_(below, builder.fcmp_unordered(">", value, high))

    return types.boolean(low, value, high), _no_lane(outside)


def _any_nan(typing: Any, a: Any) -> Any:
    return types.boolean(a), _any_lane(lambda builder, a: builder.fcmp_unordered("uno", a, a))


load, store, splat, prefetch = map(intrinsic, (_load, _store, _splat, _prefetch))
gather, scatter = map(intrinsic, (_gather, _scatter))
magnitude, root, larger, smaller = map(intrinsic, (_magnitude, _root, _larger, _smaller))
if_above, if_number = map(intrinsic, (_if_above, _if_number))
any_above, any_nan = map(intrinsic, (_any_above, _any_nan))
all_below, all_within = map(intrinsic, (_all_below, _all_within))
