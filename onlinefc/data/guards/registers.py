"""Tells of an output that is one of a meter's registers, such as that of the night tariff."""

import logging

import numpy as np

from onlinefc.data.table import Table
from onlinefc.errors import spelled

logger = logging.getLogger("onlinefc")

_LEAST_TURNS, _MOST_OVERLAP, _LEAST_FILLED = 6, 0.15, 0.2
_SAMPLE = 100  # rows, which rule out most columns


def warn_of_registers(table: Table, output: str) -> None:
    """Another register has values where the output has none, again and again, and only there."""
    is_blank = np.isnan(table.values[table.names.index(output)])
    if np.count_nonzero(np.diff(is_blank)) < _LEAST_TURNS:
        return
    read = np.flatnonzero(~is_blank)
    sample = np.abs(table.values[:, read[:: len(read) // _SAMPLE + 1]]) > 0
    for column in np.flatnonzero(sample.mean(axis=1) < 0.5):
        name, is_counting = table.names[column], np.abs(table.values[column]) > 0
        instead = np.count_nonzero(is_counting & is_blank)
        # A row that was gathered from finer ones may have both.
        together = np.count_nonzero(is_counting & ~is_blank)
        is_often = np.count_nonzero(np.diff(is_counting & is_blank)) >= _LEAST_TURNS
        if is_often and instead > max(_LEAST_FILLED * is_blank.sum(), together / _MOST_OVERLAP):
            logger.warning(
                "%r and %r take turns, as a meter's registers do. %r is forecast as if it always "
                "counted, so forecast their sum, with %s.",
                *(output, name, output, spelled("combine")),
            )
            return
