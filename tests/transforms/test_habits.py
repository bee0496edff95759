"""The transforms that learn habits, against pandas and against series made to be easy."""

import numpy as np
import pandas as pd
import pytest
from oracles import NOISE, building, hours, rmse

import onlinefc as ofc


def column(text, data, horizon=1):
    return ofc.ForecastModel("y", {"u": text}, [horizon]).transform(data, horizon)


def alone(text, data, horizons=24):
    return ofc.Ensemble("y", {"u": text}, horizons).fit(data)


def office(days=100, start="2021-02-01", closed=()):
    index = hours(24 * days, start)
    busy = (index.day_of_week < 5) & (index.hour >= 6) & (index.hour < 18)
    busy &= ~index.normalize().isin(pd.to_datetime(closed, utc=True))
    noise = np.random.default_rng(0).normal(0, 0.3, len(index))
    return pd.DataFrame({"y": 5 + 10 * busy + noise}, index)


@pytest.mark.parametrize("by", ["day", "daytype", "week"])
@pytest.mark.parametrize("delay", [0, 5])
def test_profile_and_departure_are_weighted_means_by_time(by, delay):
    frame = building(900)[["y"]]
    index, data = frame.index, ofc.ForecastData(frame, delay={"y": delay})
    day = {"day": 0 * index.hour, "daytype": index.day_of_week >= 5, "week": index.day_of_week}[by]
    groups = frame["y"].groupby([index.hour, day])
    before = groups.transform(lambda y: y.ewm(alpha=0.2).mean().shift())
    profile = column(f'profile("{by}", rate=0.2)', data, 3)["u"]
    np.testing.assert_allclose(profile[200:-3], before.shift(-3)[200:-3])
    departure = column(f'departure("{by}", rate=0.2)', data)["u"]
    np.testing.assert_allclose(departure[200:], (frame["y"] - before).shift(delay)[200:])


def test_anomaly_is_the_value_less_its_past_at_that_hour():
    frame = building(300)
    usual = (
        frame["Ta"].groupby(frame.index.hour).transform(lambda x: x.ewm(alpha=0.3).mean().shift())
    )
    found = column("anomaly(Ta, rate=0.3)", ofc.ForecastData(frame, known_ahead=["Ta"]), 2)["u"]
    np.testing.assert_allclose(found[30:-2], (frame["Ta"] - usual).shift(-2)[30:-2])


def test_outlook_carries_a_daily_cycle_forward():
    frame = building(200).assign(x=np.arange(200) % 24 * 1.0)
    np.testing.assert_allclose(column("outlook(x)", frame, 7)["u"][48:-7], frame["x"][55:])


def test_metered_hides_a_dropout_but_not_a_habit():
    frame = office(35)
    frame.iloc[500:530] = 0
    hidden = column("metered()", frame)["u"].isna()
    assert hidden.to_numpy().nonzero()[0].tolist() == list(range(500, 530))
    frame = office(35)
    frame[frame.index.day_of_week >= 5] = 0
    assert not column("metered()", frame)["u"][168:].isna().any()


def test_similar_finds_the_days_with_the_same_weather():
    rng = np.random.default_rng(0)
    cold = np.repeat(rng.random(60) < 0.5, 24) * 1.0
    frame = pd.DataFrame({"y": 5 + 10 * cold, "x": cold}, hours(len(cold)))
    frame["y"] += rng.normal(0, 0.1, len(cold))
    data = ofc.ForecastData(frame, known_ahead=["x"])

    def error(text):
        return (column(text, data, 24)["u.mean"] - frame["y"].shift(-24))[700:].abs().mean()

    assert error("similar(x)") < 0.6 * error("similar()")


def test_structural_learns_a_bent_response_to_the_weather():
    frame = building(3000)
    frame["y"] += 0.3 * frame["Ta"] + 0.5 * (frame["Ta"] - 8).abs()
    data = ofc.ForecastData(frame, known_ahead=["Ta"])
    assert rmse(alone("structural(Ta)", data), 1000) < 2 * NOISE
    assert rmse(alone("structural()", data), 1000) > 5 * NOISE


def test_structural_spots_an_unannounced_holiday_and_is_not_misled_by_it():
    forecasts = alone("structural()", office(closed=["2021-04-14"])).forecasts
    assert forecasts.loc["2021-04-14 08:00", 6] < 7.5
    assert forecasts.loc["2021-04-15 03:00", 9] > 11


def test_structural_uses_the_holidays_of_the_country():
    data = ofc.ForecastData(office(closed=["2021-04-02", "2021-04-05"]), country="DE")
    assert alone("structural()", data).forecasts.loc["2021-04-04 20:00", 16] < 6


@pytest.mark.parametrize(
    ("start", "day"), [("2019-10-01", "2019-12-25"), ("2020-10-01", "2020-12-25")]
)
def test_structural_expects_a_quiet_christmas(start, day):
    forecasts = alone("structural()", office(start=start)).forecasts[10]
    issued = pd.Timestamp(day, tz="UTC") + pd.Timedelta(hours=2)
    assert forecasts[issued] < 11 < 14 < forecasts[issued - pd.Timedelta(days=7)]


def test_structural_follows_a_break_and_shrugs_off_a_spike():
    frame = office()
    frame.iloc[1500] += 20
    frame.iloc[2000:] += 8
    residuals = alone("structural()", frame).residuals[6].abs()
    assert residuals[1506:1530].max() < 1.5
    assert residuals[2018:2100].mean() < 1


def test_a_regression_on_structural_explains_its_own_forecasts():
    model = ofc.ForecastModel("y", {"s": "structural(F)", "mu": "one()"}, 4)
    frame = building(300, horizons=4)
    fit = model.fit(frame)
    np.testing.assert_allclose(fit.contributions(3).sum(axis=1)[20:], fit.forecasts[3][20:])
    alone_at_3 = alone(fit.model.inputs["s"], frame, 4).forecasts[3]
    np.testing.assert_allclose(fit.model.transform(frame, 3)["s"], alone_at_3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('profile("month")', "by is"),
        ("departure(rate=0)", "rate must be"),
        ("similar(days=0)", "days must be"),
        ("structural(noise=0)", "noise must be"),
        ("structural(level_drift=-1)", "drift must be"),
        ("structural(Ta, centre=[1, 2], scale=[1, 2])", "for each driver"),
    ],
)
def test_bad_arguments_are_refused(text, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        column(text, building(50))
