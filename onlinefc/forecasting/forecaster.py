"""The live state of a model: it takes new rows, and forecasts."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data import (
    Arrived,
    Closed,
    DataOptions,
    ForecastData,
    Journal,
    Layout,
    Limits,
    Records,
    Rejected,
    Stretches,
    declared,
    describe_rejected,
    merge,
    read_arrivals,
)
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.decisions.outlook import DeferredPaths, Outlook, row_at
from onlinefc.forecasting.decisions.predictor import Predictor, check_scenario_cells
from onlinefc.forecasting.decisions.shift import Shift, shifted_snapshot
from onlinefc.forecasting.health import Health, health_of, is_recent, problems_of
from onlinefc.forecasting.intervals.rank_history import USUAL_DRAW, Draw, Shuffle
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.pipeline import Pipeline
from onlinefc.forecasting.pipeline.snapshot import Snapshot
from onlinefc.forecasting.state import container, state_file
from onlinefc.forecasting.state.live_state import LiveState, Update, advanced
from onlinefc.timebase import DAY, Duration, Time, rows_covering

logger = logging.getLogger("onlinefc")

MAX_DAYS_AHEAD = 732


class Forecaster(Predictor):
    """Get one from `fit.forecaster` or `onlinefc.load`. Threads may share it."""

    def __init__(self, live: LiveState) -> None:
        # An update replaces the state whole, so a method that reads it once needs no lock.
        self._live = live
        self._updating = threading.Lock()
        self._shuffle: Shuffle | None = None  # its groups ask each hour, and it seldom changes

    def __reduce__(self) -> tuple[type["Forecaster"], tuple[LiveState]]:
        return type(self), (self._live,)

    @classmethod
    def starting(
        cls,
        pipeline: Pipeline,
        records: Records,
        checkpoint: Snapshot,
        clock: int,
        seen: Mapping[str, int],
        window: int,
    ) -> "Forecaster":
        used = {name: seen[name] for name in pipeline.stream.reader.variables if name in seen}
        live = LiveState(pipeline, records, (checkpoint,), window, clock, used)
        return cls(advanced([Update(live, records, checkpoint.row, clock, seen)])[0][0])

    def __repr__(self) -> str:
        return f"<Forecaster of {self.model.output!r} at {self.time}>"

    @property
    def model(self) -> ModelDefinition:
        return self._live.pipeline.model

    @property
    def output(self) -> str:
        return self.model.output

    @property
    def shiftable(self) -> tuple[str, ...]:
        """The variables whose future values the model reads, which `shift` may name."""
        return self._live.pipeline.stream.reader.ahead

    @property
    def time(self) -> pd.Timestamp:
        """The default issue time: the newest row with more than known-ahead values."""
        return self._live.pipeline.layout.grid.stamp(self._live.clock)

    @property
    def seconds(self) -> int:
        """`time`, in seconds since 1970."""
        live = self._live
        return live.pipeline.layout.grid.time(live.clock)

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
        exclude: Stretches | None = None,
        rescale: Stretches | None = None,
        closed: Closed | None = None,
    ) -> None:
        """Take new, late, revised or repeated rows, and weather runs. An error changes nothing.

        A stamp far after the one before is taken for a mistake, and refused. `max_gap` sets
        how far that is. `exclude`, `rescale` and `closed` are those of `ForecastData`. They add to
        what has been declared, and may reach as far back as a late row may.
        """
        with self._updating:
            live, changed = self._live, None
            layout = live.pipeline.layout
            gap = None if max_gap is None else rows_covering(max_gap, layout.grid.step)
            limits = _limits(live, gap)
            given = rows.layout if isinstance(rows, ForecastData) else None
            if any(x is not None for x in (exclude, rescale, closed, given)):
                options = DataOptions.of(exclude=exclude, rescale=rescale, closed=closed)
                layout, held, changed = declared(options, given, layout, live.records, limits)
            if changed is not None:
                pipeline = Pipeline.of(live.pipeline.model, layout, held)
                live = replace(live, pipeline=pipeline, records=held)
            arrived = read_arrivals(rows, runs, layout, live.records, limits, changed)
            ((self._live, rejected),) = advanced([_merged(live, arrived, limits, changed)])
            _warn_of(rejected, layout)

    def merged(self, records: Records, *, is_kept: bool = True) -> Update:
        """The first half of `update`, for records that are past the guards and on the grid.

        `advanced` takes the updates of many forecasters at once, and each then `adopt`s its own.
        It is quicker for a forecaster that is not kept in memory for the next update.
        """
        return _merged(self._live, Arrived(records), _limits(self._live), None, is_kept)

    def adopt(self, live: LiveState, rejected: list[Rejected]) -> None:
        """What was set aside in the last day is not logged, as `problems` names it."""
        self._live, layout = live, live.pipeline.layout
        if rejected:
            _warn_of([x for x in rejected if not is_recent(x, live.clock, layout)], layout)

    def absorb(self, records: Records, *, is_kept: bool = True) -> None:
        """`merged`, `advanced` and `adopt`, for a batch of one."""
        with self._updating:
            self.adopt(*advanced([self.merged(records, is_kept=is_kept)])[0])

    def outlook(
        self,
        at: Time | None = None,
        shift: Shift | None = None,
        levels: Sequence[float] = (),
        draw: Draw | None = None,
    ) -> Outlook:
        found, paths = self.deferred_outlook(at, shift, levels, draw)
        return found.with_paths(paths)

    def deferred_outlook(
        self, at: Time | None, shift: Shift | None, levels: Sequence[float], draw: Draw | None
    ) -> tuple[Outlook, DeferredPaths | None]:
        """An outlook with no paths, and what makes them. They are too large to hold for a batch."""
        live = self._live
        layout, calibrator = live.pipeline.layout, live.pipeline.calibrator
        row, horizons = _issue_row(live, at), calibrator.horizons
        snapshot = shifted_snapshot(live, row, shift) if shift else live.after(row)
        state = snapshot.state["intervals"]
        mean, degraded, quantiles = calibrator.latest(state, row, levels)
        arrays = (horizons, mean, degraded, quantiles, quantiles[:0])
        found = Outlook(
            layout.grid, layout.days_back, row, *arrays, live.newest_due(row), state["unit"].item()
        )
        if draw is None:
            return found, None
        check_scenario_cells(draw, len(horizons))

        def add_to(paths: Floats) -> None:
            shuffle = calibrator.history.shuffle(state["ranks"], row, draw, self._shuffle)
            shuffle.add_paths(calibrator.latest(state, row, draw.levels).quantiles, paths)
            if draw.count == USUAL_DRAW.count:
                self._shuffle = shuffle

        return found, DeferredPaths(draw.count, add_to)

    def contributions(self, at: Time | None = None) -> pd.DataFrame:
        """Target time × input. Each row adds up to the mean of `predict`."""
        live = self._live
        pipeline, row = live.pipeline, _issue_row(live, at)
        *_, block = pipeline.stream.blocks(live.records, live.after(row - 1), row + 1, explain=True)
        index = pipeline.layout.grid.index(row + pipeline.stream.horizons)
        terms = {name: v[0] for name, v in block.issued.contributions.items()}
        return block.issued.unit * pd.DataFrame(terms, index)

    def health(self, at: Time | None = None) -> Health:
        """How old the data are, and how the forecasts have fared. Ages count to `at`."""
        live = self._live
        return health_of(live, live.clock if at is None else row_at(live.pipeline.layout.grid, at))

    def problems(self, at: Time | None = None) -> tuple[str, ...]:
        """`health(at).problems`, without the cost of its tables."""
        live = self._live
        grid = live.pipeline.layout.grid
        return problems_of(live, live.clock if at is None else row_at(grid, at))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a state file. After a crash, the path holds the old file or the new one."""
        try:
            container.write_atomically(_path(path), self.to_bytes())
        except OSError as error:
            raise OnlinefcError(f"Cannot write {path}: {error.strerror or error}.") from error

    def to_bytes(self) -> bytes:
        """The contents of a state file."""
        return state_file.encode(self._live.settled())

    def stored(self, is_short: bool, lateness: int = 0) -> tuple[bytes, int]:
        """A state file for a store, and the first issue row that going on from it may run.

        It ends where the usual late data go in. A short one refuses data that are later, unless
        by `lateness` rows at most.
        """
        live = self._live.shortened(lateness) if is_short else self._live.settled()
        return state_file.encode(live, rewound=True), live.first_needed

    @classmethod
    def from_bytes(cls, contents: bytes) -> "Forecaster":
        return cls(state_file.decode(contents))

    @classmethod
    def from_store(
        cls, contents: bytes, journal: Journal | None, will_absorb: bool
    ) -> "Forecaster":
        """`will_absorb` leaves to that update the rows that a stored state must run again."""
        return cls(state_file.decode(contents, not will_absorb, journal))


