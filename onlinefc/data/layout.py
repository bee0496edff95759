"""How a user's frames are read: the grid, and the kind of each variable."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from onlinefc.data.column_names import may_name_meter
from onlinefc.timebase import DAY, OWN_DAY_COLUMNS, Calendar, Closures, Grid

_FORECAST_COLUMN = re.compile(r"(.+)\.k(\d{1,5})", re.DOTALL)
_LONGEST_COUNTER_GAP = 56 * DAY
_STEPS_TO_SHOW_A_PACE = 24


class Feed(NamedTuple):
    """How the raw values of a variable come."""

    grid: Grid | None
    """The grid that its stamps are on, if they are regular."""
    stamped: str = "end"
    hold: int = 0
    """In a log of changes, for how many seconds a value stands if no other comes."""
    restarts_daily: bool = False
    """Of a counter."""

    def is_coarser_than(self, grid: Grid) -> bool:
        return self.grid is not None and self.grid.step > grid.step


class Correction(NamedTuple):
    """The values of a column in (start, end] are multiplied, or with no factor left out."""

    column: str
    start: int | None
    end: int | None
    factor: float | None


class Total(NamedTuple):
    """A column that is the sum of others."""

    name: str
    parts: tuple[str, ...]
    needed: tuple[str, ...]
    """The parts without which it is missing. Any other counts as 0 where it has no value."""
    turns: tuple[str, ...] = ()
    """The parts that take turns. It is missing unless one of them has a value."""
    installed: tuple[tuple[str, int], ...] = ()
    """The parts that are needed only after a time, and those times."""


@dataclass(frozen=True)
class Layout:
    """All that was decided about a series from its first rows, and then holds for later ones."""

    grid: Grid
    columns: tuple[str, ...]
    time: str | None = None
    text: tuple[str, ...] = ()
    known_ahead: tuple[str, ...] = ()
    delay: Mapping[str, int] = field(default_factory=dict)
    """In rows."""
    country: str | None = None
    stamped: str = "end"
    """The side of its interval that a raw stamp is on. Rows of the grid are at the end."""
    resampled: bool = False
    """Whether the user's step is another than that of the raw rows."""
    source: Grid | None = None
    """Where a step was given: the grid that the rows come on, if they have one."""
    sums: tuple[str, ...] = ()
    run_columns: tuple[str, str] = ("issued", "valid")
    run_variables: tuple[str, ...] = ()
    """In a forecaster: all that the fitted runs had, whether the model reads them or not."""
    closed: Closures = ()
    feeds: Mapping[str, Feed] = field(default_factory=dict)
    """Of the variables that do not come as `source` and `stamped` say."""
    counters: tuple[str, ...] = ()
    corrections: tuple[Correction, ...] = ()
    totals: tuple[Total, ...] = ()

    def feed(self, variable: str | None = None) -> Feed:
        """That of a variable, or of those that have none of their own."""
        if variable is not None and variable in self.feeds:
            return self.feeds[variable]
        return Feed(self.source if self.resampled else self.source or self.grid, self.stamped)

    @property
    def has_step(self) -> bool:
        """Whether the user has chosen the step."""
        return self.resampled or self.source is not None

    def is_finer(self, column: str) -> bool:
        """Whether a column may have values between the rows that set the step."""
        own, usual = self.feed(variable_of(column)).grid, self.feed().grid
        return usual is not None and (own is None or own.step < usual.step)

    @property
    def is_plain(self) -> bool:
        """Whether a raw row that is on the grid is a row of the table as it stands."""
        return not (self.resampled or self.feeds or self.corrections or self.totals)

    @property
    def longest_step(self) -> int:
        return max([self.grid.step, *(f.grid.step for f in self.feeds.values() if f.grid)])

    def lookback(self, variable: str) -> int:
        """How many seconds of a variable's raw values before a row may bear on that row."""
        if variable in self.counters:
            return _LONGEST_COUNTER_GAP
        steps = _STEPS_TO_SHOW_A_PACE if variable in self.sums else 3
        return self.feed(variable).hold + steps * self.longest_step

    def first_raw_time(self, variable: str, row: int) -> int:
        """The earliest stamp of a variable that may bear on a row."""
        return self.grid.time(row) - self.lookback(variable)

    def first_row_changed_by(self, time: int, oldest: int) -> int:
        """The first row that a raw value may change, of those that fall due from `oldest` on."""
        oldest = max(oldest - max(self.delay.values(), default=0), 0)
        # A counter's reading is found to be a glitch, or a gap is bridged, by later ones.
        if self.counters:
            return oldest
        return max(oldest, self.grid.floor_row(time - (0 if self.is_plain else self.longest_step)))

    def with_parts(self, variables: Iterable[str]) -> list[str]:
        """Some variables, and the parts of each total that is among them or may fill one in."""
        names = list(variables)
        for total in self.totals:
            if {total.name, *total.parts}.difference(total.needed).intersection(names):
                names += [part for part in total.parts if part not in names]
        return names

    def kept_for(self, variables: Iterable[str]) -> list[str]:
        """What a forecaster keeps: the variables, their parts, and the name of their meter."""
        return [*self.with_parts(variables), *filter(may_name_meter, self.text)]

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.country, self.closed, self.days_back)

    @cached_property
    def read_ahead(self) -> tuple[str, ...]:
        """The columns that may be read before their row. Day types do so, declared or not."""
        return (*self.known_ahead, *OWN_DAY_COLUMNS)

    @property
    def days_back(self) -> int:
        """1 where each row is known to be stamped at the midnight that ends its day."""
        return int(self.grid.local_days and (self.resampled or self.stamped == "start"))

    def due(self, column: str) -> int:
        """How many rows after its own a value of this column is first used."""
        return self.delay.get(variable_of(column), 0) if self.delay else 0


@lru_cache(maxsize=16_384)
def variable_of(column: str) -> str:
    match = _FORECAST_COLUMN.fullmatch(column)
    return match[1] if match else column


@lru_cache(maxsize=64)
def forecast_columns(names: tuple[str, ...]) -> Mapping[str, Mapping[int, int]]:
    """For each forecast variable, the position of its column for each horizon, ascending."""
    found: dict[str, dict[int, int]] = {}
    for position, name in enumerate(names):
        if match := _FORECAST_COLUMN.fullmatch(name):
            found.setdefault(match[1], {})[int(match[2])] = position
    return {variable: dict(sorted(columns.items())) for variable, columns in found.items()}
