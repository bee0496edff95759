"""Prediction intervals from the network's quantiles."""

from functools import lru_cache

import numpy as np

from onlinefc.arrays import Floats, Ints, Singles, State
from onlinefc.engine.network import coverage
from onlinefc.engine.network.layers import LEVELS
from onlinefc.forecasting.intervals.calibrator import Calibrator, Followed, Latest
from onlinefc.forecasting.intervals.error_quantiles import normal_scores
from onlinefc.forecasting.models.anchors import Anchors
from onlinefc.forecasting.pipeline.learner import Issued
from onlinefc.timebase import HOUR

_SCORES = normal_scores(np.array(LEVELS))
_MOST_SAMPLED = 32


class NetworkCalibrator(Calibrator):
    """Holds the network's quantiles to their coverage, which it learns at the anchors."""

    def follow(
        self, issued: Issued, readings: Floats, start: int, state: State, levels: Floats
    ) -> Followed:
        leads = self.horizons + self.delay
        anchors, spread = Anchors.among(leads), issued.spread
        if state:
            learnt, waiting = state["learnt"].copy(), state["waiting"].copy()
        else:
            learnt, waiting = coverage.new_state(len(anchors.lanes), int(leads[-1]))
        quantiles = np.empty((len(readings), len(leads), len(LEVELS)))
        assert spread is not None and spread.shape == quantiles.shape  # the loop checks no index
        coverage.calibrate(
            np.ascontiguousarray(issued.mean),
            spread,
            np.ascontiguousarray(readings),
            *(start, leads, *anchors, min(1.0, self.grid.step / HOUR), learnt, waiting, quantiles),
        )
        ranks, sampled = self._ranks(quantiles, readings, start, state.get("sampled"))
        latest = np.column_stack([issued.mean[-1], issued.widening[-1], quantiles[-1]])
        after = {"learnt": learnt, "waiting": waiting, "sampled": sampled, "issued": latest}
        return Followed(_at_levels(quantiles, levels), ranks, after)

    def issued_at(self, state: State, row: int, levels: Floats) -> Latest:
        latest = state["issued"]
        return Latest(latest[:, 0].copy(), latest[:, 1] > 0, _at_levels(latest[:, 2:], levels))

    def recent(self, state: State) -> dict[str, Floats]:
        learnt = state["learnt"][Anchors.among(self.horizons + self.delay).nearest]
        learnt[learnt[:, coverage.ERRORS] == 0] = np.nan
        return {
            "bias": learnt[:, coverage.BIAS],
            "coverage_80": learnt[:, coverage.INSIDE_80],
            "coverage_95": learnt[:, coverage.INSIDE_95],
        }

    def _ranks(
        self, quantiles: Floats, readings: Floats, start: int, sampled: Singles | None
    ) -> tuple[Singles, Singles]:
        """The ranks of the forecasts that the history samples, and those that are not yet due.

        To keep all forecasts would take state that grows with the square of the horizons.
        """
        leads, first = self.horizons + self.delay, self.history.first + start
        reach, rows = int(leads[-1]), len(readings)
        every = self.history.every * -(-reach // (self.history.every * _MOST_SAMPLED))
        count = reach // every + 1
        if sampled is None:
            sampled = np.full((count, *quantiles.shape[1:]), np.nan, np.float32)
        # Counted from the block's first row: those that wait, and then the block's own.
        issues = np.arange(-first % every - count * every, rows, every)
        kept = np.concatenate([sampled, quantiles[issues[count:]]], dtype=np.float32)
        due = issues[:, None] + leads
        samples, lanes = np.nonzero((due >= 0) & (due < rows))
        due = due[samples, lanes]
        ranks = np.full((rows, len(leads)), np.nan, np.float32)
        ranks[due, lanes] = _scores_of(readings[due].astype(np.float32), kept[samples, lanes])
        return ranks, kept[-count:].copy()


def _scores_of(readings: Singles, quantiles: Singles) -> Floats:
    """Where each reading stands among its quantiles, as a normal score. A tie takes the middle."""
    gaps = quantiles - readings[:, None]
    lower = np.count_nonzero(gaps[:, 1:-1] < 0, axis=1)
    pairs = np.arange(len(gaps))
    low, high, ties = gaps[pairs, lower], gaps[pairs, lower + 1], gaps == 0
    with np.errstate(divide="ignore", invalid="ignore"):
        between = _SCORES[lower] + low / (low - high) * (_SCORES[lower + 1] - _SCORES[lower])
        tied = np.where(ties, _SCORES, 0).sum(axis=1) / ties.sum(axis=1)
    between = np.where(low == high, -np.sign(low) * _SCORES[-1], between)
    return np.asarray(np.where(ties.any(axis=1), tied, between))


def _at_levels(quantiles: Floats, levels: Floats) -> Floats:
    """From (..., the network's levels) to (levels, ...), by straight lines on the normal scale."""
    out = np.empty((len(levels), *quantiles.shape[:-1]))
    if len(levels):
        lower, shares = _places(levels.tobytes())
        by_level = np.moveaxis(quantiles, -1, 0)
        low = by_level[lower]
        np.subtract(by_level[lower + 1], low, out=out)
        out *= shares.reshape(-1, *[1] * (out.ndim - 1))
        out += low
    return out


@lru_cache(maxsize=16)
def _places(level_bytes: bytes) -> tuple[Ints, Floats]:
    scores = normal_scores(np.frombuffer(level_bytes))
    lower = np.searchsorted(_SCORES[1:-1], scores, side="right")
    return lower, (scores - _SCORES[lower]) / np.diff(_SCORES)[lower]
