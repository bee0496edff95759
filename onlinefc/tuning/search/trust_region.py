"""Bounded minimisation in few trials: a coarse scan, then Newton steps in a trust region.

The steps rest on finite differences over short distances. Where those mislead, as when moving knots
or the engine's guards make the loss rough, the search goes on by implicit filtering: the same
steps, from differences over distances that start long and shrink.
"""

from collections.abc import Callable

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.tuning.search.probes import PROBE, Probes
from onlinefc.tuning.search.quadratic import Quadratic, parabola
from onlinefc.tuning.search.trials import Losses, Tried, placed

TOLERANCE = 2e-6
"""The search ends when a step promises less than this share of the score."""
_SHARE_OF_GAP = 0.02
_QUICK_STEPS, _STALL, _MOST_STEPS = 4, 8, 100
_FAR = 0.75
_FIRST_RADIUS, _LEAST_RADIUS = 1.0, 1e-3
_FIRST_STENCIL, _WIDEST_STENCIL, _FINE_STENCIL = 0.3, 0.5, 0.06
_POLISHES = (0.15, 0.06, 0.025)
_SCANNED, _SCANNED_BY_GROUP = 7, 5


class TrustRegion:
    """Lowers the sum of the groups' losses. `trials` says what a point is.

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
        self._has_own = len(point) > 1 and self._low[-1] < self._high[-1]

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
        if self._has_own:
            self._scan_own()
        return self._descend(rival, known)

    def _try_from(self, point: Floats) -> None:
        if _is_far(point, self.point) and np.isfinite(loss := self._losses([point])[0]).all():
            other = TrustRegion(self._losses, point, loss, (self._low, self._high), lambda *_: None)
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
        """Scan each group's forgetting, as a horizon's loss often has two dips in it."""
        places = self._spaced(-1, _SCANNED_BY_GROUP)
        tried = Tried(self._losses, self.point, self.loss)
        losses = tried([placed(self.point, -1, place) for place in places])
        by_group = np.vstack([np.tile(places[:, None], len(self.point)), self.point[:, -1]])
        tried([placed(self.point, -1, _vertex(by_group, np.vstack([losses, self.loss])))])
        self._move(*tried.best())

    def _descend(self, rival: float, known: Floats | None, has_filtered: bool = False) -> bool:
        probes = Probes(self._losses, (self._low, self._high))
        radius = np.full(self.point.shape, 3 * _FINE_STENCIL if has_filtered else _FIRST_RADIUS)
        longest = PROBE / 4 if has_filtered else PROBE
        model = probes.measure(self.point, self.loss, longest, mixed=has_filtered)
        is_exact = has_filtered
        scores = []
        for count in range(_MOST_STEPS):
            scores.append(self.loss.sum())
            step, point = self._proposal(model, radius)
            promised, enough = -model.change(step), TOLERANCE * abs(self.loss.sum())
            # In a long descent the valley bends, and a model that is out of date stops short.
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
            if self._is_beaten(rival, known, np.inf if held_back else at_stake):
                return False
            kept_promise = moved and 0.4 * promised.sum() < gained.sum() < 2.5 * promised.sum()
            if not kept_promise and at_stake > enough and not has_filtered:
                return self._filter(rival, known)
            if kept_promise or is_exact or held_back:
                radius = _resized(radius, step, promised, gained)
            if radius.max() < _LEAST_RADIUS:
                return True
            probe = min(longest, radius.max())
            if kept_promise and at_stake > enough:
                model = probes.follow(self.point, self.loss, probe, model, taken)
                is_exact = False
            elif moved or not is_exact or probe < longest:
                model, is_exact = probes.measure(self.point, self.loss, probe, mixed=True), True
        return False

    def _filter(self, rival: float, known: Floats | None) -> bool:
        """Implicit filtering. Each coordinate's stencil follows the distance that it last moved."""
        size = np.full(self.point.shape, _FIRST_STENCIL)
        shared = slice(-1 if len(self.point) > 1 else None)
        mixed = np.zeros(1)
        for count in range(_MOST_STEPS):
            start, score = self.point, self.loss.sum()
            tried = Tried(self._losses, start, self.loss)
            probes = Probes(tried, (self._low, self._high))
            model = probes.measure(start, self.loss, size, mixed=count % 4 == 0)
            if count % 4 == 0:
                mixed = model.curvature * (1 - np.eye(start.shape[1]))
            else:
                model = Quadratic(model.slope, model.curvature + mixed)
            step, point = self._proposal(model, 3 * size)
            # A group whose own step fails must not spoil the shared one.
            fallback = [placed(point, -1, tried.best(start)[0][:, -1])] if self._has_own else []
            surprise = np.abs(tried([point, *fallback])[0] - self.loss - model.change(step)).sum()
            self._move(*tried.best())
            gained, enough = score - self.loss.sum(), TOLERANCE * abs(score)
            if self._is_beaten(rival, known, max(gained, -model.change(step).sum())):
                return False
            if (size[:, shared] <= _FINE_STENCIL).all() and gained <= 20 * enough:
                if not self._has_own or surprise <= enough:  # smooth, so short differences can tell
                    return self._descend(rival, known, has_filtered=True)
                self._polish()
                return True
            widest = np.minimum(2 * size, _WIDEST_STENCIL)
            size = np.clip(np.abs(self.point - start) / 2, size / 3, widest).clip(PROBE)
        return False

    def _polish(self) -> None:
        """Let each group look to either side for a dip in its rough loss."""
        for distance in _POLISHES:
            tried = Tried(self._losses, self.point, self.loss)
            places = self.point[:, -1] + np.array([[-distance], [distance]])
            tried([placed(self.point, -1, x) for x in places.clip(self._low[-1], self._high[-1])])
            self._move(*tried.best())

    def _is_beaten(self, rival: float, known: Floats | None, at_stake: float) -> bool:
        """Whether the rival's score is out of reach, or the search nears the `known` minimum."""
        gap = self.loss.sum() - rival
        is_known = known is not None and not _is_far(self.point, known)
        return bool(at_stake <= _SHARE_OF_GAP * gap or (gap > 0 and is_known))

    def _proposal(self, model: Quadratic, radius: Floats) -> tuple[Floats, Floats]:
        """The best step, and where it leads: exactly to a bound, if it reaches one."""
        low, high = self._low - self.point, self._high - self.point
        step = model.best_step(np.maximum(low, -radius), np.minimum(high, radius))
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
