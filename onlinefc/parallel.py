"""What all parallel work shares: the meaning of `n_jobs`, and the limit on BLAS's threads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from numbers import Integral
from threading import Lock
from typing import Any

from onlinefc.errors import OnlinefcError

_WORTH_THREADS = 2500

# The limit holds for the whole process, so the first caller sets it and the last one lifts it.
_lock, _limit, _callers = Lock(), ExitStack(), 0


def checked_jobs(n_jobs: object) -> int | None:
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        message = f"n_jobs is a count of cores, -1 for all, or None, not {n_jobs!r}."
        raise OnlinefcError(message, option="n_jobs")
    return int(n_jobs)


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread(size: int = 0) -> Iterator[None]:
    """Use one thread, unless the work is on square matrices of a `size` that repays more.

    BLAS's threads wait for each other by spinning, and NumPy and SciPy each bring their own. On a
    busy machine, that makes a search of many small steps fifty times as slow.
    """
    global _callers
    if size > _WORTH_THREADS:
        yield
        return
    with _lock:
        if not _callers:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
