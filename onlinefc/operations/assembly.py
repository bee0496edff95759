"""Joins a series' history on time: all of it for a fit, or what is new for an update."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data.dataset import ForecastData
from onlinefc.data.layout import Layout
from onlinefc.data.records import Records
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.table import Table
from onlinefc.errors import OnlinefcError, listing, suggestion, unknown
from onlinefc.operations.config.series_settings import Rules
from onlinefc.operations.gridding import last_finished, on_grid
from onlinefc.operations.plan import Plan, finer
from onlinefc.operations.store.readings import (
    EARLIEST,
    NUMBERS,
    RUNS,
    SHARED,
    TEXT,
    WEEK,
    History,
    Variable,
)
from onlinefc.timebase.durations import DAY
from onlinefc.timebase.zones import to_index

# Other variables may reach back years before the first reading, and filters need only a little.
_WARM_UP = 14 * DAY
_LONGEST_COUNTER_GAP = 8 * WEEK
_ROWS_TO_SHOW_A_STEP = 24


@dataclass(frozen=True, eq=False)
class Assembled:
    data: ForecastData | None
    plan: Plan
    pending: int | None
    """The time from which values were held back, as they come after the issue time."""


class Assembly:
    def __init__(
        self, history: History, variables: list[Variable], output: str, rules: Rules
    ) -> None:
        """Of two `variables` with one name, a series' own comes later than a shared one."""
        self._history, self._output, self._rules = history, output, rules
        self.plain: dict[str, Variable] = {}
        self.runs: dict[str, Variable] = {}
        for variable in variables:
            chosen = self.runs if variable.kind == RUNS else self.plain
            rival = chosen.get(variable.name)
            if variable.name not in rules.ignore and (
                rival is None or rival.series != variable.series or _span(variable) >= _span(rival)
            ):
                chosen[variable.name] = variable

    @classmethod
    def of(cls, history: History, series: int, output: str, rules: Rules) -> "Assembly":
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
        data = self.whole(plan=plan).data
        assert data is not None
        return data

    def whole(self, at: int | None = None, plan: Plan | None = None) -> Assembled:
        """Everything up to the issue time `at`."""
        rules, start = self._rules, self.output.first - _WARM_UP
        for option in ("known_ahead", "sums", "counters", "delay"):
            for name in getattr(rules, option):
                if name not in self.plain and (option != "known_ahead" or name not in self.runs):
                    raise unknown(f"column in {option}:", name, self.plain)
        loaded = {name: self._history.load(v, start - DAY) for name, v in self.plain.items()}
        loaded = {name: values for name, values in loaded.items() if values.names}
        plan = plan or Plan.of(self._output, rules, loaded)
        table, pending = self._table(plan, loaded, plan.row(start), at)
        if table is None or np.isnan(table.select([self._output]).values).all():
            first = to_index(np.array([self.output.first]), plan.grid.tz)[0]
            raise OnlinefcError(f"No reading is due by the issue time: they begin at {first}.")
        frame = pd.DataFrame(
            table.values.T, plan.grid.index(np.arange(table.first, table.stop)), table.names
        )
        text = [name for name in loaded if self.plain[name].kind == TEXT]
        for name in text:
            frame[name] = pd.Categorical(frame[name].map(self._history.labels()))
        data = ForecastData(
            frame,
            known_ahead=[name for name in rules.known_ahead if name in loaded],
            delay=rules.delay,
            country=rules.country,
            step=f"{plan.grid.step}s",
        )
        # The calendar of daily rows, and the use of runs, depend on how the rows came about.
        if plan.grid.step == DAY:
            moved = (self.output.stamped or rules.stamped) != "end"
        else:
            ahead = [self.plain[name] for name in rules.known_ahead if name in loaded]
            moved = any((variable.stamped or rules.stamped) == "start" for variable in ahead)
        layout = replace(data.layout, resampled=plan.resampled, stamped="start" if moved else "end")
        data = ForecastData.of(layout, data.records)
        runs, later = self._runs(plan, start - _WARM_UP, at)
        if runs.names:
            columns = {"issued": to_index(runs.issued, "UTC"), "valid": to_index(runs.valid, "UTC")}
            data = data.with_forecasts(
                pd.DataFrame(columns | dict(zip(runs.names, runs.values, strict=True)))
            )
        plan = replace(plan, grid=data.layout.grid)
        return Assembled(data, plan, _earliest(pending, later))

    def since(self, plan: Plan, pending: int, clock: int, at: int | None) -> Assembled | None:
        """What a forecaster whose newest row is `clock` may not have seen, and can still use.

        None if the plan does not know a column, or a meter has taken to a shorter step.
        """
        oldest = clock - plan.window
        longest = max(grid.step for grid in [plan.grid, *plan.own.values()] if grid)
        first = plan.row(pending - longest) if not plan.rules.counters else 0
        first = max(first, oldest - max(map(plan.delay, plan.own)), 0)
        loaded = {}
        for name, variable in self.plain.items():
            margin = longest * (_ROWS_TO_SHOW_A_STEP if name in plan.rules.sums else 3)
            margin = _LONGEST_COUNTER_GAP if name in plan.rules.counters else margin
            start = plan.time(first) - margin
            values = self._history.load(variable, start)
            values = values.where(slice(int(np.searchsorted(values.issued, start)), None))
            if len(values.issued):
                loaded[name] = values
                own = plan.own.get(name)
                if name in plan.rules.sums and own and finer(own, values.issued) != own:
                    return None
        if not {name for values in loaded.values() for name in values.names} <= set(plan.columns):
            return None
        table, held = self._table(plan, loaded, first, at)
        runs, later = self._runs(plan, max(pending, plan.time(oldest)), at)
        data = None
        if table is not None or len(runs.issued):
            table = table or Table(first, (plan.output,), np.full((1, 1), np.nan))
            layout = Layout(plan.grid.starting_at(table.first), table.names)
            data = ForecastData.of(layout, Records(replace(table, first=0), runs))
        return Assembled(data, plan, _earliest(held, later))

    def readings(self, plan: Plan, start: int = EARLIEST) -> "pd.Series[float]":
        """The output on its grid."""
        values = self._history.load(self.output, start - _LONGEST_COUNTER_GAP)
        numbers, rows = np.empty(0, np.int64), Rows(values.issued, (), np.empty((0, 0)))
        if values.names:
            numbers, rows = on_grid(self.output, values, plan)
        column = rows.with_columns([self._output]).values[0]
        return pd.Series(column, plan.grid.index(numbers), name=self._output)

    def _table(
        self,
        plan: Plan,
        loaded: dict[str, Runs],
        first: int,
        at: int | None,
    ) -> tuple[Table | None, int | None]:
        parts: list[tuple[Ints, Rows]] = []
        pending = None
        last = self._newest(plan) if at is None else plan.row(at)
        for name, values in loaded.items():
            numbers, rows = on_grid(self.plain[name], values, plan)
            delay = plan.delay(name)
            low = np.searchsorted(numbers, first)
            high = len(numbers)
            if name not in plan.rules.known_ahead:
                high = int(np.searchsorted(numbers, last - delay, side="right"))
                if high < len(numbers):
                    pending = _earliest(pending, plan.time(int(numbers[high])))
            parts.append((numbers[low:high], replace(rows, values=rows.values[:, low:high])))
        ends = [int(number) for numbers, _ in parts for number in (*numbers[:1], *numbers[-1:])]
        if not ends:
            return None, pending
        names = tuple(name for _, rows in parts for name in rows.names)
        table = Table(0, names, np.empty((len(names), 0))).between(min(ends), max(ends) + 1)
        column = 0
        for numbers, rows in parts:
            table.values[column : column + len(rows.names), numbers - table.first] = rows.values
            column += len(rows.names)
        return table, pending

    def _newest(self, plan: Plan) -> int:
        """The end of the data: the last row at which a measurement or a run falls due."""
        lasts = [plan.row(v.last + plan.grid.step - 1) for v in self.runs.values()]
        for name, variable in self.plain.items():
            if name not in plan.rules.known_ahead and variable.kind != TEXT:
                lasts.append(last_finished(variable, plan) + plan.delay(name))
        return max(lasts, default=0)

    def _runs(self, plan: Plan, start: int, at: int | None) -> tuple[Runs, int | None]:
        runs, pending = Runs.none(), None
        for variable in self.runs.values():
            if variable.last < start:
                continue
            found = self._history.load(variable, start)
            due = np.ones(len(found.issued), dtype=bool)
            if at is not None:
                due = found.issued <= plan.time(plan.row(at))
            if not due.all():
                pending = _earliest(pending, int(found.issued[~due][0]))
            found = found.where(due & (found.issued >= start))
            runs = runs.merged(found) if runs.names else found
        return runs, pending


def _span(variable: Variable) -> int:
    return variable.last - variable.first


def _earliest(*times: int | None) -> int | None:
    return min((time for time in times if time is not None), default=None)
