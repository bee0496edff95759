"""Brings one variable's values from their own stamps onto the rows of a series."""

from dataclasses import replace

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data.files.counters import counter_use
from onlinefc.data.intake import end_times
from onlinefc.data.layout import Layout
from onlinefc.data.resampling import resample
from onlinefc.data.rows import Rows, last_of_each
from onlinefc.data.runs import Runs
from onlinefc.errors import OnlinefcError
from onlinefc.operations.plan import Plan
from onlinefc.operations.store.readings import TEXT, Variable
from onlinefc.timebase.grid import Grid


def on_grid(variable: Variable, values: Runs, plan: Plan) -> tuple[Ints, Rows]:
    """Ascending row numbers, and the values there. Finer rows are averaged, or added."""
    name, grid, rules = variable.name, plan.grid, plan.rules
    own, rows = plan.own.get(name), Rows(values.issued, values.names, values.values)
    if name in rules.counters:
        return _use(rows, grid, snap=_same_rows(own, grid))
    layout = _layout(variable, plan)
    times, is_regular = _ends(rows.times, layout)
    times, cells, _ = last_of_each(times, rows.values)
    rows = replace(rows, times=times, values=cells)
    if is_regular and _same_rows(own, grid):
        return grid.rows(times), rows
    if own is not None and own.step > grid.step:
        if rows.names != (name,):
            raise OnlinefcError(
                f"The forecasts of {name!r} have a longer step than the output. "
                "Give them as weather runs, or give that step to the job."
            )
        numbers, cells = _spread(rows, own, grid, name in rules.known_ahead or bool(layout.sums))
        return numbers, replace(rows, values=cells * grid.step / own.step if layout.sums else cells)
    if layout.sums and not is_regular:
        layout = replace(layout, source=None)  # which resample refuses, and says why
    return resample(rows, layout)


def last_finished(variable: Variable, plan: Plan) -> int:
    """The last row whose interval the variable's stamps reach the end of."""
    layout = _layout(variable, plan)
    if variable.name in plan.rules.counters:
        layout = replace(layout, stamped="end")
    return plan.row(int(_ends(np.array([variable.last]), layout)[0][0]))


def _layout(variable: Variable, plan: Plan) -> Layout:
    name, rules = variable.name, plan.rules
    return Layout(
        plan.grid,
        (),
        text=(name,) if variable.kind == TEXT else (),
        stamped="start" if (variable.stamped or rules.stamped) == "start" else "end",
        resampled=True,
        source=plan.own.get(name),
        sums=(name,) if name in rules.sums else (),
    )


def _same_rows(own: Grid | None, grid: Grid) -> bool:
    return (
        own is not None
        and (own.step, own.local_days) == (grid.step, grid.local_days)
        and (own.origin - grid.origin) % grid.step == 0
    )


def _ends(times: Ints, layout: Layout) -> tuple[Ints, bool]:
    """Stamps at the end of their interval, and whether all of them are on their own grid."""
    own = layout.source
    if own is None or not len(off := own.misfits(times)):
        return end_times(times, layout), True
    near = ~np.isin(times, off)
    ends = times + own.step * (layout.stamped == "start")
    ends[near] = end_times(times[near], layout)
    return ends, False


def _spread(rows: Rows, own: Grid, grid: Grid, backwards: bool) -> tuple[Ints, Floats]:
    """A value that is observed holds until the next is due, so that no row sees the future.

    One that is known ahead, or a sum, covers the interval that it ends.
    """
    sources = np.ceil(own.positions(rows.times)).astype(np.int64)
    low, high = grid.positions(own.times(np.array([sources[0] - 1, sources[-1] + 1]))).astype(
        np.int64
    )
    numbers = np.arange(low - 1, high + 2, dtype=np.int64)
    wanted = (np.ceil if backwards else np.floor)(own.positions(grid.times(numbers)))
    found = (np.searchsorted(sources, wanted, side="right") - 1).clip(0)
    exists = sources[found] == wanted
    return numbers[exists], rows.values[:, found[exists]]


def _use(rows: Rows, grid: Grid, snap: bool) -> tuple[Ints, Rows]:
    times = rows.times
    if snap and not len(grid.misfits(times)):
        times = grid.times(grid.rows(times))
    first, last = map(int, np.ceil(grid.positions(times[[0, -1]])))
    edges = grid.times(np.arange(first - 1, last + 1, dtype=np.int64))
    use = counter_use(times, rows.values[0], edges)
    return np.arange(first, last + 1), Rows(edges[1:], rows.names[:1], use[None])
