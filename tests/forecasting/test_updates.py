from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from oracles import assert_issues_as, building, hours

import onlinefc as ofc

MODEL = ofc.ForecastModel(
    "y", {"F": "lp(F, 0.5)", "day": "fs(tday/24, 1)", "AR": "AR(0)", "mu": "one()"}, 3
)
HOUR = pd.Timedelta(hours=1)


class AnyOrder(RuleBasedStateMachine):
    """Whatever arrives, in whatever order, the forecaster is one fit on what has arrived."""

    truth = building(1500, horizons=3)
    inputs = MODEL.inputs | {"Ta": "lp(Ta, 0.8) * lag(Ta, 1)", "week": "persistence(24)"}
    model = MODEL.replace(inputs=inputs, output_range=(0, 13))

    @initialize(delay=st.sampled_from([0, 7]))
    def start(self, delay):
        self.options = {"known_ahead": ["Ta"], "delay": {"y": delay}}
        self.sent = self.truth * np.nan
        self.sent[:100] = self.truth[:100]
        self.runs, self.now = [], 100
        data = ofc.ForecastData(self.sent[:100], **self.options)
        self.forecaster = self.model.fit(data, accept_late=40).forecaster

    def send(self, rows):
        self.forecaster.update(rows)
        self.sent.update(rows)

    @rule(count=st.sampled_from([1, 1, 2, 25, 60]), seed=st.integers(0, 99))
    def new_rows_with_holes(self, count, seed):
        rows = self.truth[self.now : self.now + count]
        self.send(rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.2)[::-1])
        self.now += count

    @rule(
        back=st.integers(1, 30),
        column=st.sampled_from(["y", "Ta", "F.k2"]),
        change=st.sampled_from([0, 0.5, 1e6]),
    )
    def late_or_revised_cell(self, back, column, change):
        self.send(self.truth[[column]][self.now - back :][:1] + change)

    @rule(back=st.integers(1, 30))
    def repeat(self, back):
        self.send(self.sent[self.now - back : self.now])

    @rule(count=st.integers(1, 30))
    def known_ahead(self, count):
        self.send(self.truth[["Ta"]][self.now : self.now + count])

    @rule(back=st.integers(1, 25), column=st.sampled_from(["F", "Ta"]), value=st.integers(0, 9))
    def weather_run(self, back, column, value):
        issued = self.truth.index[self.now - back] - HOUR / 3
        valid = pd.date_range(issued.floor("h"), periods=4, freq="3h")
        self.runs.append(
            pd.DataFrame({"issued": issued, "valid": valid, column: value + np.arange(4)})
        )
        self.forecaster.update(runs=self.runs[-1])

    @rule()
    def save_and_load(self):
        self.forecaster = ofc.Forecaster.from_bytes(self.forecaster.to_bytes())

    @invariant()
    def is_one_fit(self):
        data = ofc.ForecastData(self.sent[: self.now + 50], **self.options)
        fit = self.model.fit(data.with_forecasts(pd.concat(self.runs)) if self.runs else data)
        assert self.forecaster.time == fit.forecaster.time
        assert_issues_as(self.forecaster, fit)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=40, stateful_step_count=20)


@pytest.fixture
def frame():
    return building(900, horizons=3)


@pytest.fixture
def forecaster(frame):
    return MODEL.fit(frame[:800]).forecaster


def test_fourteen_days_late_counts_and_later_is_ignored(frame, forecaster, caplog):
    before = forecaster.to_bytes()
    forecaster.update(frame[799 - 337 :][:1] + 1)
    assert forecaster.to_bytes() == before
    assert "more than 14d late" in caplog.text
    frame.iloc[799 - 336] += 1
    forecaster.update(frame[799 - 336 :][:1])
    assert_issues_as(forecaster, MODEL.fit(frame[:800]))


def test_predict_at_another_time_uses_only_what_was_known_and_changes_nothing(frame, forecaster):
    before = forecaster.to_bytes()
    whole = MODEL.fit(frame[:800].reindex(frame.index))
    for row in (500, 798, 805):
        assert_issues_as(forecaster, whole, at=frame.index[row])
    assert forecaster.predict(at=frame.index[790] + HOUR / 2).index[0] == frame.index[791]
    assert forecaster.to_bytes() == before
    for at, cause in [
        (frame.index[5], "can issue from"),
        ("2099-01-01", "two years"),
        ("x", "not a time"),
    ]:
        with pytest.raises(ofc.OnlinefcError, match=cause):
            forecaster.predict(at=at)


