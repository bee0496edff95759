"""Matches a call in a tree to a transform's fields, and back."""

import types
import typing
from collections.abc import Mapping
from dataclasses import MISSING, fields, replace
from functools import cache, lru_cache
from typing import Any

from onlinefc.errors import OnlinefcError, listing, suggestion
from onlinefc.expressions import FUNCTIONS, Call, Constant, ExpressionError, Node, constant, literal
from onlinefc.features import r_syntax
from onlinefc.kernels import KERNELS
from onlinefc.transforms import TRANSFORMS, Transform

_KINDS = {float: "a number", int: "a whole number", bool: "TRUE or FALSE", str: "text in quotes"}
_NO_MATCH = object()


def split_call(call: Call) -> tuple[tuple[Node, ...], dict[str, Node]]:
    """The expressions that a transform is applied to, and its arguments by name."""
    if call.name not in TRANSFORMS:
        raise call.error(f"Unknown function {call.name!r}.{_hint(call)}")
    call = r_syntax.translated(call)
    transform = TRANSFORMS[call.name]
    names = list(_annotations(transform))
    named = dict(call.keywords)
    arguments = call.arguments
    for key in ("x", "X"):
        if key in named and key not in names:
            arguments = (named.pop(key), *arguments)
    count = max(1, len(arguments)) if transform.arity is None else transform.arity
    if len(arguments) < count:
        raise call.error(f"{call.name} needs something to work on.{_example(transform)}")
    for key, value in named.items():
        if key not in names:
            raise value.error(
                f"{call.name} has no argument {key!r}.{suggestion(key, names)} "
                f"It takes: {listing(names)}."
            )
    free = [name for name in names if name not in named]
    if len(arguments) - count > len(free):
        raise call.error(f"{call.name} has too many arguments.{_example(transform)}")
    return arguments[:count], dict(zip(free, arguments[count:], strict=False)) | named


def bind(call: Call) -> tuple[Transform, tuple[Node, ...]]:
    """The transform that a call stands for, and the expressions that make its `x`."""
    operands, arguments = split_call(call)
    kind = TRANSFORMS[r_syntax.translated(call).name]
    for field in fields(kind):
        if field.name not in arguments and field.default is field.default_factory is MISSING:
            raise call.error(f"{call.name} needs the argument {field.name!r}.{_example(kind)}")
    transform = built(kind, call, arguments)
    return transform, operands + transform.operands()


def built(kind: type[Transform], node: Node, arguments: Mapping[str, Node]) -> Transform:
    """A transform with the values of these arguments. An error marks the node."""
    annotations = _annotations(kind)
    values = {name: _value(name, value, annotations[name]) for name, value in arguments.items()}
    try:
        return kind(**values)
    except OnlinefcError as error:
        raise placed(error, node) from None


def unbind(call: Call, old: Transform, new: Transform) -> Call:
    """The call rewritten so that it stands for `new`."""
    operands, arguments = split_call(call)
    for field in fields(new):
        value = getattr(new, field.name)
        if value != getattr(old, field.name):
            arguments.pop(field.name, None)
            if value is not None:
                arguments[field.name] = value if isinstance(value, Node) else literal(value)
    # A tree that a transform takes first reads best with no name.
    first = next(iter(_annotations(type(new))))
    if _annotations(type(new))[first] is Node and new.arity is not None:
        operands = (*operands, arguments.pop(first))
    name = r_syntax.translated(call).name
    return replace(call, name=name, arguments=operands, keywords=tuple(arguments.items()))


def placed(error: OnlinefcError, node: Node) -> OnlinefcError:
    """The error with the node's place marked, unless it marks a place already."""
    return error if isinstance(error, ExpressionError) else node.error(str(error))


@cache
def _annotations(transform: type[Transform]) -> dict[str, Any]:
    hints = typing.get_type_hints(transform)
    return {field.name: hints[field.name] for field in fields(transform)}


def _hint(call: Call) -> str:
    name, known = call.name, sorted([*TRANSFORMS, *FUNCTIONS], key=str.casefold)
    if name in r_syntax.HINTS:
        return r_syntax.HINTS[name]
    if name in KERNELS:
        return f" As an input, a kernel is written kernel({name}(…), rank=16)."
    if call.place.text.startswith(f"{name} (", call.place.start):
        return f"{suggestion(name, known)} Put a column's name with brackets in `backticks`."
    return (
        f"{suggestion(name, known)} Known: {', '.join(known)}. "
        "For a transform of your own, import the module that registers it."
    )


def _example(transform: type[Transform]) -> str:
    return f" For example: {transform.example}." if transform.example else ""


def _value(name: str, node: Node, annotation: Any) -> object:
    if annotation is Node:
        return node
    value = _convert(constant(node), annotation)
    if value is _NO_MATCH:
        raise node.error(f"{name} must be {_describe(annotation)}.")
    return value


@lru_cache(maxsize=256)
def _shape(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    origin = typing.get_origin(annotation)
    return types.UnionType if origin is typing.Union else origin, typing.get_args(annotation)


def _convert(value: Constant, annotation: Any) -> object:
    if type(value) is annotation:
        return value
    origin, parts = _shape(annotation)
    if origin is types.UnionType:
        converted = (_convert(value, part) for part in parts)
        return next((item for item in converted if item is not _NO_MATCH), _NO_MATCH)
    if origin is tuple:
        items = tuple(_convert(v, parts[0]) for v in (value if type(value) is tuple else [value]))
        return _NO_MATCH if _NO_MATCH in items else items
    if annotation is int and isinstance(value, float) and value.is_integer():
        return int(value)
    return _NO_MATCH


def _describe(annotation: Any) -> str:
    origin, parts = _shape(annotation)
    if origin is types.UnionType:
        return " or ".join(_describe(part) for part in parts if part is not type(None))
    if origin is tuple:
        return f"{_describe(parts[0])}, or a list of such"
    return _KINDS.get(annotation, str(annotation))
