"""Takes tables into the history: splits them by series, observes them, and stores their values."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Ints
from onlinefc.data import (
    HEADED_START,
    NEARBY,
    DataOptions,
    Held,
    Layout,
    Member,
    Rows,
    Runs,
    cells_of,
    check_issue_times,
    check_revises,
    check_same_meter,
    in_utc,
    observe_panel,
    stamped_rows,
    stamping,
    stored_stray,
    variable_of,
    without_estimates,
)
from onlinefc.data.files import spread
from onlinefc.errors import OnlinefcError, listing, spelled
from onlinefc.garbage import no_collection
from onlinefc.operations.config.series_settings import SINGLE, Settings
from onlinefc.operations.history.assembly import joined
from onlinefc.operations.history.long_runs import LongRuns
from onlinefc.operations.history.marks import Marks
from onlinefc.operations.history.replaced import Revision
from onlinefc.operations.messages import Messages, held_warnings, logger
from onlinefc.operations.store.database import Database
from onlinefc.operations.store.forecasts import Archive
from onlinefc.operations.store.readings import (
    NEVER,
    NUMBERS,
    RUNS,
    SHARED,
    TEXT,
    DamagedHistory,
    History,
    Variable,
)
from onlinefc.operations.store.series import Entry, Ledger
from onlinefc.timebase import DAY, OWN_DAY_COLUMNS, name_of, to_index, to_seconds

_MOST_LABELS = 1000


@dataclass(frozen=True, eq=False)
class Delivery:
    """A table from one file or frame: readings indexed by time, or weather runs."""

    frame: pd.DataFrame
    source: str
    label: str = ""
    series_column: str | None = None
    series: str | None = None
    """Whose all the rows are. With neither this nor a column, they belong to every series."""
    tz: str | None = None
    """Of stamps with no offset, if it is not the zone of their series."""
    stamped: str | None = None
    interval: int = 0
    """The seconds to add to stamps with no offset, once they are placed."""
    stacked: list[str] | None = None
    """The columns of names and of values, if the frame has yet to be spread."""
    run_columns: tuple[str, str] | None = None
    damaged: Mapping[str, str] = field(default_factory=dict)
    """By series, why some of its rows could not be read."""
    progress: Mapping[str | None, dict[str, Any]] = field(default_factory=dict)
    """That of its `Parcel`, which has the "author" of a file or a query."""
    is_edit: bool = False
    """Whether its source no longer gives the values that are held for its times."""
    renamed: tuple[str, ...] = ()
    """The names that `rename` found."""


class _Recipient(NamedTuple):
    """A series that a table has rows for; or with no name, all series."""

    name: str | None
    entry: Entry | None
    known: dict[tuple[str, str], Variable]
    """Its stored variables, by name and kind."""
    member: Member


class Intake:
    """Stores deliveries, inside a transaction. A series that is refused gets none of its rows."""

    def __init__(
        self, database: Database, settings: Settings, messages: Messages, max_gap: int | None = None
    ) -> None:
        self._settings, self._messages, self._max_gap = settings, messages, max_gap
        self._history, self._ledger = History(database), Ledger(database)
        self._database, self._floor = database, self._history.floor
        self._terms: dict[object, tuple[DataOptions, Layout | None, str]] = {}

    @no_collection()
    def take(self, delivery: Delivery) -> set[str]:
        """Gives the series that were refused."""
        refused = {n: text for n, text in delivery.damaged.items() if self._settings.covers(n)}
        names, owners = self._owners(delivery, refused)
        entries = self._ledger.entries([name for name in names if name is not None])
        self._history.read_variables([entry.id for entry in entries])
        self._note_columns(delivery)
        zone = _zone_of(delivery)
        recipients = [self._recipient(name, delivery.tz, zone) for name in names]

        @contextmanager
        def on_behalf(number: int) -> Iterator[None]:
            """What goes wrong for one series is put down to it, and does not stop the others."""
            if (name := names[number]) is None:
                yield
                return
            with held_warnings() as warnings:
                try:
                    yield
                except OnlinefcError as error:
                    refused[name] = f"{delivery.label}{error}"
            self._messages.warnings += [(name, delivery.label + text) for text in warnings]

        if delivery.run_columns or delivery.stacked:
            column = delivery.series_column
            frame = delivery.frame if column is None else delivery.frame.drop(columns=column)
            order = np.argsort(owners, kind="stable")
            edges = np.searchsorted(owners[order], np.arange(len(recipients) + 1))
            if delivery.run_columns:
                long = LongRuns(frame, *delivery.run_columns)
                self._take_long_runs(long, order, edges, recipients, delivery, on_behalf)
            else:
                for number in self._alone(recipients, np.diff(edges) > 0):
                    with on_behalf(number):
                        rows = frame.iloc[order[edges[number] : edges[number + 1]]]
                        self._take_stacked(rows, recipients[number], delivery)
        elif recipients:
            stamps = pd.DatetimeIndex(delivery.frame.index)
            panel = observe_panel(
                stamped_rows(self._cells(delivery), stamps),
                owners[stamps.notna()],
                [recipient.member for recipient in recipients],
                is_naive=stamps.tz is None,
                interval=delivery.interval,
                on_behalf=on_behalf,
            )
            new, bounds, is_naive = panel.rows, panel.bounds, stamps.tz is None
            is_done = self._extend(_by_variable(new), bounds, recipients, delivery, is_naive)
            for number in self._alone(recipients, ~is_done & (np.diff(bounds) > 0)):
                with on_behalf(number):
                    own = new.where(slice(*bounds[number : number + 2]))
                    self._store_rows(own, recipients[number], delivery)
        self._messages.errors += refused.items()
        return set(refused)

    def drop_strays(self) -> None:
        """Mend every series that ends in a row with a mistyped month."""
        for entry in self._ledger.entries():
            if self._settings.covers(entry.name):
                with suppress(DamagedHistory):  # which its fit reports
                    self._drop_stray(self._recipient(entry.name))

    def _note_columns(self, delivery: Delivery) -> None:
        """Even those with no values, so that a name in the job can be told from a typo."""
        seen = self._database.note("columns") or {}
        names = {*(variable_of(str(name)) for name in delivery.frame.columns), *delivery.renamed}
        if not names.issubset(own := seen.get(delivery.source, ())):
            self._database.set_note("columns", seen | {delivery.source: sorted(names.union(own))})

    def _owners(
        self, delivery: Delivery, refused: Mapping[str, str]
    ) -> tuple[list[str | None], Ints]:
        """The series whose rows are taken, and for each row its place among them, or -1."""
        frame, column = delivery.frame, delivery.series_column
        found: list[str | None] = [delivery.series if self._settings.is_fleet else SINGLE]
        codes = np.zeros(len(frame), np.int64)
        if column is not None:
            codes, distinct = pd.factorize(frame[column])
            found = [str(name) for name in distinct.tolist()]
            if unnamed := np.count_nonzero(codes < 0):
                logger.warning(
                    "%s%d row(s) have no %r, and are left out.", delivery.label, unnamed, column
                )
        places: dict[str | None, int] = {}
        numbers = [
            places.setdefault(name, len(places))
            if name is None or (self._settings.covers(name) and name not in refused)
            else -1
            for name in found
        ]
        return list(places), np.array([*numbers, -1])[codes]

    def _recipient(self, name: str | None, tz: str | None = None, zone: str = "UTC") -> _Recipient:
        """`tz` is the delivery's own, and `zone` that of its stamps, which a new series takes."""
        entry = None if name is None else self._ledger.entry(name)
        rules, layout, output = self._terms_of(name, entry, zone)
        owner = SHARED if name is None else entry and entry.id
        known = {} if owner is None else self._history.variables_by_key(owner)
        plain = [variable for variable in known.values() if variable.kind != RUNS]
        newest = oldest = reach = None
        for _, _, column, kind, first, last, _, _, _ in plain:
            if oldest is None or first < oldest:
                oldest = first
            if reach is None or last > reach:
                reach = last
            is_ahead = column in rules.known_ahead or column in OWN_DAY_COLUMNS
            if kind == NUMBERS and not is_ahead and (newest is None or last > newest):
                newest = last
        held = Held(layout, newest, partial(self._held_rows, plain), oldest, reach, self._max_gap)
        return _Recipient(name, entry, known, Member(rules, held, output, tz or rules.tz or "UTC"))

    def _terms_of(
        self, name: str | None, entry: Entry | None, zone: str
    ) -> tuple[DataOptions, Layout | None, str]:
        """A series' options, the layout that its rows come in if that is known, and its output."""
        settings, zone = self._settings, entry.zone if entry else zone
        is_usual = name and name not in settings.own_rules and name not in settings.own_recipes
        key = (True if is_usual else name, zone, entry and entry.plan_text)
        if key not in self._terms:
            rules, plan = (
                settings.rules_of(name, None if name is None else zone),
                entry and entry.plan,
            )
            layout = plan.layout if plan and _reads_alike(plan.rules, rules) else None
            self._terms[key] = rules, layout, settings.recipe_of(name).output
        return self._terms[key]

    def _alone(self, recipients: Sequence[_Recipient], is_left: Bools) -> list[int]:
        """The places of the series that are left, with their newest values read together."""
        numbers: list[int] = np.flatnonzero(is_left).tolist()
        entries = [recipients[number].entry for number in numbers]
        self._history.prefetch({entry.id: NEVER for entry in entries if entry})
        return numbers

    def _held_rows(self, variables: list[Variable], start: int, end: int) -> Rows:
        return joined(self._history, [(v, start) for v in variables if v.kind == NUMBERS], end)

    def _cells(self, delivery: Delivery) -> Rows:
        numbers = self._settings.rules.columns_of(self._settings.recipe.output)
        skipped = [] if delivery.series_column is None else [delivery.series_column]
        cells = cells_of(delivery.frame, skipped, dict.fromkeys(numbers, False))
        kept = [name for name in cells.names if len(cells.labels.get(name, ())) <= _MOST_LABELS]
        for name in cells.labels.keys() & kept:
            self._history.add_labels(cells.labels[name])
        return cells.with_columns(kept)

    def _take_stacked(self, frame: pd.DataFrame, to: _Recipient, delivery: Delivery) -> None:
        """Each sensor's own order of rows tells the two autumn hours apart."""
        assert delivery.stacked is not None
        (sensors, readings), stamps = delivery.stacked, pd.DatetimeIndex(frame.index)
        if stamps.tz is None:
            times, values = to_seconds(stamps).copy(), frame[readings].to_numpy(float)
            for sensor, own in frame.groupby(sensors).indices.items():
                rows = Rows(times[own], (str(sensor),), values[own][None])
                times[own] = in_utc(rows, to.member.tz, to.member.held, delivery.interval).times
            frame = frame.set_axis(to_index(times, "UTC"))
        wide = spread(frame, delivery.stacked, [])
        rows = stamped_rows(cells_of(wide), pd.DatetimeIndex(wide.index))
        panel = observe_panel(rows, np.zeros(len(wide), np.int64), [to.member], is_naive=False)
        self._store_rows(panel.rows, to, delivery)

    def _take_long_runs(
        self,
        long: LongRuns,
        rows: Ints,
        edges: Ints,
        recipients: Sequence[_Recipient],
        delivery: Delivery,
        on_behalf: Callable[[int], AbstractContextManager[None]],
    ) -> None:
        """Recipient i has the `rows` from `edges[i]` up to `edges[i + 1]`."""
        runs, bounds = long.together(rows, edges, [to.member.tz for to in recipients])
        is_done = self._extend(_by_name(runs), bounds, recipients, delivery, long.is_naive)
        for number in self._alone(recipients, ~is_done & (np.diff(edges) > 0)):
            with on_behalf(number):
                to, own = recipients[number], runs.where(slice(*bounds[number : number + 2]))
                if not len(own.issued):
                    own = long.alone(rows[edges[number] : edges[number + 1]], to.member.tz)
                self._take_runs(own, to, delivery, long.is_naive)

    def _take_runs(self, runs: Runs, to: _Recipient, delivery: Delivery, is_naive: bool) -> None:
        stored = [v for v in to.known.values() if v.kind == RUNS and v.name in runs.names]
        held = Held(
            newest=max((variable.last for variable in stored), default=None),
            oldest=min((variable.first for variable in stored), default=None),
            max_gap=self._max_gap,
        )
        check_issue_times(runs.issued, to.member.tz, held)
        self._store(_by_name(runs), to, delivery, is_naive)

    def _extend(
        self,
        parts: Mapping[tuple[str, str], Runs],
        bounds: Ints,
        recipients: Sequence[_Recipient],
        delivery: Delivery,
        is_naive: bool,
    ) -> Bools:
        """Store together the series that just go on from what is stored, and say which did.

        Recipient i has the values of each part from `bounds[i]` up to `bounds[i + 1]`.
        """
        is_done = np.zeros(len(recipients), bool)
        if not parts or not bounds[-1]:
            return is_done
        (_, kind), times = next(iter(parts)), next(iter(parts.values())).issued
        is_odd = times < self._floor
        for part in parts.values():
            is_odd |= np.isnan(part.values).any(axis=0)
        is_whole = (np.diff(np.append(0, is_odd.cumsum())[bounds]) == 0) & (np.diff(bounds) > 0)
        numbers = np.flatnonzero(is_whole)
        firsts, lasts = times[bounds[numbers]].tolist(), times[bounds[numbers + 1] - 1].tolist()
        going_on: dict[int, list[Variable]] = {}
        for number, first, last in zip(numbers.tolist(), firsts, lasts, strict=True):
            _, entry, known, member = recipients[number]
            origin = (delivery.source, member.tz if is_naive else None, delivery.stamped)
            # A run that is issued over a day after the last may have a stray stamp.
            earliest = last - DAY if kind == RUNS else -NEVER
            stored = [
                variable
                for key in parts
                if (variable := known.get(key))
                and earliest <= variable.last < first
                and variable[6:] == origin
            ]
            if entry and len(stored) == len(parts) and not member.held.is_far_ahead_of(first):
                going_on[number] = stored
                self._ledger.mark_pending(entry.id, first)
        numbers = np.array(list(going_on), np.int64)
        is_done[numbers] = True
        for values, variables in zip(
            parts.values(), zip(*going_on.values(), strict=True), strict=False
        ):
            left = self._history.extend(values, variables, bounds[numbers], bounds[numbers + 1])
            is_done[numbers[left]] = False
        return is_done

    def _store_rows(self, rows: Rows, to: _Recipient, delivery: Delivery) -> None:
        member = to.member
        if to.name is None and not set(member.options.columns_of(member.output)).isdisjoint(
            rows.names
        ):
            raise OnlinefcError(
                "It holds the output, but does not say of which series. Check `series`. "
                f"Found: {listing(delivery.frame.columns)}."
            )
        stored = [variable for variable in to.known.values() if variable.kind != RUNS]
        last = max((v.last for v in stored if v.name in rows.names), default=-NEVER)
        revision = marks = None
        if len(rows.times) and rows.times[0] <= last and (rows.labels or delivery.progress):
            start, end = rows.times[[0, -1]].tolist()
            held = joined(self._history, [(v, start - NEARBY) for v in stored], end + NEARBY)
            check_same_meter(rows, held, member.tz)
            marks = Marks(self._history, stored[0].series, rows, held) if rows.labels else None
            progress = delivery.progress.get(to.name, delivery.progress.get(None, {}))
            if author := progress.get("author"):
                _warn_of_blanks(rows, held, stored, delivery, member.tz)
                if marks and not delivery.is_edit:
                    rows = without_estimates(rows, marks.actual)
                ahead = (*member.options.known_ahead, *OWN_DAY_COLUMNS)
                revision = Revision(self._history, stored, rows, held, author, ahead)
                rows = revision.fresh
                if not delivery.is_edit:
                    check_revises(rows, held, member.options.columns_of(member.output), member.tz)
        is_naive = getattr(delivery.frame.index, "tz", None) is None
        self._store(_by_variable(rows), to, delivery, is_naive)
        if marks:
            marks.note(rows)
        if revision and revision.note(member.tz):
            progress["revised"] = time.time()
        if len(rows.times) and member.held.is_far_ahead_of(int(rows.times[-1])):
            self._drop_stray(self._recipient(to.name, delivery.tz))

    def _store(
        self,
        parts: Mapping[tuple[str, str], Runs],
        to: _Recipient,
        delivery: Delivery,
        is_naive: bool,
    ) -> None:
        entry, rules = to.entry, to.member.options
        if entry is None and to.name is not None:
            entry = self._ledger.entry(to.name) or self._ledger.add(to.name, _zone_of(delivery))
        owner, checked = entry.id if entry else SHARED, []
        for key, values in parts.items():
            old, blank = to.known.get(key), np.isnan(values.values).all(axis=0)
            keep = ~blank & (values.issued >= self._floor)
            values = values if keep.all() else values.where(keep)
            if len(values.issued):
                first, last = (old.first, old.last) if old else (int(values.issued[0]),) * 2
                variable = Variable(
                    *(old.id if old else None, owner, *key, first, last, delivery.source),
                    zone=to.member.tz if is_naive else None,
                    stamped=delivery.stamped,
                )
                if old and old.source != variable.source:
                    _check_stamped(variable, old, rules)
                    self._history.mark_mixed(old.name)
                elif old and (old.stamped, variable.stamped) == (HEADED_START, None):
                    variable = variable._replace(stamped=HEADED_START)
                checked.append((variable, values))
        changes = [self._history.add(variable, values) for variable, values in checked]
        if times := [change for change in changes if change is not None]:
            self._ledger.mark_pending(owner, min(times))

    def _drop_stray(self, to: _Recipient) -> None:
        """Release 0.1.0 stored a row with a mistyped month, and then forecast from it for good."""
        if (stray := stored_stray(to.member.held)) is None:
            return
        for variable in to.known.values():
            if variable.kind != RUNS and variable.first <= stray <= variable.last:
                self._history.remove(variable, stray, stray)
        stamp = to_index(np.array([stray]), to.member.tz)[0]
        text = f"Dropped the stored row at {stamp}: it stands alone, weeks after all the others."
        self._messages.warnings.append((to.name or SINGLE, text))
        for entry in [to.entry] if to.entry else self._ledger.entries():
            if entry.plan_text is not None and entry.clock is not None and entry.clock >= stray:
                self._ledger.set_fits([(entry.id, "", entry.plan_text)])
                issued = Archive(self._database).withdraw(entry.id, stray)
                self._ledger.set_progress([entry._replace(issued=issued, pending=None)])


