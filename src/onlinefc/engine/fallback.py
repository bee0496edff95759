"""Forecasts from the exact fit without the inputs that are missing."""

from typing import Any

from onlinefc.arrays import Floats, Ints
from onlinefc.engine import factors
from onlinefc.engine.factors import LEFT, SQUARES, TINY, USED, D, column_of, held, own
from onlinefc.engine.jit import aside
from onlinefc.engine.lanes import WIDTH as W
from onlinefc.engine.lanes import any_nan, if_number, load, splat, store
from onlinefc.engine.sources import PRESENT, fetch


@aside
def fall_back(
    factor: Floats,
    reduced: Floats,
    scratch: Floats,
    p: int,
    values: Floats,
    source: Ints,
    t: int,
    forecast: Any,
) -> tuple[Any, Any]:
    """Fill the lanes that have no forecast. Also gives their growth in variance, and 0 for others.

    A regressor is removed by rotating its row of a copy of the factor into the rows below.
    """
    for slot in range(0, len(factor), W):
        store(reduced, slot, load(factor, slot))
    for gone in range(p):
        z = fetch(values, source, t, gone, PRESENT)
        if not any_nan(z):
            continue
        weight = if_number(z, 0.0, load(reduced, own(gone, D)))
        for j in range(gone + 1, p + 1):
            x = load(reduced, column_of(p, j) + gone * W)
            x = factors.rotate(reduced, column_of(p, j), scratch, gone + 1, j, x, x)[0]
            if j < p:
                weight = factors.guarded_pivot(reduced, scratch, j, x, weight)
            else:
                store(reduced, SQUARES * W, load(reduced, SQUARES * W) + weight * x * x)
    for j in range(p):
        z = fetch(values, source, t, j, PRESENT)
        z = factors.substitute(reduced, column_of(p, j), scratch, j, z)
        store(scratch, held(j, LEFT), if_number(z, factors.familiar(reduced, j, z), 0.0))
        store(scratch, held(j, USED), if_number(z, 1.0, 0.0))
    without = 0.0 - factors.substitute(reduced, column_of(p, p), scratch, p, splat(0.0))
    before, after = load(factor, SQUARES * W), load(reduced, SQUARES * W)
    growth = (after + TINY) / (before + 1e-4 * after + TINY)
    return if_number(forecast, forecast, without), if_number(forecast, 0.0, growth)
