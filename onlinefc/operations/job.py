"""The hourly job: reads what is new in its files, updates, stores, and forecasts."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.operations.config.schema import worded_for_a_job
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.history.assembly import Assembly
from onlinefc.operations.history.config_changes import misnamed
from onlinefc.operations.job_result import JobResult
from onlinefc.operations.messages import Messages, grouped, held_warnings
from onlinefc.operations.monitoring import write_metrics
from onlinefc.operations.output import check_out, write_table
from onlinefc.operations.questions import Question, ask
from onlinefc.operations.running.order import LATEST, NOW, issue_time
from onlinefc.operations.running.runner import Issuer
from onlinefc.operations.running.workers import start_early
from onlinefc.operations.sources.collect import collect
from onlinefc.operations.sources.files import FileSource
from onlinefc.operations.sources.paths import would_match
from onlinefc.operations.sources.protocol import Source
from onlinefc.operations.sources.weather import WeatherSettings
from onlinefc.operations.sources.weather_demand import collect_weather
from onlinefc.operations.store.connection import StoreBusy
from onlinefc.operations.store.database import WAIT_SECONDS, Address, Database
from onlinefc.operations.store.opening import (
    has_store,
    open_database,
    read_database,
    scratch_database,
)
from onlinefc.operations.store.readings import NUMBERS, History
from onlinefc.operations.store.series import Entry, Ledger
from onlinefc.timebase import Time

_NO_ROWS = "There are no rows with a time and a reading. Check the files, or export them again."


@dataclass(frozen=True)
class Job:
    sources: tuple[Source, ...]
    settings: Settings
    quantiles: Mapping[str, float] = field(default_factory=dict)
    """By column, the ends of the intervals too."""
    store: Address | None = None
    out: Path | None = None
    """The file that each run's forecasts replace."""
    tomorrow: bool = False
    """Whether its tables hold only that day."""
    weather: WeatherSettings | None = None
    metrics: Path | None = None
    """The file that each run's figures replace."""
    lists: frozenset[Path] = frozenset()
    """Its files of closures and groups."""

    def run(
        self,
        at: Time = NOW,
        *,
        refit: bool = False,
        n_jobs: int | None = None,
        wait: float = WAIT_SECONDS,
        may_fork: bool = False,
    ) -> JobResult:
        """Read what is new, update, store and forecast.

        `may_fork` is for a process that does nothing else: its workers start at no cost.
        """
        started = time.monotonic()
        with worded_for_a_job():
            if self.metrics:
                self.check_out(self.metrics, "metrics")
            try:
                if self.out:
                    self.check_out(self.out)
                has_workers = start_early(n_jobs, self._count_series(wait), may_fork)
                with closing(open_database(self.store, wait)) as database, database.turn():
                    result = self._run(database, at, refit, n_jobs, has_workers)
                    if self.out and len(result.forecasts):
                        write_table(result.forecasts, self.out)
            except Exception as error:
                # The run that holds a busy store gives figures of its own.
                if not isinstance(error, StoreBusy):
                    with suppress(OnlinefcError):
                        self._publish({"series_done": 0, "errors": 1}, started)
                raise
            self._publish(result.metrics, started)
        return result

    def is_live(self) -> bool | None:
        """Whether its last run was from the present. None if it has had none."""
        if self.store is None or not has_store(self.store):
            return None
        with closing(read_database(self.store)) as database:
            is_live: bool | None = database.note("live")
        return is_live

    def _count_series(self, wait: float) -> int:
        with closing(open_database(self.store, wait)) as database:
            return int(database.execute("SELECT count(*) FROM series")[0][0])

    def _publish(self, metrics: dict[str, float], started: float) -> None:
        metrics["run_seconds"] = round(time.monotonic() - started, 3)
        metrics["finished_timestamp_seconds"] = int(time.time())
        if self.metrics:
            write_metrics(metrics, self.metrics)

    def check_out(self, out: Path, option: str = "out") -> None:
        """Refuse a file for the forecasts that cannot be written, or that the job needs."""
        read = [source.folder / name for source in self._files for name in source.files()]
        # Once written, it would be read at the next run.
        read += [
            out for source in self._files if would_match(source.entry.name, source.folder, out)
        ]
        others = [*self.lists, self.store, self.metrics if option == "out" else None]
        check_out(out, [*read, *(path for path in others if isinstance(path, Path))], option)

    def forecast(self, at: Time, n_jobs: int | None = None) -> JobResult:
        """Fit on the stored history and the files, forecast, and keep nothing."""
        with worded_for_a_job(), closing(scratch_database(self.store)) as database:
            return self._run(database, at, True, n_jobs)

    def answer(self, question: Question, at: Time, n_jobs: int | None) -> JobResult:
        """Like `forecast`, for any question."""
        messages = Messages()
        with worded_for_a_job(), closing(scratch_database(self.store)) as database:
            issuer = Issuer(database, self.settings, messages, {}, at, True, is_stored=False)
            self._read(database, messages, at)
            issuer.issue(n_jobs)
            question = replace(question, tomorrow=self.tomorrow)
            table = ask(database, question, issuer.issue_times, issuer.roster, messages)
        return _result(table if self.settings.is_fleet else table.drop(columns="series"), messages)

    def _run(
        self,
        database: Database,
        at: Time,
        refit: bool,
        n_jobs: int | None,
        has_workers: bool = False,
    ) -> JobResult:
        messages = Messages()
        issuer = Issuer(
            database, self.settings, messages, self.quantiles, at, refit, tomorrow=self.tomorrow
        )
        self._read(database, messages, at)
        forecasts = issuer.issue(n_jobs, has_workers)
        metrics = issuer.metrics()
        return replace(_result(forecasts, messages), metrics=metrics)

    def data(self, series: str | None = None) -> ForecastData:
        """One series, from the stored history and the files. Nothing is kept."""
        messages = Messages()
        with worded_for_a_job(), closing(scratch_database(self.store)) as database:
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
            return self._data_of(entry, history)

    def _data_of(self, entry: Entry, history: History) -> ForecastData:
        output = self.settings.recipe_of(entry.name).output
        rules = self.settings.rules_of(entry.name, entry.zone)
        return Assembly.of(history, entry.id, output, rules).data()

    def each_data(
        self, messages: Messages, only: str | None = None
    ) -> Iterator[tuple[str, ForecastData]]:
        """As `data`, for each series in turn or `only` for one. What fails goes in `messages`."""
        if only is not None:
            yield only, self.data(only)
            return
        with closing(scratch_database(self.store)) as database:
            with worded_for_a_job():
                self._read(database, messages)
            ledger, history = Ledger(database), History(database)
            if not ledger.names() and not messages.errors:
                raise OnlinefcError(_NO_ROWS)
            for name in (name for name in ledger.names() if name not in self.settings.skip):
                entry = ledger.entry(name)
                assert entry is not None
                try:
                    yield name, self._data_of(entry, history)
                except OnlinefcError as error:
                    messages.errors.append((name, str(error)))

    def columns(self) -> list[str]:
        """The columns of numbers that vary, in files that can be read more than once."""
        if any((s.folder / s.entry.name).is_fifo() for s in self._files):
            return []
        with closing(scratch_database(self.store)) as database, held_warnings():
            collect(self.sources, database, self.settings, Messages())
            history = History(database)
            numbers = {v.name: v for v in history.variables() if v.kind == NUMBERS}
            varying = [n for n, v in numbers.items() if np.ptp(history.load(v).values) > 0]
        return [name for name in varying if name not in self.settings.rules.ignore]

    @property
    def _files(self) -> list[FileSource]:
        return [source for source in self.sources if isinstance(source, FileSource)]

    def _read(self, database: Database, messages: Messages, at: Time = LATEST) -> None:
        collect(self.sources, database, self.settings, messages)
        if self.weather:
            issued = issue_time(at, int(time.time()), self.settings.rules.tz or "UTC")
            collect_weather(self.weather, issued, database, self.settings, messages)
        with database.transaction():
            names = Ledger(database).names()
            skipped = {name for name in names if not self.settings.covers(name)}
            database.set_note("skip", sorted(skipped | self.settings.skip))
            database.set_note("live", str(at) == NOW)
            is_new = not Ledger(database).is_any_fitted()
            typos = misnamed(database, [source.entry for source in self.sources], self.settings)
        if messages.errors and is_new and not self.settings.is_fleet:
            raise OnlinefcError(messages.errors[0][1])
        messages.warnings += self.settings.unmatched(self.settings.own_rules, names)
        messages.warnings += [(SINGLE, text) for text in typos]


def _result(table: pd.DataFrame, messages: Messages) -> JobResult:
    messages.log_warnings()
    if not len(table) and not messages.errors:
        raise OnlinefcError(_NO_ROWS)
    return JobResult(table, grouped(messages.errors))
