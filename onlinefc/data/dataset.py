"""`ForecastData`: a table on a regular grid, and the kind of each of its variables."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import tzinfo
from typing import Any, Literal

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data.forecast_variable import densified
from onlinefc.data.infer_step import check_one_step, choose_grids
from onlinefc.data.intake import as_frame, check_span, end_times, rows_of
from onlinefc.data.layout import Layout, forecast_columns, variable_of
from onlinefc.data.records import Records
from onlinefc.data.resampling import resample, warn_of_uneven_means
from onlinefc.data.rows import one_row_for_each_time
from onlinefc.data.runs import runs_of
from onlinefc.data.table import Table
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.timebase.calendar import holidays_in
from onlinefc.timebase.durations import Duration, describe, rows_covering
from onlinefc.timebase.frame_calendar import attach_calendar
from onlinefc.timebase.periods import period_mask
from onlinefc.timebase.stamps import Time, time_column
from onlinefc.timebase.zones import name_of

logger = logging.getLogger("onlinefc")

MAX_DELAY = 20_000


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
        stamped: Whether a stamp is at the "end" or the "start" of its interval.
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
        stamped: Literal["end", "start"] = "end",
    ) -> None:
        frame = as_frame(frame)
        if stamped not in ("end", "start"):
            raise OnlinefcError(f"stamped is 'end' or 'start', not {stamped!r}.")
        if country is not None:
            holidays_in(str(country), 2000)
        time = time_column(frame, time)
        rows, zone = rows_of(frame, time, None if tz is None else name_of(tz))
        if not len(rows.times):
            raise OnlinefcError("The table has no rows.")
        variables = list(dict.fromkeys(map(variable_of, rows.names)))
        layout = replace(
            choose_grids(rows.times, zone, step),
            time=time,
            text=tuple(rows.labels),
            known_ahead=_names("known_ahead", known_ahead, variables),
            country=country,
            stamped=stamped,
            sums=_names("sums", sums, variables),
        )
        labels = {code: text for found in rows.labels.values() for code, text in found.items()}
        rows = one_row_for_each_time(replace(rows, times=end_times(rows.times, layout)), zone)
        check_span(rows.times, zone)
        source = rows if layout.resampled else None
        numbers, rows = resample(rows, layout) if source else (layout.grid.rows(rows.times), rows)
        if step is None:
            check_one_step(numbers, rows, layout)
        elif source and layout.source is None:
            warn_of_uneven_means(source, rows, layout)
        self.layout = replace(
            layout,
            grid=layout.grid.starting_at(int(numbers[0])),
            columns=(source or rows).names,
            delay=_delays(delay, layout, variables),
        )
        table = Table.of(numbers - numbers[0], rows.names, rows.values)
        self.records = Records(table, source=source, labels=labels)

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
        records = replace(
            records,
            table=replace(records.table.between(first, stop), first=0),
            runs=runs.where(reaching & (runs.issued <= last)),
            source=source and source.where((source.times > before) & (source.times <= last)),
        )
        return self.of(replace(self.layout, grid=grid.starting_at(first)), records)

    def with_forecasts(
        self, runs: pd.DataFrame, issued: str = "issued", valid: str = "valid"
    ) -> "ForecastData":
        """The data with a forecast variable for each other column of a long table of runs."""
        layout, table = self.layout, self.records.table
        new = runs_of(runs, issued, valid, self.tz)
        if (new.valid <= new.issued).all() and (new.valid < new.issued).any():
            raise OnlinefcError(
                f"No {valid!r} in the weather runs is after its {issued!r}. Are the two swapped?"
            )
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
        return self.of(replace(layout, run_columns=(issued, valid)), records)


def as_data(data: ForecastData | pd.DataFrame) -> ForecastData:
    return data if isinstance(data, ForecastData) else ForecastData(data)


def _names(option: str, given: Iterable[str] | None, variables: list[str]) -> tuple[str, ...]:
    if not isinstance(given, Iterable | None):
        raise OnlinefcError(f"{option} is a list of column names, not {given!r}.")
    names = (given,) if isinstance(given, str) else tuple(map(str, () if given is None else given))
    for name in names:
        if name not in variables:
            raise unknown(f"column in {option}:", name, variables)
    return names


def _delays(
    delay: Mapping[str, int | Duration] | None, layout: Layout, variables: list[str]
) -> dict[str, int]:
    if not isinstance(delay, Mapping | None):
        raise OnlinefcError(f"delay names each column, as in {{'load': '48h'}}, not {delay!r}.")
    _names("delay", delay or (), variables)
    rows = {}
    for name, length in (delay or {}).items():
        rows[name] = rows_covering(length, layout.grid.step)
        if not 0 <= rows[name] <= MAX_DELAY:
            raise OnlinefcError(f"The delay of {name!r} must be from 0 to {MAX_DELAY:,} rows.")
        if name in layout.known_ahead:
            raise OnlinefcError(f"{name!r} cannot be both known ahead and delayed.")
    return rows
