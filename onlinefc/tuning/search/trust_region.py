"""Bounded minimisation in few trials: a coarse scan, then Newton steps in a trust region."""

from collections.abc import Callable

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.tuning.search.probes import PROBE, Losses, Probes, placed
from onlinefc.tuning.search.quadratic import Quadratic, parabola

TOLERANCE = 2e-6
"""The search ends when a step promises less than this share of the score."""
_SHARE_OF_GAP = 0.02
_QUICK_STEPS, _STALL, _MOST_STEPS = 4, 8, 100
_FAR = 0.75
_FIRST_RADIUS, _LEAST_RADIUS = 1.0, 1e-3
_SCANNED, _SCANNED_BY_GROUP = 7, 5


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
        start, scanned = self.point, self._scanned()
        self._move(scanned, self._losses([scanned])[0])
        has_leapt = _is_far(self.point, start)
        converged = self._settle(rival)
        if converged and has_leapt:
            # The loss may have several valleys: try the user's own, and look around once more.
            self._try_from(placed(start, -1, self.point[:, -1]))
            self._try_from(self._scanned())
        return converged

    def _settle(self, rival: float, known: Floats | None = None) -> bool:
        if len(self.point) > 1 and self._low[-1] < self._high[-1]:
            self._scan_own()
        return self._descend(rival, known)

    def _try_from(self, point: Floats) -> None:
        if _is_far(point, self.point) and np.isfinite(loss := self._losses([point])[0]).all():
            other = Search(self._losses, point, loss, (self._low, self._high), lambda *_: None)
            other._settle(self.loss.sum(), known=self.point)
            self._move(other.point, other.loss)

    def _scanned(self) -> Floats:
        """Look along the whole range of each coordinate, as the start may be on a plateau."""
        point = self.point
        for j in self._free[::-1]:
            places = np.append(self._spaced(j, _SCANNED), np.median(point[:, j]))
            points = [placed(point, j, place) for place in places]
            scores = self._losses(points, rough=True).sum(axis=1, keepdims=True)
            point = placed(point, j, _vertex(places, scores))
        return point

    def _scan_own(self) -> None:
        """A horizon's loss often has two dips in forgetting, so look for each one's deeper dip."""
        places = self._spaced(-1, _SCANNED_BY_GROUP)
        losses = self._losses([placed(self.point, -1, place) for place in places])
        tried = np.vstack([np.tile(places[:, None], len(self.point)), self.point[:, -1]])
        losses = np.vstack([losses, self.loss])
        between = _vertex(tried, losses)
        tried = np.vstack([tried, between])
        losses = np.vstack([losses, self._losses([placed(self.point, -1, between)])])
        best = losses.argmin(axis=0), np.arange(len(self.point))
        self._move(placed(self.point, -1, tried[best]), losses[best])

    def _descend(self, rival: float, known: Floats | None) -> bool:
        probes = Probes(self._losses, (self._low, self._high))
        radius = np.full(self.point.shape, _FIRST_RADIUS)
        picture, is_exact = probes.measure(self.point, self.loss, PROBE, mixed=False), False
        scores = []
        for count in range(_MOST_STEPS):
            scores.append(self.loss.sum())
            step, point = self._proposal(picture, radius)
            promised, enough = -picture.change(step), TOLERANCE * abs(self.loss.sum())
            # In a long descent the valley bends, and a picture that is out of date stops short.
            is_trusted = is_exact or count < _QUICK_STEPS
            has_stalled = count >= _STALL and scores[-_STALL] - scores[-1] <= _STALL * enough
            if has_stalled or (promised.sum() <= enough / 20 and is_trusted):
                return True
            loss = self._losses([point])[0]
            gained = self.loss - loss
            if not step[:, :-1].any():  # then each group can take its own step, or leave it
                point = np.where(gained[:, None] > 0, point, self.point)
                loss = np.minimum(loss, self.loss)
            taken, moved = point - self.point, self._move(point, loss)
            at_stake = max(promised.sum(), gained.sum())
            held_back = (np.abs(step) >= radius).any()
            if at_stake <= enough and is_trusted and not (moved and held_back):
                return True
            gap = self.loss.sum() - rival
            if at_stake <= _SHARE_OF_GAP * gap and not held_back:
                return False
            if gap > 0 and known is not None and not _is_far(self.point, known):
                return False  # this leads to a minimum that has been found already
            kept_promise = moved and 0.4 * promised.sum() < gained.sum() < 2.5 * promised.sum()
            if kept_promise or is_exact or held_back:
                radius = _resized(radius, step, promised, gained)
            if radius.max() < _LEAST_RADIUS:
                return True
            probe = min(PROBE, radius.max())
            if kept_promise and at_stake > enough:
                picture = probes.follow(self.point, self.loss, probe, picture, taken)
                is_exact = False
            elif moved or not is_exact or probe < PROBE:
                picture, is_exact = probes.measure(self.point, self.loss, probe, mixed=True), True
        return False

    def _proposal(self, picture: Quadratic, radius: Floats) -> tuple[Floats, Floats]:
        """The best step, and where it leads: exactly to a bound, if it reaches one."""
        low, high = self._low - self.point, self._high - self.point
        step = picture.best_step(np.maximum(low, -radius), np.minimum(high, radius))
        ends = [step == low, step == high]
        return step, np.select(ends, [self._low, self._high], self.point + step)

    def _spaced(self, j: int, count: int) -> Floats:
        return np.linspace(float(self._low[j]), float(self._high[j]), 2 * count + 1)[1::2]

    def _move(self, point: Floats, loss: Floats) -> bool:
        if not loss.sum() < self.loss.sum():
            return False
        self.point, self.loss = point, loss
        self._on_move(point, float(loss.sum()))
        return True


def _is_far(point: Floats, other: Floats) -> bool:
    """Whether the inputs' parameters differ by so much that a ridge could lie between."""
    return bool((np.abs(point - other)[0, :-1] > _FAR).any())


def _vertex(places: Floats, losses: Floats) -> Floats:
    """For each column, the best place, refined by a parabola through its neighbours.

    Of equals the last wins, so a parameter that makes no difference stays where it is.
    """
    places = np.broadcast_to(places.reshape(len(places), -1), losses.shape)
    groups = np.arange(losses.shape[1])
    best = len(losses) - 1 - losses[::-1].argmin(axis=0)
    offsets = places - places[best, groups]
    left = np.where(offsets < -PROBE, offsets, -np.inf).argmax(axis=0), groups
    right = np.where(offsets > PROBE, offsets, np.inf).argmin(axis=0), groups
    with np.errstate(all="ignore"):
        rises = losses - losses[best, groups]
        slope, bend = parabola(offsets[left], rises[left], offsets[right], rises[right])
        inside = (offsets[left] < -PROBE) & (offsets[right] > PROBE) & (bend > 0)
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
