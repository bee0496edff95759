"""Turns raw records into the variables of a block of rows, as they stood at each issue time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.data import (
    FORESEEN,
    OBSERVED,
    OUTPUT,
    Doubts,
    ForecastVariable,
    Layout,
    Reason,
    Records,
    Rejected,
    Screen,
    Screened,
    Span,
    forecast_columns,
    variable_of,
)
from onlinefc.data.screening import findings
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.expressions import Node
from onlinefc.features import Shared, is_update, reused
from onlinefc.forecasting.pipeline.timetable import Timetable
from onlinefc.timebase import NAMES as CALENDAR_NAMES
from onlinefc.timebase import OWN_DAY_COLUMNS
from onlinefc.transforms import Columns, Context, Kind

_NO_STATE: State = {}


class BlockValues(NamedTuple):
    """The variables of a block, and what screening made of them."""

    context: Context
    state: State
    """After the block."""
    rejected: list[Rejected]
    """In its rows, and in the later ones that it reads ahead."""
    doubts: Doubts
    unit: float
    """The factor from the output's first unit, which `context` is in, to its present one."""
    reasons: Floats | None
    """For each row, the `Reason` why its reading is in doubt, if any may be."""
    lost_forecasts: list[int]
    """The rows, from the block's first, at which an input's newest forecast was set aside."""


class _Variable(NamedTuple):
    """One variable of one series, for a block."""

    columns: Columns
    screened: Screened
    state: State | None
    """After the block, if it is a forecast."""


