"""Reads a job's store."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.forecasting import Fit, GroupForecaster, Shift, checked_draw, lacking
from onlinefc.operations import questions
from onlinefc.operations.config.job_file import read_job
from onlinefc.operations.groups.definition import Groups
from onlinefc.operations.groups.membership import load_definition, summed_readings
from onlinefc.operations.groups.roster import Roster
from onlinefc.operations.history.assembly import Assembly
from onlinefc.operations.history.plan import Plan
from onlinefc.operations.job_result import JobResult
from onlinefc.operations.messages import Messages, grouped, logger
from onlinefc.operations.running.order import LATEST, NOW
from onlinefc.operations.running.stored_forecaster import fitted_plan, stored_forecaster
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.forecasts import Archive, common_zone
from onlinefc.operations.store.opening import address_of, read_database
from onlinefc.operations.store.readings import EARLIEST, NEVER, History
from onlinefc.operations.store.series import Entry, Ledger
from onlinefc.timebase import Time, moment, to_index, to_seconds, zone_named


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
    def groups(self) -> dict[str, list[str]]:
        """By group, its series."""
        return self._roster().members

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
        for name in [*self.names, *self._stored_groups] if series is None else [series]:
            with self._database.transaction(write=False):
                entry = self._entry(name)
                if entry.plan is None and not entry.is_group:
                    continue
                zone = entry.plan.grid.tz if entry.plan else entry.zone
                low = EARLIEST if start is None else moment(start, zone)
                high = NEVER if end is None else moment(end, zone)
                table = Archive(self._database).read(entry.id, low, high, revisions)
                issued, targets = table[["issued", "target"]].to_numpy(np.int64).T
                table["reading"] = (
                    self._readings_at(entry, issued, targets) if len(table) else np.nan
                )
            tables.append(table.assign(series=entry.name))
            zones.append(zone)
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
        names = [*self.names, *self._stored_groups]
        rows = {name: scores_of(self.forecasts(name, start, end)) for name in names}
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
        stored = self._stored_groups
        for name, members in self.groups.items():
            if name in stored:
                own = [rows[member] for member in members if member in rows]
                first = next((row[0] for row in own if row[0]), None)
                oldest = min((row[3] for row in own if row[3]), default=None)
                rows[name] = [first, None, stored[name].issued, oldest, stored[name].error]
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
                with self._database.transaction(write=False):
                    forecaster = stored_forecaster(self._database, self._entry(name), True)
                problems = forecaster.problems(times.get(str(at), at))
            except OnlinefcError as error:
                problems = (str(error),)
            found[name] = " ".join(problems) or None
        return pd.Series(found, dtype=object, name="problems").rename_axis("series")

    def forecaster(self, series: str | None = None) -> Any:
        """A copy of a series' `Forecaster`, whose model is `.model`; or a `GroupForecaster`."""
        with self._database.transaction(write=False):
            if series is None or self._ledger.entry(str(series)):
                return stored_forecaster(self._database, self._entry(series))
        name, roster = str(series), self._roster()
        if name not in roster.members:
            raise unknown("series", series, [*self.names, *roster.members])
        roster.check(name)
        for text in roster.warnings(name):
            logger.warning("%r: %s", name, text)
        with self._database.transaction(write=False):
            entries = self._ledger.entries(roster.members[name])
            if unfitted := [entry.name for entry in entries if entry.plan is None]:
                raise lacking(unfitted, "it has not been fitted.")
            members = {entry.name: stored_forecaster(self._database, entry) for entry in entries}
        return GroupForecaster(name, members, roster.max_age)

    def scenarios(
        self, n: int = 100, *, seed: int = 0, at: Time | None = None, shift: Shift | None = None
    ) -> pd.DataFrame:
        """(series, time) × scenario, groups included. By default, as of the last run."""
        question = replace(questions.scenarios(checked_draw(n, seed)), shift=shift)
        messages = Messages()
        table = self._answer(question, at, self._roster(), messages)
        for text in grouped(messages.errors):
            logger.error("%s", text)
        return questions.by_series_and_time(table)

    def answer(
        self, question: questions.Question, at: Time | None, groups: Groups | None = None
    ) -> JobResult:
        """From the stored forecasters. `groups` take the place of the store's own."""
        messages = Messages()
        table = self._answer(question, at, self._roster(groups), messages)
        table = table if self.is_fleet else table.drop(columns="series")
        return JobResult(table, grouped(messages.errors))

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
        skipped = self._skipped
        return [name for name in self.names if name not in skipped]

    @property
    def _skipped(self) -> set[str]:
        with self._database.transaction(write=False):
            return set(self._database.note("skip") or ())

    def _entry(self, name: str | None) -> Entry:
        if name is None:
            names = self._ledger.names()
            if len(names) != 1:
                raise OnlinefcError(f"Name one of the store's series. Found: {listing(names)}.")
            (name,) = names
        entry = self._ledger.entry(str(name)) or self._ledger.groups().get(str(name))
        if entry is None:
            raise unknown("series", name, [*self._ledger.names(), *self._ledger.groups()])
        return entry

    def _fitted(self, name: str | None) -> tuple[Entry, Plan]:
        entry = self._entry(name)
        if entry.is_group:
            raise OnlinefcError(f"{name!r} is a group, and has no data or model of its own.")
        return entry, fitted_plan(entry)

    @property
    def _definition(self) -> tuple[Groups, int]:
        with self._database.transaction(write=False):
            return load_definition(self._database)

    def _roster(self, groups: Groups | None = None) -> Roster:
        own, max_age = self._definition
        return Roster(own if groups is None else groups, self._active, max_age, self._skipped)

    @property
    def _stored_groups(self) -> dict[str, Entry]:
        """Those that have been run, whether they are still defined or not."""
        with self._database.transaction(write=False):
            entries = sorted(self._ledger.groups().items())
            return {name: entry for name, entry in entries if not self._ledger.entry(name)}

    def _answer(
        self, question: questions.Question, at: Time | None, roster: Roster, messages: Messages
    ) -> pd.DataFrame:
        names, times = self._active, {}
        with self._database.transaction(write=False):
            entries = self._ledger.entries(names)
        now = int(time.time())
        for entry in entries:
            if entry.plan is None or entry.clock is None:
                messages.errors.append((entry.name, entry.error or "It has not been fitted."))
            elif at is None:
                times[entry.name] = max(entry.clock, entry.issued or entry.clock)
            elif at in (NOW, LATEST):
                times[entry.name] = now if at == NOW else entry.clock
            else:
                times[entry.name] = moment(at, entry.plan.grid.tz)
        table = questions.ask(self._database, question, times, roster, messages)
        messages.log_warnings()
        return table

    def _readings_at(self, entry: Entry, issued: Ints, targets: Ints) -> Floats:
        """Of a series or a group, for some of its forecasts."""
        if entry.is_group:

            def of_member(name: str, times: Ints) -> Floats:
                member = self._ledger.entry(name)
                if member is None:
                    return np.full(len(times), np.nan)
                return self._readings_at(member, issued, times)

            return summed_readings(self._database, entry.id, issued, targets, of_member)
        plan = entry.plan
        if plan is None or plan.output not in (assembly := self._assembly(entry, plan)).plain:
            return np.full(len(targets), np.nan)
        readings = assembly.readings(plan, int(issued.min()))
        readings.index = pd.Index(to_seconds(pd.DatetimeIndex(readings.index)))
        return np.asarray(readings.reindex(targets), np.float64)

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
