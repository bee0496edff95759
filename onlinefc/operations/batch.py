"""One batch of series: read from the store, advanced, and written back in one transaction.

No lock is held while it is advanced. A series that has changed meanwhile is done again.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from onlinefc.data import HEADED_START, ForecastData, Records, stamping
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Forecaster
from onlinefc.forecasting.outlook import Outlook
from onlinefc.forecasting.rank_history import USUAL_DRAW, Draw
from onlinefc.operations import checks
from onlinefc.operations.assembly import Assembled, Assembly, SharedRuns
from onlinefc.operations.cohort import Cohort
from onlinefc.operations.config.model_choice import Recipe, digest_of
from onlinefc.operations.config.series_settings import SINGLE, Settings, described
from onlinefc.operations.garbage import no_collection
from onlinefc.operations.groups.tally import Tally
from onlinefc.operations.messages import Messages, held_warnings, logger
from onlinefc.operations.plan import Plan
from onlinefc.operations.series_task import Outcome, Task, perform_and_pack
from onlinefc.operations.store.database import Address, Database
from onlinefc.operations.store.forecasts import Archive, Forecast
from onlinefc.operations.store.opening import read_database
from onlinefc.operations.store.readings import NEVER, SHARED, History, Variable
from onlinefc.operations.store.series import Entry, Ledger
from onlinefc.timebase.durations import DAY, HOUR
from onlinefc.timebase.stamps import Time, moment
from onlinefc.timebase.tomorrow import TOMORROW

NOW, LATEST = "now", "latest"
# A batch bounds the memory, and the work that a crash undoes. Its size counts updates.
BATCH, _FIT, _SEARCH = 256, 4, 32
_USUAL_STATE_BYTES = 2**19
_ENOUGH_TO_CHOOSE = 13 * DAY
_USUAL_MARGIN = 6 * HOUR
_MOST_COHORTS = 1024


def issue_time(at: Time, now: int, tz: str) -> int | None:
    """What `at` means in a zone, or None for the end of each series' data."""
    words = {NOW: now, LATEST: None}
    return words[at] if isinstance(at, str) and at in words else moment(at, tz)


@dataclass(frozen=True, eq=False)
class Order:
    """What a run asks of each series."""

    settings: Settings
    quantiles: Mapping[str, float]
    """By column."""
    at: Time
    now: int
    refit: bool
    refused: Mapping[str, str]
    """By series, why its new rows were not taken."""
    tomorrow: bool = False
    """Whether to show only that day. Every horizon is stored."""
    is_stored: bool = True
    """False to bring the series up to date, and store no forecast."""
    groups_of: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    _moments: dict[str, int | None] = field(default_factory=dict)
    likeness: "_Likeness" = field(default_factory=lambda: _Likeness(), init=False)

    @property
    def draw(self) -> Draw | None:
        """The paths that groups need of their members."""
        return USUAL_DRAW if self.quantiles else None

    def moment(self, tz: str) -> int | None:
        """The issue time in a zone, or None for the end of each series' data."""
        if tz not in self._moments:
            self._moments[tz] = issue_time(self.at, self.now, tz)
        return self._moments[tz]

    def size_of_fit(self, name: str) -> int:
        return _SEARCH if self.settings.recipe_of(name).searches else _FIT

    def only(self, names: Sequence[str]) -> "Order":
        """Small enough to send with a batch."""
        settings, wanted = self.settings, [SINGLE, *names]
        settings = replace(
            settings,
            own_rules={n: settings.own_rules[n] for n in wanted if n in settings.own_rules},
            own_recipes={n: settings.own_recipes[n] for n in wanted if n in settings.own_recipes},
        )
        refused = {name: self.refused[name] for name in wanted if name in self.refused}
        groups_of = {name: self.groups_of[name] for name in names if name in self.groups_of}
        return replace(self, settings=settings, refused=refused, groups_of=groups_of)


