"""Scenarios, groups, and what quantiles add to a fit."""

import itertools

import numpy as np
import pandas as pd
import yardstick
from harness import Case, best_seconds, main, one_yardstick

import onlinefc as ofc

SERIES, HISTORY, HOURS = 1000, 24 * 21, 40
MODEL = ofc.ForecastModel("y", {"day": "fs(tday/24, 4)", "AR": "AR([0])", "mu": "one()"}, 48)


def portfolio(count):
    times = pd.date_range("2025-01-01", periods=HISTORY + HOURS, freq="h", tz="UTC")
    loads = np.random.default_rng(0).normal(20, 1, (len(times), count))
    loads += 5 * np.sin(times.hour.to_numpy() * np.pi / 12)[:, None]
    names = np.tile([f"m{number}" for number in range(count)], len(times))
    return pd.DataFrame({"unique_id": names, "time": times.repeat(count), "y": loads.ravel()})


def running(model, count, is_grouped):
    """A fleet, and a job that gives it its next hour. Each series is in two groups, or none."""
    table = portfolio(count)
    tenths = {f"tenth {i}": [f"m{n}" for n in range(i, count, 10)] for i in range(10)}
    groups = tenths | {"all": "*"} if is_grouped else None
    fleet = ofc.Fleet(model, horizons=None if model else 48, groups=groups, n_jobs=1)
    fleet.update(table[: HISTORY * count])
    fleet.predict([80, 95])
    starts = itertools.count(HISTORY * count, count)

    def hour():
        start = next(starts)
        fleet.update(table[start : start + count])
        fleet.predict([80, 95])

    return fleet, hour


def cases():
    data = ofc.ForecastData(yardstick.workload(5000, 50))
    model = ofc.ForecastModel("y", yardstick.INPUTS, 50, forgetting=0.99)
    model.fit(data).summary()
    bare = best_seconds(lambda: model.fit(data)) / one_yardstick()
    yield Case("bare fit: 5,000 rows, 50 horizons", lambda: model.fit(data))
    yield Case("fit and quantile", lambda: model.fit(data).quantile(0.9), 3 * bare)
    yield Case("fit and summary", lambda: model.fit(data).summary(), 5 * bare)

    building = ofc.simulate_building(days=90)
    one = ofc.auto(building, "heatload", 48).fit(building).forecaster
    yield Case("100 scenarios of 48 hours, auto", lambda: one.scenarios(100), 1 / 100)
    yield Case("10,000 scenarios", lambda: one.scenarios(10_000))
    yield Case("probability", lambda: one.probability(above=60, start="tomorrow"))
    yield Case("predict with a shift", lambda: one.predict(80, shift={"Ta": -3}))

    for label, model, count in (("a plain model", MODEL, SERIES), ("auto", None, SERIES // 10)):
        calls = count / SERIES
        _, plain = running(model, count, is_grouped=False)
        fleet, grouped = running(model, count, is_grouped=True)
        most = 1.2 * best_seconds(plain) / calls / one_yardstick()
        yield Case(f"an hour of 1,000 series with 11 groups, {label}", grouped, most, calls, False)
        yield Case(f"100 scenarios of 1,000 series, {label}", fleet.scenarios, 4, calls, False)


if __name__ == "__main__":
    main(cases)
