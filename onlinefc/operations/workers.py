"""Runs one function for many series: here, in processes, or on a Dask cluster."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from onlinefc.errors import OnlinefcError
from onlinefc.parallel import checked_jobs
from onlinefc.transforms.to_workers import own_transforms, packed, register_packed

Task = TypeVar("Task")
Result = TypeVar("Result")

# A process takes a second or two to start, and each task must travel to it and back.
_SECONDS_WORTH_PROCESSES = 8.0
_SECONDS_TO_JUDGE = 0.2
_PARCELS_FOR_A_WORKER = 4
_SECONDS_TO_CONNECT = 10


class Workers:
    """With `n_jobs=None`, work starts here, and moves to all cores once that is seen to pay."""

    def __init__(self, n_jobs: int | None, total: int) -> None:
        n_jobs = checked_jobs(n_jobs)
        self._n_jobs = -1 if n_jobs is None and _has_own_backend() else n_jobs
        self._left, self._timed, self._seconds = total, -1, 0.0

    @property
    def count(self) -> int:
        if self._n_jobs in (None, 1):
            return 1
        import joblib

        return max(1, int(joblib.effective_n_jobs(self._n_jobs)))

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        results: list[Result] = []
        while len(results) < len(tasks) and self._n_jobs in (None, 1):
            start = time.perf_counter()
            results.append(function(tasks[len(results)]))
            self._record(time.perf_counter() - start)
        if rest := tasks[len(results) :]:
            import joblib

            theirs = packed(own_transforms())
            size = -(-len(rest) // (self.count * _PARCELS_FOR_A_WORKER))
            parcels = joblib.Parallel(self._n_jobs, batch_size=1, max_nbytes=None)(
                joblib.delayed(_run_parcel)(function, rest[first : first + size], theirs)
                for first in range(0, len(rest), size)
            )
            results += [result for parcel in parcels for result in parcel]
        return results

    def _record(self, seconds: float) -> None:
        self._left -= 1
        self._timed += 1
        # The first task also loads the compiled loops, and says little of the rest.
        self._seconds += seconds if self._timed else 0
        if self._n_jobs is None and self._seconds > _SECONDS_TO_JUDGE and self._left > 1:
            expected = self._left * self._seconds / self._timed
            self._n_jobs = -1 if expected > _SECONDS_WORTH_PROCESSES else None


def _run_parcel(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    transforms: Mapping[str, bytes],
) -> list[Result]:
    register_packed(transforms)
    return [function(task) for task in tasks]


def _has_own_backend() -> bool:
    # Whoever chose a backend has imported joblib, which a small job need not wait for.
    parallel = sys.modules.get("joblib.parallel")
    return parallel is not None and not isinstance(
        parallel.get_active_backend()[0], parallel.LokyBackend
    )


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Inside, joblib's work goes to the Dask scheduler at this address, if one is given."""
    if scheduler is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise OnlinefcError(
            "A scheduler needs Dask, which comes with the extra 'dask': "
            "pip install 'dask[distributed]'"
        ) from None
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise OnlinefcError(
            f"Cannot reach the Dask scheduler at {scheduler}: {error}. Check the address."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise OnlinefcError(f"The Dask scheduler at {scheduler} has no workers.") from None
        with joblib.parallel_config(backend="dask"):
            yield
