"""Keeps a forecaster from doing again to the rows of `to_frame` what was done to make them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data.corrections import corrected
from onlinefc.data.guards import Held
from onlinefc.data.layout import Layout, variable_of
from onlinefc.data.observing import as_frame
from onlinefc.data.rows import Rows
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import calendar_of, describe, on_own_clock

_KEY = "onlinefc.prepared"


def note_preparation(frame: pd.DataFrame, layout: Layout) -> None:
    """Only plain values go in, as pandas saves `attrs` as JSON in a Parquet file."""
    done = {
        "starts": _stamped_at_start(layout.columns, layout),
        "counters": list(layout.counters),
        "step": layout.grid.step * layout.resampled,
        "rescaled": [list(stretch) for stretch in layout.corrections if stretch.factor],
    }
    if any(done.values()):
        frame.attrs[_KEY] = done


def raw_again(
    rows: Rows, table: "pd.DataFrame | pd.Series[Any]", layout: Layout, held: Held
) -> Rows:
    """A table's rows, less the preparation that both it has had and the layout would give."""
    if (done := table.attrs.get(_KEY)) is None or not len(rows.times):
        return rows
    grid, names = layout.grid, [name for name in rows.names if name in layout.columns]
    starts = set(_stamped_at_start(names, layout)).intersection(done["starts"])
    if counters := sorted(set(rows.names).intersection(layout.counters, done["counters"])):
        raise _not_raw(f"{counters[0]!r} holds the counter's rises and not its readings")
    if layout.resampled and done["step"] == grid.step:
        before = grid.time(grid.floor_row(int(rows.times[0])) - 1)
        among = held.rows(before + 1, int(rows.times[-1])).times
        is_summed = not set(layout.sums).isdisjoint(rows.names)
        if starts or is_summed or not np.isin(among, rows.times).all():
            raise _not_raw(f"they are gathered to a row every {describe(grid.step)} already")
    if 0 < len(starts) < len(names):
        raise _not_raw(f"{min(starts)!r} is stamped at its end, and no longer at its start")
    undoing = [
        stretch._replace(factor=1 / stretch.factor)
        for stretch in layout.corrections
        if stretch.factor and list(stretch) in done["rescaled"]
    ]
    if starts and layout.days_back and not calendar_of(on_own_clock(as_frame(table))).days_back:
        rows = rows.moved(grid, 1)  # the user has moved them back to the start of their days
    return corrected(rows, undoing).moved(grid, -1 if starts else 0)


def _stamped_at_start(columns: Iterable[str], layout: Layout) -> list[str]:
    return [name for name in columns if layout.feed(variable_of(name)).stamped == "start"]


def _not_raw(cause: str) -> OnlinefcError:
    return OnlinefcError(
        f"These rows come from to_frame(), so {cause}. Give the forecaster the ForecastData "
        "itself, or a part of it such as data.between(start), or the raw rows."
    )
