"""`auto`, and the fits and updates of its model."""

import itertools
import os
import subprocess
import sys
import tempfile

import pandas as pd
from harness import SHARED, Case, main

import onlinefc as ofc


def meter():
    path = SHARED / "data" / "meters" / "office_phoenix_elec.csv"
    return pd.read_csv(path, index_col="time", parse_dates=True)


def data_of(frame):
    return ofc.ForecastData(frame, known_ahead=["Ta"])


def choose_and_fit(name, data, output, horizons, history=None, target=None):
    def job():
        return ofc.auto(history or data, output, horizons).fit(data).quantile(0.9)

    return Case(f"auto, fit and quantiles: {name}", job, target)


def hourly(name, forecaster, rows, target=None):
    calls, rows = 24, iter(rows)

    def job():
        for row in itertools.islice(rows, calls):
            forecaster.update(row)
            forecaster.predict(level=[80, 95])

    return Case(f"auto, update and predict: {name}", job, target, calls)


def first_forecast(name, model, target=None):
    """In a new process with an empty cache, so importing and compiling count."""
    script = (
        "import onlinefc as ofc; data = ofc.simulate_building(days=90); "
        f"{model}.fit(data).forecaster.predict(level=80)"
    )

    def job():
        with tempfile.TemporaryDirectory() as cache:
            settings = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", script], env=settings, check=True)

    return Case(f"first forecast: {name}", job, target, memory=False)


def cases():
    yield first_forecast("auto", "ofc.auto(data, 'heatload', 48)", 25)
    inputs = {"Ta": "lp(Ta, a1=0.9)", "day": "fs(tday/24, nharmonics=4)", "mu": "one()"}
    yield first_forecast("a plain model", f"ofc.ForecastModel('heatload', {inputs}, 48)")

    year = meter()
    start = data_of(year[:2016])
    yield choose_and_fit("2,016 rows, then a year", data_of(year), "load", 24, start, 5)
    yield choose_and_fit("two weeks", data_of(year[:336]), "load", 24)
    decade = pd.concat([year] * 10)
    decade.index = pd.date_range("2010", periods=len(decade), freq="h")
    yield choose_and_fit("ten years", data_of(decade), "load", 24)
    fine = year[:2184].resample("15min").interpolate()
    yield choose_and_fit("13 weeks of quarter hours, 96 horizons", data_of(fine), "load", 96)
    wide = pd.read_csv(SHARED / "data" / "building_1298.csv")
    wide = ofc.ForecastData(wide, time="datetime", known_ahead=list(wide.columns[5:]))
    yield choose_and_fit("a year with ten other columns", wide, "m1", 24)

    # Each update holds the newest reading, and the temperature for the next day.
    forecaster = ofc.auto(start, "load", 24).fit(start).forecaster
    sent = [year[i : i + 25].copy() for i in range(2016, 2016 + 24 * 34)]
    for rows in sent:
        rows.iloc[1:, 0] = float("nan")
    yield hourly("24 horizons, known temperatures", forecaster, sent, 1 / 30)
    yield Case("auto, save and load", lambda: ofc.Forecaster.from_bytes(forecaster.to_bytes()))

    house = ofc.simulate_building(days=125).to_frame()
    history = house[:2160]
    live = ofc.auto(history, "heatload", 48).fit(history).forecaster
    rows = [house.iloc[[i]] for i in range(len(history), len(house))]
    yield hourly("48 horizons, weather forecasts", live, rows, 1 / 30)


if __name__ == "__main__":
    main(cases)
