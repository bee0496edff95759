"""Operators and functions that work value by value. Missing in gives missing out."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.expressions.tree import Call, Node, Operation

Function = Callable[..., Floats]


def _logical(test: Callable[..., Any]) -> Function:
    return lambda *operands: np.where(np.isnan(sum(operands)), np.nan, test(*operands))


def _if_else(test: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))


OPERATORS: dict[tuple[str, int], Function] = {
    ("+", 1): np.positive,
    ("-", 1): np.negative,
    ("not", 1): _logical(np.logical_not),
    ("+", 2): np.add,
    ("-", 2): np.subtract,
    ("*", 2): np.multiply,
    ("%**%", 2): np.multiply,
    ("/", 2): np.divide,
    ("^", 2): lambda base, power: np.where(np.isnan(base + power), np.nan, base**power),
    ("%%", 2): np.mod,
    ("%/%", 2): np.floor_divide,
    ("<", 2): _logical(np.less),
    ("<=", 2): _logical(np.less_equal),
    (">", 2): _logical(np.greater),
    (">=", 2): _logical(np.greater_equal),
    ("==", 2): _logical(np.equal),
    ("!=", 2): _logical(np.not_equal),
    ("and", 2): _logical(np.logical_and),
    ("or", 2): _logical(np.logical_or),
}
# With the number of operands; None is two or more.
FUNCTIONS: dict[str, tuple[Function, int | None]] = {
    "abs": (np.abs, 1),
    "sign": (np.sign, 1),
    "floor": (np.floor, 1),
    "ceiling": (np.ceil, 1),
    "round": (np.rint, 1),
    "log": (np.log, 1),
    "log10": (np.log10, 1),
    "log1p": (np.log1p, 1),
    "exp": (np.exp, 1),
    "sqrt": (np.sqrt, 1),
    "sin": (np.sin, 1),
    "cos": (np.cos, 1),
    "tanh": (np.tanh, 1),
    "as.numeric": (np.positive, 1),
    "I": (np.positive, 1),
    "pmin": (lambda *operands: reduce(np.minimum, operands), None),
    "pmax": (lambda *operands: reduce(np.maximum, operands), None),
    "ifelse": (_if_else, 3),
}


def function_of(node: Node) -> Function | None:
    """The function that this node applies to its children, if it is one of these."""
    if isinstance(node, Operation):
        return OPERATORS.get((node.operator, len(node.operands)))
    if not isinstance(node, Call) or node.name not in FUNCTIONS:
        return None
    function, count = FUNCTIONS[node.name]
    if count is None:
        # Any other name is allowed, as in R, and makes the number a parameter.
        if "na.rm" in dict(node.keywords):
            raise node.error("Leave out na.rm: a missing value always gives a missing result.")
        if len(node.children) < 2:
            raise node.error(f"{node.name} takes 2 or more arguments.")
    elif node.keywords or len(node.arguments) != count:
        raise node.error(f"{node.name} takes {count} unnamed argument{'s' * (count > 1)}.")
    return function
