"""Keeps the ranks of some past forecasts, and orders today's quantiles by them.

A rank is a normal score in one byte. A ring holds (samples, lanes) of them.
"""

from typing import Any

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.engine.jit import compiled

MISSING, LARGEST = -128, 127
UNITS = 32.0
"""Of the byte in one standard deviation."""

_OWN_WEIGHT = 4  # of a path's own sample, against 1 for its partner
KEYS = 2 * (_OWN_WEIGHT + 1) * LARGEST // _OWN_WEIGHT + 1
_LEAST_SHARE = 0.25  # of a sample's lanes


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
                score = UNITS * ranks[due - start, lane]
                ring[place, lane] = round(min(max(score, -LARGEST), LARGEST))


@compiled
def complete(ring: Any, newest: int, pending: int, is_own: Bools) -> int:
    """Fill the ring's gaps, and count the samples that are its own. With none, it keeps its gaps.

    The `pending` samples up to the `newest` still wait for readings. A lane that is missing takes
    the rank of the one before. A sample that is missing is replaced by another, which series that
    lack the same samples choose alike. The ring's length must be a power of 2.
    """
    size, lanes = ring.shape
    count = 0
    for place in range(size):
        present, rank = 0, MISSING
        for lane in range(lanes):
            present += ring[place, lane] != MISSING
        is_own[place] = present >= _LEAST_SHARE * lanes and (newest - place) & (size - 1) >= pending
        count += is_own[place]
        if is_own[place] and present < lanes:
            for lane in range(lanes):
                if rank == MISSING:
                    rank = ring[place, lane]
            for lane in range(lanes):
                if ring[place, lane] != MISSING:
                    rank = ring[place, lane]
                ring[place, lane] = rank
    for place in range(size if count else 0):
        other = place
        while not is_own[other]:
            other = (other + 146 * place + 83) & (size - 1)  # an odd stride reaches every place
        if other != place:
            for lane in range(lanes):
                ring[place, lane] = ring[other, lane]
    return count


@compiled
def sort(ring: Any, partners: Ints, keys: Any, ends: Any, places: Any) -> None:
    """Find the place of each path in each lane, (paths, lanes), in the order of the ranks.

    Path i follows sample i, round the ring, and a little of the sample `partners[i]`. `keys`
    (paths, lanes) and the zeroed `ends` (KEYS, lanes) are scratch.
    """
    count, lanes = places.shape
    # A counting sort, of all lanes side by side.
    for path in range(count):
        own, partner, key = ring[path % len(ring)], ring[partners[path]], keys[path]
        for lane in range(lanes):
            mixed = _OWN_WEIGHT * own[lane] + partner[lane]
            key[lane] = (mixed + (_OWN_WEIGHT + 1) * LARGEST) // _OWN_WEIGHT
        for lane in range(lanes):
            ends[key[lane], lane] += 1
    for above in range(1, KEYS):
        before, running = ends[above - 1], ends[above]
        for lane in range(lanes):
            running[lane] += before[lane]
    for path in range(count - 1, -1, -1):
        key, place = keys[path], places[path]
        for lane in range(lanes):
            below = np.uint32(ends[key[lane], lane] - 1)
            ends[key[lane], lane], place[lane] = below, below


@compiled
def deal(quantiles: Floats, places: Any, paths: Floats) -> None:
    """Add to each path, in each lane, the one of the ascending quantiles that is at its place."""
    for path in range(len(paths)):
        place, out = places[path], paths[path]
        for lane in range(len(out)):
            out[lane] += quantiles[place[lane], lane]
