"""Forecasts from the exact fit without the inputs that are missing."""

from typing import Any

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import aside
from onlinefc.engine.lanes import SPACING as S
from onlinefc.engine.lanes import any_nan, if_number, load, splat, store
from onlinefc.engine.rls import factors
from onlinefc.engine.rls.factors import LEFT, SQUARES, TINY, USED, column_of, held
from onlinefc.engine.rls.regressors import PRESENT, fetch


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

    `reduced` gets a copy of the factor without the missing regressors.
    """
    for slot in range(0, len(factor), S):
        store(reduced, slot, load(factor, slot))
    for gone in range(p):
        z = fetch(values, source, t, gone, PRESENT)
        if any_nan(z):
            factors.remove(reduced, scratch, p, gone, if_number(z, 0.0, 1.0))
    for j in range(p):
        z = fetch(values, source, t, j, PRESENT)
        z = factors.substitute(reduced, column_of(p, j), scratch, j, z)
        store(scratch, held(j, LEFT), if_number(z, factors.familiar(reduced, j, z), 0.0))
        store(scratch, held(j, USED), if_number(z, 1.0, 0.0))
    without = 0.0 - factors.substitute(reduced, column_of(p, p), scratch, p, splat(0.0))
    before, after = load(factor, SQUARES * S), load(reduced, SQUARES * S)
    growth = (after + TINY) / (before + 1e-4 * after + TINY)
    return if_number(forecast, forecast, without), if_number(forecast, 0.0, growth)
