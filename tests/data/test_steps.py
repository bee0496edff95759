"""Meters that change how often they are read."""

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc

MODEL = ofc.ForecastModel("y", {"mu": "one()", "AR": "AR([0])", "Ta": "Ta"}, 3)


def meter(*stretches, stamped="end"):
    """Stretches of (hours, minutes between readings), and the hourly table that they make."""
    random = np.random.default_rng(0)
    lengths = np.concatenate([[minutes] * (hours * 60 // minutes) for hours, minutes in stretches])
    ends = pd.Timestamp("2026-02-01", tz="UTC") + pd.to_timedelta(lengths.cumsum(), "min")
    values = {"y": random.uniform(1, 2, len(ends)) * lengths, "Ta": random.normal(size=len(ends))}
    frame = pd.DataFrame(values, ends)
    hourly = frame.resample("h", closed="right", label="right").agg({"y": "sum", "Ta": "mean"})
    starts = ends - pd.to_timedelta(lengths, "min")
    return frame.set_axis(starts if stamped == "start" else ends), hourly


@pytest.mark.parametrize("stamped", ["end", "start"])
@pytest.mark.parametrize("hours", [5, 200])
def test_hours_and_then_quarters_add_up_to_hours(hours, stamped):
    frame, hourly = meter((100, 60), (hours, 15), stamped=stamped)
    found = ofc.ForecastData(frame, step="1h", sums="y", stamped=stamped).to_frame()
    assert list(found.index) == list(hourly.index)
    np.testing.assert_allclose(found, hourly)


def test_a_lone_quarter_is_not_taken_for_an_hour():
    frame, hourly = meter((20, 15))
    frame = frame.drop(frame.index[[40, 41, 42, 44, 45, 46]])
    hourly.iloc[[10, 11], 0] = np.nan
    found = ofc.ForecastData(frame, step="1h", sums="y").to_frame()
    np.testing.assert_allclose(found["y"], hourly["y"])


def test_an_hourly_column_beside_quarters_is_summed():
    frame, hourly = meter((30, 15))
    found = ofc.ForecastData(frame.assign(gas=hourly["y"]), step="1h", sums=["y", "gas"])
    np.testing.assert_allclose(found.to_frame()["gas"], hourly["y"])


@pytest.mark.parametrize("hours", [5, 200])
def test_two_steps_need_the_options(hours):
    frame, _ = meter((100, 60), (hours, 15))
    with pytest.raises(ofc.OnlinefcError, match="step=.*sums="):
        ofc.ForecastData(frame)
    assert ofc.ForecastData(frame, step="15min").to_frame()["y"].count() == len(frame)


def test_hourly_weather_may_reach_past_quarterly_readings():
    frame, _ = meter((30, 15), (100, 60))
    frame.iloc[120:, 0] = np.nan
    assert ofc.ForecastData(frame, known_ahead="Ta").step == pd.Timedelta("15min")


@pytest.mark.parametrize("stamped", ["end", "start"])
@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize(
    "stretches",
    [
        [(60, 60), (6, 15)],
        [(60, 60), (2, 5)],
        [(60, 60), (2, 10)],
        [(15, 15), (20, 60)],
        [(30, 30), (4, 15)],
    ],
)
def test_updates_at_another_step_give_the_forecasts_of_one_fit(stretches, size, stamped):
    frame, _ = meter(*stretches, stamped=stamped)
    options = {"step": "1h", "sums": "y", "stamped": stamped}
    forecaster = MODEL.fit(ofc.ForecastData(frame[:60], **options)).forecaster
    for first in range(60, len(frame), size):
        forecaster.update(frame[first - 3 : first + size])
        forecaster = type(forecaster).from_bytes(forecaster.to_bytes())
    whole = MODEL.fit(ofc.ForecastData(frame, **options)).forecaster
    pd.testing.assert_frame_equal(forecaster.predict(), whole.predict())


def test_data_of_a_finer_step_update_too():
    frame, hourly = meter((60, 60), (6, 15))
    forecaster = MODEL.fit(ofc.ForecastData(frame[:60], step="1h", sums="y")).forecaster
    forecaster.update(ofc.ForecastData(frame[60:]))
    pd.testing.assert_frame_equal(forecaster.predict(), MODEL.fit(hourly).forecaster.predict())


def test_finer_rows_are_refused_if_no_step_was_given():
    frame, _ = meter((60, 60), (6, 15))
    with pytest.raises(ofc.OnlinefcError, match="step="):
        MODEL.fit(frame[:60]).forecaster.update(frame[60:])


@pytest.mark.parametrize("minutes", [5, 15])
@pytest.mark.parametrize("rows", [1, 3])
def test_the_first_finer_rows_revise_no_hour(minutes, rows):
    frame, hourly = meter((60, 60), (1, minutes))
    data = ofc.ForecastData(frame[: 60 + rows], step="1h", sums="y")
    np.testing.assert_allclose(data.to_frame()["y"], [*hourly["y"][:60], np.nan])
    forecaster = MODEL.fit(ofc.ForecastData(frame[:60], step="1h", sums="y")).forecaster
    forecaster.update(frame[60 : 60 + rows])
    pd.testing.assert_frame_equal(forecaster.predict(), MODEL.fit(data).forecaster.predict())


def test_an_hour_that_is_stamped_five_minutes_late_may_come_twice():
    frame, _ = meter((62, 60))
    late = frame[60:61].shift(freq="5min")
    forecaster = MODEL.fit(ofc.ForecastData(frame[:60], step="1h", sums="y")).forecaster
    for rows in (late, late, frame[61:]):
        forecaster.update(rows)
    pd.testing.assert_frame_equal(forecaster.predict(), MODEL.fit(frame).forecaster.predict())


def test_a_log_of_changes_is_told_from_uneven_samples():
    random = np.random.default_rng(0)
    starts = np.arange(100) * 3600 + random.integers(0, 3000, 100)
    times = pd.to_datetime(np.sort([*starts, *(starts + 400)]), unit="s")
    samples = pd.Series(random.normal(size=200), times, name="Ta")
    by_row = samples.resample("h", closed="right", label="right").mean()
    np.testing.assert_allclose(ofc.ForecastData(samples, step="1h").to_frame()["Ta"], by_row)
    pump = ofc.ForecastData(pd.Series([1, 0] * 100, times, name="pump"), step="1h").to_frame()
    np.testing.assert_allclose(pump["pump"][1:-1], 400 / 3600)
