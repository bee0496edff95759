"""A quadratic model of the loss around a point, one for each group of horizons."""

from dataclasses import dataclass

import numpy as np

from onlinefc.arrays import Floats

_SWEEPS = 200
_SETTLED = 1e-4


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Each group's gradient and Hessian."""

    slope: Floats
    """(groups, coordinates)"""
    curvature: Floats
    """(groups, coordinates, coordinates)"""

    def change(self, step: Floats) -> Floats:
        """The change that a step is expected to make in each group's loss."""
        return np.asarray(((self.slope + self._bend(step) / 2) * step).sum(axis=1))

    def learnt(self, step: Floats, slope: Floats) -> Floats:
        """The curvature that explains the slope found after a step.

        This is Bofill's blend: the rank-one update where that is well conditioned, and
        otherwise Powell's, which changes least.
        """
        miss = slope - self.slope - self._bend(step)
        length, size = (np.linalg.norm(v, axis=1)[:, None, None] for v in (step, miss))
        s = step[:, :, None] / np.where(length, length, 1)
        m = miss[:, :, None] / np.where(size, size, 1)
        cosine = s.mT @ m
        powell = m * s.mT + s * m.mT - cosine * s * s.mT
        blend = cosine * m * m.mT + (1 - cosine**2) * powell
        return np.asarray(
            self.curvature + blend * size / np.where(length > _SETTLED, length, np.inf)
        )

    def best_step(self, low: Floats, high: Floats) -> Floats:
        """The step within a box that lowers the sum most, by exact descent along each axis."""
        shared = self.slope.shape[1] - 1
        slope, curvature = self.slope.sum(axis=0)[:-1], self.curvature.sum(axis=0)[:-1, :-1]
        mixed, own_curvature = self.curvature[:, -1, :-1], self.curvature[:, -1, -1]
        common, own = np.zeros(shared), np.zeros(len(low))
        for _ in range(_SWEEPS):
            pull = self.slope[:, -1] + mixed @ common
            own = _lowest(pull, own_curvature, low[:, -1], high[:, -1])
            before, pulls = common.copy(), slope + own @ mixed
            for j in range(shared):
                common[j] = 0.0
                pull = pulls[j] + curvature[j] @ common
                common[j] = _lowest(pull, curvature[j, j], low[0, j], high[0, j])
            if np.abs(common - before).max(initial=0) < _SETTLED:
                break
        return np.column_stack([np.tile(common, (len(own), 1)), own])

    def _bend(self, step: Floats) -> Floats:
        return np.asarray((self.curvature * step[:, None, :]).sum(axis=2))


def parabola(a: Floats, rise_a: Floats, b: Floats, rise_b: Floats) -> tuple[Floats, Floats]:
    """The slope and curvature at 0 of the parabola that rises so much at the offsets a and b."""
    curvature = 2 * (rise_a / a - rise_b / b) / (a - b)
    return rise_a / a - curvature * a / 2, curvature


def _lowest(slope: Floats, curvature: Floats, low: Floats, high: Floats) -> Floats:
    """Where a parabola is lowest between two offsets. If it is not convex, the downhill end."""
    with np.errstate(over="ignore"):
        return np.minimum(np.maximum(-slope / np.maximum(curvature, 1e-300), low), high)
