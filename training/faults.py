"""What meters and their loggers do to a load."""

import numpy as np


def as_metered(w, load):
    rng, size = w.rng, np.abs(load).mean() or 1
    if w.chance(0.25):
        regime = w.regimes(w.between(30, 300))
        factors = np.exp(rng.standard_t(3, regime[-1] + 1).clip(-6, 6) * w.between(0.05, 0.35))
        load = load * np.roll(factors[regime][w.day], rng.integers(24 * w.per_hour))
    if w.chance(0.15):  # the building keeps summer time, and the logger does not
        load = np.where(w.season > 0, np.roll(load, -w.per_hour), load)
    if w.chance(0.12):  # read a little early or late, or now and then a row late
        late = w.between(0.01, 0.15) * rng.random(w.rows)
        late = load * w.pick([late, rng.random(w.rows) < w.between(0.001, 0.02)])
        load = load - late + np.roll(late, 1)
    if w.chance(0.06):  # the publisher filled the gaps
        is_gap = w.spells(w.between(300, 3000), w.between(3, 60), 0.5) & (w.time > 0)
        drawn = np.interp(w.time, w.time[~is_gap], load[~is_gap])
        load = np.where(is_gap, w.pick([drawn, np.roll(load, 168 * w.per_hour)]), load)
    if w.chance(0.25):
        unit = size * w.between(0.01, 1.5)
        counted = np.diff(np.floor(load.cumsum() / unit), prepend=0)
        load = unit * (counted if w.chance(0.7) else np.round(load / unit))
    if w.chance(0.06):
        stuck = w.spells(w.between(500, 3000), w.between(3, 60))
        load = load[np.maximum.accumulate(np.where(stuck, 0, np.arange(w.rows)))]
    if w.chance(0.12):
        load = np.where(w.spells(w.between(400, 4000), w.between(2, 100), 0.5), 0, load)
    return load


def with_gaps(w, values):
    missing = w.spells(w.between(200, 3000), w.between(1, 100), 0.5)
    missing |= w.rng.random(w.rows) < w.pick([0, 0.002, 0.02, 0.15], [50, 30, 15, 5])
    return np.where(missing, np.nan, values)
