"""Arguments that do not depend on the data: their values, and their trees."""

import math
from typing import TypeAlias

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.expressions.functions import function_of
from onlinefc.expressions.tokens import RESERVED
from onlinefc.expressions.tree import Call, Name, Node, Number, Operation, Reserved, Text, Vector

Constant: TypeAlias = "float | bool | str | tuple[Constant, ...] | None"

MAX_RANGE, MAX_LIST = 10_000, 100_000
# These mean a value only where one must stand, so a column may well be named T.
_WORDS: dict[str, Constant] = {
    **dict.fromkeys(["True", "true", "T"], True),
    **dict.fromkeys(["False", "false", "F"], False),
    **dict.fromkeys(["NULL", "NA", "None"], None),
}
_SEQ_ARGUMENTS = ("from", "to", "by", "length.out")


def constant(node: Node) -> Constant:
    """The value of an argument. Lists are flattened, and take part in arithmetic, as in R.

    >>> from onlinefc.expressions import parse
    >>> constant(parse("c(0:2, 24 * c(1, 2) - 1)"))
    (0.0, 1.0, 2.0, 23.0, 47.0)
    """
    match node:
        case Number(value) | Text(value):
            return value
        case Operation("-", (Number(value),)):  # frozen lists hold many, and NumPy is slow on one
            return -value
        case Reserved(word):
            return RESERVED[word]
        case Name(name) if name in _WORDS:
            return _WORDS[name]
        case Vector(items):
            values: list[Constant] = []
            for item in map(constant, items):
                values += item if isinstance(item, tuple) else [item]
                if len(values) > MAX_LIST:
                    raise node.error(f"A list may hold at most {MAX_LIST:,} values.")
            return tuple(values)
    numbers = _calculated(node)
    return tuple(numbers.tolist()) if numbers.ndim else float(numbers)


def literal(value: Constant) -> Node:
    """The tree that has this value."""
    if isinstance(value, tuple):
        return Vector(tuple(map(literal, value)))
    if isinstance(value, str):
        return Text(value)
    if value is None:
        return Name("NULL")
    if isinstance(value, bool):
        return Reserved(str(value).upper())
    size = Number(abs(float(value)))
    return Operation("-", (size,)) if value < 0 else size


def _calculated(node: Node) -> Floats:
    match node:
        case Operation(":", (first, last)):
            return _sequence(node, {"from": _number(first), "to": _number(last)})
        case Call("seq", arguments, keywords):
            free = [name for name in _SEQ_ARGUMENTS if name not in dict(keywords)]
            given = [*zip(free, arguments, strict=False), *keywords]
            return _sequence(node, {name: _number(value) for name, value in given})
    function = function_of(node)
    if function is None:
        raise node.error('Expected a fixed value here, such as 0.9, [1, 2], TRUE or "24h".')
    operands = [_numbers(child) for child in node.children]
    if len({operand.size for operand in operands} - {1}) > 1:
        raise node.error("These lists differ in length.")
    with np.errstate(all="ignore"):
        result = np.asarray(function(*operands))
    if not np.isfinite(result).all():
        raise node.error("This is too large, or not a number.")
    return result


def _numbers(node: Node) -> Floats:
    if isinstance(node, Operation | Call):
        return _calculated(node)
    numbers = np.array(constant(node))
    if numbers.dtype != float:
        raise node.error("Expected a number here.")
    return numbers


def _number(node: Node) -> float:
    numbers = _numbers(node)
    if numbers.size != 1:
        raise node.error("Expected one number here.")
    return numbers.item()


def _sequence(node: Node, given: dict[str, float]) -> Floats:
    """R's `from:to` and `seq`."""
    if not {"from", "to"} <= given.keys() < set(_SEQ_ARGUMENTS):
        raise node.error("Write seq(from, to), with by= or length.out= if you like.")
    first, span = given["from"], given["to"] - given["from"]
    step = given.get("by", math.copysign(1, span))
    if step == 0 or span / step < 0:
        raise node.error("by must lead from the first number to the last.")
    count = given.get("length.out", span / step + 1 + 1e-10)  # so that rounding loses no number
    if not 1 <= count < MAX_RANGE + 1:
        raise node.error(f"A range may hold at least 1 and at most {MAX_RANGE:,} numbers.")
    if "length.out" in given:
        return np.linspace(first, given["to"], math.ceil(count))
    return first + step * np.arange(int(count))
