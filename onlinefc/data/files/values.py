"""The columns that do not tell the time, as floats or as text."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools
from onlinefc.data.files.cells.contents import Cells
from onlinefc.data.files.file_options import FileOptions, find_columns, label_columns
from onlinefc.data.files.numbers import convert, mark_shown
from onlinefc.data.files.units import check_names_keep_units, held_units
from onlinefc.data.files.vocabulary import tidy

logger = logging.getLogger("onlinefc")

_MOST_TRIED = 1000


class Values(NamedTuple):
    columns: dict[str, Any]  # arrays of floats or of text
    decimal: str | None  # the mark that they showed
    units: dict[str, str]  # those of earlier files too


def read_values(
    cells: Cells, left_out: frozenset[str], kept: Bools, options: FileOptions, label: str
) -> Values:
    """Every column but those left out, in the rows that are kept."""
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
    shown = _mark_shown(cells, [name for name in present if name not in text])
    is_misread = not marks.given and None not in (shown, cells.decimal) and shown != cells.decimal
    marks = replace(marks, shown=shown, digits={}) if shown else marks
    columns: dict[str, Any] = {}
    beside = {}
    for name, column in present.items():
        kind = column.dtype.kind
        is_typed = kind != "O" or not cells.separator
        if kind == "S" or (name in text and is_typed) or (kind == "f" and is_misread):
            column = cells.as_text([name])[name][kept] if cells.as_text else column
        if name not in text and column.dtype.kind in "iufb":
            columns[name] = column.to_numpy(dtype=float, na_value=np.nan)
        elif name not in text and (
            found := convert(name, column, marks, force=name in numeric, mixed=name in stacked)
        ):
            columns[name], shown = found.values, shown or found.mark
            if found.units is not None:
                beside[name] = found.units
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
    check_names_keep_units(columns, options.remembered.get("numbers", ()))
    before = options.remembered.get("units", {})
    return Values(columns, shown, held_units(cells, columns, beside, names, before))


def _mark_shown(cells: Cells, names: list[str]) -> str | None:
    """The decimal mark that the text of these columns shows: in the first rows, or further down."""
    if cells.separator and (mark := mark_shown(c for n in names for c in cells.sample[n][:20])):
        return mark
    columns = [cells.columns[name] for name in names if cells.columns[name].dtype.kind == "O"]
    distinct = (pd.unique(column.to_numpy())[:_MOST_TRIED] for column in columns)
    return mark_shown(cell for found in distinct for cell in found if isinstance(cell, str))
