"""`Bills`: use over periods of uneven length, with the daily weather behind them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats, Ints
from onlinefc.baselines.days import LocalDays, dates_of, means_over
from onlinefc.baselines.weather import daily_temperature
from onlinefc.data import ForecastData
from onlinefc.errors import OnlinefcError, listing, spelled, unknown
from onlinefc.timebase import Calendar

_RISES_OF_A_REGISTER = 9  # use follows the seasons, and rises for half a year at most


@dataclass(frozen=True, eq=False, repr=False)
class Bills:
    """The result of `read_bills`."""

    spans: tuple[Ints, Ints]
    """Each bill's first day and the day after its last, in days since 1970. They ascend."""
    columns: dict[str, Floats]
    weather: ForecastData | None = None
    temperature: str | None = None
    calendar: Calendar = field(default_factory=Calendar)

    def __len__(self) -> int:
        return len(self.spans[0])

    def __repr__(self) -> str:
        first, last = dates_of(np.array([self.spans[0][0], self.spans[1][-1] - 1]))
        return (
            f"Bills: {len(self):,} periods from {first:%Y-%m-%d} to {last:%Y-%m-%d}, "
            f"{'without' if self.weather is None else 'with'} weather\n{listing(self.columns)}"
        )

    @property
    def index(self) -> pd.DatetimeIndex:
        """The midnight that ends each bill."""
        return dates_of(self.spans[1], "time")

    def to_frame(self) -> pd.DataFrame:
        """A row for each bill: its `first` and `last` day, its `days`, and the file's numbers."""
        first, stop = self.spans
        periods = {"first": dates_of(first), "last": dates_of(stop - 1), "days": stop - first}
        return pd.DataFrame(periods | self.columns).set_axis(self.index)

    def degree_days(self, base: float) -> pd.DataFrame:
        """Each bill's `heating` and `cooling` degree days, summed from the daily means."""
        first, stop = self.spans
        name, temperature = self.temperatures(None, int(first[0]), int(stop[-1]))
        if name is None:
            raise no_weather()
        excess = LocalDays.of(int(first[0]), temperature, self.calendar).bridged - base
        both = np.column_stack([-excess, excess]).clip(0)
        totals = means_over(both, first - first[0], stop - first[0]) * (stop - first)[:, None]
        return pd.DataFrame(totals, self.index, ["heating", "cooling"])

    def readings(self, output: str) -> Floats:
        if output not in self.columns:
            raise unknown("output", output, self.columns)
        rises = np.diff(self.columns[output][~np.isnan(self.columns[output])])
        if len(rises) >= _RISES_OF_A_REGISTER and rises.min() >= 0 and np.median(rises) > 0:
            raise OnlinefcError(
                f"{output!r} only rises, so it seems to be the meter's register. To take the use "
                f"between readings, give {spelled('counters', [output])}.",
                option="counters",
                column=output,
            )
        return self.columns[output]

    def temperatures(self, name: str | None, first: int, stop: int) -> tuple[str | None, Floats]:
        """The temperature's name, and its mean on each of these days. Without weather, zeros."""
        name = name or self.temperature
        if self.weather is None:
            if name is not None:
                raise no_weather()
            return None, np.zeros(stop - first)
        daily = daily_temperature(self.weather, name)
        values = daily.between(first, stop)
        if np.isnan(values).all():
            begin, end = dates_of(np.array([first, stop - 1]))
            raise OnlinefcError(
                f"The weather has no temperature from {begin:%Y-%m-%d} to {end:%Y-%m-%d}, which "
                "the bills cover.",
                option="weather",
            )
        return daily.name, values


def no_weather() -> OnlinefcError:
    return OnlinefcError(
        f"The bills have no weather. Give daily or hourly temperatures with {spelled('weather')}.",
        option="weather",
    )
