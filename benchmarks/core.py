"""Fitting, updating, saving and the results of a fit."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yardstick
from harness import Case, main

import onlinefc as ofc

SPLINES = {
    "Ta": "bspline(lp(Ta, a1=0.9), df=5)",
    "I": "bspline(tday, df=5, intercept=TRUE) %**% lp(I, a1=0.7)",
    "mu_tday": "fs(tday/24, nharmonics=4)",
    "AR": "AR([0])",
    "mu": "one()",
}


def model_of(horizons, inputs=yardstick.INPUTS):
    return ofc.ForecastModel("y", inputs, horizons, forgetting=0.99)


def fitting(name, frame, model, target=None, **options):
    def job():
        fit = model.fit(ofc.ForecastData(frame, **options))
        return fit.forecasts, fit.score

    return Case(f"fit: {name}", job, target)


def hourly(name, history, horizons, target=None, late=0):
    """Each call brings rows that the forecaster has not seen, with readings `late` rows behind."""
    calls = 48
    frame = yardstick.workload(history + 34 * calls, horizons)
    sent = frame.assign(y=frame["y"].shift(late)) if late else frame
    known = frame.iloc[:history].copy()
    known.iloc[history - late :, 0] = np.nan
    forecaster = model_of(horizons).fit(known).forecaster
    rows = iter(
        [
            pd.concat([frame.iloc[[i - late], :1], sent.iloc[[i], 1:]]).copy()
            if late
            else frame.iloc[[i]]
            for i in range(history, len(frame))
        ]
    )

    def job():
        for row in itertools.islice(rows, calls):
            forecaster.update(row)
            forecaster.predict(level=[80, 95])

    return Case(f"update and predict: {name}", job, target, calls)


def weather_runs(frame, every=6, reach=48):
    issued = frame.index[::every].repeat(reach)
    leads = np.tile(np.arange(1, reach + 1), len(issued) // reach)
    values = np.random.default_rng(0).normal(size=len(issued))
    return pd.DataFrame(
        {"issued": issued, "valid": issued + pd.to_timedelta(leads, unit="h"), "W": values}
    )


def results(size, frame, horizons):
    model = model_of(horizons)
    shuffled = frame.sample(frac=0.95, random_state=0).tz_localize(None)
    runs, data = weather_runs(frame), ofc.ForecastData(frame)
    with_runs = data.with_forecasts(runs)
    forecaster = model.fit(data).forecaster
    jobs = {
        "ForecastData, shuffled with gaps": lambda: ofc.ForecastData(shuffled),
        "ForecastData, resampled": lambda: ofc.ForecastData(frame, step="3h", sums=["y"]),
        "with_forecasts": lambda: data.with_forecasts(runs),
        "fit on weather runs": lambda: model_of(horizons, {"W": "W", "mu": "one()"}).fit(with_runs),
        "transform": lambda: model.transform(data, 1),
        "fit and summary": lambda: model.fit(data).summary(),
        "fit and quantile": lambda: model.fit(data).quantile(0.9),
        "fit and to_long": lambda: model.fit(data).to_long(),
        "fit and contributions": lambda: model.fit(data).contributions(1),
        "fit and forecaster": lambda: model.fit(data).forecaster,
        "predict_total": lambda: forecaster.predict_total(level=[80]),
        "health": forecaster.health,
    }
    for name, job in jobs.items():
        yield Case(f"{name}: {size}", job)


def cases():
    year = yardstick.workload()
    yield fitting("standard", year, model_of(36), 1 / 40)
    yield fitting("1,152 rows, 1 horizon", yardstick.workload(1152, 1), model_of(1), 1 / 60)
    splines = model_of(21, SPLINES)
    yield fitting("6,000 rows, 21 horizons, splines", yardstick.workload(6000, 21), splines, 1 / 8)
    quarters = yardstick.workload(35_040, 96)
    quarters.index = pd.date_range("2021-01-01", periods=len(quarters), freq="15min", tz="UTC")
    yield fitting("a year of quarter hours, 96 horizons", quarters, model_of(96))
    del quarters
    yield fitting("87,600 rows", yardstick.workload(87_600), model_of(36))
    gaps = year.mask(np.random.default_rng(0).random(year.shape) < 0.1)
    yield fitting("a tenth of the cells missing", gaps, model_of(36), tz="Europe/Copenhagen")

    yield hourly("standard", 8760, 36, 1 / 150)
    yield hourly("after 87,600 rows", 87_600, 36, 1 / 150)
    yield hourly("readings 48 rows late", 8760, 36, late=48)

    forecaster = model_of(36).fit(year).forecaster
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "standard.ofc"
        forecaster.save(path)
        yield Case(
            f"save: {path.stat().st_size / 1e6:.2f} MB", lambda: forecaster.save(path), 1 / 50
        )
        yield Case("load", lambda: ofc.load(path), 1 / 50)

    yield from results("500 rows, 5 horizons", yardstick.workload(500, 5), 5)
    yield from results("5,000 rows, 50 horizons", yardstick.workload(5000, 50), 50)
    yield from results("50,000 rows, 50 horizons", yardstick.workload(50_000, 50), 50)


if __name__ == "__main__":
    main(cases)
