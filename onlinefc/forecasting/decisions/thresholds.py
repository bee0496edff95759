"""The limits that a probability is of passing."""

import math
from numbers import Real
from typing import NamedTuple

from onlinefc.errors import OnlinefcError, spelled


class Thresholds(NamedTuple):
    above: float
    below: float


def checked_thresholds(above: object, below: object) -> Thresholds:
    if above is None and below is None:
        raise OnlinefcError(f"Give a limit: {spelled('above')}, {spelled('below')} or both.")
    high, low = _checked("above", above, math.inf), _checked("below", below, -math.inf)
    if low > high:
        raise OnlinefcError(f"Every value is above {high:g} or below {low:g}. Swap the limits.")
    return Thresholds(high, low)


def _checked(option: str, limit: object, default: float) -> float:
    if limit is None:
        return default
    if isinstance(limit, bool) or not isinstance(limit, Real) or math.isnan(limit):
        raise OnlinefcError(f"{option} is a number, not {limit!r}.", option=option)
    return float(limit)
