"""A pause for Python's collector of cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_collection(is_wanted: bool = True) -> Iterator[None]:
    """For short work that makes many objects, and leaves little garbage until it ends.

    Each full collection visits every forecaster in memory, which took a tenth of a fleet's hour.
    It took as much of a compile.
    """
    if not is_wanted or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
