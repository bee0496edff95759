"""Reads a job's store."""

import os
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from onlinefc.data.dataset import ForecastData
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.forecasting import Fit, Forecaster
from onlinefc.operations.assembly import Assembly
from onlinefc.operations.batch import LATEST, NOW
from onlinefc.operations.config.job_file import read_job
from onlinefc.operations.config.series_settings import SINGLE
from onlinefc.operations.messages import held_warnings
from onlinefc.operations.plan import Plan
from onlinefc.operations.series_task import advanced
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.forecasts import Archive, common_zone
from onlinefc.operations.store.opening import address_of, read_database
from onlinefc.operations.store.readings import EARLIEST, NEVER, History
from onlinefc.operations.store.series import Entry, Ledger
from onlinefc.timebase.stamps import Time, moment
from onlinefc.timebase.zones import to_index, to_seconds, zone_named


class Store:
    """Get one from `open_store`. Where there is one series, its name can be left out."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ledger, self._history = Ledger(database), History(database)

    def __repr__(self) -> str:
        return f"<Store of {len(self.names):,} series in {self._database.connection.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @property
    def names(self) -> list[str]:
        """Of the series. The one series of a job that is not a fleet is named ""."""
        with self._database.transaction(write=False):
            return self._ledger.names()

    @property
    def is_fleet(self) -> bool:
        return any(self.names)

    def forecasts(
        self,
        series: str | None = None,
        start: Time | None = None,
        end: Time | None = None,
        *,
        revisions: bool = False,
    ) -> pd.DataFrame:
        """The forecasts issued in (start, end], with the readings that have come since.

        The columns are series, issued, target, horizon, forecast, reading, degraded, and the
        intervals. Where a time was issued from more than once, `revisions` gives each forecast
        and not only the last.
        """
        tables, zones = [], []
        for name in self.names if series is None else [series]:
            with self._database.transaction(write=False):
                entry = self._entry(name)
                if (plan := entry.plan) is None:
                    continue
                low = EARLIEST if start is None else moment(start, plan.grid.tz)
                high = NEVER if end is None else moment(end, plan.grid.tz)
                table = Archive(self._database).read(entry.id, low, high, revisions)
                assembly = self._assembly(entry, plan)
                table["reading"] = np.nan
                if len(table) and plan.output in assembly.plain:
                    readings = assembly.readings(plan, int(table["issued"].min()))
                    readings.index = pd.Index(to_seconds(pd.DatetimeIndex(readings.index)))
                    table["reading"] = readings.reindex(table["target"]).to_numpy()
            tables.append(table.assign(series=entry.name))
            zones.append(plan.grid.tz)
        first = ["series", "issued", "target", "horizon", "forecast", "reading", "degraded"]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=first)
        table = table.rename(columns={"mean": "forecast"})
        for column in ("issued", "target"):
            table[column] = to_index(table[column].to_numpy(np.int64), common_zone(zones))
        types = {"horizon": int, "degraded": bool, "revision": int}
        table = table.astype({column: kind for column, kind in types.items() if column in table})
        return table[[*first, *table.columns.drop(first)]]

    def scores(self, start: Time | None = None, end: Time | None = None) -> pd.DataFrame:
        """By series, worst first: how the forecasts issued in (start, end] have fared."""
        rows = {name: scores_of(self.forecasts(name, start, end)) for name in self.names}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("series")
        return table.sort_values("cv_rmse", ascending=False, kind="stable") if rows else table

    def status(self) -> pd.DataFrame:
        """By series that is not skipped: its last fit, forecast, reading and error."""
        rows, zones = {}, []
        for name in self._active:
            with self._database.transaction(write=False):
                entry = self._entry(name)
                plan, issued = entry.plan, entry.issued
                output = plan and self._assembly(entry, plan).plain.get(plan.output)
            rows[name] = [plan and plan.output, entry.fitted, issued, output and output.last]
            rows[name].append(entry.error)
            zones += [plan.grid.tz] if plan else []
        columns = ["output", "fitted", "issued", "reading", "error"]
        table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("series")
        for column in columns[1:4]:
            times = pd.to_datetime(table[column].astype(float), unit="s", utc=True)
            table[column] = times.dt.tz_convert(zone_named(common_zone(zones)))
        return table

    def problems(self, at: Time = NOW) -> "pd.Series[str]":
        """By series, what `Forecaster.health` finds wrong at "now", "latest" or a time."""
        times = {NOW: pd.Timestamp.now("UTC"), LATEST: None}
        found = {}
        for name in self._active:
            try:
                problems = self.forecaster(name).health(times.get(str(at), at)).problems
            except OnlinefcError as error:
                problems = (str(error),)
            found[name] = " ".join(problems) or None
        return pd.Series(found, dtype=object, name="problems").rename_axis("series")

    def forecaster(self, series: str | None = None) -> Forecaster:
        """A copy of the series' state. Its model is `.model`."""
        with self._database.transaction(write=False):
            entry, plan = self._fitted(series)
            state = self._ledger.states([entry.id]).get(entry.id, b"")
            if isinstance(state, Forecaster):
                return Forecaster.from_bytes(state.to_bytes())
            unsaved = None
            if entry.pending is not None and entry.clock is not None:
                assembly, clock = self._assembly(entry, plan), entry.clock
                unsaved = assembly.since(plan, entry.pending, plan.row(clock), clock)
        with held_warnings():  # the runs have given them
            return advanced(state, unsaved and unsaved.data, str(plan.rules.accept_late))

    def data(self, series: str | None = None) -> ForecastData:
        """The series' whole history, as its model sees it."""
        with self._database.transaction(write=False):
            entry, plan = self._fitted(series)
            return self._assembly(entry, plan).data(plan)

    def fit(self, series: str | None = None) -> Fit:
        """A backtest of the series' own model on its whole history."""
        return Fit(self.forecaster(series).model, self.data(series))

    @property
    def _active(self) -> list[str]:
        with self._database.transaction(write=False):
            skipped = set(self._database.note("skip") or ())
        return [name for name in self.names if name not in skipped]

    def _entry(self, name: str | None) -> Entry:
        if name is None:
            names = self._ledger.names()
            if len(names) != 1:
                raise OnlinefcError(f"Name one of the store's series. Found: {listing(names)}.")
            (name,) = names
        entry = self._ledger.entry(str(name))
        if entry is None:
            raise unknown("series", name, self._ledger.names())
        return entry

    def _fitted(self, name: str | None) -> tuple[Entry, Plan]:
        entry = self._entry(name)
        if entry.plan is None:
            which = "The series" if entry.name == SINGLE else repr(entry.name)
            raise OnlinefcError(f"{which} has not been fitted. {entry.error or 'Forecast first.'}")
        return entry, entry.plan

    def _assembly(self, entry: Entry, plan: Plan) -> Assembly:
        return Assembly.of(self._history, entry.id, plan.output, plan.rules)


def scores_of(table: pd.DataFrame) -> dict[str, Any]:
    """Of a table from `Store.forecasts`, over the rows that have a reading."""
    table = table.dropna(subset=["forecast", "reading"])
    readings = table["reading"].astype(float)
    errors = readings - table["forecast"].astype(float)
    rmse, level = (errors**2).mean() ** 0.5, abs(readings.mean())
    scores = {"rmse": rmse, "mae": errors.abs().mean(), "bias": errors.mean(), "n": len(table)}
    scores["cv_rmse"] = rmse / level if level else np.nan
    for low in table.columns[table.columns.str.startswith("lo-")]:
        inside = readings.between(table[low], table[f"hi-{low[3:]}"])
        scores[f"coverage_{low[3:]}"] = inside[table[low].notna()].mean()
    return scores


def open_store(path: str | os.PathLike[str]) -> Store:
    """The store at a path or a URL. Given a job file, its store, with its plugins imported."""
    address = address_of(path)
    if isinstance(address, Path) and address.suffix.lower() == ".toml":
        address = read_job(address).store or address
    return Store(read_database(address))
