"""Twelve floats that compiled code treats as one number, and the functions of them.

LLVM's own vectoriser gives up on the guarded update, so the vectors are written out. They are
plain LLVM vector types, which every processor supports. Twelve divides the usual counts of
horizons. They are split into parts to suit the processor's registers, which changes no result.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from onlinefc.engine.compiler import calls

Function = TypeVar("Function", bound=Callable[..., Any])

WIDTH = 12
HAS_WIDE_VECTORS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_PARTS = (range(8), range(8, 12)) if HAS_WIDE_VECTORS else (range(4), range(4, 8), range(8, 12))
_VECTORS = ir.LiteralStructType([ir.VectorType(ir.DoubleType(), len(part)) for part in _PARTS])


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS))


def _arithmetic(name: str, is_reflected: bool = False) -> Callable[["Part", Any], "Part"]:
    def apply(part: "Part", other: Any) -> "Part":
        operands = (other, part) if is_reflected else (part, other)
        if isinstance(part.value.type, ir.IntType):
            return part.emit(name, *operands)
        return part.emit(f"f{name}", *operands, flags=["contract"])

    return apply


@dataclass(frozen=True)
class Part:
    """A value in a `lanewise` function: the vector of some lanes, an integer, or an address."""

    builder: Any
    lanes: range
    value: Any

    __add__, __sub__, __mul__ = map(_arithmetic, ("add", "sub", "mul"))
    __radd__, __rsub__, __rmul__ = (_arithmetic(name, True) for name in ("add", "sub", "mul"))
    __truediv__, __rtruediv__ = _arithmetic("div"), _arithmetic("div", True)

    def __bool__(self) -> bool:
        raise TypeError("A lanewise function cannot branch.")

    def emit(self, instruction: str, *operands: Any, **options: Any) -> "Part":
        """The result of an instruction of LLVM's. A number among the operands is a constant."""
        values = map(self.operand, operands)
        return Part(
            self.builder, self.lanes, getattr(self.builder, instruction)(*values, **options)
        )

    @property
    def vector(self) -> Any:
        return _VECTORS.elements[_PARTS.index(self.lanes)]

    def operand(self, operand: Any) -> Any:
        match operand:
            case Part():
                return operand.value
            case float():
                return self.vector([operand] * len(self.lanes))
            case int():
                return cgutils.intp_t(operand)
        return operand


def lanewise(function: Function) -> Function:
    """Let loops call a function of lanes, numbers and arrays that has no branch or loop.

    It is run as the loop is compiled, once for each part, and so needs a third of the registers
    or half of them. It gives what its annotation says: nothing, lanes, a tuple of lanes, or as a
    `bool`, whether a comparison holds in any lane.
    """
    said = function.__annotations__["return"]
    several = types.UniTuple(_LANES, len(get_args(said))) if get_args(said) else _LANES
    result = {None: types.none, bool: types.boolean}.get(said, several)
    calls.define(function, lambda *kinds: result, functools.partial(_generate, function))
    return function


def _generate(function: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    split = [_split(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]
    results = [
        function(*(Part(builder, lanes, value) for value in own))
        for lanes, *own in zip(_PARTS, *split, strict=True)
    ]
    match signature.return_type:
        case types.NoneType():
            return context.get_dummy_value()
        case types.Boolean():
            return _any_lane(builder, [part.value for part in results])
        case types.UniTuple():
            joined = [_joined(builder, parts) for parts in zip(*results, strict=True)]
            return cgutils.pack_array(builder, joined)
    return _joined(builder, results)


def _split(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """An argument's value in each part. A float stands in every lane."""
    if kind == _LANES:
        return [builder.extract_value(value, i) for i in range(len(_PARTS))]
    if isinstance(kind, types.Array):
        return [context.data_model_manager[kind].get(builder, value, "data")] * len(_PARTS)
    if isinstance(kind, types.Integer):
        return [context.cast(builder, value, kind, types.intp)] * len(_PARTS)
    value = context.cast(builder, value, kind, types.float64)
    one = builder.insert_element(_VECTORS.elements[0](ir.Undefined), value, cgutils.int32_t(0))
    firsts = (ir.VectorType(cgutils.int32_t, len(part))(None) for part in _PARTS)
    return [builder.shuffle_vector(one, one, first) for first in firsts]


def _joined(builder: Any, parts: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [part.value for part in parts])


def _any_lane(builder: Any, found: list[Any]) -> Any:
    # In one vector, as LLVM would otherwise branch on each part.
    first, *others = found
    size = first.type.count
    for other in others:
        again = ir.VectorType(cgutils.int32_t, size)([i % other.type.count for i in range(size)])
        first = builder.or_(first, builder.shuffle_vector(other, other, again))
    return cgutils.is_not_null(builder, builder.bitcast(first, ir.IntType(size)))


for _operator in (operator.add, operator.sub, operator.mul, operator.truediv):
    type_callable(_operator)(lambda context: lambda a, b: _LANES if _LANES in (a, b) else None)
    for _pair in [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]:
        lower_builtin(_operator, *_pair)(functools.partial(_generate, _operator))
