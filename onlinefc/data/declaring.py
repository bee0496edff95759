"""`exclude`, `rescale` and `closed`, given to a forecaster that is already running."""

from dataclasses import replace

import numpy as np

from onlinefc.data.corrections import corrections_of
from onlinefc.data.inference import check_known
from onlinefc.data.layout import Layout, variable_of
from onlinefc.data.merging import Limits
from onlinefc.data.options import DataOptions
from onlinefc.data.records import Records
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import DAY, closures, from_wall


def declared(
    options: DataOptions, given: Layout | None, layout: Layout, held: Records, limits: Limits
) -> tuple[Layout, Records, int | None]:
    """With more of `exclude`, `rescale` and `closed`; and the first row that they change.

    `given` is the layout of new data, whose values cannot carry all that was declared of them.
    """
    grid = layout.grid
    known = {*layout.columns, *map(variable_of, layout.columns), *(t.name for t in layout.totals)}
    check_known("exclude", options.exclude, sorted(known))
    check_known("rescale", options.rescale, sorted(known.difference(layout.text)))
    corrections = corrections_of(options.exclude, options.rescale, grid.tz)
    closed = closures(options.closed)
    if given is not None:
        closed += given.closed
        corrections += tuple(
            new
            for new in given.corrections
            if new.column in layout.counters and (new.start, new.end) != (None, None)
        )
    corrections = tuple(new for new in dict.fromkeys(corrections) if new not in layout.corrections)
    closed = tuple(new for new in dict.fromkeys(closed) if new not in layout.closed)
    if not (corrections or closed):
        return layout, held, None
    if corrections and held.source is None and not layout.is_plain:
        raise OnlinefcError("This forecaster is a copy of a job's. Declare the stretch in the job.")
    midnights = from_wall(np.array([first for first, _ in closed], np.int64) * DAY, grid.tz)
    rows = [(grid.floor_row(midnight), 0) for midnight in midnights.tolist()] + [
        (0 if new.start is None else grid.floor_row(new.start) + 1, layout.due(new.column))
        for new in corrections
    ]
    oldest = limits.clock - limits.window
    for row, due in rows:
        if max(row, 0) + due < oldest:
            raise OnlinefcError(
                f"A forecaster can change only the rows from {grid.stamp(oldest)} on. For an "
                "earlier stretch or closure, give it to ForecastData and fit again."
            )
    held = replace(held, source=held.raw_rows(layout)) if corrections else held
    layout = replace(
        layout,
        corrections=layout.corrections + corrections,
        closed=tuple(sorted(layout.closed + closed)),
    )
    return layout, held, min(max(row, 0) for row, _ in rows)
