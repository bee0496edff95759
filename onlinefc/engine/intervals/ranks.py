"""Keeps the ranks of some past forecasts, each as a normal score in one byte."""

from typing import Any

from onlinefc.arrays import Ints
from onlinefc.engine.jit import compiled

MISSING = -128
UNITS = 32.0
"""Of the byte in one standard deviation."""


@compiled
def record(ranks: Any, start: int, leads: Ints, every: int, ring: Any) -> None:
    """Put the ranks (rows, lanes) of the forecasts issued at every so many rows in the ring."""
    stop, size = start + len(ranks), len(ring)
    newest = (stop - 1) // every
    for sample in range(max((start - leads[-1]) // every, newest - size + 1), newest + 1):
        issued, place = sample * every, sample % size
        for lane in range(len(leads)):
            if issued >= start:
                ring[place, lane] = MISSING
            due = issued + leads[lane]
            if start <= due < stop and ranks[due - start, lane] == ranks[due - start, lane]:
                ring[place, lane] = round(min(max(UNITS * ranks[due - start, lane], -127), 127))
