"""What befalls any load now and then: odd days, new regimes, and plant that comes and goes."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d


def upset(w, load, odds=1.0):
    """The load after some of these, each with its usual chance times `odds`."""
    for change, chance in _CHANGES:
        if w.chance(chance * odds):
            changed = change(w, load)
            load = changed if load.min() < 0 else changed.clip(0)
    return load


def taking_turns(w, load, other):
    """Wholly or partly another load: for good, for a season, or for days at a time."""
    other = other * np.abs(load).mean() / (np.abs(other).mean() or 1) * w.between(0.5, 2)
    hours = w.between(100, 4000)
    turn = w.uneven_spells(hours, hours * w.between(0.1, 1)).astype(float)
    if w.chance(0.3):
        turn = w.lagged(turn, w.between(10, 300))
    return load + w.pick([1, 1, w.rng.random()]) * turn * (other - load)


def _envelope(w, load):
    """The standby and the peak of the days about each row."""
    rows = 72 * w.per_hour
    low = w.lagged(minimum_filter1d(load, rows), 24)
    return low, w.lagged(maximum_filter1d(load, rows), 24)


def _odd_spells(w, load):
    """Up to three kinds of them, each of which recurs more or less alike."""
    rng, (low, high) = w.rng, _envelope(w, load)
    for _ in range(rng.integers(1, 4)):
        hours = w.between(1, 80)
        during = w.uneven_spells(w.between(150, 3000) + 5 * hours, hours)
        spell = np.cumsum(np.diff(during, prepend=False) & during)
        size = np.exp(w.pick([0.1, 0.5, 0.9]) * rng.standard_normal(spell[-1] + 1))[spell]
        share = (rng.uniform(0.4, 1.3) * size).clip(0, 1)
        odd = w.pick(
            [
                load + share * (high - load) * rng.uniform(0.5, 1),  # left on
                load + share * (low - load),  # shut
                load * (1 - share * 0.97),  # cut off
                load + size * load.std() * w.between(0.3, 4) * w.pick([1, -0.4], [4, 1]),
                low + (load - low) * (1 + size * w.between(0.3, 4)),  # busy
                np.roll(load, rng.integers(-5, 6) * w.per_hour),
            ],
            [3, 3, 2, 4, 2, 1],
        )
        load = load + w.lagged(during * 1.0, w.pick([0.01, 0.01, 0.7, 2])) * (odd - load)
    return load


def _closures(w, load):
    """Whole days, unannounced."""
    low, _ = _envelope(w, load)
    is_shut = w.uneven_spells(w.between(400, 3000), w.between(20, 150))[12 * w.per_hour :]
    left = w.rng.uniform(0, 0.6) * np.exp(0.3 * w.daily(2))
    shut = low * w.rng.uniform(0.8, 1) + left * (load - low)
    return np.where(is_shut[:: 24 * w.per_hour][w.day], shut, load)


def _standing_loads(w, load):
    """Plant that is switched on and off at all intervals, from hours to months."""
    size = load.std() * w.between(0.05, 1)
    for _ in range(w.rng.integers(1, 5)):
        hours = w.between(5, 1500)
        is_on = w.uneven_spells(hours * w.between(0.5, 8), hours)
        load = load + size * w.between(0.3, 2) * is_on
    return load


def _changing_activity(w, load):
    """The use above the standby varies, from day to day and from week to week."""
    low, _ = _envelope(w, load)
    regime = w.regimes(w.between(5, 100))
    steps = w.rng.standard_t(4, regime[-1] + 1).clip(-4, 4)[regime][w.day]
    swing = w.between(0.03, 0.25) * w.daily(w.between(0.5, 8)) + w.between(0.03, 0.3) * steps
    return low + (load - low) * np.exp(swing)


def _changing_noise(w, load):
    """Calm times and restless ones."""
    noise = w.wander(w.between(0.3, 10)) * np.exp(w.between(0.4, 1.2) * w.wander(w.between(8, 800)))
    low, high = _envelope(w, load)
    return load + w.between(0.01, 0.12) * noise * w.pick([load - low, high - low, load])


def _spikes(w, load):
    rng = w.rng
    sizes = rng.lognormal(0, 0.8, w.rows) * np.where(rng.random(w.rows) < w.pick([0, 0.4]), -0.5, 1)
    is_hit = rng.random(w.rows) < w.between(3e-4, 1e-2)
    return load + is_hit * sizes * load.std() * w.between(0.7, 6)


def _warped(w, load):
    low, span = load.min(), np.ptp(load) or 1
    return low + span * ((load - low) / span) ** w.between(0.6, 1.7)


_CHANGES = (
    (_changing_activity, 0.3),
    (_warped, 0.1),
    (_closures, 0.2),
    (_standing_loads, 0.22),
    (_changing_noise, 0.2),
    (_odd_spells, 0.45),
    (_spikes, 0.15),
)
