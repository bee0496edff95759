"""A forecast variable, block by block: at each row, the newest forecast for each horizon."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.data.layout import Layout, forecast_columns
from onlinefc.data.records import Records
from onlinefc.data.runs import Runs
from onlinefc.data.screening import FORESEEN, Reason, Rejected, Screen, Screened, Span
from onlinefc.engine.readings.newest_forecast import ADD, AVERAGE, SAMPLE, newest_forecasts
from onlinefc.timebase import DAY, Grid


class _Points(NamedTuple):
    """Where the points of some runs stand in a block."""

    issued: Ints
    rows: Ints
    """The first that may use each."""
    positions: Floats
    """Of their valid times, in rows with fractions."""
    reach: int
    """The rows that it takes to hold them."""


_NO_FLOATS = np.empty(0)
_NO_POINTS = _Points(np.empty(0, np.int64), np.empty(0, np.int64), _NO_FLOATS, 0)
_FEW_POINTS = 2048


class ForecastVariable:
    def __init__(
        self, name: str, columns: Mapping[int, int], layout: Layout, horizons: Ints
    ) -> None:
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
        positions = np.array(list(columns.values()), dtype=np.int64)
        self._screen = Screen(positions, layout.grid.step, FORESEEN, self._delay)
        self._leads = np.array(list(columns), dtype=np.int64) - self._delay
        self._reach = int(max(horizons[-1], self._leads.max(initial=0)))
        lane_of = {lead: lane for lane, lead in enumerate(self._leads.tolist())}
        self.absent = [k + self._delay for k in horizons.tolist() if k not in lane_of]
        """The horizons that have no column."""
        self._lanes = [] if self.absent else [lane_of[k] for k in horizons.tolist()]
        self.manner = repr((name, tuple(columns), self._delay, self._finer, self._shift))
        """All that sets it apart from another on the same grid, and at the same horizons."""

    def sources(self, batch: Sequence[Records], span: Span) -> list[list[Floats] | list[Runs]]:
        """All that `read` looks at in the records of some like series: cells, runs or both."""
        found: list[list[Floats] | list[Runs]] = []
        if len(self._leads):
            found.append([self._screen.cells(records.table, span) for records in batch])
        if self.name in batch[0].runs.names:
            found.append([records.runs for records in batch])
        return found

    def read(self, records: Records, span: Span, state: State) -> tuple[Floats, State, Screened]:
        """(rows, horizons), the state for the next block, and what screening found."""
        points, values = _NO_POINTS, _NO_FLOATS
        rows, old = span.rows, state.get("latest", _NO_FLOATS)
        if self.name in records.runs.names:
            screened, points, values = self._with_runs(records, span, state.get("screen"))
        else:
            screened = self._screen.read(records.table, span, state.get("screen"))
        issued, run_rows, positions, reach = points
        columns = screened.values
        latest = np.empty(max(rows + self._reach, len(old), reach))
        latest[: len(old)], latest[len(old) :] = old, np.nan
        # With no gap to fill, only the last rows need be written out, for the next block's sake.
        direct = screened.is_complete and not self.absent and not len(issued)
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
        return out, {"screen": screened.state, "latest": latest[rows:].copy()}, screened

    def _with_runs(
        self, records: Records, span: Span, state: Floats | None
    ) -> tuple[Screened, _Points, Floats]:
        """Screen the columns together with the points of the runs that these rows first see.

        Also gives those points, and their screened values.
        """
        grid, runs, first = self._layout.grid, records.runs, span.start - self._delay
        edges = [grid.time(first - 1 + n) for n in (0, span.rows, self._screen.extent(span))]
        low, high, judged = runs.issued.searchsorted(edges, side="right").tolist()
        low = low if span.start else 0
        points = self._points(runs, slice(low, judged), span.start)
        raw = np.ascontiguousarray(runs.values[runs.names.index(self.name), low:judged])
        screened = self._screen.read(records.table, span, state, (points.rows, raw))
        if judged > high:
            points, raw = self._points(runs, slice(low, high), span.start), raw[: high - low]
        if screened.verdicts is None:
            return screened, points, raw
        places = points.rows
        values, dropped = screened.verdicts.applied(raw, places)
        reasons = screened.verdicts.reason[places]
        screened.rejected.extend(
            Rejected(first + int(places[i]), self.name, float(raw[i]), Reason(int(reasons[i])))
            for i in np.flatnonzero(dropped)
        )
        return screened, points, np.where(dropped, np.inf, values)

    def _points(self, runs: Runs, some: slice, start: int) -> _Points:
        issued, valid = runs.issued[some], runs.valid[some]
        placed = _placed if len(issued) > _FEW_POINTS else _remembered
        return placed(self._layout.grid, start, self._delay, issued.tobytes(), valid.tobytes())


def _placed(grid: Grid, start: int, delay: int, issued: bytes, valid: bytes) -> _Points:
    issue_times = np.frombuffer(issued, np.int64).copy()
    rows = np.maximum(grid.ceil_rows(issue_times) - start + delay, 0)
    positions = grid.positions(np.frombuffer(valid, np.int64)) - start
    return _Points(issue_times, rows, positions, int(positions.max(initial=0)) + 3)


_remembered = lru_cache(maxsize=128)(_placed)  # the runs of most series have the same stamps


def densified(layout: Layout, records: Records, name: str) -> dict[str, Floats]:
    """A variable that has runs, as a column for each horizon that they reach."""
    runs, table = records.runs, records.table
    columns = forecast_columns(table.names).get(name, {})
    reach = (layout.grid.positions(runs.valid) - runs.rows(layout.grid)).max(initial=1)
    horizons = np.arange(1, max([int(reach), *columns]) + 1)
    variable = ForecastVariable(name, columns, layout, horizons)
    values = variable.read(records, Span(0, table.stop), {})[0]
    return {f"{name}.k{k}": column for k, column in zip(horizons, values.T, strict=True)}
