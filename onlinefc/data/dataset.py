"""`ForecastData`: a table on a regular grid, and the kind of each of its variables."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data.corrections import Stretches
from onlinefc.data.forecast_variable import densified
from onlinefc.data.gridding import to_grid
from onlinefc.data.guards import check_not_counter, check_not_register, check_span
from onlinefc.data.infer_step import own_grid
from onlinefc.data.inference import infer_layout
from onlinefc.data.layout import Layout, forecast_columns, variable_of
from onlinefc.data.observing import Observations, as_frame, observe
from onlinefc.data.options import Closed, DataOptions, Stamped, Totals
from onlinefc.data.prepared_frames import note_preparation
from onlinefc.data.records import Records
from onlinefc.data.runs import Runs, runs_of
from onlinefc.errors import OnlinefcError, listing
from onlinefc.timebase import (
    OWN_DAY_COLUMNS,
    Duration,
    Time,
    attach_calendar,
    calendar_of,
    describe,
    period_mask,
)

logger = logging.getLogger("onlinefc")


class ForecastData:
    """Readings and forecasts on a regular grid of times. It never changes, nor does `frame`.

    Args:
        frame: A column for each variable. `Ta.k1`, `Ta.k2`, … are forecasts of `Ta`.
        time: The column of stamps. By default, the index.
        tz: The zone of stamps that have no offset, of the calendar, and of the results.
        known_ahead: Columns whose future is known, such as a schedule.
        delay: How late each column arrives, such as `{"heatload": "48h"}`.
        country: Whose holidays to use, such as "DK" or "US-CA".
        step: Resample to this step, by averaging.
        sums: Columns that resampling adds up instead.
        stamped: Whether a stamp is at the "end" or the "start" of its interval. By default
            the end, unless the name of the time column says start.
        counters: Cumulative columns, to turn into the use in each interval.
        exclude: By column, stretches (start, end] to treat as missing. None is an open end.
        rescale: By column, stretches (start, end, factor) to multiply.
        closed: Local days, and pairs of a first and a last day, that count as holidays.
        combine: New columns, each with the columns that it adds up.
    """

    layout: Layout
    records: Records

    def __init__(
        self,
        frame: "pd.DataFrame | pd.Series[Any]",
        *,
        time: str | None = None,
        tz: str | tzinfo | None = None,
        known_ahead: Iterable[str] = (),
        delay: Mapping[str, int | Duration] | None = None,
        country: str | None = None,
        step: Duration | None = None,
        sums: Iterable[str] = (),
        stamped: Stamped | None = None,
        counters: Iterable[str] = (),
        exclude: Stretches | None = None,
        rescale: Stretches | None = None,
        closed: Closed | None = None,
        combine: Totals | None = None,
    ) -> None:
        options = DataOptions.of(
            tz=tz,
            known_ahead=known_ahead,
            delay=delay,
            country=country,
            step=step,
            sums=sums,
            stamped=stamped,
            counters=counters,
            exclude=exclude,
            rescale=rescale,
            closed=closed,
            combine=combine,
        )
        data = self.from_observations(observe(frame, options, time=time), options)
        self.layout, self.records = data.layout, data.records

    @classmethod
    def from_observations(cls, observations: Observations, options: DataOptions) -> "ForecastData":
        layout = infer_layout(observations, options)
        return cls.starting(layout, to_grid(observations.rows, layout))

    @classmethod
    def starting(cls, layout: Layout, records: Records) -> "ForecastData":
        """Data whose row 0 is the first of these records."""
        table, finished = records.table, records.finished
        finished = None if finished is None else finished - table.first
        return cls.of(
            replace(layout, grid=layout.grid.starting_at(table.first)),
            replace(records, table=replace(table, first=0), finished=finished),
        )

    @classmethod
    def of(cls, layout: Layout, records: Records) -> "ForecastData":
        """Data that are on their grid already."""
        data = cls.__new__(cls)
        data.layout, data.records = layout, records
        return data

    def __len__(self) -> int:
        return self.records.table.stop

    def __repr__(self) -> str:
        grid = self.layout.grid
        variables = listing(f"{name} ({kind})" for name, kind in self.variables.items())
        return (
            f"ForecastData: {len(self):,} rows, one every {describe(grid.step)}, "
            f"from {grid.stamp(0)} to {grid.stamp(len(self) - 1)}\n{variables}"
        )

    @property
    def index(self) -> pd.DatetimeIndex:
        """The time of each row."""
        return self.layout.grid.index(np.arange(len(self)))

    @property
    def step(self) -> pd.Timedelta:
        return pd.Timedelta(seconds=self.layout.grid.step)

    @property
    def tz(self) -> str:
        return self.layout.grid.tz

    @property
    def variables(self) -> dict[str, str]:
        """The kind of each: "observed", "known ahead", "forecast" or "known ahead and forecast"."""
        names = self.records.table.names
        forecast = [*forecast_columns(names), *self.records.runs.names]
        kinds = {}
        for name in dict.fromkeys([*map(variable_of, names), *forecast]):
            ahead = name in self.layout.known_ahead and name in names
            both = ["known ahead"] * ahead + ["forecast"] * (name in forecast)
            kinds[name] = " and ".join(both) or "observed"
        return kinds

    def to_frame(self) -> pd.DataFrame:
        """The gridded table. Weather runs appear as the columns `Ta.k1`, `Ta.k2`, and so on."""
        table = self.records.table
        columns: dict[str, Floats] = dict(zip(table.names, table.values, strict=True))
        for variable in self.records.runs.names:
            columns |= densified(self.layout, self.records, variable)
        frame = pd.DataFrame(columns, index=self.index)
        for name in self.layout.text:
            frame[name] = frame[name].map(self.records.labels)
        attach_calendar(frame, self.layout.calendar)
        note_preparation(frame, self.layout)
        return frame

    def between(self, start: Time | None = None, end: Time | None = None) -> "ForecastData":
        """The rows after `start`, up to and including `end`."""
        grid, records = self.layout.grid, self.records
        rows = np.flatnonzero(period_mask((start, end), grid, len(self)))
        if not len(rows):
            raise OnlinefcError(
                f"There are no rows after {start} and up to {end}. The data run from "
                f"{grid.stamp(0)} to {grid.stamp(len(self) - 1)}."
            )
        first, stop = int(rows[0]), int(rows[-1]) + 1
        before, last = grid.times(np.array([first - 1, stop - 1]))
        runs, source = records.runs, records.source
        reaching = np.isin(runs.issued, runs.issued[runs.valid > before])
        if source is not None:
            end = last - 1 if self.layout.stamped == "start" and not self.layout.counters else last
            until = replace(records, source=source.where(source.times <= end))
            source = until.since(first, self.layout).source
        records = replace(
            records,
            table=records.table.between(first, stop),
            runs=runs.where(reaching & (runs.issued <= last)),
            source=source,
        )
        return self.starting(self.layout, records)

    def with_gaps(self, columns: Iterable[str]) -> "ForecastData":
        """With those of these columns that come less often than the rows left unfilled."""
        layout, records = self.layout, self.records
        coarse = {name for name in columns if layout.feed(name).is_coarser_than(layout.grid)}
        coarse -= set(OWN_DAY_COLUMNS)
        if not coarse or records.source is None:
            return self
        layout = replace(layout, feeds={n: f for n, f in layout.feeds.items() if n not in coarse})
        table = to_grid(records.source, layout).table.between(0, len(self))
        return self.of(layout, replace(records, table=table))

    def with_forecasts(
        self, runs: pd.DataFrame, issued: str = "issued", valid: str = "valid"
    ) -> "ForecastData":
        """The data with a forecast variable for each other column of a long table of runs."""
        new = runs_of(runs, issued, valid, self.tz)
        if (new.valid <= new.issued).all() and (new.valid < new.issued).any():
            raise OnlinefcError(
                f"No {valid!r} in the weather runs is after its {issued!r}. Are the two swapped?"
            )
        data = self.with_runs(new)
        return self.of(replace(data.layout, run_columns=(issued, valid)), data.records)

    def with_runs(self, new: Runs) -> "ForecastData":
        layout, table = self.layout, self.records.table
        for name in set(new.names) & set(table.names) - set(layout.known_ahead):
            logger.warning(
                "%r now means the runs, and its measured column is not used. To use that where "
                "there is no run, put it in known_ahead.",
                name,
            )
        last = layout.grid.times(np.array([len(self) - 1]))
        check_span(np.concatenate([last, new.issued[new.issued > last]]), self.tz)
        stop = max(len(self), int(new.rows(layout.grid).max(initial=0)) + 1)
        records = replace(
            self.records,
            table=table if stop == len(self) else table.between(0, stop),
            runs=self.records.runs.merged(new),
        )
        return self.of(layout, records)


def as_data(data: ForecastData | pd.DataFrame, output: str | None = None) -> ForecastData:
    """The data as a model of `output` takes them: on its step, and with its gaps left as gaps."""
    if not isinstance(data, ForecastData):
        days = calendar_of(frame := as_frame(data))
        closed = np.array(days.closed, "datetime64[D]")
        data = ForecastData(frame, country=days.country, closed=closed)
    if output is None or output not in data.records.table.names or output in data.layout.text:
        return data
    # An input may stand until its next value is due, but a reading must not be learnt twice.
    data = _on_step_of(output, data).with_gaps(data.layout.with_parts([output]))
    table, layout = data.records.table, data.layout
    check_not_register(output, table, layout)
    if output not in layout.counters:
        times = np.arange(len(data)) * layout.grid.step
        check_not_counter(output, times, table.values[table.names.index(output)])
    return data


def _on_step_of(output: str, data: ForecastData) -> ForecastData:
    """With finer columns gathered into the output's step, unless the user has chosen a step."""
    old, rows, own = data.layout, data.records.source, data.layout.with_parts([output])
    if rows is None or old.has_step:
        return data
    feeds = {name: old.feed(name) for name in (*map(variable_of, rows.names), *old.feeds)}
    if output in old.counters:  # which was interpolated to the finer rows
        read_on = own_grid(rows.only(own).times, old.grid.tz, exact=True)
        feeds |= {name: feeds[name]._replace(grid=read_on) for name in own if name in feeds}
    grids = [feeds[name].grid or old.grid for name in own if name in feeds]
    grid = min(grids, key=lambda grid: grid.step, default=old.grid)  # of a sum, its finest part's
    if grid.step <= old.grid.step:
        return data
    delay = {name: -(-late * old.grid.step // grid.step) for name, late in old.delay.items()}
    layout = replace(old, grid=grid, feeds=feeds, delay=delay)
    coarse = ForecastData.starting(layout, to_grid(rows, layout))
    return coarse.with_runs(data.records.runs) if data.records.runs.names else coarse
