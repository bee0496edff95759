"""Twelve floats that compiled code treats as one number.

LLVM's own vectoriser gives up on the guarded update, so the vectors are written out. They are
plain LLVM vector types, which every processor supports. Twelve divides the usual counts of
horizons, and three independent vectors hide the latency of each other's arithmetic.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_PARTS, _PART = 3, 4
WIDTH = _PARTS * _PART

_VECTOR = ir.VectorType(ir.DoubleType(), _PART)
_LANES = ir.ArrayType(_VECTOR, _PARTS)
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
    parts = [ir.Constant(_VECTOR, ir.Undefined)] * _PARTS
    for i, scalar in enumerate(scalars):
        lane = ir.Constant(ir.IntType(32), i % _PART)
        parts[i // _PART] = builder.insert_element(parts[i // _PART], scalar, lane)
    return _join(builder, parts)


def _split(builder: Any, value: Any) -> list[Any]:
    if value.type != _LANES:
        value = _from_scalars(builder, [value] * WIDTH)
    return [builder.extract_value(value, i) for i in range(_PARTS)]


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
    first = builder.bitcast(first, _VECTOR.as_pointer())
    return [cgutils.gep(builder, first, i) for i in range(_PARTS)]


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
        parts = _split(builder, arguments[4])
        for i, address in enumerate(_scattered_addresses(context, builder, signature, arguments)):
            one = builder.extract_element(parts[i // _PART], ir.IntType(32)(i % _PART))
            builder.store(context.cast(builder, one, types.float64, array.dtype), address)
        return context.get_dummy_value()

    return types.none(array, types.int64, places, types.int64, value), generate


def _splat(typing: Any, value: Any) -> Any:
    """One number in every lane."""
    return _lanes(types.float64), _each_part(lambda builder, part: part)


def _of_llvm(name: str) -> Callable[..., Any]:
    def call(builder: Any, part: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{_PART}f64")
        return builder.call(function, [part])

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
        found, *others = [compare(builder, *operands) for operands in parts]
        for other in others:
            found = builder.or_(found, other)
        bits = builder.bitcast(found, ir.IntType(_PART))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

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


load, store, splat = map(intrinsic, (_load, _store, _splat))
gather, scatter = map(intrinsic, (_gather, _scatter))
magnitude, root, larger, smaller = map(intrinsic, (_magnitude, _root, _larger, _smaller))
if_above, if_number = map(intrinsic, (_if_above, _if_number))
any_above, any_nan = map(intrinsic, (_any_above, _any_nan))
all_below, all_within = map(intrinsic, (_all_below, _all_within))
