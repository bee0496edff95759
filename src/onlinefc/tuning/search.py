"""Bounded minimisation in few trials: a coarse scan, then Newton steps in a trust region."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.tuning.quadratic import Quadratic, parabola

TOLERANCE = 2e-6
"""The search ends when a step promises less than this share of the score."""
_SHARE_OF_GAP = 0.02
_MOST_STEPS = 100
_PROBE = 0.02
_FIRST_RADIUS, _LEAST_RADIUS = 1.0, 1e-3
_SCANNED, _SCANNED_BY_GROUP = 7, 5


class Losses(Protocol):
    def __call__(self, points: Sequence[Floats], rough: bool = False) -> Floats:
        """(points, groups), with infinity for a failure. If `rough`, a few horizons will do."""


class Search:
    """Lowers the sum of the groups' losses. `Quadratic` says what a point is.

    Args:
        losses: Gives the losses of a batch of points.
        point: The start.
        loss: Each group's loss there.
        box: The lowest and the highest value of each coordinate.
        on_move: Is told each better point, and its score.
    """

    def __init__(
        self,
        losses: Losses,
        point: Floats,
        loss: Floats,
        box: tuple[Floats, Floats],
        on_move: Callable[[Floats, float], None],
    ) -> None:
        self.point, self.loss = point, loss
        self._losses, self._on_move = losses, on_move
        self._low, self._high = box
        self._free: list[int] = np.flatnonzero(self._low < self._high).tolist()

    def run(self, rival: float = np.inf) -> bool:
        """Search, but only as finely as it takes to see that a rival's score is out of reach.

        Returns whether the search went on to the minimum.
        """
        if not self._free:
            return True
        self._scan_shared()
        if len(self.point) > 1 and self._low[-1] < self._high[-1]:
            self._scan_own()
        return self._descend(rival)

    def _scan_shared(self) -> None:
        """Look along the whole range of each coordinate, as the start may be on a plateau."""
        point = self.point
        for j in self._free[::-1]:
            places = np.append(self._spaced(j, _SCANNED), np.median(point[:, j]))
            points = [_with(point, j, place) for place in places]
            scores = self._losses(points, rough=True).sum(axis=1, keepdims=True)
            point = _with(point, j, _vertex(places, scores))
        self._move(point, self._losses([point])[0])

    def _scan_own(self) -> None:
        """A horizon's loss often has two dips in forgetting, so look for each one's deeper dip."""
        places = self._spaced(-1, _SCANNED_BY_GROUP)
        losses = self._losses([_with(self.point, -1, place) for place in places])
        tried = np.vstack([np.tile(places[:, None], len(self.point)), self.point[:, -1]])
        losses = np.vstack([losses, self.loss])
        between = _vertex(tried, losses)
        tried = np.vstack([tried, between])
        losses = np.vstack([losses, self._losses([_with(self.point, -1, between)])])
        best = losses.argmin(axis=0), np.arange(len(self.point))
        self._move(_with(self.point, -1, tried[best]), losses[best])

    def _descend(self, rival: float) -> bool:
        radius = np.full(self.point.shape, _FIRST_RADIUS)
        picture, is_fresh = self._measure(_PROBE, None), True
        for _ in range(_MOST_STEPS):
            low, high = self._low - self.point, self._high - self.point
            step = picture.best_step(np.maximum(low, -radius), np.minimum(high, radius))
            promised, score = -picture.change(step), self.loss.sum()
            enough = TOLERANCE * abs(score)
            if promised.sum() <= enough / 20:
                return True
            point = np.where(step == high, self._high, self.point + step)
            point = np.where(step == low, self._low, point)
            loss = self._losses([point])[0]
            gained = self.loss - loss
            if not step[:, :-1].any():  # then each group can take its own step, or leave it
                step = np.where(gained[:, None] > 0, step, 0.0)
                point = np.where(gained[:, None] > 0, point, self.point)
                loss, radius = np.minimum(loss, self.loss), radius.copy()
                radius[gained < 0, -1] /= 4
            moved = self._move(point, loss)
            at_stake = max(promised.sum(), gained.sum())
            held_back = (np.abs(step) >= radius).any()
            if at_stake <= enough and not (moved and held_back):
                return True
            if at_stake <= _SHARE_OF_GAP * (self.loss.sum() - rival) and not held_back:
                return False
            radius = _resized(radius, step, promised, gained)
            if radius.max() < _LEAST_RADIUS:
                return True
            probe = min(_PROBE, radius.max())
            if moved and 0.5 < gained.sum() / promised.sum() < 2:
                picture, is_fresh = self._follow(probe, picture, step), False
            elif moved or not is_fresh or probe < _PROBE:
                picture, is_fresh = self._measure(probe, picture, step * moved), True
        return False

    def _measure(
        self, probe: float, old: Quadratic | None, step: Floats | None = None
    ) -> Quadratic:
        """Slopes and curvatures from two probes along each axis."""
        first = self._offsets(probe)
        back = self.point - first
        second = np.where((self._low <= back) & (back <= self._high), -first, 2 * first)
        rises = self._rises(first, second)
        slope, bend = parabola(first, rises[0], second, rises[1])
        curvature = np.zeros((*slope.shape, slope.shape[1]))
        if old is not None and step is not None:
            curvature = old.learnt(step, slope)
        axes = np.arange(slope.shape[1])
        curvature[:, axes, axes] = bend
        # What was learnt of the mixed terms must not outweigh what has just been measured.
        limit = np.sqrt(np.abs(bend[:, :, None] * bend[:, None, :]))
        return Quadratic(slope, curvature.clip(-limit, limit))

    def _follow(self, probe: float, old: Quadratic, step: Floats) -> Quadratic:
        """Slopes from one probe along each axis, and the curvature from how they have changed."""
        offsets = self._offsets(probe)
        bend = np.diagonal(old.curvature, axis1=1, axis2=2)
        slope = self._rises(offsets)[0] / offsets - bend * offsets / 2
        return Quadratic(slope, old.learnt(step, slope))

    def _offsets(self, probe: float) -> Floats:
        """A small step along each axis, toward the middle of the box."""
        width = self._high - self._low
        size = np.where(width > 0, np.minimum(probe, width / 4), probe)
        return np.where(self.point < self._low + width / 2, size, -size)

    def _rises(self, *offsets: Floats) -> Floats:
        """(offsets, groups, coordinates): how the loss changes with each. 0 where a trial fails."""
        points = [_with(self.point, j, (self.point + o)[:, j]) for o in offsets for j in self._free]
        found = (self._losses(points) - self.loss).reshape(len(offsets), len(self._free), -1)
        rises = np.zeros((len(offsets), *self.point.shape))
        rises[:, :, self._free] = np.where(np.isfinite(found), found, 0.0).transpose(0, 2, 1)
        return rises

    def _spaced(self, j: int, count: int) -> Floats:
        return np.linspace(float(self._low[j]), float(self._high[j]), 2 * count + 1)[1::2]

    def _move(self, point: Floats, loss: Floats) -> bool:
        if not loss.sum() < self.loss.sum():
            return False
        self.point, self.loss = point, loss
        self._on_move(point, float(loss.sum()))
        return True


def _with(point: Floats, j: int, place: Floats | float) -> Floats:
    changed = point.copy()
    changed[:, j] = place
    return changed


def _vertex(places: Floats, losses: Floats) -> Floats:
    """For each column, the best place, refined by a parabola through its neighbours.

    Of equals the last wins, so a parameter that makes no difference stays where it is.
    """
    places = np.broadcast_to(places.reshape(len(places), -1), losses.shape)
    groups = np.arange(losses.shape[1])
    best = len(losses) - 1 - losses[::-1].argmin(axis=0)
    offsets = places - places[best, groups]
    left = np.where(offsets < -_PROBE, offsets, -np.inf).argmax(axis=0), groups
    right = np.where(offsets > _PROBE, offsets, np.inf).argmin(axis=0), groups
    with np.errstate(all="ignore"):
        rises = losses - losses[best, groups]
        slope, bend = parabola(offsets[left], rises[left], offsets[right], rises[right])
        inside = (offsets[left] < -_PROBE) & (offsets[right] > _PROBE) & (bend > 0)
        shift = np.where(inside & np.isfinite(bend), -slope / bend, 0.0)
    return np.asarray(places[best, groups] + shift)


def _resized(radius: Floats, step: Floats, promised: Floats, gained: Floats) -> Floats:
    """The trust region: wider after a step that kept its promise, and narrower after a failure."""
    if gained.sum() < 0.1 * promised.sum():
        return radius.clip(max=max(np.abs(step).max(), radius.max() / 16) / 3)
    wider = np.where(np.abs(step) >= radius, 2 * radius, radius)
    resized = wider if gained.sum() > 0.7 * promised.sum() else radius.copy()
    let_down = promised - gained > np.maximum(np.abs(promised), promised.mean())
    resized[let_down, -1] = np.maximum(np.abs(step[let_down, -1]) / 2, radius[let_down, -1] / 8)
    return resized
