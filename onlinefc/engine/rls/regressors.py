"""Fetches the regressors of a group of lanes from the flat array of a design."""

from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined
from onlinefc.engine.lanes import WIDTH as W
from onlinefc.engine.lanes import gather, load, splat

PAST, PRESENT = range(2)
"""The regressors that forecast a row's reading, and those that the row forecasts from."""

_SAME, _CONSECUTIVE, _SCATTERED = range(3)
# An entry has a place for each lane, and then these.
_STRIDE, _PATTERN, _ENTRY = W, W + 1, W + 2


@compiled
def locate(places: Ints, strides: Ints, leads: Ints, group: Ints) -> Ints:
    """The source of a group of lanes: an entry for the past and the present of each regressor."""
    source = np.empty(2 * len(strides) * _ENTRY, np.int64)
    for entry in range(2 * len(strides)):
        j, at = entry // 2, entry * _ENTRY
        same = consecutive = True
        for i in range(W):
            back = leads[group[i]] if entry % 2 == PAST else 0
            source[at + i] = places[j, group[i]] - back * strides[j]
            same &= source[at + i] == source[at]
            consecutive &= source[at + i] == source[at] + i
        source[at + _STRIDE] = strides[j]
        source[at + _PATTERN] = _SAME if same else _CONSECUTIVE if consecutive else _SCATTERED
    return source


@inlined
def fetch(values: Floats, source: Ints, row: int, j: int, tense: int) -> Any:
    at = (2 * j + tense) * _ENTRY
    stride = source[np.uint64(2 * j * _ENTRY + _STRIDE)]
    first, pattern = row * stride + source[np.uint64(at)], source[np.uint64(at + _PATTERN)]
    if pattern == _SAME:
        return splat(values[np.uint64(first)])
    if pattern == _CONSECUTIVE:
        return load(values, first)
    return gather(values, row * stride, source, at)
