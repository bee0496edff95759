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
_SCORE_STEPS = np.diff(_SCORES)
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
        latest = np.empty((len(leads), 2 + len(LEVELS)))
        latest[:, 0], latest[:, 1], latest[:, 2:] = (
            issued.mean[-1],
            issued.widening[-1],
            quantiles[-1],
        )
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
        issues, samples, lanes, due = _falling_due(leads.tobytes(), -first % every, every, rows)
        kept = np.concatenate([sampled, quantiles[issues]], dtype=np.float32)
        ranks = np.full((rows, len(leads)), np.nan, np.float32)
        ranks[due, lanes] = _scores_of(readings[due].astype(np.float32), kept[samples, lanes])
        return ranks, kept[-count:].copy()


@lru_cache(maxsize=512)
def _falling_due(lead_bytes: bytes, first: int, every: int, rows: int) -> tuple[Ints, ...]:
    """A block's sampled rows, from its `first`; and each sample, lane and row that falls due in it.

    The samples are those that wait, and then the block's own.
    """
    leads = np.frombuffer(lead_bytes, np.int64)
    count = int(leads[-1]) // every + 1
    issues = np.arange(first - count * every, rows, every)
    due = issues[:, None] + leads
    samples, lanes = np.nonzero((due >= 0) & (due < rows))
    return issues[count:], samples, lanes, due[samples, lanes]


def _scores_of(readings: Singles, quantiles: Singles) -> Floats:
    """Where each reading stands among its quantiles, as a normal score. A tie takes the middle."""
    gaps = quantiles - readings[:, None]
    lower = (gaps[:, 1:-1] < 0).sum(axis=1)
    places = np.arange(0, gaps.size, len(LEVELS)) + lower
    low, high = gaps.take(places), gaps.take(places + 1)
    widths = low - high
    widths[is_flat := widths == 0] = 1
    scores: Floats = _SCORES[lower] + low / widths * _SCORE_STEPS[lower]
    scores[is_flat] = -np.sign(low[is_flat]) * _SCORES[-1]
    if (ties := gaps == 0).any():
        tied = ties.any(axis=1)
        scores[tied] = np.where(ties[tied], _SCORES, 0).sum(axis=1) / ties[tied].sum(axis=1)
    return scores


def _at_levels(quantiles: Floats, levels: Floats) -> Floats:
    """From (..., the network's levels) to (levels, ...), by straight lines on the normal scale."""
    out = np.empty((len(levels), *quantiles.shape[:-1]))
    if len(levels):
        lower, shares = _places(levels.tobytes())
        by_level = quantiles.transpose(-1, *range(quantiles.ndim - 1))
        low = by_level[lower]
        np.subtract(by_level[lower + 1], low, out=out)
        out *= shares.reshape(-1, *[1] * (out.ndim - 1))
        out += low
    return out


@lru_cache(maxsize=16)
def _places(level_bytes: bytes) -> tuple[Ints, Floats]:
    scores = normal_scores(np.frombuffer(level_bytes))
    lower = np.searchsorted(_SCORES[1:-1], scores, side="right")
    return lower, (scores - _SCORES[lower]) / _SCORE_STEPS[lower]
