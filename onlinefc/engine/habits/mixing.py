"""Weighs experts' forecasts by their recent squared errors."""

import numpy as np

from onlinefc.arrays import Floats, Ints
from onlinefc.engine.jit import compiled, inlined

_SHARPNESS = 15.0
_ROWS_FOR_HALF_SHARPNESS = 100.0
_ERRORS_FROM_MEDIAN = 3.0
_LEAST_FOR_MEDIAN = 3

# The state of an anchor: then comes the mean squared error of each expert.
_COUNT, _WEIGHT, _LOSSES = 0, 1, 2


def new_state(experts: int, anchors: int, longest_lead: int) -> tuple[Floats, Floats]:
    """The losses, and the forecasts that wait for a reading; the last of these is the mixture."""
    waiting = np.full((longest_lead + 1, anchors, experts + 1), np.nan)
    return np.zeros((anchors, _LOSSES + experts)), waiting


@compiled
def mix(
    forecasts: Floats,
    readings: Floats,
    start: int,
    leads: Ints,
    anchors: Ints,
    nearest: Ints,
    forgetting: float,
    state: Floats,
    waiting: Floats,
    mean: Floats,
    weights: Floats,
) -> None:
    """Score the experts on each reading, and then mix that row's forecasts.

    `forecasts` (experts, rows, lanes) is clipped in place, and `weights` is of the same shape.
    Only the lanes in `anchors` are scored, and have a state. `nearest` is the position among them
    of the one whose scores each lane uses. Where no expert has a forecast, an anchor keeps the one
    before.
    """
    experts, ring = len(forecasts), len(waiting)
    ordered, losses = np.empty(experts), np.empty(experts)
    for t in range(len(readings)):
        place = (start + t) % ring
        for own in range(len(anchors)):
            then = place - leads[anchors[own]]
            mixed = readings[t] - waiting[then, own, experts]
            if mixed == mixed:
                state[own, _COUNT] += 1
                state[own, _WEIGHT] = forgetting * state[own, _WEIGHT] + 1
                rate = 1 / state[own, _WEIGHT]
                for j in range(experts):
                    error = readings[t] - waiting[then, own, j]
                    # An expert that had no forecast neither gains nor loses on the mixture.
                    loss = error * error if error == error else mixed * mixed
                    state[own, _LOSSES + j] += rate * (loss - state[own, _LOSSES + j])

        for lane in range(len(leads)):
            own, present = nearest[lane], 0
            for j in range(experts):
                if forecasts[j, t, lane] == forecasts[j, t, lane]:
                    _insert(ordered, present, forecasts[j, t, lane])
                    _insert(losses, present, state[own, _LOSSES + j])
                    present += 1
            low, high, best = -np.inf, np.inf, losses[0]
            if present >= _LEAST_FOR_MEDIAN:
                # One wild expert would otherwise spoil the mixture before its loss could show.
                median = (ordered[(present - 1) // 2] + ordered[present // 2]) / 2
                reach = _ERRORS_FROM_MEDIAN * np.sqrt(losses[(present - 1) // 2])
                low, high = median - reach, median + reach

            count = state[own, _COUNT]
            sharpness = _SHARPNESS * count / (count + _ROWS_FOR_HALF_SHARPNESS)
            total = weighted = 0.0
            for j in range(experts):
                value, loss, weight = forecasts[j, t, lane], state[own, _LOSSES + j], 0.0
                if value == value:
                    value = min(max(value, low), high)
                    weight = np.exp(sharpness * (1 - loss / best)) if loss > best else 1.0
                    total, weighted = total + weight, weighted + weight * value
                forecasts[j, t, lane], weights[j, t, lane] = value, weight
            mean[t, lane] = weighted / total if present else waiting[place - 1, own, experts]
            for j in range(experts):
                weights[j, t, lane] /= total if present else 1.0

        for own in range(len(anchors)):
            for j in range(experts):
                waiting[place, own, j] = forecasts[j, t, anchors[own]]
            waiting[place, own, experts] = mean[t, anchors[own]]


@inlined
def _insert(ordered: Floats, count: int, value: float) -> None:
    while count > 0 and ordered[count - 1] > value:
        ordered[count] = ordered[count - 1]
        count -= 1
    ordered[count] = value
