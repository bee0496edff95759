"""Unfolds a table with a row for each day and a column for each time of day."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from onlinefc.data.files.delimited import Cells
from onlinefc.data.files.options import Options, label_columns
from onlinefc.data.files.spelling import is_stamp

_CLOCK = re.compile(r"\d\d?:\d\d(?::00)?(?: ?[AP]M)?(?: ?[-–] ?\d\d?:\d\d)?(?P<again>\.\d)?")
_LEAST_TIMES = 4


def unfolded(cells: Cells, options: Options) -> Cells:
    """The table with a row for each reading, in a column "value". Any other is left as it is."""
    matches = {name: match for name in cells.columns if (match := _CLOCK.fullmatch(name))}
    if len(matches) < _LEAST_TIMES or cells.as_text is None:
        return cells
    dates = [name for name, sample in cells.sample.items() if any(map(is_stamp, sample[:3]))]
    if len(dates) != 1:
        return cells
    clocks = [name.removesuffix(match["again"] or "") for name, match in matches.items()]
    if clocks[-1].strip("0:") == "" or clocks[-1] == "12:00 AM":
        clocks[-1] = "24:00"
    keys = [*dates, *label_columns(options, cells.columns)]
    text = cells.as_text([*keys, *matches])
    arrays = {name: np.repeat(text[name].to_numpy(), len(clocks)) for name in keys}
    arrays["time of day"] = np.tile(np.array(clocks, dtype=object), cells.length)
    arrays["value"] = text[list(matches)].to_numpy().ravel()
    arrays["time of day"][pd.isna(arrays[dates[0]])] = None
    columns = {name: pd.Series(values, dtype=object) for name, values in arrays.items()}
    return replace(
        cells,
        columns=columns,
        sample={name: column.iloc[:200].fillna("").tolist() for name, column in columns.items()},
        length=cells.length * len(clocks),
        rows_per_line=len(clocks),
        surplus=[],
        as_text=None,
    )
