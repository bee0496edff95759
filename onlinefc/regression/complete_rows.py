"""The values of expressions on a table's complete rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.expressions import Node, title
from onlinefc.transforms import Columns, Context, Kind, pair_names


@dataclass(frozen=True, eq=False)
class CompleteRows:
    """The values of some expressions, on the rows of a table where none is missing."""

    table: pd.DataFrame
    complete: Bools
    columns: Mapping[Node, Columns]
    labels: Mapping[float, str]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        columns: Mapping[Node, Columns],
        context: Context,
        places: Ints | slice,
    ) -> Self:
        """`places` says where the table's rows are among those that were evaluated."""
        columns = {
            node: replace(
                x, values=x.spread(Kind.OBSERVED, context.rows, context.horizons).values[:, places]
            )
            for node, x in columns.items()
        }
        complete = np.ones(len(table), dtype=bool)
        for x in columns.values():
            complete &= np.isfinite(x.values).all(axis=(0, 2))
        if not complete.all():
            columns = {
                node: replace(x, values=x.values[:, complete]) for node, x in columns.items()
            }
        return cls(table, complete, columns, context.labels)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.complete))

    def __getitem__(self, node: Node) -> Floats:
        """An expression's values, as (columns, rows)."""
        return self.columns[node].values[:, :, 0]

    @cached_property
    def dtypes(self) -> dict[str, Any]:
        """The dtype of each of the table's columns."""
        return {str(name): kind for name, kind in self.table.dtypes.items()}

    def names(self, node: Node) -> tuple[str, ...]:
        """What each of an expression's columns is called."""
        parts = self.columns[node].names
        return pair_names([title(node)], parts if len(parts) > 1 else [""])

    def padded(self, values: Floats) -> Floats:
        """Values of the complete rows, among missing ones for the others."""
        padded = np.full((len(self.table), *values.shape[1:]), np.nan)
        padded[self.complete] = values
        return padded

    def series(self, node: Node) -> "pd.Series[Any]":
        """One column, on all the table's rows."""
        if len(self[node]) != 1:
            raise node.error("This must be one column.")
        series = pd.Series(self.padded(self[node][0]), self.table.index, name=title(node))
        if not self.columns[node].is_text:
            return series
        if isinstance(kind := self.dtypes.get(title(node)), pd.CategoricalDtype):
            levels = pd.unique(kind.categories.astype(str).str.strip())
            return series.map(self.labels).astype(pd.CategoricalDtype(levels))
        return series.map(self.labels)

    @property
    def index(self) -> "pd.Index[Any]":
        return self.table.index if self.complete.all() else self.table.index[self.complete]
