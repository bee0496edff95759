"""Prediction intervals, calibrated on the forecaster's own past errors."""

from statistics import NormalDist

import numpy as np

from onlinefc.arrays import Floats, State
from onlinefc.engine.intervals import quantiles
from onlinefc.forecasting.calibrator import Calibrator, Followed, Latest
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.timebase.durations import DAY, HOUR


class ErrorCalibrator(Calibrator):
    """Tracks the quantiles of each horizon's errors. It needs only the model's means."""

    def follow(
        self, issued: Issued, readings: Floats, start: int, state: State, levels: Floats
    ) -> Followed:
        rows, lanes = issued.mean.shape
        reach = int(self.horizons[-1])
        if state:
            arrays = (state["lanes"].copy(), state["waiting"].copy())
        else:
            arrays = quantiles.new_state(lanes, reach + self.delay)
        hours = self.grid.wall(np.arange(start - self.delay, start + rows + reach)) % DAY // HOUR
        out, ranks = np.empty((len(levels), rows, lanes)), np.empty((rows, lanes), np.float32)
        quantiles.track(
            *(issued.mean, issued.widening, readings, hours, start, self.horizons, self.delay),
            *(min(1.0, self.grid.step / HOUR), *arrays, normal_scores(levels), out, ranks),
        )
        return Followed(out, ranks, dict(zip(("lanes", "waiting"), arrays, strict=True)))

    def issued_at(self, state: State, row: int, levels: Floats) -> Latest:
        mean, scale, widening = state["waiting"][:, row % state["waiting"].shape[1]]
        out = np.empty((len(levels), 1, len(mean)))
        quantiles.latest(state["lanes"], mean, scale, normal_scores(levels), out)
        return Latest(mean.copy(), widening > 0, out[:, 0])

    def recent(self, state: State) -> dict[str, Floats]:
        lanes = np.where(state["lanes"][:, [quantiles.COUNT]] > 0, state["lanes"], np.nan)
        return {
            "bias": lanes[:, quantiles.BIAS],
            "coverage_80": lanes[:, quantiles.INSIDE_80],
            "coverage_95": lanes[:, quantiles.INSIDE_95],
        }


def normal_scores(levels: Floats) -> Floats:
    """The quantiles of the standard normal distribution."""
    return np.array(list(map(NormalDist().inv_cdf, levels.tolist())), dtype=float)
