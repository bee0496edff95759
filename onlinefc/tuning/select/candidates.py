"""Tunes the candidates of a selection, each once, from the cache or on joblib's workers."""

import math
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from onlinefc.arrays import Ints
from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import ForecastModel
from onlinefc.parallel import one_blas_thread
from onlinefc.tuning import threads
from onlinefc.tuning.backtests import Backtests, Mapper
from onlinefc.tuning.cache import Cache
from onlinefc.tuning.fingerprint import digest
from onlinefc.tuning.search.space import as_forgetting
from onlinefc.tuning.select.moves import Choice, Moves
from onlinefc.tuning.tuner import SearchResult, Tuner


class _Stop(threading.Event):
    """Ends the threads of an interrupted run. joblib itself ends workers in other processes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        for item in items:
            if self.is_set():
                raise InterruptedError
            yield function(item)


@dataclass(frozen=True, eq=False)
class _Judge:
    """The data and settings that a worker needs to tune any candidate."""

    backtests: Backtests
    full: ForecastModel
    per_horizon: bool
    required: Ints
    stop: _Stop

    def __call__(
        self, key: str, changes: Mapping[str, Any], rival: float, mapper: Mapper | None = None
    ) -> tuple[str, SearchResult]:
        self.backtests.inputs.check_arrived()
        try:
            model, mapper = self.full.replace(**changes), mapper or self.stop.map
            tuner = Tuner(self.backtests, model, self.per_horizon, mapper, self.required)
            return key, replace(tuner.run(rival), history=[])
        except OnlinefcError as error:
            return key, SearchResult(math.inf, error=str(error))


class Contest:
    """Keeps the outcome of every choice. No outcome depends on the order in which they finish."""

    def __init__(
        self,
        backtests: Backtests,
        moves: Moves,
        per_horizon: bool,
        n_jobs: int | None,
        store: Cache,
        job: str,
    ) -> None:
        self.outcomes: dict[Choice, SearchResult] = {}
        self._moves, self._n_jobs, self._store, self._job = moves, n_jobs, store, job
        required = backtests.criterion.scorable().sum(axis=0)
        self._judge = _Judge(backtests, moves.model, per_horizon, required, _Stop())

    def forgetting(self, outcome: SearchResult | None) -> Any:
        """An outcome's forgetting as a model takes it, or the user's own if there is none."""
        if outcome is None or not outcome.factors:
            return self._moves.model.forgetting
        horizons = self._judge.backtests.criterion.horizons
        return as_forgetting(horizons, np.array(outcome.factors), self._judge.per_horizon)

    def tune(
        self,
        choices: Sequence[Choice],
        leader: SearchResult | None,
        advance: Callable[[int, float], None],
    ) -> None:
        """Tune the choices that are new, from the leader's values and against its score."""
        values, rival = (leader.values, leader.score) if leader else ({}, math.inf)
        waiting: dict[str, Choice] = {}
        tasks = []
        for choice in choices:
            if choice not in self.outcomes:
                changes = {
                    "inputs": self._moves.texts(choice, values),
                    "forgetting": self.forgetting(leader),
                }
                key = digest("candidate", self._job, changes, rival)
                if stored := self._store.get(key):
                    self.outcomes[choice] = SearchResult(**stored)
                else:
                    waiting[key] = choice
                    tasks.append((key, changes, rival))
        advance(len(choices) - len(tasks), rival)
        with closing(self._finished(tasks)) as finished:
            for key, outcome in finished:
                self.outcomes[waiting[key]] = outcome
                self._store.put(key, asdict(outcome))
                rival = min(rival, outcome.score)
                advance(1, rival)

    def _finished(
        self, tasks: list[tuple[str, Any, float]]
    ) -> Generator[tuple[str, SearchResult], None, None]:
        judge = self._judge
        rows, lanes = judge.backtests.inputs.context.rows, judge.backtests.criterion.tuned
        pays = threads.pays(rows, len(lanes))
        n_jobs = threads.for_tasks(self._n_jobs, len(tasks), pays)
        if n_jobs == 1:
            # A candidate on its own shares its trials among the cores instead.
            with threads.mapper_on(threads.cores(self._n_jobs) if pays and tasks else 1) as mapper:
                yield from (judge(*task, mapper) for task in tasks)
            return
        import joblib

        parallel = joblib.Parallel(
            n_jobs, prefer="threads", batch_size=1, return_as="generator_unordered"
        )
        with one_blas_thread():
            results = parallel(joblib.delayed(judge)(*task) for task in tasks)
            try:
                for result in results:  # noqa: UP028 (yield from would close it, with a warning)
                    yield result
            except BaseException:
                judge.stop.set()
                with warnings.catch_warnings(action="ignore"):  # that tasks have been cancelled
                    results.close()
                raise
