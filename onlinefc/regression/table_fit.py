"""What the models that are fitted to a table share."""

from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.expressions import Node, title
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.result import Moments, Result
from onlinefc.regression.table_reader import TableLike, TableReader, expression_of


def response_of(node: Node, rows: CompleteRows) -> Floats:
    y: Floats = rows[node][0]
    if len(y) > 2 and not np.ptp(y):
        raise node.error(f"The response {title(node)} is constant, so there is nothing to fit.")
    return y


class TableFit(Result):
    """A fit to a table's rows, which reads new rows as it read those."""

    def __init__(
        self, response: Node, reader: TableReader, rows: CompleteRows, fitted: Floats
    ) -> None:
        y = rows[response][0]
        super().__init__(title(response), rows.index, y, fitted, len(rows.table) - len(y))
        self._reader, self._rows = reader, rows

    @property
    def frame(self) -> pd.DataFrame:
        """The rows that were fitted."""
        return self._rows.table[self._rows.complete]

    def evaluate(self, expression: str, new: TableLike | None = None) -> "pd.Series[Any]":
        """A column or expression as this fit would read it, on its own rows or on new ones."""
        node = expression_of(expression, self._rows.table)
        reader, rows = TableReader.fit(self._rows.table, None, [node], self._reader.calendar)
        if new is None:
            return rows.series(node)[self._rows.complete]
        return reader.read(new).series(node)

    def _read(self, new: TableLike | None) -> CompleteRows:
        return self._rows if new is None else self._reader.read(new)

    def _frame(self, rows: CompleteRows, values: Floats, columns: Any = None) -> pd.DataFrame:
        """Values of the complete rows. New rows that are not complete stay, as missing."""
        if rows is self._rows:
            return pd.DataFrame(values, self._index, columns)
        return pd.DataFrame(rows.padded(values), rows.table.index, columns)

    def _placed(
        self, rows: CompleteRows, mean: Floats, variance: Floats, noise: Floats | float
    ) -> Moments:
        if rows is self._rows:
            return Moments(self._index, np.ones(self.n, dtype=bool), mean, variance, noise)
        return Moments(rows.table.index, rows.complete, mean, variance, noise)
