"""What a transform may know about the rows that it is given."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.data import Journal
from onlinefc.errors import OnlinefcError, unknown
from onlinefc.timebase import NAMES as CALENDAR_NAMES
from onlinefc.timebase import Duration, count_rows
from onlinefc.transforms.columns import Columns, Kind


@dataclass(frozen=True, eq=False)
class Context:
    """A block of consecutive issue times. For a plain table: its rows, at the one horizon 0."""

    start: int
    """The number of the first row, counted from the first row fitted."""
    rows: int
    horizons: Ints
    """Ascending, in rows."""
    variables: Mapping[str, Columns]
    clock: Callable[[str, int, int], Floats] | None = None
    """A calendar variable from one row up to another."""
    step: int | None = None
    """Seconds between rows."""
    readings: Floats | None = None
    delay: int = 0
    """How many rows late the output is."""
    labels: Mapping[float, str] = field(default_factory=dict)
    """The text that each code in a text column stands for."""
    shared: dict[Hashable, Any] = field(default_factory=dict)
    """What has been worked out from the calendar and the horizons alone. Every series whose block
    covers the same times has the same dict."""
    journal: Journal | None = None
    """That of the series' records, if they come from a store."""

    @property
    def reach(self) -> int:
        return int(self.horizons[-1])

    @property
    def output(self) -> Columns:
        """At each issue time, the reading that falls due then: that of `delay` rows before."""
        if self.readings is None:
            raise OnlinefcError("This reads the past output, so it needs a ForecastModel.")
        return Columns.of(self.readings, Kind.OBSERVED)

    def variable(self, name: str) -> Columns:
        if name in self.variables:
            return self.variables[name]
        if name not in CALENDAR_NAMES:
            raise unknown("column", name, [*self.variables, *CALENDAR_NAMES])
        values = self._clock(name, self.rows + self.reach)
        return Columns.of(values, Kind.OBSERVED if self.readings is None else Kind.AHEAD)

    def calendar(self, name: str, x: Columns) -> Floats:
        """A calendar variable as (rows, lanes), at the time that each value of `x` is about."""
        rows = x.values.shape[1]
        if x.kind is Kind.BY_HORIZON:
            targets = np.arange(rows)[:, None] + self.horizons
            return np.asarray(self._clock(name, rows + self.reach)[targets])
        return self._clock(name, rows)[:, None]

    def part(self, first: int, stop: int) -> "Context":
        """Some of the block's rows, counted from its first."""
        return replace(
            self,
            start=self.start + first,
            rows=stop - first,
            variables={name: x.part(first, stop, self.reach) for name, x in self.variables.items()},
            readings=None if self.readings is None else self.readings[first:stop],
            shared={},
        )

    def beyond(self) -> "Context":
        """The rows after the block, up to its last target."""
        shared = self.shared.setdefault(Context.beyond, {})
        return replace(self, start=self.start + self.rows, rows=self.reach, shared=shared)

    def count(self, length: float | Duration) -> int:
        """A count of rows, or a duration such as "24h", as rows."""
        return count_rows(length, self.step)

    def _clock(self, name: str, rows: int) -> Floats:
        if self.clock is None:
            raise OnlinefcError(f"{name!r} needs times: give the table a DatetimeIndex.")
        return self.clock(name, self.start, self.start + rows)