def test_a_delayed_reading_counts_where_it_falls_due(frame):
    model = MODEL.replace(inputs={"AR": "AR(0)", "mu": "one()"})
    forecaster = model.fit(ofc.ForecastData(frame[["y"]], delay={"y": "48h"})).forecaster
    assert forecaster.time == frame.index[-1] + 48 * HOUR
    assert not forecaster.predict()["degraded"].any()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: pd.concat([rows, rows[-1:].shift(3650, freq="D")]), "too far in the future"),
        (lambda rows: rows.shift(365, freq="D"), "max_gap"),
        (lambda rows: rows[:1].shift(120, freq="D"), "too far in the future"),
        (lambda rows: rows.shift(20, freq="min"), "off the grid"),
        (lambda rows: rows[["y"]].rename(columns={"y": "Y"}), "Did you mean 'y'"),
        (lambda rows: rows.reset_index(drop=True), "DatetimeIndex"),
        (lambda rows: pd.concat([rows, rows + 1]), "several series"),
        (lambda rows: rows.to_numpy(), "DataFrame"),
    ],
)
def test_an_update_that_raises_changes_nothing(frame, forecaster, change, cause):
    before = forecaster.to_bytes()
    with pytest.raises(ofc.OnlinefcError, match=cause):
        forecaster.update(change(frame[800:]))
    assert forecaster.to_bytes() == before


def test_a_long_outage_is_bridged(frame, forecaster):
    later = frame[800:].shift(200, freq="D")
    forecaster.update(later, max_gap="365d")
    assert_issues_as(forecaster, MODEL.fit(pd.concat([frame[:800], later])))


def test_a_reading_from_next_month_is_refused():
    frame = building(100, horizons=3, start=pd.Timestamp.now("UTC").floor("h") - 99 * HOUR)
    with pytest.raises(ofc.OnlinefcError, match="too far in the future"):
        MODEL.fit(frame).forecaster.update(frame[-1:].shift(30, freq="D"))


def test_rows_may_come_in_other_forms(frame, forecaster):
    forecaster.update(frame.iloc[800])
    forecaster.update(ofc.ForecastData(frame[801:810]))
    forecaster.update(frame[810:820].reset_index().astype({"t": str}))
    forecaster.update(frame[820:].tz_convert("Asia/Tokyo").iloc[:, ::-1].drop(columns="y"))
    forecaster.update(frame["y"][820:])
    forecaster.update(frame[:0])
    forecaster.update()
    assert_issues_as(forecaster, MODEL.fit(frame))


@pytest.mark.parametrize("stamped", ["end", "start"])
@pytest.mark.parametrize("step", ["h", "30min"])
def test_the_repeated_autumn_hour_one_row_at_a_time(stamped, step):
    zone = "Europe/Copenhagen"
    index = pd.date_range(end="2026-10-25 05:00", periods=200, freq=step, tz=zone)
    frame = building(200, horizons=3).set_axis(index.tz_localize(None))
    forecaster = MODEL.fit(ofc.ForecastData(frame[:185], tz=zone, stamped=stamped)).forecaster
    for row in range(185, 200):
        forecaster.update(frame.iloc[[row]])
        forecaster.update(frame.iloc[[row]])
    forecaster.update(frame[180:])
    assert_issues_as(forecaster, MODEL.fit(ofc.ForecastData(frame, tz=zone, stamped=stamped)))


def test_resampled_rows_may_come_in_any_split():
    frame = building(2400, freq="15min", start="2026-03-10 00:15", tz="Europe/Copenhagen")
    model = MODEL.replace(inputs={"Ta": "Ta", "AR": "AR(0)", "mu": "one()"})
    options = {"step": "1h", "sums": ["y"]}
    forecaster = model.fit(ofc.ForecastData(frame[:401], **options)).forecaster
    for start in range(401, 2400, 103):
        forecaster.update(frame[start : start + 103])
        forecaster = ofc.Forecaster.from_bytes(forecaster.to_bytes())
    assert_issues_as(forecaster, model.fit(ofc.ForecastData(frame, **options)))


