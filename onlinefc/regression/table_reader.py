"""Evaluates expressions on a table's own rows, and later on new rows in the same way."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Ints
from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, named_twice, unknown
from onlinefc.expressions import Formula, Name, Node, arithmetic, called, parse, parse_formula
from onlinefc.features import Features, context_of, freeze, placed
from onlinefc.regression.complete_rows import CompleteRows
from onlinefc.regression.time_order import (
    among,
    by_time,
    days_later,
    spaced,
    step_of,
    without_revised,
)
from onlinefc.timebase import NAMES as CALENDAR_NAMES
from onlinefc.timebase import Calendar, calendar_of, describe, on_own_clock
from onlinefc.transforms import TRANSFORMS, Context

TableLike: TypeAlias = pd.DataFrame | ForecastData | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class TableReader:
    """What was learnt from the fitted table: knots, the clock, and the past that filters need."""

    trees: Mapping[Node, Node]
    """Each expression as written, and as frozen."""
    features: Features
    past: pd.DataFrame
    """The fitted table; under its times, if those matter."""
    index: "pd.Index[Any]"
    """The fitted table's index, as it was given."""
    calendar: Calendar
    step: int | None
    """Seconds between rows, if filters or lags need that and the rows are regular."""
    is_text: Mapping[str, bool] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        table: TableLike,
        response: Node | None,
        inputs: Sequence[Node],
        calendar: Calendar | None = None,
    ) -> tuple[Self, CompleteRows]:
        """The reader, which needs no response of new rows, and the rows that have everything."""
        frame = as_frame(table)
        calendar = calendar or calendar_of(frame)
        trees = {node: arithmetic(node) for node in [response, *inputs] if node is not None}
        if (
            Name("holiday") in trees
            and "holiday" not in frame
            and not (calendar.country or calendar.closed)
        ):
            raise OnlinefcError("holiday needs a country: give ForecastData(frame, country=…).")
        features = Features(trees.values())
        own = _prepared(frame, trees.values(), features, ())
        calendar = replace(calendar, days_back=calendar_of(own).days_back)
        step = step_of(own) if _remembers(trees.values()) else None
        reader = cls(trees, features, own, frame.index, calendar, step)
        context, places = reader._context(own, is_fit=True)
        trees = {node: freeze(tree, context) for node, tree in trees.items()}
        frozen = {node: trees[node] for node in inputs}
        features = Features(frozen.values())
        columns = dict(zip(frozen, features.evaluate(context, allow_text=True)[0], strict=True))
        if response is not None:
            columns[response] = Features([trees[response]]).evaluate(context)[0][0]
            if len(columns[response].names) != 1:
                raise response.error("The response must be one column.")
        rows = CompleteRows.of(frame, columns, context, places)
        if not len(rows):
            empty = [name for name, x in context.variables.items() if np.isnan(x.values).all()]
            cause = f" The column {empty[0]!r} is empty." if empty and len(frame) else ""
            raise OnlinefcError(f"There are too few rows: none has every variable.{cause}")
        is_text = {n: x.is_text for n, x in context.variables.items() if n in features.variables}
        return replace(reader, trees=frozen, features=features, is_text=is_text), rows

    def read(self, table: TableLike) -> CompleteRows:
        frame, trees = as_frame(table), self.trees.values()
        own = _prepared(frame, trees, self.features, self.is_text)
        if _needs_times(trees, self.features, self.is_text):
            days = self.calendar.days_back - calendar_of(own).days_back
            own = own.set_axis(_on_clock_of(self.past.index, own.index, days))
        if _remembers(trees):
            if self.step and 2 * (step := step_of(own) or self.step) <= self.step:
                raise OnlinefcError(
                    f"The filters and lags were fitted on rows {describe(self.step)} apart, and "
                    f"these are {describe(step)} apart. Resample them."
                )
            read, follows = list(self.is_text), _follows(self.index, frame.index)
            own = among(self.past[read], own[read], self.step, follows)
        context, places = self._context(own)
        columns, _ = self.features.evaluate(context, allow_text=True)
        places = places if isinstance(places, slice) else places[len(own) - len(frame) :]
        return CompleteRows.of(frame, dict(zip(self.trees, columns, strict=True)), context, places)

    def _context(self, frame: pd.DataFrame, is_fit: bool = False) -> tuple[Context, Ints | slice]:
        """What to evaluate on, and where the frame's rows are in it."""
        places: Ints | slice = slice(None)
        if _remembers(self.trees.values()):
            read = frame.loc[:, frame.columns.isin(self.features.variables)]
            table = spaced(read, self.step)
            frame, places = table.frame, without_revised(table) if is_fit else table.places
        if text := [name for name, is_text in self.is_text.items() if is_text]:
            frame = frame.astype(dict.fromkeys(text, "category"))
        times = self.past.index
        origin = times.min() if isinstance(times, pd.DatetimeIndex) else None
        context = context_of(frame, self.features.variables, origin=origin, calendar=self.calendar)
        for name, x in context.variables.items():
            if x.is_text and not self.is_text.get(name, True):
                raise OnlinefcError(
                    f"The column {name!r} holds text here, but was fitted as numbers."
                )
        return replace(context, step=self.step), places


