"""The result of running a model through a history."""

import logging
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats
from onlinefc.data import (
    ForecastData,
    describe_rejected,
    rejected_frame,
    screened_readings,
)
from onlinefc.data.screening import findings
from onlinefc.errors import OnlinefcError, in_python, listing
from onlinefc.forecasting import scores
from onlinefc.forecasting.forecaster import Forecaster
from onlinefc.forecasting.models.definition import ModelDefinition
from onlinefc.forecasting.pipeline.backtest import Backtest
from onlinefc.forecasting.pipeline.pipeline import Pipeline, checked_window, checkpoint_row
from onlinefc.forecasting.pipeline.snapshot import Snapshot
from onlinefc.forecasting.pipeline.stream import Stream
from onlinefc.forecasting.summary import Shown, summarize
from onlinefc.levels import Levels, checked_quantiles, quantile_columns
from onlinefc.summary_text import Summary
from onlinefc.timebase import Duration, Period, count_rows

logger = logging.getLogger("onlinefc")


class Fit:
    """Every forecast as it would have been issued. What costs time is computed when asked for.

    Attributes:
        model: The model, with its knots frozen.
        data: The history.
    """

    def __init__(
        self,
        model: ModelDefinition,
        data: ForecastData,
        score_period: "Period | None" = None,
        accept_late: int | Duration = "14d",
    ) -> None:
        self.model, self.data = model, data
        layout, records = data.layout, data.records
        self._stream = stream = Stream(model, layout, records)
        self._window = checked_window(accept_late, layout)
        unsettled = checkpoint_row(stream, records.newest(layout)[0], self._window)
        self._run = run = Backtest(stream, layout, records, unsettled)
        self._mean = run.mean
        self._readings = records.table.values[records.table.names.index(model.output)]
        self._rejected, changes = [x for x in run.rejected if x.column != model.output], []
        # A delayed reading is judged here even if it has yet to fall due.
        if run.doubts_output or layout.due(model.output):
            output = screened_readings(self._readings, layout.grid.step, model.output)
            self._readings = np.where(np.isnan(output.values[:, 0]), np.nan, self._readings)
            self._rejected[:0] = output.rejected
            changes = findings.unit_changes(output.verdicts) if output.verdicts else []
        self._scored = scores.scored_rows(data, self._readings, score_period)
        if self._rejected:
            said = describe_rejected(self._rejected, layout.grid)
            logger.warning("%s%s", said, in_python(" See fit.rejected."))
        for change in changes[-1:]:
            when = layout.grid.stamp(change.row)
            logger.warning("%s", findings.describe_unit_change(model.output, change, when))
        if np.isnan(self._mean[-1]).all():
            raise scores.too_few_rows(model, data, self._readings)

    def __repr__(self) -> str:
        return f"<Fit of {self.model.output!r} on {len(self.data):,} rows; see .summary()>"

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """Issue time × horizon."""
        # While another frame shares the array, pandas copies it before any write to this one.
        self._shared = self._by_issue(self._mean)
        return self._shared.copy(deep=False)

    @cached_property
    def degraded(self) -> pd.DataFrame:
        """Issue time × horizon: True where an input was missing."""
        return self._by_issue(self._run.degraded.copy())

    @cached_property
    def readings(self) -> "pd.Series[float]":
        """The output, without the values that were set aside."""
        return pd.Series(self._readings, self.data.index, name=self.model.output, copy=True)

    @cached_property
    def scored(self) -> "pd.Series[bool]":
        """True at the target times in the score period."""
        return pd.Series(self._scored, self.data.index, name="scored", copy=True)

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """Target time × horizon: the reading minus its forecast."""
        forecasts = scores.by_target(self._mean, self._stream.horizons)
        return self._by_issue(self._readings[:, None] - forecasts).rename_axis(index="target")

    @cached_property
    def score(self) -> float:
        """The sum over horizons of the RMSE."""
        rmse, count = scores.rmse(self._mean, self._targets, self._stream.horizons)
        if not count.all():
            empty = listing(self._stream.horizons[count == 0])
            raise OnlinefcError(
                f"There is nothing to score at horizon {empty}: "
                "no forecast has a reading in the score period. Give more rows, or a later period."
            )
        return float(rmse.sum())

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By horizon: rmse, mae, bias, n, cv_rmse, nmbe, skill, coverage and pinball loss."""
        table = scores.table(
            self._mean,
            self._readings,
            self._scored,
            self._stream.horizons,
            self.data.layout,
            self.model.output,
            self._run.quantile_blocks,
        )
        return pd.DataFrame(table, index=self._horizons)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Horizon × regressor, after the last row."""
        return pd.DataFrame(self.model.coefficients(*self._run.last), index=self._horizons)

    @cached_property
    def rejected(self) -> pd.DataFrame:
        """The absurd values that were set aside: time, column and value."""
        return rejected_frame(self._rejected, self.data.layout.grid)

    @cached_property
    def forecaster(self) -> Forecaster:
        """The live state after the last row."""
        layout, records = self.data.layout, self.data.records
        layout = replace(layout, run_variables=records.runs.names)
        reader = self._stream.reader
        kept = records.select(layout.kept_for([*reader.variables, *reader.day_columns]))
        pipeline = Pipeline.of(self.model, layout, kept)
        checkpoint = self._run.checkpoint()
        return Forecaster.starting(
            pipeline, kept, checkpoint, *records.newest(layout), self._window
        )

    def quantile(self, q: float) -> pd.DataFrame:
        """Issue time × horizon: the q-quantile as it would have been issued."""
        return self._by_issue(self._quantiles(checked_quantiles([q]))[0])

    def coefficient_history(self, horizon: int | Duration) -> pd.DataFrame:
        """Issue time × regressor."""
        return self._explained(horizon, "coefficients")

    def contributions(self, horizon: int | Duration) -> pd.DataFrame:
        """Issue time × input. Each row adds up to the forecast."""
        return self._explained(horizon, "contributions")

    def to_long(self, level: Levels = (), *, quantiles: Levels = ()) -> pd.DataFrame:
        """A row for each forecast: issued, target, horizon, forecast, reading, degraded.

        `level` and `quantiles` add columns, as in `Forecaster.predict`.
        """
        horizons, grid = self._stream.horizons, self.data.layout.grid
        issued = ~np.isnan(self._mean)
        rows = np.repeat(np.arange(len(issued)), issued.sum(axis=1))
        ahead = np.broadcast_to(horizons, issued.shape)[issued]
        targets = rows + ahead
        times = grid.index(np.arange(len(self.data) + horizons[-1]))
        wanted = quantile_columns(level, quantiles)
        tables = self._quantiles(list(wanted.values())) if wanted else ()
        return pd.DataFrame(
            {
                "issued": times[rows],
                "target": times[targets],
                "horizon": ahead,
                "forecast": self._mean[issued],
                "reading": np.append(self._readings, np.full(horizons[-1], np.nan))[targets],
                "degraded": self._run.degraded[issued],
                **{name: table[issued] for name, table in zip(wanted, tables, strict=True)},
            },
            copy=False,
        )

    def summary(self) -> Summary:
        """The model, its scores and its coefficients, as text."""
        return summarize(Shown(*(getattr(self, part.name) for part in fields(Shown))))

    @property
    def _targets(self) -> Floats:
        return np.where(self._scored, self._readings, np.nan)

    @property
    def _horizons(self) -> "pd.Index[int]":
        return pd.Index(self._stream.horizons, name="horizon")

    def _by_issue(self, values: Floats | Bools) -> pd.DataFrame:
        index = self.data.layout.grid.index(np.arange(len(values)), "issued")
        return pd.DataFrame(values, index=index, columns=self._horizons, copy=False)

    def _quantiles(self, levels: Sequence[float]) -> Floats:
        whole = np.empty((len(levels), *self._mean.shape))
        for rows, quantiles in self._run.quantile_blocks(levels):
            whole[:, rows] = quantiles
        return whole

    def _explained(self, horizon: int | Duration, part: str) -> pd.DataFrame:
        rows = count_rows(horizon, self.data.layout.grid.step)
        if rows not in self._stream.horizons:
            raise OnlinefcError(f"The horizons are {listing(self.model.horizons)}, not {horizon}.")
        model, records = self.model, self.data.records
        if model.horizons_are_independent:
            model = model.with_trees(model.trees, (rows,))
        stream = Stream(model, self.data.layout, records)
        lane = stream.horizons.tolist().index(rows)
        blocks = stream.blocks(records, Snapshot(0, {}), len(self.data), explain=True)
        parts = [
            pd.DataFrame({name: v[:, lane] for name, v in getattr(block.issued, part).items()})
            * (block.issued.unit if part == "contributions" else 1)
            for block in blocks
            if not block.is_replay
        ]
        table = pd.concat(parts).set_axis(self.forecasts.index)
        return table.fillna(0.0).where(self.forecasts[rows].notna(), axis=0)
