"""The forecasts that a job has issued."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.forecasting import Outlook
from onlinefc.operations.store.connection import quoted
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.schema import (
    FORECAST_COLUMNS,
    add_quantile_columns,
    quantile_columns_of,
)
from onlinefc.operations.store.series import Entry
from onlinefc.timebase import to_index


class Forecast(NamedTuple):
    issued: int
    targets: Ints
    columns: tuple[str, ...]
    values: Floats
    """(horizons, columns): horizon, mean, degraded, and the quantiles."""

    @classmethod
    def of(cls, outlook: Outlook, quantiles: Iterable[str]) -> "Forecast":
        columns = ("horizon", "mean", "degraded", *quantiles)
        return cls(outlook.issued, outlook.targets, columns, outlook.table)


class _Block(NamedTuple):
    """Rows for the table."""

    keys: Ints
    """(rows, 4): issued, series, revision and target."""
    columns: tuple[str, ...]
    values: Floats

    @classmethod
    def of(cls, columns: tuple[str, ...], new: Sequence[tuple[int, int, Forecast]]) -> "_Block":
        counts = [len(forecast.targets) for _, _, forecast in new]
        keys = np.repeat(
            [(f.issued, series, revision, 0) for series, revision, f in new], counts, 0
        )
        keys[:, 3] = np.concatenate([forecast.targets for _, _, forecast in new])
        return cls(keys, columns, np.concatenate([forecast.values for _, _, forecast in new]))


class Archive:
    """Use it inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def missing(self, columns: Iterable[str]) -> list[str]:
        """Those of these quantiles that have no column yet."""
        present = quantile_columns_of(self._database.connection)
        return [column for column in columns if column not in present]

    def make_room(self, columns: Iterable[str]) -> None:
        if missing := self.missing(columns):
            add_quantile_columns(self._database.connection, missing)

    def add(self, forecasts: Iterable[tuple[Entry, Forecast]]) -> None:
        """A second forecast from one time is kept beside the first, if it differs.

        Each entry is as it was before its forecast, and the caller sets its `issued`.
        """
        new = [
            (entry.id, revision, forecast)
            for entry, forecast in forecasts
            if (revision := self._revision(entry, forecast)) is not None
        ]
        for columns, alike in groupby(new, key=lambda item: item[2].columns):
            self._database.unwritten.append(_Block.of(columns, list(alike)))
        if self._database.address is not None:
            self._write()
        self._database.execute_many(
            "INSERT INTO issues (issued) VALUES (?) ON CONFLICT DO NOTHING",
            sorted({(forecast.issued,) for _, _, forecast in new}),
        )

    def withdraw(self, series: int, start: int) -> int | None:
        """Drop a series' forecasts from a time of issue on. Gives the newest that is left."""
        execute = self._database.execute
        self._write()
        own = "FROM forecasts WHERE series = ? AND issued IN (SELECT issued FROM issues)"
        execute(f"DELETE {own} AND issued >= ?", [series, start])
        ((newest,),) = execute(f"SELECT max(issued) {own}", [series])
        return None if newest is None else int(newest)

    def read(self, series: int, start: int, end: int, revisions: bool) -> pd.DataFrame:
        """Those issued in (start, end], with times in seconds."""
        self._write()
        columns = [*FORECAST_COLUMNS, *quantile_columns_of(self._database.connection)]
        rows = self._database.execute(
            f"SELECT {quoted(columns)} FROM forecasts WHERE series = ? AND issued IN "
            "(SELECT issued FROM issues WHERE issued > ? AND issued <= ?) "
            "ORDER BY issued, revision, horizon",
            [series, start, end],
        )
        values = np.array(rows, float).reshape(-1, len(columns))
        table = pd.DataFrame(values, columns=columns).drop(columns="series")
        if not revisions:
            last = table.groupby("issued")["revision"].transform("max")
            table = table[table["revision"] == last].drop(columns="revision")
        return table

    def drop_before(self, time: int) -> None:
        self._write()
        for table in ("forecasts", "issues"):
            self._database.execute(f"DELETE FROM {table} WHERE issued < ?", [time])
        self._database.execute("UPDATE series SET last_issued = NULL WHERE last_issued < ?", [time])

    def _revision(self, entry: Entry, forecast: Forecast) -> int | None:
        """None if it is not to be kept."""
        if entry.issued is None or forecast.issued > entry.issued:
            return 0
        self._write()
        rows = self._database.execute(
            f"SELECT revision, {quoted(forecast.columns)} FROM forecasts "
            "WHERE issued = ? AND series = ? ORDER BY revision, horizon",
            [forecast.issued, entry.id],
        )
        if not rows:
            return 0
        last = int(rows[-1][0])
        stored = np.array([row[1:] for row in rows if row[0] == last], float)
        # With hindsight, a forecast from the past must not take the place of the one issued.
        if forecast.issued < entry.issued or _is_same(stored, forecast.values):
            return None
        return last + 1

    def _write(self) -> None:
        blocks, self._database.unwritten = self._database.unwritten, []
        for keys, columns, table in blocks:
            cells = keys.T.tolist()
            for name, values in zip(columns, table.T, strict=True):
                if name in ("horizon", "degraded"):
                    values = values.astype(np.int64)
                elif np.isnan(values).any():
                    values = np.where(np.isnan(values), None, values.astype(object))
                cells.append(values.tolist())
            names = ("issued", "series", "revision", "target", *columns)
            self._database.connection.insert("forecasts", names, zip(*cells, strict=True))


def _is_same(stored: Floats, values: Floats) -> bool:
    """To rounding, which differs with the row that a replay starts from."""
    return stored.shape == values.shape and np.allclose(stored, values, 1e-11, 0, equal_nan=True)


def as_table(
    forecasts: Mapping[str, Forecast], zones: Sequence[str], ends: Sequence[str], named: bool
) -> pd.DataFrame:
    """series, time, horizon, mean, degraded and the ends of the intervals."""
    found = list(forecasts.values())
    empty = np.empty((3 + len(ends), 0))
    values = np.concatenate([empty, *[forecast.values.T for forecast in found]], axis=1)
    targets = np.concatenate([np.empty(0, np.int64), *[forecast.targets for forecast in found]])
    columns: dict[str, Any] = {}
    if named:
        counts = [len(forecast.targets) for forecast in found]
        columns["series"] = pd.Index(np.array(list(forecasts), object)).repeat(counts)
    columns["time"] = to_index(targets, common_zone(zones))
    columns |= {"horizon": values[0].astype(int), "mean": values[1], "degraded": values[2] > 0}
    return pd.DataFrame(columns | dict(zip(ends, values[3:], strict=True)), copy=False)


def common_zone(zones: Sequence[str]) -> str:
    return zones[0] if len(set(zones)) == 1 else "UTC"
