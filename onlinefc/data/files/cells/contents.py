"""The cells of a table, whatever kind of file held them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from onlinefc.data.files.cells.header import Header, Row
from onlinefc.data.files.numbers import Marks
from onlinefc.data.files.vocabulary import tidy
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import name_of

HEAD_ROWS = 300
_MOST_COLUMNS = 20_000
_SAMPLE_CELLS = 4000


@dataclass(frozen=True)
class Cells:
    """A table before its times are read. A column holds numbers, times or text."""

    columns: dict[str, pd.Series]
    sample: dict[str, list[str]]  # the first rows, as text
    length: int
    marks: Marks
    first_line: int = 1
    separator: str | None = None  # None where the file holds numbers as such
    decimal: str | None = None  # the mark with which text was parsed into columns of numbers
    preamble: list[Row] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)  # from a row below the names
    surplus: list[str] = field(default_factory=list)  # columns past the end of the header
    as_text: Callable[[list[str]], pd.DataFrame] | None = None  # reads columns again, as written
    rows_per_line: int = 1
    zone: str | None = None  # of times that the file holds as such

    def line(self, row: int | np.integer) -> int:
        return self.first_line + int(row) // self.rows_per_line


def cells_of(frame: pd.DataFrame, decimal: str | None) -> Cells:
    """The cells of a table whose columns have types. `decimal` is the mark in its text."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "M":  # an Arrow type keeps its zone out of sight
            column = pd.Series(pd.DatetimeIndex(column))
        elif column.dtype.kind not in "iufb":
            column = column.astype(object).map(str, na_action="ignore").astype(object)
        columns[tidy(name)] = column
    sample = {
        name: ["" if pd.isna(cell) else str(cell) for cell in column.iloc[:200]]
        for name, column in columns.items()
    }
    zones = [zone for column in columns.values() if (zone := getattr(column.dtype, "tz", None))]
    marks = Marks(decimal, None, ".")
    return Cells(columns, sample, len(frame), marks, zone=name_of(zones[0]) if zones else None)


def check_width(width: int) -> None:
    if width > _MOST_COLUMNS:
        raise OnlinefcError(
            f"The table has more than {_MOST_COLUMNS:,} columns, which is the limit. "
            "Give each time a row of its own."
        )


def sample_of(header: Header, body: list[Row], width: int) -> dict[str, list[str]]:
    """The first cells of each column, under its name in the header or else its number."""
    names = [*header.names, *[""] * (width - len(header.names))]
    body = [row + [""] * (width - len(row)) for row in body[: max(20, _SAMPLE_CELLS // width)]]
    return {
        name or f"column{place + 1}": [row[place] for row in body]
        for place, name in enumerate(names)
    }


def unused_columns(header: Header, columns: dict[str, pd.Series]) -> list[str]:
    """The columns with neither a name nor a value."""
    return [name for name in columns if name not in header.names and columns[name].isna().all()]


def table_too_far_down(rows: int) -> OnlinefcError:
    return OnlinefcError(
        f"The first {rows} rows hold no time with a reading. Remove what stands above the table."
    )
