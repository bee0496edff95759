"""The horizons at which a model scores itself.

A forecast is kept until its reading comes, so scoring every horizon would take state that grows
with the square of their number.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import Ints

MOST_ANCHORS = 16


class Anchors(NamedTuple):
    lanes: Ints
    """The positions of the horizons that are scored."""
    nearest: Ints
    """For each horizon, the position among those of the one that it learns from."""

    @classmethod
    def every(cls, lanes: int) -> "Anchors":
        return cls(np.arange(lanes), np.arange(lanes))

    @classmethod
    def among(cls, leads: Ints) -> "Anchors":
        """At most `MOST_ANCHORS`, closest together at short leads, where errors grow fastest."""
        return _among(tuple(leads.tolist()))


@lru_cache(maxsize=16)
def _among(leads: tuple[int, ...]) -> Anchors:
    if len(leads) <= MOST_ANCHORS:
        return Anchors.every(len(leads))
    roots = np.cbrt(leads)
    wanted = np.linspace(roots[0], roots[-1], MOST_ANCHORS)
    lanes = np.unique(np.abs(roots - wanted[:, None]).argmin(axis=1))
    return Anchors(lanes, np.abs(roots[lanes] - roots[:, None]).argmin(axis=1))
