"""Loops behind the filter and basis transforms."""

import numpy as np

from onlinefc.arrays import Floats
from onlinefc.engine.jit import compiled

_ROUNDING = 1e-12
_SLOTS = 256


@compiled
def low_pass(x: Floats, a1: Floats, level: Floats, out: Floats) -> None:
    """Filter (columns, rows, lanes) along rows. `level` is the state, and rests during a gap."""
    for column in range(x.shape[0]):
        keep = a1[column]
        for row in range(x.shape[1]):
            for lane in range(x.shape[2]):
                old, value = level[column, lane], x[column, row, lane]
                new = keep * old + (1 - keep) * value if old == old else value
                out[column, row, lane] = new
                # The sum avoids a masked store, which is slow.
                level[column, lane] = (new if value == value else old) + 0.0


@compiled
def harmonics(x: Floats, out: Floats) -> None:
    """Fill the rows of `out` with sin and cos of 2πx, 4πx and so on."""
    # A calendar has few values, and they recur. Each slot has a value, and where its waves are.
    seen, places = np.empty(_SLOTS), np.empty(_SLOTS, np.uint64)
    for slot in range(_SLOTS):
        seen[slot] = np.nan
    for i in range(x.size):
        turn = x[i] - np.rint(x[i])
        slot = int((turn + 0.5) * (_SLOTS - 1)) if turn == turn else 0
        if seen[slot] == turn:
            for wave in range(out.shape[0]):
                out[wave, i] = out[wave, places[slot]]
            continue
        seen[slot], places[slot], angle = turn, i, 2 * np.pi * turn
        sin, cos = first_sin, first_cos = np.sin(angle), np.cos(angle)
        for pair in range(0, out.shape[0], 2):
            # A wave sampled only at its zeros would otherwise be a regressor of rounding noise.
            out[pair, i] = 0.0 if abs(sin) < _ROUNDING else sin
            out[pair + 1, i] = 0.0 if abs(cos) < _ROUNDING else cos
            sin, cos = sin * first_cos + cos * first_sin, cos * first_cos - sin * first_sin
