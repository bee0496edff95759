"""A forecast variable, block by block: at each row, the newest forecast for each horizon."""

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.records import Records
from onlinefc.data.screening import Rejected, screened
from onlinefc.data.table import Table
from onlinefc.engine.readings.newest_forecast import ADD, AVERAGE, SAMPLE, newest_forecasts
from onlinefc.timebase.durations import DAY

_NO_INTS, _NO_FLOATS = np.empty(0, np.int64), np.empty(0)


class ForecastVariable:
    def __init__(self, name: str, columns: dict[int, int], layout: Layout, horizons: Ints) -> None:
        self.name = name
        self._layout = layout
        self._horizons = horizons
        self._delay = layout.delay.get(name, 0)
        is_daily = layout.grid.step == DAY
        gathered = ADD if name in layout.sums else AVERAGE
        self._finer = gathered if layout.resampled or is_daily else SAMPLE
        # A date, or a time that the measured column has too, must mean the same interval in both.
        same_stamps = not layout.resampled and (is_daily or name in layout.known_ahead)
        self._shift = int(layout.stamped == "start" and same_stamps)
        self._columns = np.array(list(columns.values()), dtype=np.int64)
        self._leads = np.array(list(columns), dtype=np.int64) - self._delay
        self._reach = int(max(horizons[-1], self._leads.max(initial=0)))
        lane_of = {lead: lane for lane, lead in enumerate(self._leads.tolist())}
        self.absent = [k + self._delay for k in horizons.tolist() if k not in lane_of]
        """The horizons that have no column."""
        self._lanes = [] if self.absent else [lane_of[k] for k in horizons.tolist()]

    def read(
        self, records: Records, start: int, rows: int, state: State
    ) -> tuple[Floats, State, list[Rejected]]:
        """(rows, horizons), the state for the next block, and the values set aside."""
        columns, screen, is_complete, rejected = screened(
            records.table, self._columns, start - self._delay, rows, state.get("columns")
        )
        after = {**state, "columns": screen}
        run_rows, issued, positions, values = _NO_INTS, _NO_INTS, _NO_FLOATS, _NO_FLOATS
        old = state.get("latest", _NO_FLOATS)
        size = max(rows + self._reach, len(old))
        if self.name in records.runs.names:
            run_rows, issued, positions, values = self._points(
                records, start, rows, after, rejected
            )
            size = max(size, int(positions.max(initial=0)) + 3)
        latest = np.full(size, np.nan)
        latest[: len(old)] = old
        # With no gap to fill, only the last rows need be written out, for the next block's sake.
        direct = is_complete and not self.absent and not len(issued)
        skip = max(0, rows - self._reach) if direct else 0
        out = np.empty((rows - skip, len(self._horizons)))
        newest_forecasts(
            *(columns[skip:], self._leads, run_rows, issued, positions, values),
            self._finer,
            self._shift,
            *(latest[skip:], self._horizons, out),
        )
        if direct:
            out = columns if len(self._lanes) == len(self._leads) else columns.take(self._lanes, 1)
        return out, {**after, "latest": latest[rows:].copy()}, rejected

    def _points(
        self, records: Records, start: int, rows: int, state: State, rejected: list[Rejected]
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """The screened points of the runs that these rows are the first to see."""
        grid, runs = self._layout.grid, records.runs
        edges = grid.times(np.array([start, start + rows]) - 1 - self._delay)
        low, high = np.searchsorted(runs.issued, edges, side="right").tolist()
        runs = runs.where(slice(low if start else 0, high))
        run_rows = runs.rows(grid)
        raw = Table(0, (self.name,), runs.values[[runs.names.index(self.name)]])
        points = screened(raw, np.zeros(1, np.int64), 0, raw.stop, state.get("runs"))
        state["runs"] = points.state
        values = points.values[:, 0]
        for item in points.rejected:
            values[item.row] = np.inf
            rejected.append(item._replace(row=int(run_rows[item.row])))
        positions = grid.positions(runs.valid) - start
        return run_rows + self._delay - start, runs.issued, positions, values


def densified(layout: Layout, records: Records, name: str) -> dict[str, Floats]:
    """A variable that has runs, as a column for each horizon that they reach."""
    runs, table = records.runs, records.table
    columns = forecast_columns(table.names).get(name, {})
    reach = (layout.grid.positions(runs.valid) - runs.rows(layout.grid)).max(initial=1)
    horizons = np.arange(1, max([int(reach), *columns]) + 1)
    values = ForecastVariable(name, columns, layout, horizons).read(records, 0, table.stop, {})[0]
    return {f"{name}.k{k}": column for k, column in zip(horizons, values.T, strict=True)}
