"""A set of columns, held in the smallest shape that its kind allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.errors import OnlinefcError

MAX_COLUMNS = 1000


class Kind(Enum):
    """What the rows and lanes of `Columns.values` are."""

    CONSTANT = "one row and one lane"
    OBSERVED = "a row for each issue time, and one lane"
    AHEAD = "a row for each target time, so more by the longest horizon, and one lane"
    BY_HORIZON = "a row for each issue time, and a lane for each horizon"

    __hash__ = object.__hash__  # Enum's own is written in Python


@dataclass(frozen=True, eq=False)
class Columns:
    """Values as (columns, rows, lanes), with NaN for missing. Never changed in place."""

    values: Floats
    kind: Kind
    names: tuple[str, ...] = ("",)
    is_text: bool = False

    @classmethod
    def of(cls, series: Floats, kind: Kind, is_text: bool = False) -> "Columns":
        """One column, from an array of rows, or of rows and lanes."""
        values = series[None, :, None] if series.ndim == 1 else series[None]
        return cls(values, kind, is_text=is_text)

    @property
    def packed(self) -> Floats:
        """The values in the one memory layout that loops are compiled for."""
        flags = self.values.flags
        return self.values if flags.c_contiguous and flags.writeable else self.values.copy()

    def with_values(self, values: Floats, parts: Sequence[str] = ("",)) -> "Columns":
        """Columns of the same kind, where each column here has become one for each of `parts`."""
        return Columns(values, self.kind, pair_names(self.names, parts))

    def rows(self, start: int, stop: int | None) -> "Columns":
        return Columns(self.values[:, start:stop], self.kind, self.names, self.is_text)

    def part(self, first: int, stop: int, reach: int) -> "Columns":
        """What these issue rows need, for horizons up to `reach`."""
        if self.kind is Kind.CONSTANT:
            return self
        return self.rows(first, stop + reach if self.kind is Kind.AHEAD else stop)

    def spread(self, kind: Kind, rows: int, horizons: Ints) -> "Columns":
        """The same values laid out as a more general kind, for `rows` issue times."""
        if kind is self.kind:
            return self
        if self.kind is Kind.AHEAD:
            values = self.values[:, :, 0].take(np.arange(rows)[:, None] + horizons, axis=1)
        else:
            length = rows + int(horizons[-1]) if kind is Kind.AHEAD else rows
            lanes = len(horizons) if kind is Kind.BY_HORIZON else 1
            values = np.broadcast_to(self.values, (len(self.names), length, lanes))
        return Columns(values, kind, self.names, self.is_text)


def common_kind(operands: Sequence[Columns]) -> Kind:
    """The smallest kind that can hold all the operands."""
    kind = Kind.CONSTANT
    for x in operands:
        if x.kind is not kind and x.kind is not Kind.CONSTANT:
            kind = x.kind if kind is Kind.CONSTANT else Kind.BY_HORIZON
    return kind


def pair_names(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """The names of all pairs, with the first index slowest."""
    check_width(len(first) * len(second))
    if first == ("",):
        return tuple(second)
    return tuple(f"{a}.{b}" if a and b else a or b for a in first for b in second)


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise OnlinefcError(f"This makes {count:,} columns, and the limit is {MAX_COLUMNS:,}.")