@dataclass(eq=False)
class Done:
    """What has come of some series."""

    forecasts: dict[str, Forecast] = field(default_factory=dict)
    zones: set[str] = field(default_factory=set)
    messages: Messages = field(default_factory=Messages)
    readings: dict[str, int] = field(default_factory=dict)
    """By series that has any, the time of its newest reading."""
    tally: Tally = field(default_factory=Tally)

    def show(self, order: Order, name: str, forecast: Forecast, outlook: Outlook) -> None:
        """Put a forecast in the run's table."""
        self.zones.add(outlook.grid.tz)
        try:
            if order.tomorrow:
                forecast = Forecast.of(outlook.within(TOMORROW), order.quantiles)
            self.forecasts[name] = forecast
        except OnlinefcError as error:
            self.messages.errors.append((name, str(error)))

    def add(self, other: "Done") -> None:
        self.forecasts |= other.forecasts
        self.zones |= other.zones
        self.messages.errors += other.messages.errors
        self.messages.warnings += other.messages.warnings
        self.readings |= other.readings
        self.tally.merge(other.tally)


class Prepared(NamedTuple):
    entry: Entry
    setup: str
    plan: Plan
    held_back: int | None
    task: Task
    newest: int
    """The time of its newest reading."""


@dataclass(eq=False)
class _Likeness:
    """What one process has found that the series of a run share."""

    runs: SharedRuns = field(default_factory=dict)
    leaders: dict[object, tuple[Cohort, Prepared, list[str]] | tuple[()] | None] = field(
        default_factory=dict
    )
    """By all that a series is but its values: the one that stands for all such, with its warnings.
    None after the first such series, and empty if they cannot share."""


def run_batch(database: Database, order: Order, names: Sequence[str]) -> Done:
    done, waiting = Done(), deque(names)
    while waiting:
        batch = prepare(database, order, waiting, done)
        outcomes = perform_and_pack(order.quantiles, [item.task for item in batch])
        if changed := record(database, order, batch, outcomes, done):
            waiting, order = waiting + deque(changed), replace(order)  # with nothing remembered
    return done


def run_batch_at(address: Address, wait: float, order: Order, names: Sequence[str]) -> Done:
    """In a worker, which reads and writes its own series."""
    with closing(read_database(address, wait)) as database:
        return run_batch(database, order, names)


@no_collection()
def prepare(database: Database, order: Order, waiting: deque[str], done: Done) -> list[Prepared]:
    """Take as many series as make a batch. Those that cannot be forecast are recorded as such."""
    ledger, history = Ledger(database), History(database)
    batch: list[Prepared] = []
    failed, size = [], 0.0
    with database.transaction(write=False), held_warnings() as warnings:
        entries = ledger.entries([waiting[i] for i in range(min(len(waiting), BATCH))])
        starts = {e.id: (e.pending if e.clock else None) or NEVER for e in entries}
        starts[SHARED] = min(starts.values())
        history.prefetch({series: start - _USUAL_MARGIN for series, start in starts.items()})
        preparer = _Preparer(database, order, entries, done)
        for entry in entries:
            if size >= BATCH:
                break
            waiting.popleft()
            try:
                batch.append(preparer.prepared(entry, warnings))
                size += _size(order, batch[-1].task)
            except OnlinefcError as error:
                failed.append((entry, str(error)))
            if warnings:
                done.messages.warnings += [(entry.name, text) for text in warnings]
                warnings.clear()
    fail(database, order, failed, done)
    return batch


