"""The weights of a table's rows, for weighted least squares."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from onlinefc.arrays import Floats
from onlinefc.errors import OnlinefcError
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.table_reader import TableReader, expression_of
from onlinefc.timebase import Calendar

Weights: TypeAlias = str | ArrayLike


def weights_of(weights: Weights, frame: pd.DataFrame, calendar: Calendar) -> Floats:
    """One for each row of the table; NaN where the weight is missing or zero."""
    if isinstance(weights, str):
        node = expression_of(weights, frame)
        weights = TableReader.fit(frame, None, [node], calendar)[1].series(node)
    if isinstance(weights, pd.Series) and not weights.index.equals(frame.index):
        raise OnlinefcError("The weights must have the table's index.", option="weights")
    values = np.asarray(weights)
    if values.shape != (len(frame),) or values.dtype.kind not in "biuf":
        raise OnlinefcError(
            f"weights is a column, an expression, or a number for each of the {len(frame):,} rows.",
            option="weights",
        )
    if (values < 0).any() or np.isinf(values).any():
        raise OnlinefcError("A weight cannot be negative or infinite.", option="weights")
    return np.where(values > 0, values, np.nan)


def with_weight(rows: CompleteRows, weights: Floats) -> tuple[CompleteRows, Floats]:
    """The complete rows that have a weight, and their weights."""
    has_weight = ~np.isnan(weights)
    kept = has_weight[rows.complete]
    columns = {node: replace(x, values=x.values[:, kept]) for node, x in rows.columns.items()}
    rows = replace(rows, complete=rows.complete & has_weight, columns=columns)
    return rows, weights[rows.complete]
