import numpy as np
import pandas as pd
import pytest
from oracles import building
from scipy.signal import lfilter

import onlinefc as ofc

INPUTS = {"Ta": "Ta", "day": "fs(tday/24, 1)", "mu": "one()"}


def fit_of(frame, horizons=(1, 12), **options):
    model = ofc.ForecastModel("y", INPUTS, horizons, **options)
    return model.fit(ofc.ForecastData(frame, known_ahead=["Ta"]))


@pytest.mark.parametrize("step", ["h", "15min"])
def test_noisy_days_and_quiet_nights_are_each_covered(step):
    frame = building(8760 if step == "h" else 24_000, freq=step)
    is_day = (frame.index.hour >= 8) & (frame.index.hour < 18)
    noise = np.random.default_rng(1).standard_t(4, len(frame)) * np.where(is_day, 2, 0.2)
    table = fit_of(frame.assign(y=10 + noise)).to_long([80, 95]).dropna()[2000:]
    for level in (80, 95):
        covered = table["reading"].between(table[f"lo-{level}"], table[f"hi-{level}"])
        by_day = covered.groupby(table["target"].dt.hour.between(8, 17)).mean()
        np.testing.assert_allclose(by_day, level / 100, atol=0.04)


def test_quantiles_never_cross_and_respect_the_range():
    fit = fit_of(building(1500), output_range=(9, None))
    quantiles = np.array(
        [fit.quantile(q)[100:] for q in (0.001, 0.02, 0.3, 0.5, 0.51, 0.97, 0.999)]
    )
    assert (np.diff(quantiles, axis=0) >= 0).all()
    assert quantiles.min() == 9


def test_quantiles_use_nothing_from_the_future():
    frame = building(800)
    changed = frame.assign(y=frame["y"] + 5 * (np.arange(800) >= 600))
    pd.testing.assert_frame_equal(*(fit_of(f).quantile(0.9)[:600] for f in (frame, changed)))


def test_a_degraded_forecast_is_wider_and_still_covers():
    frame = building(6000)
    frame.loc[np.random.default_rng(0).random(6000) < 0.1, "Ta"] = np.nan
    table = fit_of(frame).to_long(80).dropna()[2000:]
    width = (table["hi-80"] - table["lo-80"]).groupby(table["degraded"]).median()
    covered = table["reading"].between(table["lo-80"], table["hi-80"]).groupby(table["degraded"])
    assert width[True] > 3 * width[False]
    np.testing.assert_allclose(covered.mean(), 0.8, atol=0.05)


def test_a_meter_at_rest_has_narrow_intervals_and_recovers():
    frame = building(6000)
    frame.iloc[:3000, 0] = 0
    table = fit_of(frame, output_range=(0, None)).to_long(80).dropna()
    assert (table[["lo-80", "hi-80"]][:5000] == 0).all(axis=None)
    assert table["reading"].between(table["lo-80"], table["hi-80"])[-2000:].mean() > 0.75


@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_the_interval_of_a_total_allows_for_correlation(correlation):
    frame = building(24 * 500)
    frame["y"] += lfilter([1], [1, -correlation], np.random.default_rng(1).normal(size=len(frame)))
    model = ofc.ForecastModel("y", {"day": "fs(tday/24, 1)", "mu": "one()"}, 24)
    frame["y"] += 0.3 * frame.pop("Ta")
    forecaster, covered = model.fit(frame[:2400]).forecaster, []
    for start in range(2400, len(frame), 24):
        total = forecaster.predict_total(level=80)
        covered.append(total["lo-80"] <= frame["y"][start : start + 24].sum() <= total["hi-80"])
        forecaster.update(frame[start : start + 24])
    assert np.mean(covered) == pytest.approx(0.8, abs=0.05)


def test_a_total_is_over_the_period_asked_for():
    forecaster = fit_of(building(800), horizons=12).forecaster
    mean = forecaster.predict()["mean"]
    total = forecaster.predict_total(mean.index[2], mean.index[8])
    assert total["mean"] == pytest.approx(mean.iloc[3:9].sum())
    with pytest.raises(ofc.OnlinefcError, match="do not cover"):
        forecaster.predict_total(end=mean.index[-1] + pd.Timedelta(hours=1))


def test_levels_are_percentages_and_quantiles_are_shares():
    fit = fit_of(building(200))
    columns = ["horizon", "mean", "degraded", "lo-80", "hi-80", "lo-99.5", "hi-99.5"]
    assert list(fit.forecaster.predict([80, 99.5])) == columns
    for level in (0.8, 100, "80"):
        with pytest.raises(ofc.OnlinefcError, match="percentage"):
            fit.forecaster.predict(level)
    with pytest.raises(ofc.OnlinefcError, match="between 0 and 1"):
        fit.quantile(90)
