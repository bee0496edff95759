"""The levels of intervals and quantiles: their one check, and the names of their columns."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, TypeAlias

from onlinefc.errors import OnlinefcError

Levels: TypeAlias = float | Iterable[float] | None
"""One number, several, or none."""


def checked_levels(level: Levels) -> tuple[float, ...]:
    """The levels of intervals, which are percentages."""
    return _checked(level, "level", "A level is a percentage below 100, such as 80", 100)


def checked_quantiles(quantiles: Levels) -> tuple[float, ...]:
    """The levels of quantiles, which are shares."""
    return _checked(quantiles, "quantiles", "A quantile is between 0 and 1, such as 0.9", 1)


def quantile_columns(level: Levels = None, quantiles: Levels = None) -> dict[str, float]:
    """The quantile that each column of a forecast holds.

    >>> quantile_columns(80, [0.5, 0.975])
    {'lo-80': 0.1, 'hi-80': 0.9, 'q-50': 0.5, 'q-97.5': 0.975}
    """
    columns: dict[str, float] = {}
    for percent in checked_levels(level):
        columns[f"lo-{percent:g}"] = (100 - percent) / 200
        columns[f"hi-{percent:g}"] = (100 + percent) / 200
    return columns | {f"q-{100 * share:.10g}": share for share in checked_quantiles(quantiles)}


def _checked(given: Any, option: str, rule: str, whole: float) -> tuple[float, ...]:
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if several else [given]
    for value in values:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        # A percentage below 1 is a share, given by mistake.
        if not is_number or not 0 < value < whole or value < 1 < whole:
            raise OnlinefcError(f"{rule}, not {value!r}.", option=option)
    return tuple(dict.fromkeys(map(float, values)))
