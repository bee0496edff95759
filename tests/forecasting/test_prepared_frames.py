"""`update` with the rows of `to_frame`, which have been prepared once already."""

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc

MODEL = ofc.ForecastModel("load", {"AR": "AR([0])", "mu": "one()"}, 3)
TIMES = pd.date_range("2026-02-01", "2026-03-29 05:00", freq="h", tz="Europe/Berlin")
HOURS = pd.DataFrame({"load": np.random.default_rng(0).uniform(20, 30, len(TIMES))}, TIMES)
QUARTERS = HOURS.resample("15min").interpolate()
DAYS = HOURS.resample("D").mean()
HALVED = HOURS.mul(np.where(TIMES[600] < TIMES, 0.5, 1), axis=0)
DOUBLING = {"load": [(TIMES[600], None, 2)]}

UNDONE = {
    "rescaled": (HALVED, {"rescale": DOUBLING}),
    "starts": (HOURS, {"stamped": "start"}),
    "a header that says start": (HOURS.rename_axis("start"), {}),
    "rescaled starts": (HALVED, {"stamped": "start", "rescale": DOUBLING}),
    "daily starts": (DAYS, {"stamped": "start"}),
}
SHAPES = {
    "as it is": lambda rows: [rows],
    "a row at a time": lambda rows: [row for _, row in rows.iterrows()],
    "in another zone": lambda rows: [rows.tz_convert("UTC")],
    "with the times in a column": lambda rows: [rows.reset_index()],
}


def fitted_but_for_six_rows(data):
    return MODEL.fit(data.between(None, data.index[-7])).forecaster


def assert_forecasts_as_one_fit(forecaster, data):
    pd.testing.assert_frame_equal(
        forecaster.predict(), MODEL.fit(data).forecaster.predict(), rtol=1e-9
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("case", UNDONE)
def test_rows_are_not_prepared_twice(case, shape):
    raw, options = UNDONE[case]
    data = ofc.ForecastData(raw, **options)
    forecaster = fitted_but_for_six_rows(data)
    for rows in SHAPES[shape](data.to_frame().tail(10)):
        forecaster.update(rows)
    assert_forecasts_as_one_fit(forecaster, data)


def test_rows_that_were_saved_as_parquet_are_not_prepared_twice(tmp_path):
    data = ofc.ForecastData(HALVED, stamped="start", rescale=DOUBLING)
    data.to_frame().tail(6).to_parquet(tmp_path / "rows.parquet")
    forecaster = fitted_but_for_six_rows(data)
    forecaster.update(pd.read_parquet(tmp_path / "rows.parquet"))
    assert_forecasts_as_one_fit(forecaster, data)


def test_days_that_the_user_moved_back_to_their_start_are_not_moved_again():
    data = ofc.ForecastData(DAYS, stamped="start")
    forecaster = fitted_but_for_six_rows(data)
    forecaster.update(data.to_frame().set_axis(DAYS.index).tail(6))
    assert_forecasts_as_one_fit(forecaster, data)


def test_what_only_the_forecaster_was_told_is_still_done():
    data = ofc.ForecastData(HALVED, stamped="start", rescale=DOUBLING)
    forecaster = fitted_but_for_six_rows(data)
    forecaster.update(ofc.ForecastData(HALVED, stamped="start").to_frame().tail(6))
    assert_forecasts_as_one_fit(forecaster, data)


@pytest.mark.parametrize(
    "options", [{"counters": ["load"]}, {"stamped": "start"}, {"step": "3h", "sums": ["load"]}]
)
def test_a_model_that_was_fitted_on_the_frame_takes_its_rows(options):
    raw = HOURS.cumsum() if "counters" in options else HOURS
    frame = ofc.ForecastData(raw, **options).to_frame().dropna()
    forecaster = MODEL.fit(frame[:-6]).forecaster
    forecaster.update(frame.tail(10))
    assert_forecasts_as_one_fit(forecaster, frame)


def test_new_means_of_finer_rows_are_taken():
    data = ofc.ForecastData(QUARTERS, step="1h")
    forecaster = fitted_but_for_six_rows(data)
    forecaster.update(data.to_frame().tail(6))
    assert_forecasts_as_one_fit(forecaster, data)


@pytest.mark.parametrize(
    ("raw", "options", "count", "cause"),
    [
        (HOURS.cumsum(), {"counters": ["load"]}, 6, "'load' holds the counter's rises"),
        (QUARTERS, {"step": "1h", "sums": ["load"]}, 6, "gathered"),
        (QUARTERS[:-1], {"step": "1h", "stamped": "start"}, 6, "gathered"),
        (QUARTERS, {"step": "1h"}, 7, "gathered"),
    ],
)
def test_rows_that_cannot_be_made_raw_are_refused(raw, options, count, cause):
    data = ofc.ForecastData(raw, **options)
    forecaster = fitted_but_for_six_rows(data)
    with pytest.raises(ofc.OnlinefcError, match=f"to_frame.*{cause}.*ForecastData"):
        forecaster.update(data.to_frame().tail(count))
    forecaster.update(data.between(data.index[-7]))
    assert_forecasts_as_one_fit(forecaster, data)
