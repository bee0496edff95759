"""The forecasts that a job has issued."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from onlinefc.operations.series_task import Forecast
from onlinefc.operations.store.database import Database
from onlinefc.timebase.zones import to_index


class Archive:
    """Use it inside one transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._columns = [row[1] for row in database.execute("PRAGMA table_info(forecasts)")]

    def add(self, series: int, forecast: Forecast) -> None:
        """A second forecast from one time is kept beside the first, if it differs."""
        execute = self._database.execute
        for column in forecast.columns:
            if column not in self._columns:
                # Its name is made from a number, as in "lo-80".
                execute(f'ALTER TABLE forecasts ADD COLUMN "{column}" REAL')
                self._columns.append(column)
        columns = ", ".join(f'"{column}"' for column in forecast.columns)
        later = execute(
            "SELECT issued, revision FROM forecasts WHERE series = ? AND issued >= ? "
            "ORDER BY issued, revision DESC LIMIT 1",
            [series, forecast.issued],
        ).fetchone()
        revision = 0
        if later and later[0] == forecast.issued:
            stored = execute(
                f"SELECT {columns} FROM forecasts WHERE series = ? AND issued = ? AND revision = ? "
                "ORDER BY horizon",
                [series, *later],
            ).fetchall()
            is_same = np.array_equal(np.array(stored, float), forecast.values, equal_nan=True)
            # With hindsight, a forecast from the past must not take the place of the one issued.
            if is_same or self.newest(series) != forecast.issued:
                return
            revision = later[1] + 1
        self._database.executemany(
            f"INSERT INTO forecasts (series, issued, revision, target, {columns}) "
            f"VALUES (?, ?, ?, ?{', ?' * len(forecast.columns)})",
            (
                (series, forecast.issued, revision, target, *row)
                for target, row in zip(
                    forecast.targets.tolist(), forecast.values.tolist(), strict=True
                )
            ),
        )

    def newest(self, series: int) -> int | None:
        query = "SELECT max(issued) FROM forecasts WHERE series = ?"
        newest: int | None = self._database.execute(query, [series]).fetchone()[0]
        return newest

    def read(self, series: int, start: int, end: int, revisions: bool) -> pd.DataFrame:
        """Those issued in (start, end], with times in seconds."""
        rows = self._database.execute(
            "SELECT * FROM forecasts WHERE series = ? AND issued > ? AND issued <= ? "
            "ORDER BY issued, revision, horizon",
            [series, start, end],
        ).fetchall()
        values = np.array(rows, float).reshape(-1, len(self._columns))
        table = pd.DataFrame(values, columns=self._columns).drop(columns="series")
        if not revisions:
            last = table.groupby("issued")["revision"].transform("max")
            table = table[table["revision"] == last].drop(columns="revision")
        return table

    def drop_before(self, time: int) -> None:
        self._database.execute(
            "DELETE FROM forecasts WHERE series IN (SELECT id FROM series) AND issued < ?", [time]
        )


def as_table(
    forecasts: Mapping[str, Forecast], zones: Sequence[str], ends: Sequence[str], named: bool
) -> pd.DataFrame:
    """series, time, horizon, mean, degraded and the ends of the intervals."""
    columns = ["horizon", "mean", "degraded", *ends]
    found = list(forecasts.values())
    values = np.vstack([np.empty((0, len(columns))), *(forecast.values for forecast in found)])
    table = pd.DataFrame(values, columns=columns).astype({"horizon": int, "degraded": bool})
    targets = np.concatenate([np.empty(0, np.int64), *(forecast.targets for forecast in found)])
    table.insert(0, "time", to_index(targets, common_zone(zones)))
    if named:
        counts = [len(forecast.targets) for forecast in found]
        table.insert(0, "series", np.repeat(np.array(list(forecasts), object), counts))
    return table


def common_zone(zones: Sequence[str]) -> str:
    return zones[0] if len(set(zones)) == 1 else "UTC"
