"""Operators and functions that work value by value. Missing in gives missing out."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError
from onlinefc.transforms import Columns, Context, Kind
from onlinefc.transforms.columns import common_kind, pair_names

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
    "log": (np.log, 1),
    "exp": (np.exp, 1),
    "sqrt": (np.sqrt, 1),
    "sin": (np.sin, 1),
    "cos": (np.cos, 1),
    "pmin": (lambda *operands: reduce(np.minimum, operands), None),
    "pmax": (lambda *operands: reduce(np.maximum, operands), None),
    "ifelse": (_if_else, 3),
}


def combine(function: Function, operands: Sequence[Columns], context: Context) -> Columns:
    """Apply a function to matching columns. A product takes all pairs of columns."""
    kind = common_kind(operands)
    # NumPy repeats a constant or an observed value by itself, with no copy.
    values = [
        x.spread(kind, context.rows, context.horizons).values if x.kind is Kind.AHEAD else x.values
        for x in operands
    ]
    if function is np.multiply:
        names = pair_names(operands[0].names, operands[1].names)
        values = [values[0][:, None], values[1][None]]
    else:
        names = max((x.names for x in operands), key=lambda names: (len(names), names != ("",)))
        if any(len(x.names) not in (1, len(names)) for x in operands):
            counts = " and ".join(str(len(x.names)) for x in operands)
            raise OnlinefcError(f"These have {counts} columns. Only * combines sets of two sizes.")
    with np.errstate(all="ignore"):
        result = function(*values)
    result[np.isinf(result)] = np.nan
    if kind is Kind.CONSTANT and np.isnan(result).any():
        raise OnlinefcError("This is too large, or not a number.")
    return Columns(result.reshape(len(names), *result.shape[-2:]), kind, names)