@no_collection()
def record(
    database: Database,
    order: Order,
    batch: Sequence[Prepared],
    outcomes: Sequence[Outcome],
    done: Done,
) -> list[str]:
    """Gives the series that another run has changed since they were read, which are left alone."""
    ledger, job_error = Ledger(database), order.refused.get(SINGLE)
    progress, fits, forecasts, failed = [], [], [], []
    states: dict[int, bytes | Forecaster] = {}
    with database.transaction(own_series=True):
        unchanged = ledger.lock([item.entry for item in batch])
        for item, outcome in zip(batch, outcomes, strict=True):
            entry, plan, forecast = item.entry, item.plan, outcome.forecast
            if entry.id not in unchanged:
                continue
            done.messages.warnings += [(entry.name, text) for text in outcome.warnings]
            if forecast is None or outcome.error is not None:
                failed.append((entry, str(outcome.error)))
                continue
            fitted, clock, pending = (
                entry.fitted,
                max(outcome.clock, entry.clock or -NEVER),
                entry.pending,
            )
            if isinstance(item.task.start, Recipe):
                fits.append((entry.id, item.setup, replace(plan, used=outcome.used).to_json()))
                fitted, clock = forecast.issued, outcome.clock
            if outcome.state is not None:
                states[entry.id] = outcome.state
            if outcome.state is not None or item.task.data is None:
                pending = item.held_back
            issued = entry.issued
            if order.is_stored:
                issued = max(forecast.issued, issued or -NEVER)
                forecasts.append((entry, forecast))
            error = order.refused.get(entry.name) or job_error
            new = entry._replace(
                fitted=fitted, clock=clock, pending=pending, issued=issued, error=error
            )
            if new != entry:
                progress.append(new)
            assert outcome.outlook is not None
            done.show(order, entry.name, forecast, outcome.outlook)
            if groups := order.groups_of.get(entry.name):
                done.tally.add(groups, entry.name, outcome.outlook)
        ledger.set_progress(progress)
        ledger.set_fits(fits)
        Archive(database).add(forecasts)
        ledger.set_states(states)
    fail(database, order, failed, done)
    return [item.entry.name for item in batch if item.entry.id not in unchanged]


def fail(database: Database, order: Order, failed: Sequence[tuple[Entry, str]], done: Done) -> None:
    done.messages.errors += [(e.name, error) for e, error in failed if e.name not in order.refused]
    errors = [(entry, order.refused.get(entry.name, error)) for entry, error in failed]
    if changed := [entry._replace(error=error) for entry, error in errors if error != entry.error]:
        with database.transaction(own_series=True):
            ledger = Ledger(database)
            unchanged = ledger.lock(changed)
            ledger.set_progress(entry for entry in changed if entry.id in unchanged)


