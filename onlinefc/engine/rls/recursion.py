"""Recursive least squares by square-root-free Givens rotations, for many lanes at once.

A lane is one regression: a horizon with a forgetting factor.
"""

from typing import Any

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import aside, compiled, inlined
from onlinefc.engine.lanes import SPACING as S
from onlinefc.engine.lanes import WIDTH as W
from onlinefc.engine.lanes import (
    any_above,
    any_nan,
    any_reach,
    if_above,
    if_number,
    lanewise,
    larger,
    load,
    magnitude,
    splat,
    store,
)
from onlinefc.engine.rls import factors
from onlinefc.engine.rls.explaining import explain
from onlinefc.engine.rls.factors import COUNT, FADE, LEFT, QUIET, SCALE, SQUARES, STEP, held, own
from onlinefc.engine.rls.fallback import fall_back
from onlinefc.engine.rls.regressors import PAST, PRESENT, fetch, locate

_MAINTENANCE_ROWS = 11  # shares no factor with the rows of a day or a week
_SHORT_MEMORY = 0.98  # with a lower forgetting factor, maintenance is due at every row
_LEAST_WIDENING = 1.1
_SCALE_RATE = 0.005


@compiled
def run(
    values: Floats,
    places: Ints,
    strides: Ints,
    needed: int,
    readings: Floats,
    start: int,
    leads: Ints,
    forgetting: Floats,
    robust: float | None,
    state: Floats,
    mean: Floats,
    widening: Any,
    trace: Floats | None,
) -> None:
    """Learn from each row and forecast from it, updating `state` in place.

    Regressor j of a lane at row t is `values[places[j, lane] + t * strides[j]]`, and
    `readings[t]` belongs to the regressors of row `t - leads[lane]`. `start` rows came before.
    Regressors after the first `needed` serve only when another is missing. Then the zeroed
    `widening` (rows, lanes) gets the factor by which the error is expected to grow. `trace`
    (2, rows, lanes, regressors) gets the coefficients and the terms of each forecast.
    `robust` is the error past which a row gets a Huber weight, in mean absolute errors.
    """
    p, lanes = places.shape
    slots = len(state)
    factor, reduced = np.empty(slots * S), np.empty(slots * S)
    scratch = np.empty(held(p + 1, 0))
    group = np.empty(W, np.int64)
    keeps, first_rows, forecasts, growths = np.empty(W), np.empty(W), np.empty(W), np.empty(W)
    for first in range(0, lanes, W):
        width, reach = min(W, lanes - first), 0
        for i in range(W):
            lane = group[i] = first + min(i, width - 1)  # spare lanes repeat the last one
            keeps[i], first_rows[i] = forgetting[lane], leads[lane] - start
            reach = max(reach, leads[lane])
            for slot in range(slots):
                factor[slot * S + i] = state[slot, lane]
        source = locate(places, strides, leads, group)

        # What is learnt was forecast from earlier, so only a failed forecast foretells a gap.
        complete_from = reach
        for t in range(len(readings)):
            total = splat(readings[t])
            for j in range(p if t < complete_from else 0):
                total = total + fetch(values, source, t, j, PAST)
            weight = if_number(total, if_above(load(first_rows, 0), float(t), 0.0, 1.0), 0.0)
            count = load(factor, COUNT * S) + weight
            store(factor, COUNT * S, count)
            keep = load(keeps, 0)
            fade = load(factor, FADE * S) * if_above(weight, 0.0, keep, 1.0)
            due_below = 2.0 if (start + t) % _MAINTENANCE_ROWS == 0 else _SHORT_MEMORY
            if any_above(due_below, keep):
                due = if_above(due_below, keep, 1.0, 0.0)
                discount, fade = if_above(due, 0.0, fade, 1.0), if_above(due, 0.0, 1.0, fade)
                _maintain(factor, scratch, p, values, source, t, discount, due)
            store(factor, FADE * S, fade)

            row = values, source, t, readings[t]
            if robust is not None:  # compiled away for a plain fit
                error = _error(factor, scratch, p, row)
                weight = _huber_weight(factor, 2.0 * p, error, robust, weight)
            forecast = _sweep(factor, scratch, p, needed, row, weight / fade, any_nan(total))
            degraded = False
            if any_nan(forecast):
                complete_from = t + reach + 1
                degraded = any_above(count, needed - 0.5)
            if degraded:
                forecast, growth = fall_back(
                    factor, reduced, scratch, p, values, source, t, forecast
                )
                store(growths, 0, if_above(count, needed - 0.5, growth, 0.0))
                for i in range(width):
                    if growths[i] > 0:
                        widening[t, first + i] = max(_LEAST_WIDENING, np.sqrt(growths[i]))
            forecast = if_above(count, needed - 0.5, forecast, np.nan)
            if width == W:
                store(mean, t * lanes + first, forecast)
            else:
                store(forecasts, 0, forecast)
                for i in range(width):
                    mean[t, first + i] = forecasts[i]
            if trace is not None:
                for i in range(width):
                    if factor[COUNT * S + i] >= needed:
                        fell_back = degraded and growths[i] > 0
                        out = trace[:, t, first + i]
                        explain(factor, reduced, scratch, needed, fell_back, i, out)

        for slot in range(slots):
            for i in range(width):
                state[slot, first + i] = factor[slot * S + i]


