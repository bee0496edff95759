"""Evaluates expressions on a table's own rows, and later on new rows in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, State
from onlinefc.data.calendar import NAMES as CALENDAR_NAMES
from onlinefc.data.dataset import ForecastData
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.expressions import Name, Node, parse
from onlinefc.expressions.formula import arithmetic, title
from onlinefc.features import Features, context_of, freeze
from onlinefc.features.binding import placed
from onlinefc.transforms import Columns, Context, Kind
from onlinefc.transforms.columns import pair_names

Table: TypeAlias = pd.DataFrame | ForecastData


class Calendar(NamedTuple):
    country: str | None = None
    days_back: int = 0


_PLAIN = Calendar()


@dataclass(frozen=True, eq=False)
class Rows:
    """The values of some expressions, on the rows of a table where none is missing."""

    table: pd.DataFrame
    complete: Bools
    columns: Mapping[Node, Columns]
    labels: Mapping[float, str]

    @classmethod
    def of(cls, table: pd.DataFrame, columns: Mapping[Node, Columns], context: Context) -> Self:
        columns = {
            node: x.spread(Kind.OBSERVED, len(table), context.horizons)
            for node, x in columns.items()
        }
        complete = np.ones(len(table), dtype=bool)
        for x in columns.values():
            complete &= np.isfinite(x.values).all(axis=(0, 2))
        if not complete.all():
            columns = {
                node: replace(x, values=x.values[:, complete]) for node, x in columns.items()
            }
        return cls(table, complete, columns, context.labels)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.complete))

    def __getitem__(self, node: Node) -> Floats:
        """As (columns, rows)."""
        return self.columns[node].values[:, :, 0]

    def names(self, node: Node) -> tuple[str, ...]:
        """What each of an expression's columns is called."""
        return pair_names([title(node)], self.columns[node].names)

    def padded(self, values: Floats) -> Floats:
        """Values of the complete rows, among missing ones for the others."""
        padded = np.full((len(self.table), *values.shape[1:]), np.nan)
        padded[self.complete] = values
        return padded

    def series(self, node: Node) -> "pd.Series[Any]":
        """One column, on all the table's rows."""
        if len(self[node]) != 1:
            raise node.error("This must be one column.")
        series = pd.Series(self.padded(self[node][0]), self.table.index, name=title(node))
        return series.map(self.labels) if self.columns[node].is_text else series

    @property
    def index(self) -> "pd.Index[Any]":
        return self.table.index if self.complete.all() else self.table.index[self.complete]


@dataclass(frozen=True, eq=False)
class Reader:
    """What was learnt from the fitted table: knots, the clock, and the state of filters."""

    trees: Mapping[Node, Node]
    """Each expression as written, and as frozen."""
    features: Features
    index: "pd.Index[Any]"
    calendar: Calendar
    is_text: Mapping[str, bool]
    """For each column that the expressions read."""
    state: State

    @classmethod
    def fit(
        cls,
        table: Table,
        response: Node | None,
        inputs: Sequence[Node],
        calendar: Calendar = _PLAIN,
    ) -> tuple[Self, Rows]:
        """The reader, which needs no response of new rows, and the rows that have everything."""
        frame = as_frame(table)
        if isinstance(table, ForecastData):
            calendar = Calendar(table.layout.country, table.layout.days_back)
        trees = {node: arithmetic(node) for node in [response, *inputs] if node is not None}
        context = _context(frame, Features(trees.values()), calendar, frame.index, {})
        frozen = {node: freeze(tree, context) for node, tree in trees.items()}
        trees = {node: frozen[node] for node in inputs}
        features = Features(trees.values())
        values, state = features.evaluate(context, allow_text=True)
        columns = dict(zip(trees, values, strict=True))
        if response is not None:
            columns[response] = Features([frozen[response]]).evaluate(context)[0][0]
            if len(columns[response].names) != 1:
                raise response.error("The response must be one column.")
        rows = Rows.of(frame, columns, context)
        if not len(rows):
            empty = [name for name, x in context.variables.items() if np.isnan(x.values).all()]
            cause = f" The column {empty[0]!r} is empty." if empty and len(frame) else ""
            raise OnlinefcError(f"There are too few rows: none has every variable.{cause}")
        is_text = {n: x.is_text for n, x in context.variables.items() if n in features.variables}
        return cls(trees, features, frame.index, calendar, is_text, state), rows

    def read(self, table: Table) -> Rows:
        frame = given = as_frame(table)
        needs_times = self.state or self.features.variables.keys() - self.is_text.keys()
        if (
            needs_times
            and isinstance(frame.index, pd.DatetimeIndex)
            and isinstance(self.index, pd.DatetimeIndex)
        ):
            frame = frame.set_axis(_on_clock_of(self.index, frame.index))
        context = _context(frame, self.features, self.calendar, self.index, self.is_text)
        state = self.state if self.state and _follows(self.index, frame.index) else None
        columns, _ = self.features.evaluate(context, state, allow_text=True)
        return Rows.of(given, dict(zip(self.trees, columns, strict=True)), context)


def expression_of(text: str, frame: pd.DataFrame) -> Node:
    """A column's name, whatever characters it has, or else an expression."""
    return Name(str(text)) if isinstance(text, str | int) and text in frame.columns else parse(text)


def as_frame(table: Table) -> pd.DataFrame:
    if isinstance(table, ForecastData):
        return table.to_frame()
    if not isinstance(table, pd.DataFrame):
        raise OnlinefcError(f"The table must be a DataFrame, not {type(table).__name__}.")
    return table.copy(deep=False)


def _context(
    frame: pd.DataFrame,
    features: Features,
    calendar: Calendar,
    fitted: "pd.Index[Any]",
    is_text: Mapping[str, bool],
) -> Context:
    """A column in `is_text` was fitted, so it must be here, and be read as it was then."""
    names = {str(name): name for name in frame.columns}
    for name, node in features.variables.items():
        if name not in names and (name in is_text or name not in CALENDAR_NAMES):
            raise placed(
                unknown("column", name, [*names, *([] if is_text else CALENDAR_NAMES)]), node
            )
    # Categories that are numbers are read as numbers, so that 2 and 2.0 are one level.
    types: dict[Any, Any] = {
        name: float
        for name, kind in frame.dtypes.items()
        if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind in "biuf"
    }
    types |= {names[name]: "category" for name, text in is_text.items() if text}
    origin = fitted.min() if isinstance(fitted, pd.DatetimeIndex) else None
    frame = frame.astype(types) if types else frame
    context = context_of(frame, features.variables, origin=origin, **calendar._asdict())
    for name, x in context.variables.items():
        if x.is_text and not is_text.get(name, True):
            raise OnlinefcError(f"The column {name!r} holds text here, but was fitted as numbers.")
    return context


def _on_clock_of(fitted: pd.DatetimeIndex, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    if (fitted.tz is None) != (times.tz is None):
        raise OnlinefcError(
            f"The fitted rows have the time zone {fitted.tz}, and these have {times.tz}. "
            "Make them alike with tz_localize."
        )
    return times if fitted.tz is None else times.tz_convert(fitted.tz)


def _follows(fitted: "pd.Index[Any]", new: "pd.Index[Any]") -> bool:
    """Whether the new rows start one step after the fitted ones, so that filters carry on."""
    comparable = fitted.dtype.kind == new.dtype.kind and new.dtype.kind in "iM"
    return comparable and len(new) > 0 and new[0] - fitted[-1] == fitted[-1] - fitted[-2]