def _warn_of_blanks(
    new: Rows, held: Rows, stored: list[Variable], delivery: Delivery, tz: str
) -> None:
    """A blank erases nothing, which is not what whoever cleaned the file will expect."""
    own = [v.name for v in stored if v.kind == NUMBERS and v.source == delivery.source]
    for name in filter(new.names.__contains__, own):
        if len(times := np.intersect1d(new.times[~new.filled([name])], held.only([name]).times)):
            logger.warning(
                "%d value(s) of %r, from %s to %s, are blank or gone now, but stay in the store "
                "and in the forecast. To withdraw them, declare the stretch in %s.",
                *(len(times), name, *to_index(times[[0, -1]], tz), spelled("exclude")),
            )


def _zone_of(delivery: Delivery) -> str:
    return name_of(getattr(delivery.frame.index, "tz", None) or "UTC")


def _by_variable(rows: Rows) -> dict[tuple[str, str], Runs]:
    """By name and kind."""
    positions: dict[tuple[str, str], list[int]] = {}
    for position, column in enumerate(rows.names):
        kind = TEXT if column in rows.labels else NUMBERS
        positions.setdefault((variable_of(column), kind), []).append(position)
    return {
        key: Runs(rows.times, rows.times, tuple(rows.names[i] for i in own), rows.values[own])
        for key, own in positions.items()
    }


def _by_name(runs: Runs) -> dict[tuple[str, str], Runs]:
    return {(name, RUNS): runs.select([name]) for name in runs.names}


def _reads_alike(old: DataOptions, new: DataOptions) -> bool:
    """Whether a layout that was inferred under the old options still says how the rows come."""
    return (old.tz, old.step, old.sums, old.counters) == (new.tz, new.step, new.sums, new.counters)


def _check_stamped(new: Variable, old: Variable, rules: DataOptions) -> None:
    starts = [v.source for v in (old, new) if stamping(v.stamped, rules) == "start"]
    if len(starts) == 1:
        raise OnlinefcError(
            f"{new.name!r} is stamped at the start in {starts[0]}, and at the end elsewhere. "
            "All the files of one column must be stamped alike."
        )