def _merged(
    live: LiveState, arrived: Arrived, limits: Limits, changed: int | None, is_kept: bool = True
) -> Update:
    layout, used = live.pipeline.layout, live.pipeline.stream.reader.variables
    records, affected = merge(live.records, arrived, layout, limits, used)
    if changed is not None:  # the calendar of a row is read by every forecast for it
        affected = min(affected, max(0, changed - limits.reach))
    return Update(live, records, affected, *arrived.records.newest(layout), is_kept)


def _warn_of(rejected: list[Rejected], layout: Layout) -> None:
    if rejected:
        logger.warning("%s", describe_rejected(rejected, layout.grid))


def _limits(live: LiveState, max_gap: int | None = None) -> Limits:
    return Limits(live.clock, live.window, max_gap, int(live.pipeline.stream.horizons[-1]))


def _issue_row(live: LiveState, at: Time | None) -> int:
    if at is None:
        return live.clock
    grid = live.pipeline.layout.grid
    row = row_at(grid, at)
    if row < live.earliest:
        raise OnlinefcError(
            f"The forecaster can issue from {grid.stamp(live.earliest)} on, not at "
            f"{at}. Earlier forecasts are in fit.forecasts."
        )
    if (row - live.clock) * grid.step > MAX_DAYS_AHEAD * DAY:
        newest = grid.stamp(live.clock)
        raise OnlinefcError(f"{at} is more than two years after the newest data, {newest}.")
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
