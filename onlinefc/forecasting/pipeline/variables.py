"""Turns raw records into the variables of a block of rows, as they stood at each issue time."""

from collections.abc import Mapping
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
from onlinefc.features import is_update, reused
from onlinefc.forecasting.pipeline.timetable import Timetable
from onlinefc.timebase import NAMES as CALENDAR_NAMES
from onlinefc.timebase import OWN_DAY_COLUMNS
from onlinefc.transforms import Columns, Context, Kind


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
        layout, horizons, (start, rows) = self._layout, self._horizons, span[:2]
        own_days = records.table.select(self.day_columns) if self.day_columns else None
        timetable = Timetable(layout, own_days, start, rows, self._manner)
        shared, shares = timetable.shared, is_update(start, rows)
        old_plain, old_forecasts = state.get("plain", {}), state.get("forecasts", {})
        variables: dict[str, Columns] = {}
        plain: State = {}
        forecasts: State = {}
        found: list[Screened] = []
        lost: list[int] = []
        for name in self._plain:
            if (screen := self._screens.get(name)) is None:
                first = start - layout.due(name)
                text = records.table.select([name]).between(first, first + rows + self._lead(name))
                variables[name] = Columns.of(text.values[0], self._kind(name), is_text=True)
                continue
            before = old_plain.get(name)
            if name == self._output or not shares:
                variables[name], screened = self._read_plain(name, records, span, before)
            else:
                key, inputs = (name, screen.due, screen.ahead, span), [before]
                inputs.append(screen.cells(records.table, span))
                arguments = self._read_plain, name, records, span, before
                variables[name], screened = reused(shared, key, inputs, *arguments)
            plain[name] = screened.state
            found.append(screened)
        for variable in self._forecasts:
            if (name := variable.name) in hold_back:
                continue
            old = old_forecasts.get(name, {})
            if shares:
                sources = (*variable.sources(records, span), old)
                read = reused(
                    shared,
                    (variable.manner, span),
                    sources,
                    _read_forecast,
                    variable,
                    records,
                    span,
                    old,
                )
            else:
                read = _read_forecast(variable, records, span, old)
            x, forecasts[name], screened = read
            found.append(screened)
            if screened.rejected:
                first = start - layout.due(name)
                lost += [r.row - first for r in screened.rejected if r.reason != Reason.RESCALED]
            if name in variables:
                known = variables[name].spread(Kind.BY_HORIZON, rows, horizons).values
                x = Columns(np.where(np.isnan(x.values), known, x.values), Kind.BY_HORIZON)
            variables[name] = x
        context = Context(
            start=start,
            rows=rows,
            horizons=horizons,
            variables=variables,
            clock=timetable,
            step=layout.grid.step,
            readings=variables[self._output].values[0, :, 0],
            delay=self._delay,
            labels=records.labels,
            shared=timetable.shared,
        )
        output = found[0]
        return BlockValues(
            context,
            {"plain": plain, "forecasts": forecasts},
            [item for screened in found for item in screened.rejected],
            Doubts.joined([screened.doubts for screened in found]),
            findings.scale_of(output.state),
            None if output.verdicts is None else output.verdicts.reason,
            lost,
        )

    def read_all(self, records: Records) -> Context:
        return self.read(records, Span(0, records.table.stop), {}).context

    def _read_plain(
        self, name: str, records: Records, span: Span, state: Floats | None
    ) -> tuple[Columns, Screened]:
        screened = self._screens[name].read(records.table, span, state)
        return Columns(screened.values[None], self._kind(name)), screened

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
    variable: ForecastVariable, records: Records, span: Span, state: State
) -> tuple[Columns, State, Screened]:
    values, after, screened = variable.read(records, span, state)
    return Columns(values[None], Kind.BY_HORIZON), after, screened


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
