"""The types of calls, each found once.

numba searches all its overloads for each operator, in every round of inference and again when
lowering. It also compiles `min`, `max`, `int` and `np.empty` as functions, for each set of types.
"""

import functools
import operator
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
from numba import TypingError, types
from numba.core import cgutils, typing
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin, models, register_model

_CACHE_LINE = 64


class _Function(types.Function):  # type: ignore[misc]
    """A function whose signatures are remembered."""

    def get_call_type(self, context: Any, kinds: Any, keywords: Any) -> Any:
        if keywords or any(isinstance(kind, types.BaseTuple) for kind in kinds[:1]):
            return super().get_call_type(context, kinds, keywords)  # an index's value may matter
        return _signature(self, tuple(map(types.unliteral, kinds)))


register_model(_Function)(models.OpaqueModel)


@functools.cache
def _signature(function: _Function, kinds: Any) -> Any:
    # An `@overload` is slow even to refuse, and most operators need none.
    plain = [each for each in function.templates if not hasattr(each, "_overload_func")]
    if 0 < len(plain) < len(function.templates):
        with suppress(TypingError):
            signature = (first := types.Function(plain)).get_call_type(CONTEXT, kinds, {})
            function._impl_keys[signature.args] = first.get_impl_key(signature)
            return signature
    return types.Function.get_call_type(function, CONTEXT, kinds, {})


class _Context(typing.Context):  # type: ignore[misc]
    """numba's own typing context, but for the types of functions."""

    def __init__(self) -> None:
        self.__dict__ = cpu_target.typing_context.__dict__

    def resolve_value_type(self, value: Any) -> Any:
        if id(value) in _DEFINED:
            return _DEFINED[id(value)]
        kind = super().resolve_value_type(value)
        return _remembering(kind) if type(kind) is types.Function else kind


CONTEXT = _Context()
_DEFINED: dict[int, _Function] = {}
_remembering = functools.cache(lambda kind: _Function(kind.templates))


def define(function: Any, result_of: Callable[..., Any], generate: Callable[..., Any]) -> None:
    """Give the type of a call's result, from those of its positional arguments, and its code."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, keywords: Any) -> Any:
            return None if keywords else result_of(*kinds)(*kinds)

        def get_impl_key(self, signature: Any) -> Any:
            return generate

    lower_builtin(generate, types.VarArg(types.Any))(generate)
    _DEFINED[id(function)] = _Function(Template)


def _choice(compare: Any) -> Callable[..., Any]:
    """As in Python, the first value stands unless a later one beats it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = signature.return_type
        beats = context.get_function(compare, types.boolean(common, common))
        pairs = zip(values, signature.args, strict=True)
        best, *others = (context.cast(builder, value, kind, common) for value, kind in pairs)
        for other in others:
            best = builder.select(beats(builder, (other, best)), other, best)
        return best

    return generate


def _common(first: Any, second: Any, *others: Any) -> Any:
    return CONTEXT.unify_types(first, second, *others)


def _cast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.cast(builder, *values, *signature.args, signature.return_type)


def _empty_array(shape: Any, dtype: Any = types.float64) -> Any:
    axes = len(shape) if isinstance(shape, types.BaseTuple) else 1
    return types.Array(getattr(dtype, "dtype", dtype), axes, "C")


def _allocate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`np.empty`, at the start of a line of the processor's cache."""
    kind, given = signature.return_type, signature.args[0]
    is_tuple = isinstance(given, types.BaseTuple)
    sizes = cgutils.unpack_tuple(builder, values[0]) if is_tuple else values[:1]
    pairs = zip(sizes, given if is_tuple else [given], strict=True)
    shape = [context.cast(builder, size, own, types.intp) for size, own in pairs]
    item = context.get_constant(
        types.intp, context.get_abi_sizeof(context.get_data_type(kind.dtype))
    )
    total, *strides = [*accumulate(shape[::-1], builder.mul, initial=item)][::-1]
    memory = context.nrt.meminfo_alloc_aligned(builder, total, _CACHE_LINE)
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=item, meminfo=memory
    )
    return array._getvalue()


define(np.empty, _empty_array, _allocate)
define(min, _common, _choice(operator.lt))
define(max, _common, _choice(operator.gt))
define(int, lambda kind: kind if isinstance(kind, types.Integer) else types.intp, _cast)
