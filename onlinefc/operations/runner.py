"""Brings each series up to date with the history, and issues its forecast.

A batch of series is one transaction, which holds their states and their forecasts together.
"""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.levels import checked_levels, quantile_columns
from onlinefc.operations import checks
from onlinefc.operations.assembly import Assembled, Assembly
from onlinefc.operations.config.model_choice import Recipe, digest_of
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.messages import Messages, held_warnings, logger
from onlinefc.operations.series_task import Forecast, Outcome, Task, perform
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.forecasts import Archive, as_table
from onlinefc.operations.store.readings import History, Variable
from onlinefc.operations.store.series import Entry, Ledger
from onlinefc.operations.workers import Workers
from onlinefc.timebase.durations import DAY
from onlinefc.timebase.stamps import Time, moment

NOW, LATEST = "now", "latest"
# A batch bounds the memory, and the work that a crash undoes. Its size counts updates.
_BATCH, _FIT, _SEARCH = 256, 4, 32
_USUAL_STATE_BYTES = 2**18
_LEAST_HISTORY = 400 * DAY
_ENOUGH_TO_CHOOSE = 13 * DAY


@dataclass(frozen=True, eq=False)
class _Prepared:
    entry: Entry
    setup: str
    assembled: Assembled
    task: Task
    variables: list[Variable]


class Issuer:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        messages: Messages,
        level: float | Iterable[float],
        at: Time,
        refit: bool = False,
    ) -> None:
        self._database, self._settings, self._messages = database, settings, messages
        self._history, self._ledger = History(database), Ledger(database)
        self._level = checked_levels(level)
        self._ends = list(quantile_columns(self._level))
        self._at, self._refit, self._now = at, refit, int(time.time())
        self._moments: dict[str, int | None] = {}
        self._refused: dict[str, str] = {}
        self._moment("UTC")  # a mistake in `at` is raised before any work is done

    def issue(self, n_jobs: int | None) -> pd.DataFrame:
        """The forecast of every series that has one. The others are among the messages."""
        with self._database.transaction(write=False):
            waiting = deque(filter(self._settings.covers, self._ledger.names()))
        self._refused = dict(self._messages.errors)
        workers = Workers(n_jobs, len(waiting))
        forecasts: dict[str, Forecast] = {}
        zones = []
        while waiting:
            with self._database.transaction():
                batch = self._next_batch(waiting, workers.count)
                outcomes = workers.map(perform, [item.task for item in batch])
                archive = Archive(self._database)
                for item, outcome in zip(batch, outcomes, strict=True):
                    self._record(item, outcome)
                    if outcome.forecast is not None:
                        archive.add(item.entry.id, outcome.forecast)
                        forecasts[item.entry.name] = outcome.forecast
                        zones.append(item.assembled.plan.grid.tz)
        if forecasts and self._settings.keep is not None:
            newest = min(self._now, max(forecast.issued for forecast in forecasts.values()))
            with self._database.transaction():
                Archive(self._database).drop_before(newest - self._settings.keep)
                self._history.drop_before(newest - max(self._settings.keep, _LEAST_HISTORY))
        return as_table(forecasts, zones, self._ends, self._settings.is_fleet)

    def _next_batch(self, waiting: deque[str], workers: int) -> list[_Prepared]:
        batch, size = [], 0.0
        while waiting and size < _BATCH:
            entry = self._ledger.entry(waiting.popleft())
            assert entry is not None
            with held_warnings() as warnings:
                try:
                    batch.append(self._prepare(entry))
                    start = batch[-1].task.start
                    if isinstance(start, Recipe):
                        size += (_SEARCH if start.searches else _FIT) / workers
                    else:
                        size += max(1, len(start) / _USUAL_STATE_BYTES)
                except OnlinefcError as error:
                    self._fail(entry, str(error))
            self._messages.warnings += [(entry.name, text) for text in warnings]
        return batch

    def _prepare(self, entry: Entry) -> _Prepared:
        settings = self._settings
        recipe, rules = settings.recipe_of(entry.name), settings.rules_of(entry.name, entry.zone)
        assembly = Assembly.of(self._history, entry.id, recipe.output, rules)
        present = [*assembly.plain.values(), *assembly.runs.values()]
        at = self._moment(rules.tz or "UTC")
        # A variable that begins after the issue time joins the model once it has begun.
        names = sorted((v.name, v.kind, v.stamped) for v in present if at is None or v.first <= at)
        setup = digest_of([recipe.digest, vars(rules), settings.edition, names])
        assembled: Assembled | None = None
        is_due = self._refit or (recipe.searches and _has_outgrown(entry, assembly.output, at))
        if entry.plan and entry.clock is not None and setup == entry.setup and not is_due:
            plan = entry.plan
            checks.check_age(assembly.output, plan, at, settings.max_age)
            checks.check_reach(plan, entry, at)
            assembled = Assembled(None, plan, None)
            if entry.pending is not None:
                assembled = assembly.since(plan, entry.pending, plan.row(entry.clock), at)
        start = recipe if assembled is None else self._ledger.state(entry)
        if assembled is None:
            assembled = assembly.whole(at)
            checks.check_age(assembly.output, assembled.plan, at, settings.max_age)
            if entry.plan and not is_due:
                logger.warning("%s: fitting anew.", checks.what_changed(entry.plan, assembled.plan))
        if at is None:
            checks.check_end(assembly, assembled.plan)
        elif at == self._now:
            checks.check_present(assembly.output, assembled.plan, at)
        plan = assembled.plan
        issued = None if at is None else plan.time(plan.row(at))
        task = Task(start, assembled.data, issued, self._level, str(rules.accept_late))
        return _Prepared(entry, setup, assembled, task, present)

    def _record(self, item: _Prepared, outcome: Outcome) -> None:
        entry, plan = item.entry, item.assembled.plan
        self._messages.warnings += [(entry.name, text) for text in outcome.warnings]
        if outcome.forecast is None:
            remedy = " To fit again from the stored history, use --refit."
            is_damaged = "state file" in str(outcome.error)
            self._fail(entry, f"{outcome.error}{remedy * is_damaged}")
            return
        if outcome.state is not None:
            self._ledger.set_state(entry, outcome.state)
        if isinstance(item.task.start, Recipe):
            text = replace(plan, used=outcome.used).to_json()
            self._ledger.change(entry, setup=item.setup, plan=text, fitted=outcome.forecast.issued)
        error = self._refused.get(entry.name) or self._refused.get(SINGLE)
        self._ledger.change(entry, clock=outcome.clock, pending=item.assembled.pending, error=error)
        used = [variable for variable in item.variables if variable.name in outcome.used]
        for text in checks.stale(used, plan, outcome.forecast.issued):
            self._messages.warnings.append((entry.name, text))

    def _fail(self, entry: Entry, error: str) -> None:
        self._ledger.change(entry, error=self._refused.get(entry.name, error))
        if entry.name not in self._refused:
            self._messages.errors.append((entry.name, error))

    def _moment(self, tz: str) -> int | None:
        if tz not in self._moments:
            words = {NOW: self._now, LATEST: None}
            is_word = isinstance(self._at, str) and self._at in words
            self._moments[tz] = words[str(self._at)] if is_word else moment(self._at, tz)
        return self._moments[tz]


def _has_outgrown(entry: Entry, output: Variable, at: int | None) -> bool:
    """A model that was chosen on a few days is chosen again each time that they double."""
    if entry.fitted is None:
        return False
    then, now = entry.fitted - output.first, min(output.last, at or output.last) - output.first
    return then < _ENOUGH_TO_CHOOSE and now >= max(2 * then, DAY)
