"""Applies an operator or a function to sets of columns."""

from collections.abc import Sequence

import numpy as np

from onlinefc.errors import OnlinefcError
from onlinefc.expressions import Function
from onlinefc.transforms import Columns, Context, Kind, common_kind, pair_names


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
