"""Arguments that do not depend on the data: their values, and their trees."""

import math
import operator
from collections.abc import Callable
from typing import TypeAlias

from onlinefc.expressions.tree import Call, Name, Node, Number, Operation, Text, Vector

Constant: TypeAlias = "float | bool | str | tuple[Constant, ...] | None"

MAX_RANGE = 10_000
WORDS: dict[str, Constant] = {
    "pi": math.pi,
    **dict.fromkeys(["TRUE", "True", "true", "T"], True),
    **dict.fromkeys(["FALSE", "False", "false", "F"], False),
    **dict.fromkeys(["NULL", "NA", "None"], None),
}
_ARITHMETIC: dict[tuple[str, int], Callable[..., float]] = {
    ("+", 1): operator.pos,
    ("-", 1): operator.neg,
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): operator.truediv,
    ("%%", 2): operator.mod,
    ("^", 2): math.pow,
    ("exp", 1): math.exp,
    ("log", 1): math.log,
    ("sqrt", 1): math.sqrt,
}


def constant(node: Node) -> Constant:
    """The value of an argument. Lists are flattened, as in R.

    >>> from onlinefc.expressions import parse
    >>> constant(parse("c(0:2, 24 - 1)"))
    (0.0, 1.0, 2.0, 23.0)
    """
    match node:
        case Number(value) | Text(value):
            return value
        case Name(name) if name in WORDS:
            return WORDS[name]
        case Vector(items):
            values = map(constant, items)
            return tuple(v for value in values for v in _as_tuple(value))
        case Operation(":", (left, right)):
            first, last = _number(left), _number(right)
            if abs(last - first) >= MAX_RANGE:
                raise node.error(f"A range may hold at most {MAX_RANGE:,} numbers.")
            sign = 1 if last >= first else -1
            return tuple(first + sign * i for i in range(int(abs(last - first)) + 1))
        case Operation(name, operands) | Call(name, operands, ()):
            if function := _ARITHMETIC.get((name, len(operands))):
                return _calculate(node, function, [_number(operand) for operand in operands])
    raise node.error('Expected a fixed value here, such as 0.9, [1, 2], TRUE or "24h".')


def literal(value: Constant) -> Node:
    """The tree that has this value."""
    if isinstance(value, tuple):
        return Vector(tuple(map(literal, value)))
    if isinstance(value, str):
        return Text(value)
    if value is None or isinstance(value, bool):
        return Name({None: "NULL", True: "TRUE", False: "FALSE"}[value])
    size = Number(abs(float(value)))
    return Operation("-", (size,)) if value < 0 else size


def _as_tuple(value: Constant) -> tuple[Constant, ...]:
    return value if isinstance(value, tuple) else (value,)


def _number(node: Node) -> float:
    value = constant(node)
    if not isinstance(value, float):
        raise node.error("Expected one number here.")
    return value


def _calculate(node: Node, function: Callable[..., float], operands: list[float]) -> float:
    try:
        result = function(*operands)
    except (ArithmeticError, ValueError):
        result = math.nan
    if not math.isfinite(result):
        raise node.error("This is too large, or not a number.")
    return result
