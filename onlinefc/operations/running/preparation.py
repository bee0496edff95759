"""Reads a batch of series from the store, and makes a task of each."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from onlinefc.data import HEADED_START, ForecastData, Journal, Records, stamping
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Forecaster
from onlinefc.garbage import no_collection
from onlinefc.operations.config.model_choice import Recipe, digest_of
from onlinefc.operations.config.series_settings import described
from onlinefc.operations.history.assembly import Assembled, Assembly, SharedRuns
from onlinefc.operations.history.plan import Plan
from onlinefc.operations.messages import held_warnings, logger
from onlinefc.operations.running import checks
from onlinefc.operations.running.cohort import Cohort, outline_of, raw_cells
from onlinefc.operations.running.order import BATCH, Done, Order
from onlinefc.operations.running.series_task import Saved, Task
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.journals import Journals
from onlinefc.operations.store.readings import NEVER, SHARED, History, Variable
from onlinefc.operations.store.series import NO_STATE, Entry, Ledger, StoredState
from onlinefc.timebase import HOUR

_USUAL_STATE_BYTES = 2**19
_STATES_AT_ONCE = 32
_USUAL_MARGIN = 6 * HOUR
_MOST_LATENESS = 96  # rows. To go further back costs as much as the whole state does.
_MOST_COHORTS, _MOST_OUTLINES = 1024, 64


class Prepared(NamedTuple):
    entry: Entry
    setup: str
    plan: Plan
    held_back: int | None
    newest: int
    """The time of its newest reading."""
    task: Task


class _Leader(NamedTuple):
    """The series that stands for a cohort."""

    cohort: Cohort
    item: Prepared
    warnings: list[str]


class _Kin(NamedTuple):
    """Series that are alike but for their raw cells."""

    starts: tuple[int, int]
    leaders: dict[Hashable, _Leader | None]
    """By the outline of the cells. None where they make no cohort."""


@dataclass(eq=False)
class Run:
    """One process's part of a run."""

    order: Order
    done: Done = field(default_factory=Done)
    need_whole: set[str] = field(default_factory=set)
    """The series whose short states would not do."""
    refused_short: set[str] = field(default_factory=set)
    """Those of them whose short states failed, as on data that were later than usual."""
    runs: SharedRuns = field(default_factory=dict)
    kin: dict[Hashable, _Kin] = field(default_factory=dict)

    def forget(self) -> None:
        """What has been read from the history, which another run has changed."""
        self.runs.clear()
        self.kin.clear()


@no_collection()
def prepare(
    database: Database, run: Run, waiting: deque[str]
) -> tuple[list[Prepared], list[tuple[Entry, str]]]:
    """Take as many series as make a batch. Also gives those that cannot be forecast, and why."""
    batch: list[Prepared] = []
    failed, size = [], 0.0
    with database.transaction(write=False), held_warnings() as warnings:
        entries = Ledger(database).entries(list(islice(waiting, BATCH)))
        preparer = _Preparer(database, run, entries)
        for entry in entries:
            if size >= BATCH:
                break
            waiting.popleft()
            try:
                batch.append(preparer.prepared(entry, warnings))
                size += _size(run.order, batch[-1].task)
            except OnlinefcError as error:
                failed.append((entry, str(error)))
            if warnings:
                run.done.messages.warnings += [(entry.name, text) for text in warnings]
                warnings.clear()
        return _with_journals(database, batch), failed


def _with_journals(database: Database, batch: list[Prepared]) -> list[Prepared]:
    wanted = {}
    for entry, _, plan, *_, task in batch:
        if isinstance(task.start, StoredState) and isinstance(
            first := task.start.journal_from, int
        ):
            assert entry.clock is not None
            last = plan.row(max(entry.clock, entry.issued or entry.clock))
            wanted[entry.id] = plan.grid, range(first, last + 1)
    found = Journals(database).read(wanted)
    return [
        item._replace(task=item.task._replace(journal=Journal(found[item.entry.id])))
        if item.entry.id in found
        else item
        for item in batch
    ]


