"""Fits the weights by which screening tells another unit from an unusual spell.

It is a logistic regression of the cues of factors put into meters, against those of the spells
that the same meters have by nature. Every other series of the corpus is left for `screening.py`.
"""

import itertools
from collections.abc import Callable, Iterator
from unittest import mock

import numpy as np
import screening
from scipy.optimize import minimize
from scipy.special import expit

from onlinefc.data import screened_readings
from onlinefc.data.screening import factors

FAULTS, CHANGES, INVENTED_METERS = 2500, 1200, 120
FACTORS = (3.6, 4, 4, 10, 10, 60, 100, 1000)
RIDGE = 0.01
MISS_COSTS = (1, 2, 1.5, 10)
"""By column of the weights. A daily model loses little by following a large change in use."""
Loads = list[np.ndarray]
Example = tuple[factors.Cues, int]
"""The cues of a spell, and its column of the weights."""


def cues_of(values: np.ndarray, day: int, odds: float = -1) -> list[Example]:
    """Of each spell that is weighed, if all are given these log odds."""
    with (
        mock.patch.object(factors, "log_odds", return_value=odds) as log_odds,
        mock.patch.object(factors, "_SURE_DAYS", np.inf),
    ):
        screened_readings(values, 86_400 // day)
    return [call.args for call in log_odds.call_args_list]


def natural(loads: Loads, day: int, rng: np.random.Generator) -> Iterator[Example]:
    """Each meter whole, and young from eight more starts."""
    for load in loads:
        values = screening.unrounded(load) if rng.random() < 0.5 else load
        yield from cues_of(values, day)
        yield from (x for x in cues_of(values, day, odds=1) if x[0].has_returned)
        for first in rng.integers(len(values) - 14 * day, size=8):
            yield from cues_of(values[first : first + 14 * day], day)


def in_another_unit(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return values * rng.choice(FACTORS) ** rng.choice([1.0, -1.0])


def in_no_other_unit(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What the corpus has too little of: dull days, a closure, a fade, a new load, or garbage."""
    level, noise = np.abs(values).mean(), rng.lognormal(0, rng.uniform(0.02, 0.15), len(values))
    if np.mean(values == 0) > 0.25:
        return values * rng.uniform(0.05, 0.4)
    kinds = [
        np.abs(values).min() * 10 ** -rng.random() * noise,
        values * 10 ** -(rng.uniform(1, 3) * np.linspace(0, 2, len(values)).clip(max=1)),
        level * 10 ** rng.uniform(2, 6) * rng.random(len(values)),
        values + level * 10 ** rng.uniform(0.5, 3) * noise,
    ]
    # Daily rows have no shape that a new load could spoil, so it is as well to follow one.
    return kinds[rng.integers(len(kinds) - (len(values) <= 2))]


def changed(
    change: Callable[..., np.ndarray], count: int, loads: Loads, day: int, rng: np.random.Generator
) -> Iterator[Example]:
    """Some keep their resolution, as a portal may round what it converts."""
    for _ in range(count):
        load, days = loads[rng.integers(len(loads))], rng.integers(4, 56)
        start, has_ended = days * day + rng.integers(day), rng.random() < 1 / 3
        stop = start + (day if has_ended else 2 * day)
        values = load[rng.integers(len(load) - (days + 3) * day) :][: start + 2 * day].copy()
        is_coarse = np.allclose(values, values.round(1)) and rng.random() < 0.3
        values[start:stop] = change(values[start:stop], rng)
        values = values.round(1) if is_coarse else screening.unrounded(values)
        before = len(cues_of(values[:start], day))
        yield from (x for x in cues_of(values, day)[before:] if x[0].has_ended == has_ended)


def examples(day: int) -> tuple[list[Example], list[Example]]:
    """Those of no other unit, and those of faults."""
    rng = np.random.default_rng(0)
    loads = [load for _, load in itertools.islice(screening.corpus(), 0, None, 2)]
    kinds = rng.choice(screening.INVENTED, INVENTED_METERS)
    frames = [screening.invented(kind, "1h", rng) for kind in kinds]
    loads += [frame["load"].to_numpy() for frame in frames]
    loads += [frame["Ta"].to_numpy() for frame in frames[:20]]  # near zero, it has no steady shape
    if day == 1:
        loads = [screening.daily(load) for load in loads]
    others = [*natural(loads, day, rng), *changed(in_no_other_unit, CHANGES, loads, day, rng)]
    faults = changed(in_another_unit, FAULTS, loads, day, rng)
    return others, [x for x in faults if not x[0].is_dull]  # dull days are far commoner


def weights_of(others: list[Example], faults: list[Example], kind: int) -> np.ndarray:
    """A fault that is missed costs more the larger its factor is, and less if it has ended."""
    cues = np.array([cues for cues, own in others + faults if own == kind], float)
    is_fault = np.arange(len(cues)) >= sum(own == kind for _, own in others)
    columns = factors.Cues(*cues.T)
    costs = (columns.size**2 / 8 + 0.3) * MISS_COSTS[kind] * np.where(columns.has_ended, 0.25, 0.5)
    costs[~is_fault] = 1

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = cues @ weights
        total = costs @ (np.logaddexp(0, odds) - is_fault * odds) + RIDGE * weights @ weights / 2
        return total, costs * (expit(odds) - is_fault) @ cues + RIDGE * weights

    return minimize(loss, np.zeros(cues.shape[1]), jac=True).x


if __name__ == "__main__":
    finer, daily = examples(24), examples(1)
    table = [weights_of(*found, kind) for kind, found in enumerate([finer, finer, daily, daily])]
    for name, row in zip(factors.Cues._fields, np.transpose(table).round(2).tolist(), strict=True):
        print(f"        {tuple(row)},  # {name}")
