"""The hourly job: reads what is new in its files, updates, stores, and forecasts."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from onlinefc.data.dataset import ForecastData
from onlinefc.data.durations import DAY
from onlinefc.data.stamps import Time
from onlinefc.data.zones import to_index
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.operations.assembly import Assembly
from onlinefc.operations.database import WAIT_SECONDS, Database
from onlinefc.operations.history import History, Variable
from onlinefc.operations.issuing import NOW, Issuer
from onlinefc.operations.ledger import Ledger
from onlinefc.operations.messages import Messages, grouped
from onlinefc.operations.settings import SINGLE, Settings
from onlinefc.operations.sources import Source
from onlinefc.operations.watching import Watcher

_NO_ROWS = "There are no rows with a time and a reading. Check the files, or export them again."


@dataclass(frozen=True, eq=False)
class JobResult:
    forecasts: pd.DataFrame
    """time, horizon, mean, degraded and the intervals, after a `series` column for a fleet."""
    errors: list[str]
    """One message for each series or file that failed."""


@dataclass(frozen=True)
class Job:
    sources: tuple[Source, ...]
    settings: Settings
    level: tuple[float, ...] = ()
    store: Path | None = None
    """With none, nothing is kept."""

    def run(
        self,
        at: Time = NOW,
        *,
        refit: bool = False,
        n_jobs: int | None = None,
        wait: float = WAIT_SECONDS,
    ) -> JobResult:
        messages = Messages()
        with closing(Database(self.store, wait)) as database:
            issuer = Issuer(database, self.settings, messages, self.level, at, refit)
            self._read(database, messages)
            forecasts = issuer.issue(n_jobs)
        messages.log_warnings()
        if not len(forecasts) and not messages.errors:
            raise OnlinefcError(_NO_ROWS)
        return JobResult(forecasts, grouped(messages.errors))

    def data(self, series: str | None = None) -> ForecastData:
        """One series, from the job's files alone."""
        messages, settings = Messages(), self.settings
        with closing(Database(None)) as database:
            self._read(database, messages)
            ledger, history = Ledger(database), History(database)
            names = ledger.names()
            if series is None and len(names) > 1:
                raise OnlinefcError(f"Choose one series with --only. Found: {listing(names)}.")
            name = series or next(iter(names), SINGLE)
            if errors := [text for whose, text in messages.errors if whose in (name, SINGLE)]:
                raise OnlinefcError(errors[0])
            entry = ledger.entry(name)
            if entry is None:
                raise unknown("series", name, names) if names else OnlinefcError(_NO_ROWS)
            messages.warnings = [item for item in messages.warnings if item[0] in (name, SINGLE)]
            messages.log_warnings()
            rules = settings.rules_of(name, entry.zone)
            return (
                Assembly.of(history, entry.id, settings.recipe_of(name).output, rules)
                .whole()
                .whole_data
            )

    def _read(self, database: Database, messages: Messages) -> None:
        with database.transaction():
            database.set_note("skip", sorted(self.settings.skip))
            misplaced = self._forget_misplaced(database)
            for source in self.sources:
                Watcher(source, database, self.settings, messages).read_changes()
            if misplaced:
                _check_restored(misplaced, History(database))
            is_new = not database.execute("SELECT 1 FROM states LIMIT 1").fetchall()
        if messages.errors and is_new and not self.settings.is_fleet:
            raise OnlinefcError(messages.errors[0][1])

    def _forget_misplaced(self, database: Database) -> list[Variable]:
        """Drop the history whose stamps would now be read as other times."""
        settings, history = self.settings, History(database)
        clocks = {
            source.pattern: [source.reading.get(key) for key in ("tz", "dayfirst", "time")]
            for source in self.sources
        }
        zones = {name: rules.tz for name, rules in settings.own_rules.items() if rules.tz}
        now = {"tz": settings.rules.tz, "own": zones, "sources": clocks}
        before = database.note("clocks")
        database.set_note("clocks", now)
        if before in (None, now):
            return []
        series = {row[0]: row[1:] for row in database.execute("SELECT id, name, zone FROM series")}
        misplaced = []
        for variable in history.variables():
            old = before["sources"].get(variable.source, [None] * 3)
            new = clocks.get(variable.source, old)
            zone = new[0] or settings.rules_of(*series.get(variable.series, [None])).tz or "UTC"
            was_wrong = any(a not in (None, b) for a, b in zip(old[1:], new[1:], strict=True))
            if was_wrong or variable.zone not in (None, zone):
                history.forget(variable)
                misplaced.append(variable)
        if misplaced:
            database.execute("DELETE FROM files")
        return misplaced


def _check_restored(forgotten: list[Variable], history: History) -> None:
    firsts = {(v.series, v.name, v.kind): v.first for v in history.variables()}
    for old in forgotten:
        if firsts.get((old.series, old.name, old.kind), np.inf) > old.first + 2 * DAY:
            first = to_index(np.array([old.first]), old.zone or "UTC")[0]
            raise OnlinefcError(
                f"tz, dayfirst or time has changed, so the stamps of {old.name!r} must be read "
                f"again, but the files no longer reach back to {first:%Y-%m-%d}. Restore the "
                "files, undo the change, or name a new store."
            )
