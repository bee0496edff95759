"""Work that the series of a batch have in common, such as on the weather, is done once."""

from collections.abc import Callable, Hashable, Sequence
from operator import is_
from typing import Any, TypeAlias, TypeVar

import numpy as np

from onlinefc.transforms import Columns

Result = TypeVar("Result")
Shared: TypeAlias = dict[Hashable, Any]

_MOST_ROWS, _MOST_RESULTS = 128, 256

_kept: dict[Hashable, tuple[tuple[Any, ...], Any, Shared | None]] = {}
"""Inputs, their result, and the times that they are for, which are held so that their id is theirs.

One bound is for all times, as an input that is part of a loaded state keeps all of it in memory.
"""


def is_update(start: int, rows: int) -> bool:
    """Whether a block is small enough for its results to be kept for the next series."""
    return start > 0 and rows <= _MOST_ROWS


def is_common(values: Sequence[Any]) -> bool:
    """Whether all the series of a batch hold one object."""
    return values[0] is values[-1] and (len(values) < 3 or len(set(map(id, values))) == 1)


def reused(
    shared: Shared | None,
    key: Hashable,
    inputs: Sequence[Sequence[Any]],
    work: Callable[[int], Result],
) -> list[Result]:
    """`work(i)` for each series i of a batch, or the result before it, if that had equal inputs.

    Each of the `inputs` has a value for each series. A result must follow from them, the key and
    the times that `shared` is for. With None, nothing is kept for the next batch. Series that are
    given one result then hold the same arrays, so their next comparison is of addresses.
    """
    key, count = (id(shared), key), len(inputs[0])
    if shared is None and count == 1:
        return [work(0)]
    last, results = _kept.get(key), []
    for number, own in enumerate(zip(*inputs, strict=True)):
        if last is None or not (all(map(is_, own, last[0])) or all(map(_same, own, last[0]))):
            last = own, work(number), shared
        results.append(last[1])
        if not number and count > 1 and all(map(is_common, inputs)):
            results *= count
            break
    if shared is not None and last is not None:
        if len(_kept) >= _MOST_RESULTS:
            _kept.clear()
        _kept[key] = last
    return results


def _same(one: Any, other: Any) -> bool:
    """To the bit, so that a series' forecasts do not depend on which came before it."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, np.ndarray):
        return bool(one.shape == other.shape and one.tobytes() == other.tobytes())
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, Columns):
        is_alike = one.kind is other.kind and one.is_text == other.is_text
        return is_alike and one.names == other.names and _same(one.values, other.values)
    return False  # runs are too long to compare, and `merge` makes one of those that agree