def formula_of(text: str, table: TableLike) -> Formula:
    """A formula in which `.` stands for the table's other columns."""
    return parse_formula(text, map(str, as_frame(table).columns.tolist()))


def expression_of(text: str, frame: pd.DataFrame) -> Node:
    """A column's name, whatever characters it has, or else an expression."""
    return Name(str(text)) if isinstance(text, str | int) and text in frame.columns else parse(text)


def as_frame(table: TableLike) -> pd.DataFrame:
    if isinstance(table, ForecastData):
        return table.with_gaps(table.variables).to_frame()
    if isinstance(table, pd.DataFrame):
        return table.copy(deep=False)
    if not isinstance(table, Mapping):
        raise OnlinefcError(f"The table must be a DataFrame, not {type(table).__name__}.")
    try:
        return pd.DataFrame(dict(table), None if any(map(np.ndim, table.values())) else [0])
    except ValueError as error:
        raise OnlinefcError(f"These columns make no table: {error}.") from None


def _prepared(
    frame: pd.DataFrame, trees: Collection[Node], features: Features, fitted: Collection[str]
) -> pd.DataFrame:
    """The table with text for names, and its times for an index if those are needed.

    A column that was `fitted` must be here, even if the calendar has one of its name.
    """
    labels = frame.columns.tolist()
    names = list(map(str, labels))
    for name, node in features.variables.items():
        if name not in names and (name in fitted or name not in CALENDAR_NAMES):
            raise placed(
                unknown("column", name, [*names, *([] if fitted else CALENDAR_NAMES)]), node
            )
        if names.count(name) > 1:
            raise named_twice(name)
    frame = frame if names == labels else frame.set_axis(names, axis=1)
    frame = on_own_clock(by_time(frame)) if _needs_times(trees, features, names) else frame
    # Categories that are numbers are read as numbers, so that 2 and 2.0 are one level.
    numeric = [
        name
        for name, kind in frame.dtypes.items()
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind in "biuf"
    ]
    return frame.astype(dict.fromkeys(numeric, float)) if numeric else frame


def _remembers(trees: Collection[Node]) -> bool:
    """Whether a row's values depend on the rows before it."""
    return any(TRANSFORMS[name].stateful for name in called(trees) & TRANSFORMS.keys())


def _needs_times(trees: Collection[Node], features: Features, columns: Iterable[str]) -> bool:
    return bool(features.variables.keys() - columns) or _remembers(trees)


def _follows(fitted: "pd.Index[Any]", new: "pd.Index[Any]") -> bool:
    """Whether the new labels go on as the fitted ones end."""
    labels = fitted[-2:].append(new[:1])
    if labels.dtype.kind not in "iM" or len(labels) < 3:
        return False
    return bool(labels[2] - labels[1] == labels[1] - labels[0])


def _on_clock_of(fitted: "pd.Index[Any]", times: "pd.Index[Any]", days: int) -> "pd.Index[Any]":
    """New times as the fitted table would have them, which stamps a day so many `days` later."""
    if not (isinstance(fitted, pd.DatetimeIndex) and isinstance(times, pd.DatetimeIndex)):
        return times
    if (fitted.tz is None) != (times.tz is None):
        if times.is_normalized:  # a date is the same on any clock
            return days_later(times, days, fitted.tz)
        raise OnlinefcError(
            f"The fitted rows have the time zone {fitted.tz}, and these have {times.tz}. "
            "Make them alike with tz_localize."
        )
    times = times if fitted.tz is None else times.tz_convert(fitted.tz)
    return days_later(times, days, fitted.tz) if days else times
