"""Kinds of synthetic load. Each takes a `World` and gives a value for each of its rows.

Variety matters more than realism: the network must learn to read a meter, not to recall one.
"""

import numpy as np

from training.upsets import taking_turns, upset


def schedule(w):
    """From 0 to about 1: opening hours that differ by weekday, change, and are loosely kept."""
    rng, regime = w.rng, w.regimes(w.between(40, 900))
    moved = rng.normal(0, 1, (2, regime[-1] + 1))[:, regime]
    by_weekday = rng.normal(0, w.pick([0, 0.3, 1.5]), (2, 7))[:, w.weekday]
    loose = rng.standard_t(4, (2, w.days)) * w.pick([0, 0.1, 0.3, 0.8]) * [[0.6], [1.3]]
    first = rng.uniform(4, 10) if w.chance(0.85) else rng.uniform(10, 20)
    hours = np.array([[first], [first + rng.uniform(5, 16)]]) + moved + by_weekday + loose
    if w.chance(0.1):  # the plant starts sooner on a cold morning, or a warm one
        mornings = w.Ta[5 * w.per_hour :: 24 * w.per_hour]
        hours[0] += rng.normal(0, 0.8) * (mornings - mornings.mean()) / (mornings.std() or 1)
    if w.chance(0.3):
        hours = hours.round()
    hours = hours + w.off * w.pick([0, 1]) * np.array([[rng.uniform(0, 3)], [-rng.uniform(0, 4)]])
    size = (1 + rng.normal(0, w.pick([0.01, 0.05, 0.2]), 7))[w.weekday]
    size = size * np.where(w.off, w.pick([0, 0, 0.1, rng.random(), rng.random(), 1, 1.2]), 1)
    if w.chance(0.3):
        size = size * np.where(w.vacation, rng.uniform(0, 0.8), 1)
    if w.chance(0.25):
        size = np.where(rng.random(w.days) < w.between(0.01, 0.15), rng.random(w.days), size)
    shape = 1 + sum(rng.normal(0, 0.15) * w.bump(rng.uniform(6, 22), 2) for _ in range(3))
    return (w.window(*hours, w.pick([0, 0, 1.5, 3, 5])) * shape * size[w.day]).clip(0)


def habit(w, peaks=3):
    """A smooth positive shape of mean 1, which drifts and is later on days off."""
    rng, shape = w.rng, np.full(w.rows, w.between(0.05, 1))
    late, off = rng.uniform(0, 2.5), w.off[w.day]
    usual = [rng.normal(7.5, 1), rng.normal(19, 1.5), rng.normal(13, 2)] if w.chance(0.75) else []
    for i, hour in enumerate([*usual, *rng.uniform(0, 24, peaks)][:peaks]):
        hour = hour + late * off * (i == 0) + w.pick([0, 0.3, 1]) * w.wander(1500, 100)
        size = w.between(0.3, 2) * np.where(off, w.between(0.6, 1.6), 1)
        size = size * np.exp(w.between(0.02, 0.3) * w.wander(w.between(50, 1500)))
        shape += size * w.bump(hour, w.between(0.8, 4))
    return shape / shape.mean()


def timer(w):
    """A block at a set time: daily, on some weekdays, or every so many days."""
    rng, regime = w.rng, w.regimes(w.between(30, 900))
    period = w.pick([1, 7, 14, 2, 3, 28], [30, 45, 10, 7, 5, 3])
    on = rng.random(period) < w.pick([0, 0.3, 0.6])
    on[rng.integers(period)] = True
    on = on[np.arange(w.days) % period] & (rng.random(w.days) < w.pick([1, 1, 0.9, 0.6]))
    first = (rng.uniform(0, 24) + rng.normal(0, 2, regime[-1] + 1)[regime]) % 24
    first = first + rng.normal(0, w.pick([0, 0, 0.3, 1]), w.days)
    hours = w.between(0.5, 9) * np.exp(rng.normal(0, w.pick([0, 0.1, 0.4]), w.days))
    block = w.window(first, first + hours * on) * on[w.day]
    return block * (w.spells(900, 2000) if w.chance(0.3) else 1)


