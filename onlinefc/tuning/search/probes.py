"""Measures slopes and curvatures by small steps along the axes, which all groups take at once."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.tuning.search.quadratic import Quadratic, parabola
from onlinefc.tuning.search.trials import Losses

PROBE = 0.02
"""Long enough to step over the kinks in a loss such as the MAE."""


class Probes:
    """Fits quadratic models of the loss by finite differences, within a box."""

    def __init__(self, losses: Losses, box: tuple[Floats, Floats]) -> None:
        self._losses, (self._low, self._high) = losses, box
        self._free: list[int] = np.flatnonzero(self._low < self._high).tolist()

    def measure(self, point: Floats, loss: Floats, size: Floats | float, mixed: bool) -> Quadratic:
        """From two probes along each axis and, if `mixed`, one along each pair of axes."""
        first, axes = self._offsets(point, size), np.eye(point.shape[1])
        has_room = (self._low <= point - first) & (point - first <= self._high)
        second = np.where(has_room, -first, 2 * first)
        pairs = list(combinations(self._free, 2)) if mixed else []
        steps = [offsets * axes[j] for j in self._free for offsets in (first, second)]
        rises = self._rises(point, loss, steps + [first * (axes[i] + axes[j]) for i, j in pairs])
        along, further = np.zeros((2, *point.shape))
        along[:, self._free], further[:, self._free] = (rises[k : len(steps) : 2].T for k in (0, 1))
        slope, bend = parabola(first, along, second, further)
        curvature = bend[:, :, None] * axes
        for (i, j), rise in zip(pairs, rises[len(steps) :], strict=True):
            twist = (rise - along[:, i] - along[:, j]) / (first[:, i] * first[:, j])
            curvature[:, i, j] = curvature[:, j, i] = twist
        return Quadratic(slope, curvature)

    def follow(
        self, point: Floats, loss: Floats, size: float, old: Quadratic, step: Floats
    ) -> Quadratic:
        """After a step: slopes from one probe along each axis, and curvature from their change."""
        offsets, axes = self._offsets(point, size), np.eye(point.shape[1])
        rises = np.zeros(point.shape)
        rises[:, self._free] = self._rises(point, loss, [offsets * axes[j] for j in self._free]).T
        slope = rises / offsets - np.diagonal(old.curvature, axis1=1, axis2=2) * offsets / 2
        return Quadratic(slope, old.learnt(step, slope))

    def _offsets(self, point: Floats, size: Floats | float) -> Floats:
        """A small step along each axis, toward the middle of the box."""
        width = self._high - self._low
        sizes = np.where(width > 0, np.minimum(size, width / 4), size)
        return np.where(point < self._low + width / 2, sizes, -sizes)

    def _rises(self, point: Floats, loss: Floats, steps: Sequence[Floats]) -> Floats:
        """(steps, groups): how the loss changes with each step, or 0 where the trial fails."""
        rises = self._losses([point + step for step in steps]) - loss
        return np.where(np.isfinite(rises), rises, 0.0)
