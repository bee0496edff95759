"""Prediction intervals, calibrated on the forecaster's own past errors."""

from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Floats, Ints, State
from onlinefc.engine.intervals import error_scale, quantiles
from onlinefc.forecasting.intervals.calibrator import Calibrator, Followed, Latest
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.timebase import HOUR


class ErrorCalibrator(Calibrator):
    """Tracks the quantiles of each horizon's errors. It needs only the model's means."""

    def follow(
        self, issued: Issued, readings: Floats, start: int, state: State, levels: Floats
    ) -> Followed:
        rows, _ = shape = len(readings), len(self.horizons)
        lanes, leads, edges = self._packs
        before = self._checked(state) if state else quantiles.new_state(edges)
        slots, waiting = before[0].copy(), before[1].copy()
        assert shape == issued.mean.shape == issued.widening.shape
        hours = self.grid.hours(start - self.delay, start + rows + int(self.horizons[-1]))
        out, ranks = np.empty((len(levels), *shape)), np.empty(shape, np.float32)
        mean, due = np.ascontiguousarray(issued.mean), np.ascontiguousarray(readings)
        widening = np.ascontiguousarray(issued.widening)
        block = mean, widening, due, hours, start, lanes, leads, min(1.0, self.grid.step / HOUR)
        quantiles.track(*block, slots, waiting, levels, normal_scores(levels), out, ranks)
        return Followed(out, ranks, {"slots": slots, "waiting": waiting})

    def issued_at(self, state: State, row: int, levels: Floats) -> Latest:
        lanes, leads, _ = self._packs
        out = np.empty((2 + len(levels), len(self.horizons)))
        quantiles.latest(
            *self._checked(state), row, lanes, leads, levels, normal_scores(levels), out
        )
        return Latest(out[0], out[1] > 0, out[2:])

    def recent(self, state: State) -> dict[str, Floats]:
        known = state["slots"].take(self._recent_places)
        if np.count_nonzero(known[0]) < len(self.horizons):
            known[:, known[0] == 0] = np.nan
        return {"bias": known[1], "coverage_80": known[2], "coverage_95": known[3]}

    def from_format_1(self, state: State, row: int) -> State:
        """The state before `row`, from that of a state file of format 1.

        That had one ring for all horizons. The last three numbers of each waiting forecast
        followed a horizon's slots, and its samples were errors over their scales.
        """
        lanes, leads, edges = self._packs
        slots, rest = np.split(state["lanes"], [quantiles.ALL_SLOTS], axis=1)
        kept = np.concatenate([state["waiting"], rest.reshape(len(rest), -1, 3).T])
        waiting = quantiles.new_state(edges)[1]
        for own, length, first in zip(lanes, leads[:, -1], edges, strict=False):
            rows = np.arange(row - length, row)
            waiting[first + rows % length] = kept[:, rows % kept.shape[1]][..., own].swapaxes(0, 1)
        return {
            "slots": slots[lanes].swapaxes(1, 2).copy(),
            "waiting": waiting,
            "ranks": self.history.from_format_1(state["samples"], row),
        } | {key: state[key] for key in state.keys() & {"floor"}}

    @cached_property
    def _packs(self) -> "_Packs":
        return _packs((self.horizons + self.delay).tobytes())

    def _checked(self, state: State) -> tuple[Floats, Floats]:
        slots, waiting, (lanes, _, edges) = state["slots"], state["waiting"], self._packs
        # The engine checks no index.
        assert slots.shape == (len(lanes), quantiles.ALL_SLOTS, lanes.shape[1])
        assert waiting.shape == (edges[-1], quantiles.KEPT, lanes.shape[1])
        return slots, waiting

    @cached_property
    def _recent_places(self) -> Ints:
        """Where the count of errors, the bias and the coverages are among the slots."""
        packs, width = self._packs.lanes.shape
        places = np.arange(packs * quantiles.ALL_SLOTS * width).reshape(packs, -1, width)
        wanted = [error_scale.COUNT, quantiles.BIAS, quantiles.INSIDE_80, quantiles.INSIDE_95]
        return (
            places.swapaxes(0, 1)[wanted].reshape(len(wanted), -1)[:, : len(self.horizons)].copy()
        )


class _Packs(NamedTuple):
    lanes: Ints
    leads: Ints
    edges: Ints


@lru_cache(maxsize=16)  # the series of a fleet share their horizons
def _packs(lead_bytes: bytes) -> _Packs:
    leads = np.frombuffer(lead_bytes, np.int64)
    lanes = quantiles.packed_lanes(len(leads))
    return _Packs(lanes, leads[lanes], quantiles.ring_edges(leads[lanes]))


def normal_scores(levels: Floats) -> Floats:
    """The quantiles of the standard normal distribution. The array is shared: do not change it."""
    return _normal_scores(levels.tobytes())


@lru_cache(maxsize=16)
def _normal_scores(level_bytes: bytes) -> Floats:
    return np.array(list(map(NormalDist().inv_cdf, np.frombuffer(level_bytes).tolist())), float)
