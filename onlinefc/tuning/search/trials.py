"""Points of a search, and the best of those that have been tried.

A point is (groups, coordinates). Every coordinate is the same in all groups but the last, the
forgetting factor. A group's loss depends on its own row alone, so each trial informs all groups.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from onlinefc.arrays import Floats


class Losses(Protocol):
    """The function to minimise, for a batch of points."""

    def __call__(self, points: Sequence[Floats], rough: bool = False) -> Floats:
        """(points, groups), with infinity for a failure. If `rough`, a few horizons will do."""


class Tried:
    """Passes points on to the loss, and keeps them with their losses."""

    def __init__(self, losses: Losses, start: Floats, loss: Floats) -> None:
        self._losses, self._points, self._found = losses, [start], [loss]

    def __call__(self, points: Sequence[Floats], rough: bool = False) -> Floats:
        found = self._losses(points, rough)
        if not rough:
            self._points += points
            self._found += list(found)
        return found

    def best(self, like: Floats | None = None) -> tuple[Floats, Floats]:
        """The best point and its losses, or the best with the shared coordinates of `like`.

        Among points whose shared coordinates are equal, each group picks its own best row.
        """
        points, found = np.array(self._points), np.array(self._found)
        shared, groups = points[:, 0, :-1], np.arange(found.shape[1])
        wanted = shared if like is None else like[:1, :-1]
        alike = (wanted[:, None] == shared).all(axis=2)
        picks = np.where(alike[:, :, None], found, np.inf).argmin(axis=1)
        best = picks[found[picks, groups].sum(axis=1).argmin()]
        return points[best, groups], found[best, groups]


def placed(point: Floats, j: int, place: Floats | float) -> Floats:
    """The point with coordinate j changed."""
    changed = point.copy()
    changed[:, j] = place
    return changed
