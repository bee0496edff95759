"""Keeps memory in bounds, and numbers in range."""

import logging
import math
from collections.abc import Iterator
from numbers import Real

from onlinefc.errors import OnlinefcError

logger = logging.getLogger("onlinefc")

MAX_BYTES = 8e9
_SLOW_ROWS = 2000
_CELLS_IN_BLOCK = 500_000


def check_memory(cells: float, what: str, remedy: str) -> None:
    """Refuse a job that would hold this many numbers at once."""
    if 8 * cells > MAX_BYTES:
        raise OnlinefcError(
            f"{what} would need about {8 * cells / 1e9:,.1f} GB of memory, "
            f"and the limit is {MAX_BYTES / 1e9:g} GB. {remedy}"
        )


def check_matrices(rows: int, matrices: int, what: str, remedy: str) -> None:
    """Refuse a job that would hold this many matrices of rows by rows."""
    most = math.isqrt(int(MAX_BYTES / 8 / matrices))
    check_memory(
        rows**2 * matrices, f"{what} on {rows:,} rows", f"That allows {most:,} rows. {remedy}"
    )


def warn_if_slow(rows: int, remedy: str) -> None:
    """Warn before a long search, each step of which takes time in the cube of the rows."""
    if rows > _SLOW_ROWS:
        logger.warning("This search on %s rows may take minutes. %s", f"{rows:,}", remedy)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """The rows in blocks that are small, for a matrix with this many columns."""
    size = max(64, _CELLS_IN_BLOCK // max(1, width))
    return (slice(start, start + size) for start in range(0, rows, size))


def positive(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise OnlinefcError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)
