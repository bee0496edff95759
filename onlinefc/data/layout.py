"""How a user's frames are read: the grid, and the kind of each variable."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from onlinefc.timebase.calendar import OWN_DAY_COLUMNS, Calendar, Closures
from onlinefc.timebase.grid import Grid

_FORECAST_COLUMN = re.compile(r"(.+)\.k(\d{1,5})", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    grid: Grid
    columns: tuple[str, ...]
    time: str | None = None
    text: tuple[str, ...] = ()
    known_ahead: tuple[str, ...] = ()
    delay: Mapping[str, int] = field(default_factory=dict)
    """In rows."""
    country: str | None = None
    stamped: str = "end"
    resampled: bool = False
    source: Grid | None = None
    """Where a step was given: the grid that the rows come on, if they have one."""
    sums: tuple[str, ...] = ()
    run_columns: tuple[str, str] = ("issued", "valid")
    run_variables: tuple[str, ...] = ()
    """In a forecaster: all that the fitted runs had, whether the model reads them or not."""
    closed: Closures = ()

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.country, self.closed, self.days_back)

    @property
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


def forecast_columns(names: Iterable[str]) -> dict[str, dict[int, int]]:
    """For each forecast variable, the position of its column for each horizon, ascending."""
    found: dict[str, dict[int, int]] = {}
    for position, name in enumerate(names):
        if match := _FORECAST_COLUMN.fullmatch(name):
            found.setdefault(match[1], {})[int(match[2])] = position
    return {variable: dict(sorted(columns.items())) for variable, columns in found.items()}