def demand(w, sign):
    """For heat (-1) or for cold (1), of mean size 1 in its season."""
    rng = w.rng
    felt = w.Ta + w.pick([0, 2, 5, 9]) * w.lagged(w.sun, 2) + w.between(0.1, 2) * w.wander(20, 2)
    quick = rng.random()
    air, walls = w.lagged(felt, w.between(0.1, 4)), w.lagged(felt, w.between(5, 60))
    felt = quick * air + (1 - quick) * walls
    start = np.quantile(sign * w.Ta, rng.uniform(0, 0.7)) - w.pick([0, 0, 4])
    soft = rng.uniform(0.3, 3)
    need = (soft * np.logaddexp(0, (sign * felt - start) / soft)) ** rng.uniform(0.9, 1.4)
    need = need / np.quantile(need, 0.8)
    if w.chance(0.15):  # in stages, as of compressors
        stage = w.between(0.15, 0.8)
        need = w.lagged(stage * np.ceil(need / stage - 0.2), 0.4) + rng.random() * need + 1e-6
    return need


def unsteady(w, values, most):
    """Times noise of several memories, of which the largest may have the size `most`."""
    rng = w.rng
    parts = [
        rng.standard_t(w.pick([3, 6, 30]), w.rows).clip(-8, 8) * 0.8,
        w.wander(w.between(1, 8), w.pick([0, 1])),
        w.wander(w.between(10, 100), w.pick([0, 3])),
        w.daily(w.between(0.3, 5)),
        w.wander(w.between(200, 3000), 20),
    ]
    return values * np.exp(sum(most * w.between(0.08, 1) * part for part in parts))


def building(w):
    rng, busy = w.rng, schedule(w)
    load = unsteady(w, w.between(0.1, 4), w.between(0.01, 0.12))
    load = load + unsteady(w, busy, w.between(0.03, 0.3))
    if w.chance(0.5):
        load += w.between(0.1, 1) * unsteady(w, schedule(w), 0.1)
    if w.chance(0.3):
        load += w.between(0.1, 1.5) * habit(w) * np.where(w.vacation, rng.uniform(0.4, 1), 1)[w.day]
    for sign, chance in ((1, 0.55), (-1, 0.3)):
        if w.chance(chance):
            idle = w.pick([0, rng.random(), 1])
            need = demand(w, sign) * (idle + (1 - idle) * busy.clip(0, 1))
            load += w.between(0.15, 2) * unsteady(w, need, 0.12)
    parts = (timer, 0.3), (machine, 0.3), (lights, 0.2), (bookings, 0.25), (timetable, 0.2)
    for part, chance in parts:
        if w.chance(chance):
            load += w.between(0.04, 0.7) * part(w)
    return load


def bookings(w):
    rate = w.between(0.05, 1.5) / 24 * w.bump(w.rng.uniform(9, 19), 3) * 3
    return w.events(rate, lambda n: w.rng.gamma(4, 1, n), lambda n: w.rng.gamma(4, 0.25, n))


def timetable(w):
    """Any shape over the week, as of a hall that is let, which is drawn anew now and then."""
    regime = w.regimes(w.between(40, 400))
    weeks = [w.curve(168, w.pick([14, 28, 60])) for _ in range(regime[-1] + 1)]
    use = np.array(weeks)[regime[w.day], np.arange(w.rows)].clip(0)
    return use * w.bump(w.rng.uniform(11, 19), w.between(3, 8)) * w.pick([1, w.occupancy])


def lodging(w):
    """Many beds, which fill and empty with the terms."""
    rng = w.rng
    present = 1 - rng.uniform(0.2, 0.95) * (1 - w.occupancy)
    present *= 1 - rng.uniform(0, 0.3) * w.lagged(np.roll(w.off[w.day] * 1.0, -8 * w.per_hour), 8)
    awake = np.roll(habit(w), rng.integers(4) * w.per_hour) + w.between(0.1, 1.5)
    load = unsteady(w, present * awake, w.between(0.02, 0.12))
    load += unsteady(w, w.between(0.3, 3), w.between(0.01, 0.06))
    for sign in (-1, 1):
        if w.chance(0.4):
            load += w.between(0.1, 1.5) * unsteady(w, demand(w, sign), 0.08)
    return load


