"""The columns that do not tell the time, as floats or as text."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools
from onlinefc.data.files.cells.delimited import Cells
from onlinefc.data.files.numbers import convert, mark_shown
from onlinefc.data.files.options import Options, find_columns, label_columns
from onlinefc.data.files.vocabulary import tidy

logger = logging.getLogger("onlinefc")


def read_values(
    cells: Cells, left_out: frozenset[str], kept: Bools, options: Options, label: str
) -> tuple[dict[str, Any], str | None]:
    """Every other column as floats or as text, and the decimal mark that they showed."""
    stacked = find_columns(options.stacked, cells.columns)
    names = label_columns(options, cells.columns)
    numeric = {*stacked[1:], *options.remembered.get("numbers", ())}
    text = {*names, *options.remembered.get("text", ())} - (numeric - set(names))
    present = {
        name: column if kept.all() else column[kept]
        for name, column in cells.columns.items()
        if name not in left_out
    }
    marks = cells.marks
    shown = mark_shown(cell for name in present.keys() - text for cell in cells.sample[name][:20])
    marks = replace(marks, shown=shown or marks.shown)
    columns: dict[str, Any] = {}
    for name, column in present.items():
        if column.dtype.kind == "S" or (name in text and column.dtype.kind != "O"):
            column = cells.as_text([name])[name][kept] if cells.as_text else column
        if name not in text and column.dtype.kind in "iufb":
            columns[name] = column.to_numpy(dtype=float, na_value=np.nan)
        elif name not in text and (
            found := convert(name, column, marks, force=name in numeric, mixed=name in stacked)
        ):
            columns[name], shown = found.values, shown or found.mark
            if len(found.unreadable):
                first = int(found.unreadable[0])
                logger.warning(
                    "%s: %d cell(s) of %r are not numbers, and count as missing. "
                    "The first is %r, on line %d.",
                    *(label, len(found.unreadable), name, str(column.iloc[first])[:80]),
                    cells.line(np.flatnonzero(kept)[first]),
                )
        else:
            codes, labels = pd.factorize(column)
            columns[name] = np.array([*(tidy(x) or None for x in labels), None], object)[codes]
    return columns, shown
