"""The ranks of past readings in their forecasts, at issue times that every series shares.

Scenarios replay them through today's quantiles, which is known as the Schaake shuffle. A path
replays the same past time at every horizon and in every series, and so keeps their dependence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.intervals import ranks as engine
from onlinefc.timebase import HOUR, Grid

Ring: TypeAlias = NDArray[np.int8]

SAMPLES = 128
INDEPENDENT_SAMPLES = 40
"""What they are worth: they span 58 days, and an error lasts for a day or two."""
PATHS = 2 * SAMPLES
# Eleven hours apart, the samples go round the clock and the week.
_SAMPLE_SECONDS = 11 * HOUR
_ENOUGH_SAMPLES = 24
# What errors are assumed to be like until then: a part that lasts, and a part that fades.
_LASTING_SHARE, _KEPT_BY_ROW = 0.3, 0.7


@dataclass(frozen=True)
class Draw:
    """Which paths to make. Those of one draw can be added up over series."""

    count: int = PATHS
    seed: int = 0

    @cached_property
    def levels(self) -> Floats:
        """Of the quantiles that are dealt out. The paths are picked from as many."""
        pool = -(-self.count // PATHS) * PATHS
        return (np.arange(pool) + 0.5) / pool

    @cached_property
    def partners(self) -> Ints:
        """A second sample for each path, so that no two are alike."""
        return np.random.default_rng([self.seed, 0]).permutation(len(self.levels)) % SAMPLES

    @cached_property
    def picked(self) -> Ints:
        """No sample is picked twice before each has been picked once."""
        rounds = np.arange(len(self.levels)).reshape(-1, SAMPLES)
        return np.random.default_rng([self.seed, 1]).permuted(rounds, axis=1).ravel()[: self.count]


USUAL_DRAW = Draw()
"""The paths that totals, probabilities and the quantiles of groups come from."""


class Shuffle(NamedTuple):
    """Which of today's quantiles, at the levels of a draw, each path takes at each horizon."""

    basis: tuple[Draw, int, bytes]
    """All that it follows from."""
    places: NDArray[np.uint8 | np.uint32]
    """(paths, horizons)"""

    def add_paths(self, quantiles: Floats, paths: Floats) -> None:
        """Add to `paths` in place."""
        # The engine checks no index.
        assert quantiles.shape == (len(self.basis[0].levels), paths.shape[1])
        assert paths.shape == self.places.shape
        engine.deal(np.ascontiguousarray(quantiles), self.places, paths)


class RankHistory:
    """A ring of samples. Each has the ranks of one issue time's readings, by horizon.

    Sample times are counted from 1970, so a place in the ring is the same time in every series.
    """

    def __init__(self, grid: Grid, leads: Ints) -> None:
        self._leads, self.first = leads, grid.origin // grid.step
        self.every = max(1, _SAMPLE_SECONDS // grid.step)
        self._shape = (SAMPLES, len(leads))
        self._pending = -(-int(leads[-1]) // self.every)
        """How many of the newest samples may still wait for readings."""

    def extended(self, ring: Ring | None, ranks: NDArray[np.float32], start: int) -> Ring:
        """A copy of the ring with the ranks (rows, horizons) that fell due from the row `start`."""
        ring = np.full(self._shape, engine.MISSING, np.int8) if ring is None else ring.copy()
        # The engine checks no index.
        assert ring.shape == self._shape and ranks.shape[1:] == self._shape[1:]
        engine.record(ranks, self.first + start, self._leads, self.every, ring)
        return ring

    def shuffle(self, ring: Ring, row: int, draw: Draw, last: Shuffle | None = None) -> Shuffle:
        """Of the paths that are issued at `row`. It stays the `last` until the next sample."""
        assert ring.shape == self._shape
        newest, pending = (self.first + row) // self.every, self._pending
        # Only the samples that are no longer pending count, here from the oldest on.
        first, length = (newest + 1) % SAMPLES, max(0, SAMPLES - pending)
        settled = (2 * ring.tobytes())[first * ring.shape[1] : (first + length) * ring.shape[1]]
        basis = (draw, first, settled)
        if last is not None and last.basis == basis:
            return last
        ranks = ring.copy()
        count = engine.complete(ranks, newest, pending, np.empty(SAMPLES, bool))
        if (share := count / _ENOUGH_SAMPLES) < 1:
            ranks = _as_bytes(
                share**0.5 * ranks / engine.UNITS + (1 - share) ** 0.5 * self._assumed
            )
        shape = (len(draw.levels), ring.shape[1])
        places = np.empty(shape, np.uint8 if shape[0] == PATHS else np.uint32)
        scratch = np.empty(shape, np.uint16), np.zeros((engine.KEYS, shape[1]), np.uint32)
        engine.sort(ranks, draw.partners, *scratch, places)
        return Shuffle(
            basis, places if draw.count == shape[0] else places.take(draw.picked, axis=0)
        )

    def from_format_1(self, samples: NDArray[np.float32], row: int) -> Ring:
        """The ring before `row`, from errors over their scales, sampled at a series' own rows."""
        newest = (row - 1) // self.every
        old = np.arange(newest - SAMPLES + 1, newest + 1)
        ring = np.empty(self._shape, np.int8)
        places = (self.first // self.every + old) % SAMPLES
        # The scale is a mean absolute error, which is 0.8 standard deviations.
        ring[places] = _as_bytes(0.8 * samples[old % len(samples)])
        if (self.first + row - 1) // self.every % SAMPLES != places[-1]:
            ring[places[0]] = engine.MISSING
        return ring

    @cached_property
    def _assumed(self) -> Floats:
        """Normal scores for any series that is too new to have its own."""
        rng = np.random.default_rng(0)
        lasting, fading = rng.normal(size=(2, SAMPLES))
        scores = np.empty(self._shape)
        for lane, kept in enumerate(_KEPT_BY_ROW ** np.diff(self._leads, prepend=self._leads[0])):
            fading = kept * fading + (1 - kept**2) ** 0.5 * rng.normal(size=SAMPLES)
            scores[:, lane] = _LASTING_SHARE**0.5 * lasting + (1 - _LASTING_SHARE) ** 0.5 * fading
        return scores


def _as_bytes(scores: NDArray[np.floating]) -> Ring:
    units = np.rint(engine.UNITS * scores).clip(-engine.LARGEST, engine.LARGEST)
    return np.where(np.isnan(units), engine.MISSING, units).astype(np.int8)
