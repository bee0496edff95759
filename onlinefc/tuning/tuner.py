"""Tunes one model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.errors import OnlinefcError, listing
from onlinefc.forecasting import ForecastModel
from onlinefc.tuning.backtests import Backtests, Mapper, Setting
from onlinefc.tuning.search.space import Space
from onlinefc.tuning.search.trust_region import TrustRegion


@dataclass(frozen=True)
class SearchResult:
    """What a search found, in plain values that a cache or a worker can hand over."""

    score: float
    values: dict[str, float] = field(default_factory=dict)
    factors: list[float] = field(default_factory=list)
    history: list[list[float]] = field(default_factory=list)
    """Each improvement: trials so far, the values, the median forgetting factor, the score."""
    trials: int = 0
    converged: bool = False
    error: str | None = None


class Tuner:
    """One search. It raises if the model cannot be scored where the search starts.

    Args:
        required: For each horizon, how many forecasts the start must make.
        on_trials: Is told how many trials have been added, and the best score.
    """

    def __init__(
        self,
        backtests: Backtests,
        model: ForecastModel,
        per_horizon: bool,
        mapper: Mapper = map,
        required: Ints | None = None,
        on_trials: Callable[[int, float], None] = lambda count, score: None,
    ) -> None:
        criterion, step = backtests.criterion, backtests.inputs.context.step
        assert step is not None
        self._backtests, self._model, self._per_horizon = backtests, model, per_horizon
        self._mapper, self._on_trials = mapper, on_trials
        self._lanes = criterion.tuned
        self._space = space = Space(model, criterion.horizons, self._lanes, step, per_horizon)
        self._trials = 0
        self._history: list[list[float]] = []
        self._start = space.values(space.start), space.factors(space.start)
        self._best = self._start
        self._loss, counts = self._checked(*self._start, self._lanes)
        if required is not None and (counts < required[self._lanes]).any():
            share = counts.sum() / required[self._lanes].sum()
            raise OnlinefcError(
                f"It forecasts only {share:.1%} of the rows that the others are scored on: an "
                "input starts too late, or there are too many regressors."
            )
        # No trial may gain by leaving rows out.
        self._required = np.zeros_like(criterion.horizons)
        self._required[self._lanes] = counts

    def run(self, rival: float = np.inf) -> SearchResult:
        """Search. The score is over the horizons that are tuned on."""
        space = self._space
        self._record(*self._start, float(self._loss.sum()))
        search = TrustRegion(
            self._losses, space.start, self._grouped(self._loss), space.box, self._moved
        )
        converged = search.run(rival)
        values, factors = self._best
        score = self._history[-1][-1]
        return SearchResult(score, values, factors.tolist(), self._history, self._trials, converged)

    def settle(self, found: SearchResult) -> tuple[SearchResult, float]:
        """The better of the outcome and the start on all horizons, and the start's score."""
        space, lanes = self._space, self._backtests.criterion.weighted
        is_whole = len(lanes) == len(self._lanes)
        score = found.score if is_whole else self._score(*self._best, lanes)
        start = self._start
        if space.allows_written(self._per_horizon):
            start = space.written, space.written_factors
        is_known = is_whole and start[0] == self._start[0] and (start[1] == self._start[1]).all()
        start_score = found.history[0][-1] if is_known else self._score(*start, lanes)
        values, factors = start if start_score <= score else self._best
        score = min(score, start_score)
        return replace(found, score=score, values=values, factors=factors.tolist()), start_score

    def _score(self, values: dict[str, float], factors: Floats, lanes: Ints) -> float:
        return float(self._checked(values, factors, lanes)[0].sum())

    def _checked(
        self, values: dict[str, float], factors: Floats, lanes: Ints
    ) -> tuple[Floats, Ints]:
        """One trial's losses and counts of forecasts. It raises if there is no score."""
        losses, counts = self._backtests.one(self._model, self._space.trial(values, factors), lanes)
        self._trials += 1
        horizons = self._backtests.criterion.horizons[lanes]
        if not counts.all():
            raise OnlinefcError(self._why_nothing(horizons[counts == 0]))
        if not np.isfinite(losses).all():
            raise OnlinefcError(
                f"The loss is not finite at horizon {listing(horizons[~np.isfinite(losses)])}."
            )
        return losses, counts

    def _why_nothing(self, horizons: Ints) -> str:
        columns = self._backtests.inputs.columns(self._space.trial(*self._start).trees)
        named = zip(self._model.inputs, columns, strict=True)
        empty = [name for name, x in named if np.isnan(x.values).all()]
        cause = (
            f"The input {listing(empty)} has no values."
            if empty
            else "No forecast has a reading in the score period. A horizon first has to learn "
            f"from {sum(len(x.names) for x in columns)} rows with a reading and every input: "
            "give more rows, or a later period."
        )
        return f"There is nothing to score at horizon {listing(horizons)}. {cause}"

    def _losses(self, points: Sequence[Floats], rough: bool = False) -> Floats:
        space, backtests, lanes = self._space, self._backtests, self._lanes
        trials = [space.trial(space.values(point), space.factors(point)) for point in points]
        if rough:
            backtests, lanes = backtests.rough
            trials = [Setting(trial.trees, trial.forgetting[lanes]) for trial in trials]
        losses, counts = backtests.many(
            self._model, trials, backtests.criterion.tuned, self._mapper
        )
        self._trials += len(points)
        self._on_trials(len(points), self._history[-1][-1])
        return self._grouped(np.where(counts < self._required[lanes], np.inf, losses))

    def _grouped(self, losses: Floats) -> Floats:
        return losses if self._per_horizon else losses.sum(axis=-1, keepdims=True)

    def _moved(self, point: Floats, score: float) -> None:
        self._record(self._space.values(point), self._space.factors(point), score)

    def _record(self, values: dict[str, float], factors: Floats, score: float) -> None:
        self._best = values, factors
        self._history.append([self._trials, *values.values(), float(np.median(factors)), score])
