"""Turns raw records into the variables of a block of rows, as they stood at each issue time."""

from collections.abc import Mapping

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.data.forecast_variable import ForecastVariable
from onlinefc.data.layout import Layout, forecast_columns, variable_of
from onlinefc.data.records import Records
from onlinefc.data.screening import Rejected, screened
from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.expressions import Node
from onlinefc.forecasting.pipeline.timetable import Timetable
from onlinefc.timebase.calendar import NAMES as CALENDAR_NAMES
from onlinefc.timebase.calendar import OWN_DAY_COLUMNS
from onlinefc.transforms import Columns, Context, Kind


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
        self, records: Records, start: int, rows: int, state: State, hold_back: tuple[str, ...] = ()
    ) -> tuple[Context, State, list[Rejected]]:
        """A block, the state after it, and what was set aside.

        The variables in `hold_back` are read as if they had no forecasts.
        """
        layout, horizons = self._layout, self._horizons
        variables: dict[str, Columns] = {}
        plain: State = {}
        forecasts: State = {}
        rejected: list[Rejected] = []
        for name in self._plain:
            values, plain[name] = self._column(
                name, records, start, rows, state.get("plain", {}).get(name), rejected
            )
            kind = Kind.AHEAD if name in layout.known_ahead else Kind.OBSERVED
            variables[name] = Columns.of(values, kind, is_text=name in layout.text)
        for variable in self._forecasts:
            name = variable.name
            if name not in hold_back:
                old = state.get("forecasts", {}).get(name, {})
                values, forecasts[name], set_aside = variable.read(records, start, rows, old)
                rejected += set_aside
                if name in variables:
                    known = variables[name].spread(Kind.BY_HORIZON, rows, horizons).values[0]
                    values = np.where(np.isnan(values), known, values)
                variables[name] = Columns.of(values, Kind.BY_HORIZON)
        delay = layout.due(self._output)
        own_days = records.table.select(self.day_columns) if self.day_columns else None
        timetable = Timetable(layout, own_days, start, rows, horizons, delay)
        context = Context(
            start=start,
            rows=rows,
            horizons=horizons,
            variables=variables,
            clock=timetable,
            step=layout.grid.step,
            readings=variables[self._output].values[0, :, 0],
            delay=delay,
            labels=records.labels,
            shared=timetable.shared,
        )
        return context, {"plain": plain, "forecasts": forecasts}, rejected

    def read_all(self, records: Records) -> Context:
        return self.read(records, 0, records.table.stop, {})[0]

    def _column(
        self,
        name: str,
        records: Records,
        start: int,
        rows: int,
        state: Floats | None,
        rejected: list[Rejected],
    ) -> tuple[Floats, Floats]:
        table, column = records.table, np.array([self._plain[name]])
        first = start - self._layout.due(name)
        ahead = int(self._horizons[-1]) if name in self._layout.known_ahead else 0
        if name in self._layout.text:
            return table.select([name]).between(first, first + rows + ahead).values[0], np.empty(0)
        now = screened(table, column, first, rows, state)
        rejected += now.rejected
        if not ahead:
            return now.values, now.state
        later = screened(table, column, first + rows, ahead, now.state)
        return np.concatenate([now.values, later.values]), now.state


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
