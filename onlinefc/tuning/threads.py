"""How many cores to use, and the threads that share out the trials of one search."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from onlinefc.engine.lanes import WIDTH
from onlinefc.parallel import one_blas_thread
from onlinefc.tuning.backtests import Mapper

_LEAST_CELLS = 50_000
"""Rows × lanes below which a pass is mostly Python, which threads cannot share."""


def pays(rows: int, horizons: int) -> bool:
    return rows * max(horizons, WIDTH) >= _LEAST_CELLS


def cores(n_jobs: int | None) -> int:
    """The count of threads, as joblib reads `n_jobs`, but never more than there are cores."""
    if n_jobs == 1:
        return 1
    import joblib

    available, wanted = int(joblib.cpu_count()), _wanted(n_jobs)
    return max(1, min(available, wanted if wanted > 0 else available + 1 + wanted))


def for_tasks(n_jobs: int | None, tasks: int, threads_pay: bool) -> int:
    """The `n_jobs` to give joblib. A backend that the user has chosen, such as Dask, is used."""
    if n_jobs == 1 or not tasks:
        return 1
    from joblib.parallel import get_active_backend

    if not getattr(get_active_backend(prefer="threads")[0], "supports_sharedmem", False):
        return _wanted(n_jobs)
    return min(cores(n_jobs), tasks) if threads_pay else 1


def _wanted(n_jobs: int | None) -> int:
    from joblib.parallel import get_active_backend

    return int(n_jobs or get_active_backend()[1] or -1)


@contextmanager
def mapper_on(count: int) -> Iterator[Mapper]:
    """A `map` on threads. A pass takes milliseconds, which joblib's polling would double."""
    if count == 1:
        yield map
        return
    pool = ThreadPoolExecutor(count, "onlinefc")

    def mapper(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterable[Any]:
        return pool.map(function, items) if len(items) > 1 else map(function, items)

    try:
        with one_blas_thread():
            yield mapper
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
