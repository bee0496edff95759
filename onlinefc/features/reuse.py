"""Work that the series of a batch have in common, such as on the weather, is done once."""

from collections.abc import Callable, Hashable, Sequence
from operator import is_
from typing import Any, TypeAlias, TypeVar

import numpy as np

from onlinefc.transforms import Columns

Result = TypeVar("Result")
Shared: TypeAlias = dict[Hashable, Any]

_MOST_ROWS, _MOST_RESULTS = 128, 512


def is_update(start: int, rows: int) -> bool:
    """Whether a block is small enough for its results to be kept for the next series."""
    return start > 0 and rows <= _MOST_ROWS


def reused(
    shared: Shared, key: Hashable, inputs: Sequence[Any], work: Callable[..., Result], *more: Any
) -> Result:
    """`work(*more)`, or what it gave for the series before, if that had the same inputs.

    The result must follow from the key, the inputs and the times that `shared` is for. Series that
    are given one result then hold the same arrays, and the next comparison is of addresses.
    """
    last = shared.get(key)
    if last is not None and (all(map(is_, inputs, last[0])) or all(map(_same, inputs, last[0]))):
        result: Result = last[1]
        return result
    result = work(*more)
    if last is not None or len(shared) < _MOST_RESULTS:
        shared[key] = inputs, result
    return result


def _same(one: Any, other: Any) -> bool:
    """To the bit, so that a series' forecasts do not depend on which came before it."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, np.ndarray):
        return one.shape == other.shape and one.tobytes() == other.tobytes()
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, Columns):
        is_alike = one.kind is other.kind and one.is_text == other.is_text
        return is_alike and one.names == other.names and _same(one.values, other.values)
    return False  # runs are too long to compare, and `merge` makes one of those that agree
