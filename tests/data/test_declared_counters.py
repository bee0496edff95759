"""`exclude`, `rescale` and `combine` on columns whose readings reach across rows."""

import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc

TIMES = pd.date_range("2025-03-20 01:00", periods=24 * 20, freq="h", tz="Europe/Copenhagen")
USE = pd.Series(np.random.default_rng(0).uniform(4, 6, len(TIMES)), TIMES, name="load")
START, END = TIMES[100], TIMES[300]
INSIDE = (TIMES > START) & (TIMES <= END)
MODEL = ofc.ForecastModel("load", {"AR": "AR(0)", "mu": "one()"}, 2)


def assert_use(counters, expected, step, **declared):
    """Also that updates agree with one fit."""
    options = {"counters": "load", "step": step, **declared}
    data = ofc.ForecastData(counters, **options)
    expected = ofc.ForecastData(expected, step=step, sums="load").to_frame()["load"][1:]
    np.testing.assert_allclose(data.to_frame()["load"][expected.index], expected)
    forecaster = MODEL.fit(ofc.ForecastData(counters[:280], **options)).forecaster
    for first in range(280, len(TIMES), 7):
        forecaster.update(counters[first : first + 7])
    pd.testing.assert_frame_equal(forecaster.predict(), MODEL.fit(data).forecaster.predict())


def in_two(counter):
    return pd.DataFrame({"a": counter / 4, "b": counter * 0.75}), {"combine": {"load": ["a", "b"]}}


@pytest.mark.parametrize("step", ["1h", "1d"])
@pytest.mark.parametrize("factor", [2, 1.02, 0.5])
def test_a_counter_that_ran_at_a_wrong_rate_has_its_use_rescaled(factor, step):
    counter = USE.mask(INSIDE, USE / factor).cumsum() + 50_000
    assert_use(counter, USE, step, rescale={"load": [(START, END, factor)]})


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_register_in_another_unit_joins_up(factor):
    counter = USE.cumsum() + 50_000
    counter[INSIDE] /= factor
    assert_use(counter, USE, "1h", rescale={"load": [(START, END, factor)]})


@pytest.mark.parametrize("step", ["1h", "1d"])
@pytest.mark.parametrize("is_sum", [False, True])
def test_what_a_counter_ran_up_in_an_excluded_stretch_reaches_no_row(is_sum, step):
    counter = USE.mask(INSIDE, 50).cumsum() + 500
    table, options = in_two(counter) if is_sum else (counter, {})
    expected = USE.mask(INSIDE | (TIMES[301] == TIMES))
    assert_use(table, expected, step, exclude={"load": [(START, END)]}, **options)


def test_a_log_of_changes_is_unknown_until_its_next_row_after_an_excluded_stretch():
    log = pd.Series(np.arange(48) % 2 * 5.0, TIMES[::10], name="pump")
    whole = ofc.ForecastData(log, step="1h").to_frame()["pump"]
    data = ofc.ForecastData(log, step="1h", exclude={"pump": [(TIMES[105], TIMES[115])]})
    whole[TIMES[106] : TIMES[120]] = np.nan
    pd.testing.assert_series_equal(data.to_frame()["pump"], whole)


@pytest.mark.parametrize("step", ["1h", "1d"])
def test_the_time_between_an_old_counter_and_a_new_one_is_missing(step):
    counter = USE.cumsum()
    table = pd.DataFrame({"old": counter[: TIMES[100]] + 900, "new": counter[TIMES[160] :]}, TIMES)
    expected = USE.mask((TIMES[100] < TIMES) & (TIMES[160] >= TIMES))
    assert_use(table, expected, step, combine={"load": ["old", "new"]})


def test_a_file_may_name_the_sum_of_its_counters(tmp_path):
    parts, declared = in_two(USE.cumsum())
    parts.to_csv(tmp_path / "registers.csv")
    data = ofc.read_csv(tmp_path / "registers.csv", counters="load", **declared)
    np.testing.assert_allclose(data.to_frame()["load"].dropna(), USE[1:])


@pytest.mark.parametrize("size", [1, 48])
def test_updates_that_bring_the_use_in_place_of_a_counter_are_refused(size):
    counter = USE.cumsum().to_frame()
    forecaster = MODEL.fit(ofc.ForecastData(counter[:400], counters="load")).forecaster
    with pytest.raises(ofc.OnlinefcError, match=r"'load' falls.*use in each interval"):
        for first in range(400, 448, size):
            forecaster.update(USE.to_frame()[first : first + size])
    forecaster.update(counter[400:])
    whole = MODEL.fit(ofc.ForecastData(counter, counters="load")).forecaster
    pd.testing.assert_frame_equal(forecaster.predict(), whole.predict())


def test_a_counter_that_flickers_while_idle_and_is_then_reset_is_taken_in_updates():
    counter = USE.where(TIMES[400] >= TIMES, 0).cumsum() + np.arange(len(TIMES)) % 2 * 0.001
    counter[TIMES[460] :] = USE[TIMES[460] :].cumsum()
    forecaster = MODEL.fit(ofc.ForecastData(counter[:400], counters="load")).forecaster
    for first in range(400, len(TIMES)):
        forecaster.update(counter[first : first + 1])
    whole = MODEL.fit(ofc.ForecastData(counter, counters="load")).forecaster
    pd.testing.assert_frame_equal(forecaster.predict(), whole.predict())
