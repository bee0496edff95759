"""Prediction intervals, calibrated on the forecaster's own past errors."""

from collections.abc import Iterable, Sequence
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints, State
from onlinefc.data.layout import Layout
from onlinefc.engine.intervals import quantiles
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.forecasting.sign import floors
from onlinefc.timebase.durations import DAY, HOUR

if TYPE_CHECKING:
    from onlinefc.forecasting.models.base import Model

# Eleven hours apart, the samples go round the clock and the week.
_SAMPLE_SECONDS = 11 * HOUR
_LEAST_SAMPLES = 10


class Calibrator:
    def __init__(self, layout: Layout, model: "Model", horizons: Ints) -> None:
        self._grid, self._delay, self._horizons = layout.grid, layout.due(model.output), horizons
        self._limits = model.output_range or (-np.inf, np.inf)
        self._keep_sign = model.keep_sign

    def track(
        self,
        issued: Issued,
        readings: Floats,
        start: int,
        state: State,
        levels: Sequence[float] = (),
    ) -> tuple[Floats, State]:
        """The quantiles (levels, rows, horizons) of a block, and the state after it.

        `readings` are those that fall due at each row.
        """
        rows, lanes = issued.mean.shape
        reach, step = int(self._horizons[-1]), self._grid.step
        if state:
            arrays = (state["lanes"].copy(), state["waiting"].copy(), state["samples"].copy())
        else:
            arrays = quantiles.new_state(lanes, reach + self._delay)
        hours = self._grid.wall(np.arange(start - self._delay, start + rows + reach)) % DAY // HOUR
        out = np.empty((len(levels), rows, lanes))
        quantiles.track(
            *(issued.mean, issued.widening, readings, hours, start, self._horizons, self._delay),
            *(min(1.0, step / HOUR), max(1, _SAMPLE_SECONDS // step), *arrays),
            *(_normal_scores(levels), out),
        )
        after: State = dict(zip(("lanes", "waiting", "samples"), arrays, strict=True))
        if self._keep_sign:
            lowest = floors(readings, state.get("floor"))
            np.maximum(out, lowest, out=out)
            after["floor"] = lowest[-1].copy()
        return out.clip(*self._limits, out=out), after

    def latest(
        self, state: State, row: int, levels: Sequence[float]
    ) -> tuple[Floats, Bools, Floats]:
        """The mean, the degraded flags and the quantiles (levels, horizons) of the last row."""
        mean, scale, widening = self._forecast(state, row)
        out = np.empty((len(levels), 1, len(mean)))
        quantiles.latest(state["lanes"], mean, scale, _normal_scores(levels), out)
        return mean.copy(), widening > 0, self._clipped(out[:, 0], state)

    def total(self, state: State, row: int, lanes: Ints, levels: Sequence[float]) -> Floats:
        """Quantiles of the sum over some horizons.

        Past errors are replayed a whole forecast at a time, on today's scale, and so keep their
        correlation from one horizon to the next.
        """
        mean, scale, _ = self._forecast(state, row)[:, lanes]
        totals = self._clipped(mean + scale * state["samples"][:, lanes], state).sum(axis=1)
        totals = totals[~np.isnan(totals)]
        if len(totals) < _LEAST_SAMPLES:
            return np.full(len(levels), np.nan)
        return np.asarray(np.quantile(totals, levels, method="weibull"))

    def recent(self, state: State) -> dict[str, Floats]:
        """Bias and coverage over about the last week, for each horizon."""
        lanes = np.where(state["lanes"][:, [quantiles.COUNT]] > 0, state["lanes"], np.nan)
        return {
            "bias": lanes[:, quantiles.BIAS],
            "coverage_80": lanes[:, quantiles.INSIDE_80],
            "coverage_95": lanes[:, quantiles.INSIDE_95],
        }

    def _clipped(self, values: Floats, state: State) -> Floats:
        return np.asarray(np.maximum(values, state.get("floor", -np.inf))).clip(*self._limits)

    def _forecast(self, state: State, row: int) -> Floats:
        waiting: Floats = state["waiting"]
        return waiting[:, row % waiting.shape[1]]


def interval_ends(level: float | Iterable[float] | None) -> dict[str, float]:
    """The quantile of each column, such as 0.1 for "lo-80"."""
    ends: dict[str, float] = {}
    for percent in level if isinstance(level, Iterable) else [] if level is None else [level]:
        if not isinstance(percent, Real) or not 1 <= float(percent) < 100:
            raise OnlinefcError(f"level is a percentage below 100, such as 80, not {percent!r}.")
        ends[f"lo-{percent:g}"] = (100 - float(percent)) / 200
        ends[f"hi-{percent:g}"] = (100 + float(percent)) / 200
    return ends


def _normal_scores(levels: Sequence[float]) -> Floats:
    for level in levels:
        if not isinstance(level, Real) or not 0 < float(level) < 1:
            raise OnlinefcError(f"A quantile is between 0 and 1, such as 0.9, not {level!r}.")
    return np.array([NormalDist().inv_cdf(level) for level in levels], dtype=float)
