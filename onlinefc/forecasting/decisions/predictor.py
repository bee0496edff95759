"""What can be asked about the future, of one series or of a group."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import pandas as pd

from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.decisions.outlook import Outlook
from onlinefc.forecasting.decisions.shift import Shift, checked_shift
from onlinefc.forecasting.decisions.thresholds import checked_thresholds
from onlinefc.forecasting.intervals.rank_history import USUAL_DRAW, Draw
from onlinefc.levels import Levels, quantile_columns
from onlinefc.timebase import Time

MAX_SCENARIOS = 100_000
MAX_SCENARIO_CELLS = 200_000_000


class Predictor(ABC):
    """Forecasts, scenarios, totals and probabilities, which agree with each other.

    In each method, `at` is the issue time, which nothing later affects; by default, `time`.
    `shift`, such as {"Ta": -3}, is added to each variable's values after that time.
    """

    @property
    @abstractmethod
    def time(self) -> pd.Timestamp:
        """The default issue time."""

    @property
    @abstractmethod
    def step(self) -> pd.Timedelta:
        """The time between rows."""

    @property
    @abstractmethod
    def output(self) -> str:
        """The name of what is forecast."""

    @property
    @abstractmethod
    def shiftable(self) -> tuple[str, ...]:
        """The variables whose future values are read, which `shift` may name."""

    @abstractmethod
    def outlook(
        self,
        at: Time | None = None,
        shift: Shift | None = None,
        levels: Sequence[float] = (),
        draw: Draw | None = None,
    ) -> Outlook:
        """The forecast as arrays, with the quantiles of `levels` and the paths of `draw`."""

    def predict(
        self,
        level: Levels = (),
        at: Time | None = None,
        *,
        quantiles: Levels = (),
        shift: Shift | None = None,
    ) -> pd.DataFrame:
        """By target time: horizon, mean, degraded, the ends of the intervals, and the quantiles.

        Args:
            level: Percentages. [80] gives the columns lo-80 and hi-80.
            quantiles: Shares. [0.1, 0.5] gives the columns q-10 and q-50.
        """
        wanted = quantile_columns(level, quantiles)
        found = self.outlook(at, checked_shift(shift), list(wanted.values()))
        columns = {"horizon": found.horizons.copy(), "mean": found.mean, "degraded": found.degraded}
        columns |= dict(zip(wanted, found.quantiles, strict=True))
        return pd.DataFrame(columns, index=found.index, copy=False)

    def scenarios(
        self, n: int = 100, *, seed: int = 0, at: Time | None = None, shift: Shift | None = None
    ) -> pd.DataFrame:
        """Target time × scenario: equally likely paths, whose errors last as past errors did."""
        found = self.outlook(at, checked_shift(shift), draw=checked_draw(n, seed))
        columns = pd.RangeIndex(n, name="scenario")
        return pd.DataFrame(found.paths.T, index=found.index, columns=columns, copy=False)

    def predict_total(
        self,
        start: Time | None = None,
        end: Time | None = None,
        level: Levels = (),
        at: Time | None = None,
        *,
        quantiles: Levels = (),
        shift: Shift | None = None,
    ) -> "pd.Series[float]":
        """The sum over the target times in (start, end], or over "tomorrow". By default, all."""
        wanted = quantile_columns(level, quantiles)
        found = self.outlook(at, checked_shift(shift), draw=USUAL_DRAW if wanted else None)
        values = found.within(start, end).total(list(wanted.values()))
        return pd.Series(values, index=["mean", *wanted], name="total")

    def probability(
        self,
        *,
        above: float | None = None,
        below: float | None = None,
        start: Time | None = None,
        end: Time | None = None,
        at: Time | None = None,
        shift: Shift | None = None,
    ) -> float:
        """The chance that any row in (start, end] is above one limit, or below the other.

        `start` may be "tomorrow". By default, the period is the whole forecast.
        """
        limits = checked_thresholds(above, below)
        found = self.outlook(at, checked_shift(shift), draw=USUAL_DRAW)
        return found.within(start, end).chance(limits)

    def tomorrow(self, at: Time | None = None) -> tuple[pd.Timestamp, pd.Timestamp]:
        """(start, end] of the local day after the issue time's, with its 23 to 25 hours."""
        return self.outlook(at).tomorrow


def checked_draw(n: Any, seed: Any) -> Draw:
    if not _is_whole(n) or not 1 <= n <= MAX_SCENARIOS:
        raise OnlinefcError(f"n is a count from 1 to {MAX_SCENARIOS:,}, not {n!r}.", option="n")
    if not _is_whole(seed) or seed < 0:
        raise OnlinefcError(f"seed is a whole number from 0 on, not {seed!r}.", option="seed")
    return Draw(int(n), int(seed))


def check_scenario_cells(draw: Draw, targets: int) -> None:
    if draw.count * targets > MAX_SCENARIO_CELLS:
        raise OnlinefcError(
            f"{draw.count:,} scenarios of {targets:,} rows are too many: the limit is "
            f"{MAX_SCENARIO_CELLS:,} values. Ask for fewer at a time, with other seeds."
        )


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
