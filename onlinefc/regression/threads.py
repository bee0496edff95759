"""Keeps BLAS to one thread for small matrices.

Its threads wait for each other by spinning, and NumPy and SciPy each bring their own. On a busy
machine, that makes a search of many small steps fifty times as slow.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_WORTH_THREADS = 2500

# The limit holds for the whole process, so the first caller sets it and the last one lifts it.
_lock, _limit, _callers = Lock(), ExitStack(), 0


@cache
def _controller() -> Any:
    return ThreadpoolController()


@contextmanager
def one_thread(size: int = 0) -> Iterator[None]:
    """Use one thread, unless the work is on square matrices of a `size` that repays more."""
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