def test_forecast_columns_may_follow_a_history_of_measured_weather(frame):
    frame = frame.rename(columns={"Ta": "F"})
    frame.iloc[:800, 2:] = frame.iloc[-1, 3] = np.nan
    forecaster = MODEL.fit(ofc.ForecastData(frame[["y", "F"]][:800], known_ahead="F")).forecaster
    forecaster.update(frame[800:])
    assert_issues_as(forecaster, MODEL.fit(ofc.ForecastData(frame, known_ahead="F")))


def test_runs_cannot_stand_in_for_an_observed_column(frame):
    forecaster = MODEL.replace(inputs={"Ta": "Ta"}).fit(frame).forecaster
    runs = pd.DataFrame({"issued": frame.index[-1], "valid": hours(3, frame.index[-1]), "Ta": 1.0})
    with pytest.raises(ofc.OnlinefcError, match="known_ahead"):
        forecaster.update(runs=runs)


def test_health_reports_old_flat_and_absurd_readings(frame, forecaster, caplog):
    assert forecaster.health().ok
    forecaster.update(frame[800:830].assign(y=10.0))
    health = forecaster.health()
    assert health.flat_for == 29 * HOUR
    assert "flat at 10" in str(health)
    forecaster.update(frame[830:831].assign(y=1e9))
    forecaster.update(frame[[f"F.k{k}" for k in (1, 2, 3)]][831:])
    forecaster.update(frame[820:821].assign(y=10.5))
    health = forecaster.health()
    assert (health.reading_age, health.ages["F"]) == (69 * HOUR, 0 * HOUR)
    assert "'y' is 69h old" in health.problems[0]
    assert list(health.rejected["value"]) == [1e9]
    assert caplog.text.count("Set aside") == 1


def test_an_unfinished_day_does_not_move_the_clock():
    frame = building(24 * 50 + 2)
    model = MODEL.replace(inputs={"AR": "AR(0)", "mu": "one()"})
    forecaster = model.fit(ofc.ForecastData(frame[:-24], step="1d")).forecaster
    assert forecaster.time == frame.index[24 * 49]
    forecaster.update(frame[-24:-2])
    assert forecaster.time == frame.index[24 * 49]
    forecaster.update(frame[-2:])
    assert forecaster.time == frame.index[24 * 50]
    assert_issues_as(forecaster, model.fit(ofc.ForecastData(frame, step="1d")))


def test_text_on_the_rows_of_the_future_does_not_move_the_clock(frame):
    data = ofc.ForecastData(frame[:800].reindex(frame.index).assign(meter="A", t=frame.index))
    assert MODEL.fit(data).forecaster.time == frame.index[799]


def test_categories_match_when_they_come_as_numbers(frame):
    frame["z"] = pd.Categorical(np.arange(900) % 3)
    model = MODEL.replace(inputs={"z": "factor(z)"})
    forecaster = model.fit(frame[:800]).forecaster
    forecaster.update(frame[800:].astype(float))
    assert_issues_as(forecaster, model.fit(frame))


def test_threads_that_share_a_forecaster_lose_no_update(frame, forecaster):
    def work(row):
        forecaster.update(frame[row : row + 1])
        return forecaster.predict(80), forecaster.health(), forecaster.to_bytes()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(800, 900)))
    assert_issues_as(forecaster, MODEL.fit(frame))


@pytest.mark.parametrize(
    "declaration",
    [
        {"closed": ["2021-01-19", "2021-01-22"]},
        {"rescale": {"y": [("2021-01-19 06:00", "2021-01-20 06:00", 2)]}},
        {"exclude": {"y": [("2021-01-19 06:00", "2021-01-20 06:00")]}},
    ],
)
def test_new_data_bring_their_closures_and_the_stretches_of_their_counters(declaration):
    frame = building(21 * 24)[["y"]].abs().cumsum()
    model = ofc.ForecastModel("y", {"work": "workday", "AR": "AR(0)", "mu": "one()"}, 3)
    forecaster = model.fit(ofc.ForecastData(frame[:400], counters=["y"])).forecaster
    forecaster.update(ofc.ForecastData(frame[400:], counters=["y"], **declaration))
    whole = model.fit(ofc.ForecastData(frame, counters=["y"], **declaration))
    assert_issues_as(forecaster, whole)