def shapeless(w):
    """Of no kind: shapes over the day or the week, whose sizes wander at any pace."""
    rng = w.rng
    values = w.between(0.3, 5) * w.curve(24, rng.integers(1, 9))
    values = values * np.where(w.off, w.pick([1, rng.random()]), 1)[w.day]
    values += w.between(0.02, 0.8) * w.wander(w.between(0.3, 3))
    for _ in range(rng.integers(1, 6)):
        shape = w.pick([1, w.curve(24, rng.integers(1, 9)), w.curve(168, 20)], [35, 55, 10])
        values += w.between(0.1, 1.5) * shape * w.wander(w.between(4, 2000), w.pick([0, 3, 20]))
    values = values / values.std()
    return w.pick([20 + values, np.exp(0.5 * values), np.logaddexp(0, 3 * values)], [5, 3, 2])


def heating(w):
    """District heat, a boiler or a chiller."""
    rng, need = w.rng, demand(w, w.pick([-1, 1], [80, 20]))
    if w.chance(0.65):
        on = schedule(w).clip(0, 1) if w.chance(0.6) else (timer(w) + timer(w)).clip(0, 1)
        if w.chance(0.35):
            hours = rng.normal([5.5, 9, 16, 22], 1)
            on = w.window(*hours[:2]) + w.window(*hours[2:])
        boost = (on - w.lagged(on, w.between(0.7, 6))).clip(0) * w.between(0.2, 3)
        idle = w.pick([0, 0, rng.random(), rng.uniform(0.6, 1)])
        need = need * (idle + (1 - idle) * (on + boost))
    if w.chance(0.35):
        need = need * (
            w.lagged(need, 150) + 0.05 * w.wander(200) > rng.uniform(0.1, 0.5) * need.mean()
        )
    if w.chance(0.3):
        need = np.minimum(need, np.quantile(need, rng.uniform(0.85, 0.99)))
    load = unsteady(w, need, w.between(0.03, 0.4))
    if w.chance(0.15):
        load = load * w.spells(w.between(1, 8), w.between(2, 30))
    if w.chance(0.7):
        water = draws(w) if w.chance(0.6) else unsteady(w, habit(w), 0.15)
        load = load + w.between(0.03, 0.5) * water
    return load


def draws(w):
    """Short uses, as of taps, by one household or by hundreds. Of mean 1."""
    rate = w.between(0.3, 40) * unsteady(w, habit(w) ** w.rng.uniform(1, 2), 0.2)
    spread = w.rng.uniform(0.5, 1.3)
    load = w.events(rate, lambda n: np.full(n, 0.15), lambda n: w.rng.lognormal(0, spread, n))
    return load / load.mean()


def homes(w):
    rng, count = w.rng, w.pick([1, 1, 1, 1, 2, 5, 15, 50])
    present = np.ones(w.rows)
    if count < 3:
        present[w.spells(w.between(300, 3000), w.between(30, 200))] = 0.02
    awake = (
        habit(w) * present * np.exp(w.between(0.1, 0.6) / count**0.4 * w.wander(w.between(2, 12)))
    )
    awake = awake * np.exp(rng.normal(0, w.pick([0.03, 0.2]), 7))[w.weekday][w.day]
    load = count * unsteady(w, w.between(0.05, 0.5), 0.2 / count**0.4)
    for rate, hours, size in ((1.0, 1.2, 0.12), (0.25, 0.25, 1.8), (0.06, 1.2, 1.8)):
        load = load + w.between(0.5, 2) * w.events(
            count * rate * w.between(0.4, 2) * awake,
            lambda n, hours=hours: rng.gamma(2, hours / 2, n),
            lambda n, size=size: rng.gamma(4, size / 4, n),
        )
    for sign in (-1, 1):
        if w.chance(0.35):
            need = demand(w, sign) * (0.3 + 0.7 * present) * habit(w) ** rng.random()
            if count == 1 and w.chance(0.5):
                need = need * w.spells(w.between(2, 20), w.between(2, 10))
            load += count * w.between(0.2, 2) * unsteady(w, need, 0.5 / count**0.4)
    if w.chance(0.3):
        load += w.between(0.3, 3) * timer(w)
    if w.chance(0.15):
        load += w.between(2, 10) * car(w)
    return load


