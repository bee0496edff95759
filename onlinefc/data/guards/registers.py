"""Columns that take turns, as the day and night registers of a meter do."""

import numpy as np

from onlinefc.arrays import Bools
from onlinefc.data.column_names import marks_revisions
from onlinefc.data.layout import Layout
from onlinefc.data.table import Table
from onlinefc.errors import SeveralSeriesError, spelled

_MOST_OVERLAP = 0.2  # a row that was gathered from finer ones may have both
_LEAST_TURNS, _LEAST_FILLED = 4, 0.2
_SAMPLE = 100  # rows, which rule out most columns


def take_turns(one: Bools, other: Bools) -> bool:
    """Whether two columns, given as where each has a value, seldom have one in the same row."""
    return bool((one & other).sum() <= _MOST_OVERLAP * min(one.sum(), other.sum()))


def check_not_register(output: str, table: Table, layout: Layout) -> None:
    """Refuse an output whose blanks are another's turns, as it would be forecast to count on."""
    is_read = ~np.isnan(table.values[table.names.index(output)])
    if np.count_nonzero(np.diff(is_read)) < _LEAST_TURNS:
        return
    read = np.flatnonzero(is_read)
    sample = np.isnan(table.values[:, read[:: len(read) // _SAMPLE + 1]])
    for column in np.flatnonzero(sample.mean(axis=1) > 0.5):
        name, cells = table.names[column], table.values[column]
        has_value = ~np.isnan(cells)
        instead = has_value & ~is_read
        if (
            take_turns(is_read, has_value)
            and np.count_nonzero(np.diff(instead)) >= _LEAST_TURNS
            and instead.sum() > _LEAST_FILLED * (~is_read).sum()
            # A remark or a flag may stand beside each missing reading.
            and name not in (*layout.text, *layout.read_ahead)
            and not marks_revisions(name, ())
            and not np.isin(cells[has_value], (0, 1)).all()
        ):
            raise SeveralSeriesError(
                f"{output!r} and {name!r} take turns, as a meter's registers do. Add them up with "
                f"{spelled('combine')}, and then forecast the sum, or either part. If {name!r} "
                "is no register, leave it out.",
                option="combine",
                column=name,
            )
