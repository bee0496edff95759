"""Fits the weights by which screening tells another unit from an unusual spell.

It is a logistic regression of the cues of factors put into meters, against those of the spells
that the same meters have by nature. Every other series of the corpus is left for the counts of
`screening.py --corpus`.
"""

import itertools
from collections.abc import Iterator
from unittest import mock

import numpy as np
import screening
from scipy.optimize import minimize
from scipy.special import expit

from onlinefc.data import screened_readings
from onlinefc.data.screening import factors

FAULTS = 4000
FACTORS = (3.6, 4, 10, 10, 60, 100, 1000)


def cues_of(values: np.ndarray, day: int) -> list[factors.Cues]:
    """Of each spell that is weighed, if none is taken for another unit."""
    with mock.patch.object(factors, "is_likely", return_value=False) as is_likely:
        screened_readings(values, 86_400 // day)
    return [call.args[0] for call in is_likely.call_args_list]


def daily(load: np.ndarray) -> np.ndarray:
    return load[: len(load) // 24 * 24].reshape(-1, 24).sum(axis=1)


def faults(loads: list[np.ndarray], rng: np.random.Generator) -> Iterator[factors.Cues]:
    for _ in range(FAULTS):
        load = loads[rng.integers(len(loads))]
        if rng.random() < 0.2:
            load = screening.invented(rng.choice(screening.INVENTED), "1h", rng)["load"].to_numpy()
        days, day = rng.choice([4, 7, 14, 20, 30, 45, 55]), rng.choice([24, 24, 24, 1])
        first = rng.integers(len(load) - 24 * (days + 3))
        values = load[first:].copy() if day == 24 else daily(load[first:])
        start, has_ended = days * day + rng.integers(day), rng.random() < 1 / 3
        stop = start + (day if has_ended else 2 * day)
        values = values[: stop + (day if has_ended else 0)]
        natural = len(cues_of(values[:start], day))
        values[start:stop] *= rng.choice(FACTORS) ** rng.choice([1.0, -1.0])
        yield from [x for x in cues_of(values, day)[natural:] if x.has_ended == has_ended][:1]


def examples() -> tuple[np.ndarray, np.ndarray]:
    """The cues, and whether each row of them is that of a fault."""
    loads = [load for _, load in itertools.islice(screening.corpus(), 0, None, 2)]
    natural = [x for load in loads for x in cues_of(load, 24) + cues_of(daily(load), 1)]
    made = list(faults(loads, np.random.default_rng(0)))
    return np.array(natural + made, float), np.arange(len(natural) + len(made)) >= len(natural)


def weights_of(cues: np.ndarray, is_fault: np.ndarray) -> np.ndarray:
    """A fault that is missed costs more the larger its factor is, and less if it has ended."""
    columns = factors.Cues(*cues.T)
    costs = np.where(is_fault, (columns.size / 8 + 0.3) * np.where(columns.has_ended, 0.4, 0.8), 1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = cues @ weights
        slopes = costs * (expit(odds) - is_fault)
        return costs @ (np.logaddexp(0, odds) - is_fault * odds), slopes @ cues

    return minimize(loss, np.zeros(cues.shape[1]), jac=True).x


if __name__ == "__main__":
    print(factors.Cues(*weights_of(*examples()).round(2).tolist()))