def car(w):
    """One car that is charged on some days, the likelier the longer it is since the last."""
    rng, share = w.rng, w.rng.uniform(0.12, 0.9)
    on = rng.random(w.days) < share
    if w.chance(0.5):
        on = np.diff(np.floor(rng.gamma(2, share / 2, w.days + 1).cumsum())) > 0
    first = w.pick([0.5, 8, 18, 19, 22, 23]) + rng.normal(0, w.pick([0, 0.5, 2]), w.days)
    hours = rng.gamma(5, w.between(1.5, 6) / 5, w.days)
    starts, ends = ((24 * np.arange(w.days) + x)[on] for x in (first, first + hours))
    edges = np.arange(w.rows + 1) / w.per_hour
    charged = np.zeros(w.rows)
    for start, end in zip(starts, ends, strict=True):
        rows = slice(max(int(start * w.per_hour), 0), max(int(end * w.per_hour) + 2, 0))
        charged[rows][:-1] += np.diff(edges[rows].clip(start, end))[: len(charged[rows]) - 1]
    return charged.clip(0, 1 / w.per_hour) * w.per_hour


def chargers(w):
    rng = w.rng
    if w.chance(0.2):
        return car(w) + w.pick([0, 0.005])
    arrivals = habit(w) ** 2
    if w.chance(0.6):
        arrivals = w.bump(rng.normal(8.5, 1), w.between(0.8, 3)) + rng.random() * w.bump(13, 2) / 2
        arrivals = (arrivals + w.between(0.003, 0.1)) * np.where(w.off, w.between(0.02, 1), 1)[
            w.day
        ]
    rate = w.between(1, 200) / 24 * unsteady(w, arrivals / arrivals.mean(), 0.25)
    hours, powers = w.between(0.6, 5), rng.choice([3.3, 6.6, 6.6, 11], 3)
    load = w.events(rate, lambda n: rng.gamma(3, hours / 3, n), lambda n: rng.choice(powers, n))
    return np.minimum(load, np.quantile(load, 0.98) + 7) if w.chance(0.3) else load


def solar(w):
    rng = w.rng
    facing = 1 + rng.uniform(-0.5, 0.5) * np.sin((w.hour - 12) * np.pi / 12)
    power = w.elevation.clip(0) ** rng.uniform(0.7, 1.4) * facing * w.clearness
    power = power * np.exp(w.between(0.05, 0.5) * (1.03 - w.clearness) * w.wander(0.5))
    power = power / np.quantile(power, 0.99)
    if w.chance(0.2):
        power = power * np.where(w.spells(2500, 70), rng.random() * 0.5, 1)
    return np.minimum(power, w.pick([0.8, 2, 2]))


def water(w):
    load = draws(w) if w.chance(0.5) else unsteady(w, habit(w, 4), w.between(0.015, 0.15))
    if w.chance(0.35):
        load = load * (schedule(w) + w.between(0.01, 0.3))
    if w.chance(0.4):
        load = load + w.between(0.1, 3) * demand(w, 1) * (timer(w) if w.chance(0.5) else habit(w))
    if w.chance(0.4):
        load = load + w.between(0.05, 1) * w.spells(w.between(200, 2000), w.between(10, 400))
    return load


def machine(w):
    """On and off: at random, or in a cycle that ignores the clock."""
    hours, regularity = w.between(1, 150), w.pick([0.6, 1, 3, 30, 400])
    on = w.spells(hours * w.between(0.2, 4), hours, regularity)
    return w.lagged(on.astype(float), w.between(0.1, 1)).round(3)


