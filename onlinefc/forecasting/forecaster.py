"""The live state of a model: it takes new rows, and forecasts."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.data.arrivals import read_arrivals
from onlinefc.data.dataset import ForecastData
from onlinefc.data.merging import Limits, merge
from onlinefc.data.records import Records
from onlinefc.data.screening import Rejected, describe_rejected
from onlinefc.engine.intervals.ranks import MISSING
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.health import Health, health_of
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.pipeline import Pipeline
from onlinefc.forecasting.pipeline.stream import Snapshot
from onlinefc.forecasting.state import container, state_file
from onlinefc.forecasting.state.live_state import LiveState
from onlinefc.levels import quantile_columns
from onlinefc.timebase.durations import DAY, Duration, rows_covering
from onlinefc.timebase.stamps import Time, moment

logger = logging.getLogger("onlinefc")

MAX_DAYS_AHEAD = 732


class Forecaster:
    """Get one from `fit.forecaster` or `onlinefc.load`."""

    def __init__(self, live: LiveState) -> None:
        self._live = live

    @classmethod
    def starting(
        cls,
        pipeline: Pipeline,
        records: Records,
        checkpoint: Snapshot,
        clock: int,
        seen: Mapping[str, int],
        window: int,
        rejected: Sequence[Rejected],
    ) -> "Forecaster":
        live = LiveState(pipeline, records, (checkpoint,), window, clock, {}, tuple(rejected))
        return cls(live.advanced(records, checkpoint.row, clock, seen)[0])

    def __repr__(self) -> str:
        return f"<Forecaster of {self.model.output!r} at {self.time}>"

    @property
    def model(self) -> ModelDefinition:
        return self._live.pipeline.model

    @property
    def time(self) -> pd.Timestamp:
        """The default issue time: the newest row with more than known-ahead values."""
        return self._live.pipeline.layout.grid.stamp(self._live.clock)

    @property
    def earliest(self) -> pd.Timestamp:
        """The first time that `predict` can still issue from."""
        return self._live.pipeline.layout.grid.stamp(self._live.earliest)

    @property
    def step(self) -> pd.Timedelta:
        return pd.Timedelta(seconds=self._live.pipeline.layout.grid.step)

    def update(
        self,
        rows: "pd.DataFrame | pd.Series[Any] | ForecastData | None" = None,
        runs: pd.DataFrame | None = None,
        *,
        max_gap: int | Duration | None = None,
    ) -> None:
        """Take new, late, revised or repeated rows, and weather runs. An error changes nothing.

        A stamp far after the one before is taken for a mistake, and refused. `max_gap` sets
        how far that is.
        """
        live = self._live
        layout, held, stream = live.pipeline.layout, live.records, live.pipeline.stream
        gap = None if max_gap is None else rows_covering(max_gap, layout.grid.step)
        limits = Limits(live.clock, live.window, gap, int(stream.horizons[-1]))
        arrived = read_arrivals(rows, runs, layout, held)
        merged = merge(held, *arrived, layout, limits, stream.reader.variables)
        self._live, rejected = live.advanced(
            merged.records, merged.first_affected, *merged.fresh.newest(layout)
        )
        if rejected:
            logger.warning("%s", describe_rejected(rejected, layout.grid))

    def predict(self, level: float | Iterable[float] = (), at: Time | None = None) -> pd.DataFrame:
        """By target time: horizon, mean, degraded, and for each level the ends of its interval.

        Args:
            level: Percentages, such as [80, 95].
            at: The issue time, which nothing later affects. By default, `time`.
        """
        pipeline, ends = self._live.pipeline, quantile_columns(level)
        row = self._row(at)
        state = self._live.after(row).state["intervals"]
        mean, degraded, quantiles = pipeline.calibrator.latest(state, row, list(ends.values()))
        horizons = pipeline.stream.horizons
        columns = {"horizon": horizons.copy(), "mean": mean, "degraded": degraded}
        return pd.DataFrame(
            columns | dict(zip(ends, quantiles, strict=True)),
            index=pipeline.layout.grid.index(row + horizons),
            copy=False,
        )

    def predict_total(
        self,
        start: Time | None = None,
        end: Time | None = None,
        level: float | Iterable[float] = (),
        at: Time | None = None,
    ) -> "pd.Series[float]":
        """The sum over the target times in (start, end], with intervals. By default, all."""
        pipeline, ends = self._live.pipeline, quantile_columns(level)
        row, horizons = self._row(at), pipeline.stream.horizons
        first = horizons[0] if start is None else self._floor(start) + 1 - row
        last = horizons[-1] if end is None else self._floor(end) - row
        lanes = np.flatnonzero((horizons >= first) & (horizons <= last))
        if not len(lanes) or (len(lanes) != last - first + 1 and (start, end) != (None, None)):
            times = pipeline.layout.grid.index(row + horizons)
            raise OnlinefcError(
                f"The horizons do not cover every row after {start} and up to {end}. "
                f"The forecast runs from {times[0]} to {times[-1]}."
            )
        state = self._live.after(row).state["intervals"]
        total = pipeline.calibrator.latest(state, row, ())[0][lanes].sum()
        ring = state["ranks"][:, lanes]
        ring = ring[(ring != MISSING).all(axis=1)]
        levels = (np.arange(len(ring)) + 0.5) / len(ring)
        margins = pipeline.calibrator.latest(state, row, levels).quantiles[:, lanes]
        totals = np.take_along_axis(margins, ring.argsort(0).argsort(0), 0).sum(axis=1)
        quantiles = np.quantile(totals if len(ring) else [np.nan], list(ends.values()))
        return pd.Series([total, *quantiles], index=["mean", *ends], name="total")

    def contributions(self, at: Time | None = None) -> pd.DataFrame:
        """Target time × input. Each row adds up to the mean of `predict`."""
        pipeline, row = self._live.pipeline, self._row(at)
        (block,) = pipeline.stream.blocks(
            self._live.records, self._live.after(row - 1), row + 1, explain=True
        )
        index = pipeline.layout.grid.index(row + pipeline.stream.horizons)
        return pd.DataFrame({name: v[0] for name, v in block.issued.contributions.items()}, index)

    def health(self, at: Time | None = None) -> Health:
        """How old the data are, and how the forecasts have fared. Ages count to `at`."""
        return health_of(self._live, self._live.clock if at is None else self._floor(at))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a state file. After a crash, the path holds the old file or the new one."""
        try:
            container.write_atomically(_path(path), self.to_bytes())
        except OSError as error:
            raise OnlinefcError(f"Cannot write {path}: {error.strerror or error}.") from error

    def to_bytes(self) -> bytes:
        """The contents of a state file."""
        return state_file.encode(self._live)

    @classmethod
    def from_bytes(cls, contents: bytes) -> "Forecaster":
        return cls(state_file.decode(contents))

    def _floor(self, time: Time) -> int:
        grid = self._live.pipeline.layout.grid
        return int(np.floor(grid.positions(np.array([moment(time, grid.tz)]))[0]))

    def _row(self, at: Time | None) -> int:
        if at is None:
            return self._live.clock
        row, grid = self._floor(at), self._live.pipeline.layout.grid
        if row < self._live.earliest:
            raise OnlinefcError(
                f"The forecaster can issue from {self.earliest} on, not at "
                f"{at}. Earlier forecasts are in fit.forecasts."
            )
        if (row - self._live.clock) * grid.step > MAX_DAYS_AHEAD * DAY:
            raise OnlinefcError(f"{at} is more than two years after the newest data, {self.time}.")
        return row


def load(path: str | os.PathLike[str]) -> Forecaster:
    """The forecaster in a state file."""
    try:
        return Forecaster.from_bytes(container.read(_path(path)))
    except OSError as error:
        raise OnlinefcError(f"Cannot read {path}: {error.strerror}.") from error
    except OnlinefcError as error:
        raise OnlinefcError(f"Cannot load {path}. {error}") from None


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise OnlinefcError(f"Expected the path of a file, not {path!r}.")
    return Path(path)