class _Preparer:
    """Turns entries into tasks, in their order. Use it inside one transaction."""

    def __init__(self, database: Database, run: Run, entries: Sequence[Entry]) -> None:
        self._run, self._ledger, self._history = run, Ledger(database), History(database)
        self._floor = self._history.floor
        self._unread = deque(entry.id for entry in entries)
        self._shorts: dict[int, StoredState | Forecaster] = {}
        self._setups: dict[object, str] = {}
        starts = {
            e.id: (e.pending if e.name in run.need_whole else e.short_pending) or NEVER
            for e in entries
        }
        starts |= {entry.id: NEVER for entry in entries if entry.clock is None}
        starts[SHARED] = min(starts.values())
        self._history.prefetch(starts, _USUAL_MARGIN)

    def prepared(self, entry: Entry, warnings: list[str]) -> Prepared:
        """`warnings` are those held for this series."""
        run, own, plan = self._run, self._history.variables(entry.id), entry.plan
        short = self._short(entry.id) if entry.name not in run.need_whole else None
        if plan is None or entry.name in run.order.settings.own_recipes:
            return self._alone(entry, short)[0]
        key = self._kin_key(entry, plan, own, short is not None)
        if kin := run.kin.get(key):
            raw = raw_cells(self._history, own, kin.starts)
            if leader := kin.leaders.get(outline := outline_of(raw)):
                like, start = leader.item, short or self._state(entry.id)
                warnings += leader.warnings
                run.done.readings[entry.name] = like.newest
                data = leader.cohort.records_of(raw, plan.layout)
                task = self._task(entry, plan, start, data, like.task.at)
                return Prepared(entry, like.setup, plan, like.held_back, like.newest, task)
        item, assembled = self._alone(entry, short)
        if not isinstance(assembled.data, Records):
            return item
        if kin is None:  # a cohort is worth tracing once there is a second series
            if len(run.kin) >= _MOST_COHORTS:
                run.forget()
            run.kin[key] = _Kin(assembled.starts, {})
        elif outline not in kin.leaders and len(kin.leaders) < _MOST_OUTLINES:
            cohort = Cohort.of(own, raw, assembled.data, plan.layout)
            stateless = item._replace(task=item.task._replace(start=NO_STATE))
            kin.leaders[outline] = _Leader(cohort, stateless, [*warnings]) if cohort else None
        return item

    def _kin_key(self, entry: Entry, plan: Plan, own: list[Variable], is_short: bool) -> Hashable:
        """All that the preparation of a series depends on, but for its raw cells."""
        settings, name = self._run.order.settings, entry.name
        rules, clock, pending = settings.own_rules.get(name), entry.clock or 0, entry.pending
        firsts = [variable.first for variable in own]
        # When it began matters only as long as an update can reach back there.
        begun = max([plan.grid.origin, *firsts])
        is_new = clock - begun <= plan.reach_back or (
            settings.recipe.searches and checks.may_outgrow(entry, begun)
        )
        return (
            (entry.plan_text, entry.fitted, *firsts) if is_new else plan.manner,
            *(entry.setup, entry.zone, clock, entry.short_pending if is_short else pending),
            pending is not None and clock > plan.deadline(pending) and pending,
            rules and repr(rules),
            settings.own_editions.get(name),
            *[variable[2:4] + variable[5:] for variable in own],
        )

    def _alone(self, entry: Entry, short: StoredState | None) -> tuple[Prepared, Assembled]:
        order, settings, plan = self._run.order, self._run.order.settings, entry.plan
        recipe, rules = settings.recipe_of(entry.name), settings.rules_of(entry.name, entry.zone)
        assembly = Assembly.of(self._history, entry.id, recipe.output, rules)
        self._run.done.readings[entry.name] = assembly.output.last
        present = [*assembly.plain.values(), *assembly.runs.values()]
        at = order.moment(rules.tz or "UTC")
        if at == order.now and settings.rules_of(entry.name).tz is None:
            checks.check_zoned(present, settings.zoned_sources)
        setup = self._setup(entry, present, at)
        assembled: Assembled | None = None
        is_due = order.refit or (
            recipe.searches and checks.has_outgrown(entry, assembly.output, at, self._floor)
        )
        if plan and entry.clock is not None and setup == entry.setup and not is_due:
            checks.check_age(assembly.output, plan, at, settings.max_age)
            checks.check_reach(plan, entry, at)
            assembled = Assembled(None, plan, None)
            if (pending := entry.short_pending if short else entry.pending) is not None:
                assembled = assembly.since(plan, pending, plan.row(entry.clock), at, self._run.runs)
        start = recipe if assembled is None else short or self._state(entry.id)
        if assembled is None:
            assembled = assembly.whole(at)
            checks.check_successor(assembly)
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
        item = Prepared(entry, setup, plan, assembled.pending, assembly.output.last, task)
        return item, assembled

    def _task(
        self,
        entry: Entry,
        plan: Plan,
        start: Recipe | StoredState | Forecaster,
        data: ForecastData | Records | None,
        issued: int | None,
    ) -> Task:
        order, saved = self._run.order, None
        if isinstance(start, StoredState):
            assert entry.clock is not None
            # A replay must not come to find its own rows too late.
            whole_by = plan.deadline(entry.pending or NEVER)
            short = self._short(entry.id)
            saved = Saved(entry.id, entry.clock, whole_by, short or NO_STATE, start is short)
            if entry.name in self._run.refused_short and entry.short_pending is not None:
                late = plan.row(entry.clock) + 1 - plan.row(entry.short_pending)
                saved = saved._replace(lateness=late if 0 < late <= _MOST_LATENESS else 0)
        draw = order.draw if entry.name in order.groups_of else None
        return Task(entry.name, start, data, issued, str(plan.rules.accept_late), saved, draw)

    def _setup(self, entry: Entry, present: Sequence[Variable], at: int | None) -> str:
        settings = self._run.order.settings
        # A variable that begins after the issue time joins the model once it has begun.
        names = sorted((v.name, v.kind, v.stamped) for v in present if at is None or v.first <= at)
        recipe = settings.recipe_of(entry.name)
        key = (recipe.digest, id(settings.own_rules.get(entry.name)), entry.zone, *names)
        if key not in self._setups:
            rules = settings.rules_of(entry.name, entry.zone)
            names = [
                (*n[:2], stamping(n[2], rules) if n[2] == HEADED_START else n[2]) for n in names
            ]
            edition = settings.own_editions.get(entry.name, settings.edition)
            self._setups[key] = digest_of([recipe.digest, described(rules), edition, names])
        return self._setups[key]

    def _state(self, series: int) -> StoredState | Forecaster:
        return self._ledger.states([series]).get(series, NO_STATE)

    def _short(self, series: int) -> StoredState | None:
        """They are read a few at a time, as they may be large."""
        while -series not in self._shorts:
            count = min(len(self._unread), _STATES_AT_ONCE)
            wanted = [-self._unread.popleft() for _ in range(count)]
            self._shorts = dict.fromkeys(wanted, NO_STATE) | self._ledger.states(wanted)
        short = self._shorts[-series]
        return short if isinstance(short, StoredState) and short.contents else None


def _size(order: Order, task: Task) -> float:
    if isinstance(task.start, Recipe):
        return order.size_of_fit(task.name)
    if isinstance(task.start, Forecaster):
        return 1
    return max(1, len(task.start.contents) / _USUAL_STATE_BYTES)