class Reader:
    """Reads the output and the variables that some trees name."""

    def __init__(
        self,
        layout: Layout,
        records: Records,
        output: str,
        used: Mapping[str, Node],
        horizons: Ints,
    ) -> None:
        self._layout, self._output, self._horizons = layout, output, horizons
        self._delay = layout.due(output)
        self._manner = Timetable.manner(layout, horizons, self._delay)
        names, with_runs = records.table.names, records.runs.names
        columns = forecast_columns(names)
        found = list(dict.fromkeys([*map(variable_of, layout.columns), *with_runs]))
        _check_output(output, layout, names, found)
        self._plain = {output: names.index(output)}
        self._forecasts: list[ForecastVariable] = []
        for name, node in used.items():
            is_ahead = name in layout.known_ahead and name in names
            is_forecast = name != output and (name in columns or name in with_runs)
            if is_ahead or (name in names and not is_forecast):
                self._plain[name] = names.index(name)
            if is_forecast:
                variable = ForecastVariable(name, columns.get(name, {}), layout, horizons)
                if variable.absent and not is_ahead and name not in with_runs:
                    raise node.error(
                        f"There is no column {name}.k{variable.absent[0]}, which the horizons "
                        f"need. {name!r} has the horizons {listing(columns[name])}."
                    )
                self._forecasts.append(variable)
            elif name not in names and name not in CALENDAR_NAMES:
                raise node.error(str(unknown("column", name, [*found, *CALENDAR_NAMES])))
        self._screens = {n: self._screen(n) for n in self._plain if n not in layout.text}
        self._text = [name for name in self._plain if name in layout.text]
        forecast = [variable.name for variable in self._forecasts]
        self.variables = tuple(dict.fromkeys([*self._plain, *forecast]))
        self.both = tuple(name for name in forecast if name in self._plain)
        """The variables that are known ahead and also forecast."""
        known = [n for n in self._plain if n in layout.known_ahead and n not in layout.text]
        self.ahead = tuple(dict.fromkeys([*known, *forecast]))
        """The numbers whose future values are read."""
        self.day_columns = [n for n in OWN_DAY_COLUMNS if n in names and n not in layout.text]
        """The user's own columns that the calendar reads, whether a tree names them or not."""
        self.reads_ahead = bool(self.day_columns or self._plain.keys() & layout.known_ahead)

    def read(
        self, records: Records, span: Span, state: State, hold_back: tuple[str, ...] = ()
    ) -> BlockValues:
        """The variables in `hold_back` are read as if they had no forecasts."""
        return self.read_batch([records], span, [state], hold_back)[0]

    def read_batch(
        self,
        records: Sequence[Records],
        span: Span,
        states: Sequence[State],
        hold_back: tuple[str, ...] = (),
    ) -> list[BlockValues]:
        """The same rows of several series, a variable at a time."""
        layout, (start, rows), output = self._layout, span[:2], self._output
        if self.day_columns:
            own_days = [own.table.select(self.day_columns) for own in records]
            timetables = [Timetable(layout, days, start, rows, self._manner) for days in own_days]
        else:
            timetables = [Timetable(layout, None, start, rows, self._manner)] * len(records)
        shared = timetables[0].shared if is_update(start, rows) else None
        plain = [self._read_plain(name, records, span, states, shared) for name in self._screens]
        wanted = [variable for variable in self._forecasts if variable.name not in hold_back]
        forecasts = [_read_forecast(one, records, span, states, shared) for one in wanted]
        names = [*self._screens, *(variable.name for variable in wanted)]
        batch = []
        for own, timetable, *found in zip(records, timetables, *plain, *forecasts, strict=True):
            variables: dict[str, Columns] = {}
            after: State = {"plain": {}, "forecasts": {}}
            rejected, doubts, lost = [], [], []
            for name in self._text:
                variables[name] = self._read_text(name, own, span)
            for name, (x, screened, state) in zip(names, found, strict=True):
                if state is None:
                    after["plain"][name] = screened.state
                else:
                    after["forecasts"][name] = state
                    x = self._over(x, variables[name]) if name in variables else x
                if screened.rejected:
                    rejected += screened.rejected
                    lost += [] if state is None else self._lost(name, screened, start)
                variables[name] = x
                doubts.append(screened.doubts)
            readings = found[0].screened
            context = Context(
                *(start, rows, self._horizons, variables, timetable, layout.grid.step),
                *(variables[output].values[0, :, 0], self._delay, own.labels, timetable.shared),
                own.journal,
            )
            reasons = None if readings.verdicts is None else readings.verdicts.reason
            unit = findings.scale_of(readings.state)
            batch.append(
                BlockValues(context, after, rejected, Doubts.joined(doubts), unit, reasons, lost)
            )
        return batch

    def read_all(self, records: Records) -> Context:
        return self.read(records, Span(0, records.table.stop), {}).context

    def _read_plain(
        self,
        name: str,
        records: Sequence[Records],
        span: Span,
        states: Sequence[State],
        shared: Shared | None,
    ) -> list[_Variable]:
        screen, kind = self._screens[name], self._kind(name)
        befores = [state.get("plain", _NO_STATE).get(name) for state in states]

        def read(number: int) -> _Variable:
            screened = screen.read(records[number].table, span, befores[number])
            return _Variable(Columns(screened.values[None], kind), screened, None)

        if shared is None or name == self._output:
            return list(map(read, range(len(records))))
        cells = [screen.cells(own.table, span) for own in records]
        return reused(shared, (name, screen.due, screen.ahead, span), (cells, befores), read)

    def _read_text(self, name: str, records: Records, span: Span) -> Columns:
        first = span.start - self._layout.due(name)
        text = records.table.select([name]).between(first, first + span.rows + self._lead(name))
        return Columns.of(text.values[0], self._kind(name), is_text=True)

    def _over(self, forecast: Columns, known: Columns) -> Columns:
        """A variable's forecasts, and where it has none, its values that are known ahead."""
        values = forecast.values
        others = known.spread(Kind.BY_HORIZON, values.shape[1], self._horizons).values
        return Columns(np.where(np.isnan(values), others, values), Kind.BY_HORIZON)

    def _lost(self, name: str, screened: Screened, start: int) -> list[int]:
        first = start - self._layout.due(name)
        return [x.row - first for x in screened.rejected if x.reason != Reason.RESCALED]

    def _kind(self, name: str) -> Kind:
        return Kind.AHEAD if name in self._layout.known_ahead else Kind.OBSERVED

    def _screen(self, name: str) -> Screen:
        layout, column = self._layout, np.array([self._plain[name]])
        role = OUTPUT if name == self._output else FORESEEN if self._lead(name) else OBSERVED
        return Screen(column, layout.grid.step, role, layout.due(name), self._lead(name))

    def _lead(self, name: str) -> int:
        """How many rows before its own a value of a plain column is read."""
        return int(self._horizons[-1]) if name in self._layout.known_ahead else 0


def _read_forecast(
    variable: ForecastVariable,
    records: Sequence[Records],
    span: Span,
    states: Sequence[State],
    shared: Shared | None,
) -> list[_Variable]:
    name = variable.name
    befores = [state.get("forecasts", _NO_STATE).get(name, _NO_STATE) for state in states]

    def read(number: int) -> _Variable:
        values, after, screened = variable.read(records[number], span, befores[number])
        return _Variable(Columns(values[None], Kind.BY_HORIZON), screened, after)

    if shared is None:
        return list(map(read, range(len(records))))
    inputs = (*variable.sources(records, span), befores)
    return reused(shared, (variable.manner, span, len(inputs)), inputs, read)


def screen_states(state: State) -> dict[str, Floats]:
    """The state of screening for each variable, from a reader's. That of its forecasts wins."""
    return {**state["plain"], **{name: own["screen"] for name, own in state["forecasts"].items()}}


def _check_output(output: str, layout: Layout, names: tuple[str, ...], found: list[str]) -> None:
    if output not in names:
        raise unknown("output column", output, found)
    if output in layout.text:
        raise OnlinefcError(
            f"The output {output!r} holds text, not numbers. onlinefc.read_csv reads decimal "
            "commas and thousands separators."
        )
    if output in layout.known_ahead:
        raise OnlinefcError(f"The output {output!r} cannot be known ahead.")