def industry(w):
    rng = w.rng
    shifts = schedule(w)
    if w.chance(0.4):
        shifts = np.roll((~w.off)[w.day], rng.integers(8) * w.per_hour) * (1 + 0.3 * shifts)
    if w.chance(0.2):
        shifts = 1 + 0.1 * shifts
    if w.chance(0.4):
        shifts = shifts * (1 - rng.random() * w.bump(rng.integers(11, 14), 0.5))
    lines = sum(w.between(0.2, 1) * machine(w) for _ in range(rng.integers(1, 5)))
    load = shifts * (w.pick([0, 0.3, 1, 3]) + lines) + w.pick([0, 0, 0.3]) * machine(w)
    if w.chance(0.5):
        load = load * np.where(w.spells(w.between(300, 3000), w.between(10, 250)), 0.05, 1)
    return unsteady(w, load, w.between(0.02, 0.35)) + unsteady(w, w.between(0.02, 1.5), 0.05)


def district(w):
    """The sum of very many users."""
    load = w.between(0.5, 3) + habit(w, 4) + w.between(0.1, 1.5) * w.lagged(schedule(w), 1.5)
    for sign in (-1, 1):
        if w.chance(0.7):
            load += w.between(0.15, 2) * demand(w, sign) * habit(w) ** (0.6 * w.rng.random())
    load += w.between(0.02, 0.4) * lights(w) * w.bump(19, 4) - w.pick([0, 0.2, 0.8]) * w.sun
    noise = (
        w.wander(w.between(3, 40), 1.5) + w.wander(400, 10) + w.between(0.05, 0.6) * w.wander(0.5)
    )
    return load * np.exp(w.between(0.005, 0.04) * noise)


def lights(w):
    return ((w.rng.uniform(-0.05, 0.1) - w.elevation * w.clearness**0.3) * 5 * w.per_hour).clip(
        0, 1
    )


def drifting(w):
    """With hardly a habit: a server room, a pump, a wind turbine."""
    values = w.wander(w.between(5, 500), w.pick([0, 1, 3])) + w.between(0.03, 1) * w.wander(1)
    values += w.between(0.02, 1) * habit(w)
    if w.chance(0.3):
        return (values + 1).clip(0, 3) ** 2
    regime = w.regimes(w.between(3, 100))
    steps = w.rng.normal(0, w.between(0.3, 5), regime[-1] + 1)[regime][w.day]
    return 40 + values + np.roll(steps, w.rng.integers(24 * w.per_hour))


def textbook(w):
    """All but determined by the weather and the clock, so that the experts are hard to beat."""
    rng, Ta = w.rng, w.lagged(w.Ta, w.pick([0.01, 0.01, 2, 10]))
    response = w.pick([-Ta, Ta, np.abs(Ta - np.median(Ta)), (np.quantile(Ta, 0.8) - Ta).clip(0)])
    load = response / response.std() + w.between(0.1, 1.5) * habit(w)
    load += w.pick([0, 0, 1]) * w.window(8, 17) * ~w.off[w.day]
    load += w.between(0.03, 0.5) * (rng.standard_normal(w.rows) + w.pick([0, 0, 1]) * w.wander(8))
    return load - load.min() + w.between(0.1, 10)


KINDS = {
    building: 24,
    lodging: 5,
    shapeless: 6,
    heating: 19,
    homes: 15,
    industry: 11,
    water: 8,
    chargers: 7,
    solar: 9,
    district: 7,
    textbook: 6,
    drifting: 3,
    lights: 1,
}


def any_load(w):
    kind = w.pick(list(KINDS), list(KINDS.values()))
    load = kind(w)
    if w.chance(0.18):
        load = taking_turns(w, load, kind(w))
    if w.chance(0.12):
        other = w.pick(list(KINDS), list(KINDS.values()))(w)
        load = load + other * w.between(0.2, 2) * load.std() / (other.std() or 1)
    if kind in (building, homes) and w.chance(0.15):
        load = behind_panels(w, load)
    return upset(w, load, {solar: 0.25, chargers: 0.4, textbook: 0.3}.get(kind, 1))


def behind_panels(w, load):
    net = load - solar(w) * load.mean() * w.between(0.4, 5)
    return net.clip(0) if w.chance(0.5) else net