@inlined
def _maintain(
    factor: Floats,
    scratch: Floats,
    p: int,
    values: Floats,
    source: Ints,
    t: int,
    discount: Any,
    due: Any,
) -> None:
    """Discount the past, and unlearn noise. A lane that is not due has 0 and a discount of 1."""
    store(factor, SQUARES * S, discount * load(factor, SQUARES * S))
    any_faint = False
    for j in range(p):
        x = if_above(due, 0.0, fetch(values, source, t, j, PAST), np.nan)
        any_faint |= factors.forget(factor, j, x, discount, due)
    for j in range(p if any_faint else 0):
        noise = if_above(due, 0.0, factors.is_noise(factor, j), 0.0)
        if any_above(noise, 0.0):
            factors.remove(factor, scratch, p, j, noise)


@inlined
def _sweep(
    factor: Floats, scratch: Floats, p: int, needed: int, row: Any, weight: Any, has_gap: bool
) -> Any:
    """Learn one row and forecast from another, column by column. Gives the forecast."""
    j, column = 0, factors.column_of(p, 0)
    x, z = _regressor(row, 0)
    # On most rows no guard can act. Leaving them out until one might saves a third of the time.
    unguarded = 0
    while not has_gap and j == unguarded < needed - 1 and not _is_loud(factor, j, x, z):
        weight = factors.pivot(factor, scratch, j, x, z, weight)
        j, column = j + 1, column + j * S
        (left, step), (x, z) = _regressor(row, j), _entries(row, p, j + 1)
        for i in range(j):
            left, step, x, z = factors.turn_pair(factor, column, scratch, j, i, left, step, x, z)
        column, unguarded = column + j * S, j
        if _is_loud(factor, j, left, step):
            weight = _guarded_pivot(factor, scratch, j, row, left, step, weight, j < needed)
            x, z = factors.rotate(factor, column, scratch, j, j + 1, x, z)
        else:
            weight, x, z = factors.pivot_and_turn(
                factor, column, scratch, j, left, step, weight, x, z
            )
            unguarded += 1
        j += 1
    while j < p:
        weight = _guarded_pivot(factor, scratch, j, row, x, z, weight, j < needed)
        j, column = j + 1, column + j * S
        x, z = _entries(row, p, j)
        x = if_number(x, x, 0.0)
        x, z = factors.rotate_slightly(factor, column, scratch, unguarded, x, z)
        x, z = factors.rotate(factor, column, scratch, unguarded, j, x, z)
    store(factor, SQUARES * S, load(factor, SQUARES * S) + weight * x * x)
    return 0.0 - z


@lanewise
def _is_loud(factor: Floats, j: int, x: Any, z: Any) -> bool:
    """Whether a guard might act on what is left of two rows."""
    size = magnitude(x) + magnitude(z)
    return any_reach(size * size, load(factor, own(j, QUIET)))


@inlined
def _guarded_pivot(
    factor: Floats, scratch: Floats, j: int, row: Any, x: Any, z: Any, weight: Any, is_used: bool
) -> Any:
    """Regressor j's rotation and step, from what is left of both rows."""
    factors.note_size(factor, j, _regressor(row, j)[0])
    weight = factors.guarded_pivot(factor, scratch, j, x, weight)
    store(scratch, held(j, STEP), factors.familiar(factor, j, z) if is_used else splat(0.0))
    return weight


@inlined
def _entries(row: Any, p: int, j: int) -> tuple[Any, Any]:
    """Column j of the row to learn, and of the row to forecast from."""
    return _regressor(row, j) if j < p else (splat(row[3]), splat(0.0))


@inlined
def _regressor(row: Any, j: int) -> tuple[Any, Any]:
    values, source, t, _ = row
    return fetch(values, source, t, j, PAST), fetch(values, source, t, j, PRESENT)


@aside
def _error(factor: Floats, scratch: Floats, p: int, row: Any) -> Any:
    """The error of a row before it is learnt from."""
    for j in range(p + 1):
        x, column = _entries(row, p, j)[0], factors.column_of(p, j)
        store(scratch, held(j, LEFT), factors.substitute(factor, column, scratch, j, x))
    return load(scratch, held(p, LEFT))


@lanewise
def _huber_weight(factor: Floats, least: float, error: Any, robust: float, weight: Any) -> Any:
    # The errors of the `least` first rows, while the fit is barely determined, show no scale.
    settled = load(factor, COUNT * S) - least
    size, old, counted = magnitude(error), load(factor, SCALE * S), weight * settled
    scale = if_above(counted, 0.0, old + larger(1.0 / settled, _SCALE_RATE) * (size - old), old)
    store(factor, SCALE * S, scale)
    huber = if_above(size, robust * scale, robust * scale / size, 1.0)
    return if_above(counted, 0.0, huber, weight)