class _Preparer:
    """Turns entries into tasks. Use it inside one transaction."""

    def __init__(
        self, database: Database, order: Order, entries: Iterable[Entry], done: Done
    ) -> None:
        self._order, self._done = order, done
        self._ledger, self._history = Ledger(database), History(database)
        self._unread = deque(entry.id for entry in entries)
        self._states: dict[int, bytes | Forecaster] = {}
        self._setups: dict[object, str] = {}

    def prepared(self, entry: Entry, warnings: list[str]) -> Prepared:
        """`warnings` are those held for this series."""
        own, settings = self._history.variables(entry.id), self._order.settings
        if entry.name in settings.own_recipes or entry.pending is None:
            return self._alone(entry)[0]
        rules = settings.own_rules.get(entry.name)
        key = (entry.plan_text, entry.setup, entry.zone, entry.fitted, entry.clock, entry.pending)
        key += (rules and repr(rules), *[variable[2:] for variable in own])
        leaders = self._order.likeness.leaders
        if leader := leaders.get(key):
            cohort, first, said = leader
            if records := cohort.records_of(self._history, own):
                warnings += said
                self._done.readings[entry.name] = first.newest
                task = self._task(entry, first.plan, self._state(entry.id), records, first.task.at)
                return Prepared(entry, first.setup, first.plan, first.held_back, task, first.newest)
        item, assembled = self._alone(entry)
        if len(leaders) > _MOST_COHORTS:
            leaders.clear()
        # A cohort is worth tracing once it has a second series.
        if key in leaders and leader is None and isinstance(assembled.data, Records):
            found = Cohort.of(self._history, own, assembled.data, item.plan.layout, assembled.start)
            leaders[key] = (
                (found, item._replace(task=replace(item.task, start=b"")), warnings.copy())
                if found
                else ()
            )
        leaders.setdefault(key, None)
        return item

    def _alone(self, entry: Entry) -> tuple[Prepared, Assembled]:
        order, settings, plan = self._order, self._order.settings, entry.plan
        recipe, rules = settings.recipe_of(entry.name), settings.rules_of(entry.name, entry.zone)
        assembly = Assembly.of(self._history, entry.id, recipe.output, rules)
        self._done.readings[entry.name] = assembly.output.last
        present = [*assembly.plain.values(), *assembly.runs.values()]
        at = order.moment(rules.tz or "UTC")
        if at == order.now and settings.rules_of(entry.name).tz is None:
            checks.check_zoned(present, settings.zoned_sources)
        setup = self._setup(entry, present, at)
        assembled: Assembled | None = None
        is_due = order.refit or (recipe.searches and _has_outgrown(entry, assembly.output, at))
        if plan and entry.clock is not None and setup == entry.setup and not is_due:
            checks.check_age(assembly.output, plan, at, settings.max_age)
            checks.check_reach(plan, entry, at)
            assembled = Assembled(None, plan, None)
            if entry.pending is not None:
                assembled = assembly.since(
                    plan, entry.pending, plan.row(entry.clock), at, order.likeness.runs
                )
        start = recipe if assembled is None else self._state(entry.id)
        if assembled is None:
            assembled = assembly.whole(at)
            checks.check_age(assembly.output, assembled.plan, at, settings.max_age)
            if plan and not is_due:
                logger.warning("%s: fitting anew.", checks.what_changed(plan, assembled.plan))
        plan = assembled.plan
        if at is None:
            checks.check_end(assembly, plan)
        elif at == order.now:
            checks.check_present(assembly.output, plan, at)
        issued = None if at is None else plan.time(plan.row(at))
        task = self._task(entry, plan, start, assembled.data, issued)
        return Prepared(
            entry, setup, plan, assembled.pending, task, assembly.output.last
        ), assembled

    def _task(
        self,
        entry: Entry,
        plan: Plan,
        start: Recipe | bytes | Forecaster,
        data: ForecastData | Records | None,
        issued: int | None,
    ) -> Task:
        # A replay must not come to find its own rows too late.
        save_by = (entry.pending or NEVER) + (plan.window - 1) * plan.grid.step
        draw = self._order.draw if entry.name in self._order.groups_of else None
        late = str(plan.rules.accept_late)
        return Task(entry.name, start, data, issued, late, entry.clock, save_by, draw)

    def _setup(self, entry: Entry, present: Sequence[Variable], at: int | None) -> str:
        settings = self._order.settings
        # A variable that begins after the issue time joins the model once it has begun.
        names = sorted((v.name, v.kind, v.stamped) for v in present if at is None or v.first <= at)
        recipe = settings.recipe_of(entry.name)
        key = (recipe.digest, id(settings.own_rules.get(entry.name)), entry.zone, *names)
        if key not in self._setups:
            rules = settings.rules_of(entry.name, entry.zone)
            names = [
                (*n[:2], stamping(n[2], rules) if n[2] == HEADED_START else n[2]) for n in names
            ]
            self._setups[key] = digest_of(
                [recipe.digest, described(rules), settings.edition, names]
            )
        return self._setups[key]

    def _state(self, series: int) -> bytes | Forecaster:
        """States are read a few at a time, as they may be large."""
        while series not in self._states and self._unread:
            count = min(len(self._unread), 32)
            wanted = [self._unread.popleft() for _ in range(count)]
            self._states = dict.fromkeys(wanted, b"") | self._ledger.states(wanted)
        return self._states[series]


def _size(order: Order, task: Task) -> float:
    if isinstance(task.start, Recipe):
        return order.size_of_fit(task.name)
    return max(1, len(task.start) / _USUAL_STATE_BYTES) if isinstance(task.start, bytes) else 1


def _has_outgrown(entry: Entry, output: Variable, at: int | None) -> bool:
    """A model that was chosen on a few days is chosen again each time that they double."""
    if entry.fitted is None:
        return False
    then, now = entry.fitted - output.first, min(output.last, at or output.last) - output.first
    return then < _ENOUGH_TO_CHOOSE and now >= max(2 * then, DAY)
