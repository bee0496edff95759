"""Columns on consecutive rows of a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import Floats, Ints, has_gaps
from onlinefc.errors import OnlinefcError

MAX_CELLS = 500_000_000


@dataclass(frozen=True, eq=False)
class Table:
    first: int
    names: tuple[str, ...]
    values: Floats
    """(columns, rows), from the row `first` on. Never changed in place."""

    @classmethod
    def none(cls) -> "Table":
        return cls(0, (), np.empty((0, 0)))

    @classmethod
    def of(cls, rows: Ints, names: tuple[str, ...], values: Floats) -> "Table":
        """From ascending rows with gaps."""
        first, length = int(rows[0]), int(rows[-1] - rows[0]) + 1
        if length == len(rows):
            return cls(first, names, np.ascontiguousarray(values))
        filled = _missing(len(names), length)
        filled[:, rows - first] = values
        return cls(first, names, filled)

    @property
    def stop(self) -> int:
        rows: int = self.values.shape[1]
        return self.first + rows

    def between(self, start: int, stop: int) -> "Table":
        """A copy of these rows, with missing values in any that it does not have."""
        values = _missing(len(self.names), stop - start)
        low, high = max(start, self.first), min(stop, self.stop)
        if low < high:
            values[:, low - start : high - start] = self.values[
                :, low - self.first : high - self.first
            ]
        return Table(start, self.names, values)

    def last_rows(self) -> dict[str, int]:
        """The newest row with a value, for each column that has one."""
        if self.values.size and not has_gaps(self.values[:, -1]):
            return dict.fromkeys(self.names, self.stop - 1)
        present = ~np.isnan(self.values[:, ::-1])
        return {
            name: self.stop - 1 - int(column.argmax())
            for name, column in zip(self.names, present, strict=True)
            if column.any()
        }

    def select(self, names: Sequence[str]) -> "Table":
        return Table(self.first, tuple(names), self.values[[self.names.index(n) for n in names]])


def _missing(columns: int, rows: int) -> Floats:
    if max(1, columns) * rows > MAX_CELLS:
        raise OnlinefcError(
            f"The grid would have {rows:,} rows of {columns} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Check the first and last stamps, or resample with step=."
        )
    return np.full((columns, rows), np.nan)
