"""Puts a series' stored history on its grid: all of it for a fit, or what is new for an update."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from onlinefc.data import (
    INTERVAL,
    DataOptions,
    ForecastData,
    Layout,
    Observations,
    Records,
    Rows,
    Runs,
    WarmUp,
    check_not_register,
    corrected_runs,
    due_by,
    has_finer_sums,
    infer_layout,
    runs_due_by,
    scorable,
    to_grid,
    with_stamping,
)
from onlinefc.errors import OnlinefcError, listing, suggestion
from onlinefc.operations.history.plan import Plan
from onlinefc.operations.store.readings import (
    EARLIEST,
    NUMBERS,
    RUNS,
    SHARED,
    TEXT,
    History,
    Variable,
)
from onlinefc.timebase import DAY, to_index

_NEWCOMER = 7 * DAY
SharedRuns: TypeAlias = dict[object, tuple[Runs, int | None]]
"""The runs that belong to all series, as far as they have been read. All get the same object."""


@dataclass(frozen=True, eq=False)
class Assembled:
    data: ForecastData | Records | None
    """The data to fit, or the records that a forecaster is to absorb."""
    plan: Plan
    pending: int | None
    """The time from which values were held back, as they come after the issue time."""
    starts: tuple[int, int] = (EARLIEST, EARLIEST)
    """The earliest raw stamp that was read, and the earliest issue time of a run."""


class Assembly:
    """The stored variables that one series reads. Use it inside a transaction."""

    def __init__(
        self, history: History, variables: list[Variable], output: str, rules: DataOptions
    ) -> None:
        """Of two `variables` with one name, a series' own comes later than a shared one."""
        self._history, self._output, self._rules = history, output, rules
        self.plain: dict[str, Variable] = {}
        self.runs: dict[str, Variable] = {}
        parts = [part for columns in rules.combine.values() for part in columns]
        for variable in variables:
            chosen = self.runs if variable.kind == RUNS else self.plain
            rival = chosen.get(variable.name)
            if (variable.name not in rules.ignore or variable.name in parts) and (
                rival is None or rival.series != variable.series or _span(variable) >= _span(rival)
            ):
                chosen[variable.name] = variable
        self._stored = list(self.plain.values())
        for name, columns in rules.combine.items():
            if found := [self.plain[column] for column in columns if column in self.plain]:
                first, last = min(v.first for v in found), max(v.last for v in found)
                total = found[0]._replace(id=None, name=name, first=first, last=last)
                self.plain.setdefault(name, total)

    @classmethod
    def of(cls, history: History, series: int, output: str, rules: DataOptions) -> "Assembly":
        return cls(history, [*history.variables(SHARED), *history.variables(series)], output, rules)

    @cached_property
    def output(self) -> Variable:
        found = self.plain.get(self._output)
        if found is None or found.kind != NUMBERS:
            names = [*self.plain]
            raise OnlinefcError(
                f"There are no readings of {self._output!r}.{suggestion(self._output, names)} "
                f"Columns with values: {listing(names)}."
            )
        return found

    def data(self, plan: Plan | None = None) -> ForecastData:
        """The whole history."""
        layout, records, _ = self._gridded(plan, None)
        return self._with_runs(layout, records, None)[0]

    def whole(self, at: int | None = None) -> Assembled:
        """Everything up to the issue time `at`."""
        layout, records, last = self._gridded(None, at)
        records, waiting = due_by(records, layout, last)
        if np.isnan(records.table.select([self._output]).values).all():
            first = to_index(np.array([self.output.first]), layout.grid.tz)[0]
            raise OnlinefcError(f"No reading is due by the issue time: they begin at {first}.")
        data, later = self._with_runs(layout, records, at)
        plan = Plan(self._output, self._rules, data.layout)
        return Assembled(data, plan, _earliest(waiting, later))

    def since(
        self, plan: Plan, pending: int, clock: int, at: int | None, shared: SharedRuns | None = None
    ) -> Assembled | None:
        """What a forecaster whose newest row is `clock` may not have seen, and can still use.

        None if the plan does not know a column, or a meter has taken to a shorter step.
        """
        layout, oldest = self._layout(plan), clock - plan.window
        first = layout.first_row_changed_by(pending, oldest)
        starts = [(v, layout.first_raw_time(v.name, first)) for v in self._stored]
        rows = joined(self._history, starts)
        if not set(rows.names) <= set(layout.columns) or has_finer_sums(rows, layout):
            return None
        records, last = self._to_grid(rows, layout, first, clock, at)
        self._check_newcomers(layout, plan.time(clock))
        records, waiting = due_by(records, layout, last)
        first_issue = max(pending, plan.time(oldest))
        if shared is None or any(variable.series != SHARED for variable in self.runs.values()):
            runs, later = self._runs(layout, first_issue, at)
        else:
            key = (first_issue, at and plan.time(plan.row(at)), *self.runs)
            if key not in shared:
                shared[key] = self._runs(layout, first_issue, at)
            runs, later = shared[key]
        is_empty = not records.table.values.size and not len(runs.issued)
        data = None if is_empty else replace(records, runs=corrected_runs(runs, layout))
        start = min([first_issue, *(time for _, time in starts)])
        return Assembled(data, plan, _earliest(waiting, later), (start, first_issue))

    def _check_newcomers(self, layout: Layout, now: int) -> None:
        """A second register has taken no turns yet when its first value brings on a refit."""
        begun = max(variable.first for variable in self._stored)
        if begun > max(self.output.first + DAY, now - _NEWCOMER):
            rows = joined(self._history, [(variable, begun) for variable in self._stored])
            table = to_grid(rows, layout).table
            if self._output in table.names:
                table = table.select([n for n in table.names if n not in self._rules.ignore])
                check_not_register(self._output, table, layout)

    def readings(self, plan: Plan, start: int = EARLIEST) -> "pd.Series[float]":
        """The output on its grid from a time on, without what a fit would not score."""
        layout = self._layout(plan)
        wanted = [(v, EARLIEST) for v in self._stored if v.name in layout.with_parts([plan.output])]
        table = to_grid(joined(self._history, wanted), layout).table
        numbers = np.arange(table.first, table.stop)
        values = Rows(numbers, table.names, table.values).with_columns([plan.output]).values[0]
        values = np.where(scorable(values, plan.grid.step), values, np.nan)
        kept = numbers >= plan.row(max(start, self.output.first))
        return pd.Series(values[kept], plan.grid.index(numbers[kept]), name=self._output)

    def _gridded(self, plan: Plan | None, at: int | None) -> tuple[Layout, Records, int]:
        rules, start = self._rules, WarmUp.before(self.output.first)
        rows = joined(self._history, [(variable, start.raw) for variable in self._stored])
        if text := [v.name for v in self._stored if v.kind == TEXT and v.name in rows.names]:
            known = self._history.labels()
            codes = {name: np.unique(rows.only([name]).values).tolist() for name in text}
            rows = replace(rows, labels={n: {c: known[c] for c in codes[n]} for n in text})
        if plan is None:
            table = self.output.series, self.output.source
            apart = frozenset(v.name for v in self._stored if (v.series, v.source) != table)
            observations = Observations(rows, rules.tz or "UTC", stamped=self._stamped, apart=apart)
            layout = infer_layout(observations, rules, self._output, self.runs)
        else:
            layout = self._layout(plan)
        return layout, *self._to_grid(rows, layout, layout.grid.floor_row(start.table), None, at)

    def _with_runs(
        self, layout: Layout, records: Records, at: int | None
    ) -> tuple[ForecastData, int | None]:
        """The data, and the time of the first run that is issued after `at`."""
        data = ForecastData.starting(layout, records)
        runs, later = self._runs(layout, WarmUp.before(self.output.first).runs, at)
        return data.with_runs(corrected_runs(runs, layout)) if runs.names else data, later

    def _to_grid(
        self, rows: Rows, layout: Layout, first: int, clock: int | None, at: int | None
    ) -> tuple[Records, int]:
        """The records, and the row of the issue time or else of the end of the data."""
        if at is None:
            issued = np.array([variable.last for variable in self.runs.values()], np.int64)
            until = max(
                [first if clock is None else clock, *layout.grid.ceil_rows(issued).tolist()]
            )
        else:
            until = layout.grid.floor_row(at)
        records = to_grid(rows, layout, first, until)
        last = until if at is not None else max(until, records.newest(layout, first)[0])
        if ignored := set(self._rules.ignore).intersection(records.table.names):
            names = [name for name in records.table.names if name not in ignored]
            records = replace(records, table=records.table.select(names))
        return records, last

    def _layout(self, plan: Plan) -> Layout:
        if not plan.is_partial:
            return plan.layout
        layout = replace(plan.layout, text=tuple(v.name for v in self._stored if v.kind == TEXT))
        counted = dict.fromkeys(layout.counters, INTERVAL)
        return with_stamping(layout, self._stamped | counted, plan.rules, plan.output)

    @property
    def _stamped(self) -> dict[str, str | None]:
        """With several entries, a job's `stamped` is meant for those that are not counters."""
        is_one_entry = len({variable.source for variable in self._stored}) == 1
        counted = () if is_one_entry else self._rules.counters
        return {
            v.name: v.stamped or (INTERVAL if v.name in counted else None) for v in self._stored
        }

    def _runs(self, layout: Layout, start: int, at: int | None) -> tuple[Runs, int | None]:
        runs, pending = Runs.none(), None
        for variable in self.runs.values():
            if variable.last < start:
                continue
            found = self._history.load(variable, start)
            found, later = runs_due_by(found.where(found.issued >= start), layout, at)
            pending = _earliest(pending, later)
            runs = runs.merged(found) if runs.names else found
        return runs, pending


def joined(history: History, starts: list[tuple[Variable, int]], end: int = -EARLIEST) -> Rows:
    """The raw values of some variables, each from its own time on, side by side."""
    loaded = [(history.load(v, start, end), start) for v, start in starts if v.last >= start]
    return Rows.side_by_side(
        [Rows(runs.issued, runs.names, runs.values).between(start, end) for runs, start in loaded]
    )


def _span(variable: Variable) -> int:
    return variable.last - variable.first


def _earliest(*times: int | None) -> int | None:
    return min((time for time in times if time is not None), default=None)
