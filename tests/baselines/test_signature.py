"""Change-point models, against a reference, a brute-force search and known buildings."""

import json

import numpy as np
import pandas as pd
import pytest
from buildings import daily_weather, red_noise

import onlinefc as ofc


def heated(seed=0, noise=2.0, rho=0.0):
    frame = daily_weather(365, seed)
    random = np.random.default_rng([seed, 1])
    use = 20 + 3 * (14 - frame["Ta"]).clip(lower=0)
    return frame.assign(load=use + noise * red_noise(random, 365, rho))


def test_fits_match_the_reference(shared):
    meters = json.loads((shared / "reference/savings.json").read_text())["change_point"]["meters"]
    for name, known in meters.items():
        frame = pd.read_csv(shared / "data/meters" / name, index_col="time", parse_dates=True)
        data = ofc.ForecastData(frame, stamped="start")
        for shape, fit in known["fits"].items():
            found = ofc.signature(data, "load", shape=shape)
            assert found.sse == pytest.approx(fit["sse"], rel=1e-9), (name, shape)
            assert found.cv_rmse == pytest.approx(fit["cv_rmse"], rel=1e-9)
        if known["fits"][known["lowest_bic"]]["slopes_not_negative"]:
            assert ofc.signature(data, "load").shape == known["lowest_bic"]


@pytest.mark.parametrize("shape", ["3PH", "3PC", "4P", "5P"])
@pytest.mark.parametrize("seed", range(3))
def test_no_grid_does_better(shape, seed):
    random = np.random.default_rng(seed)
    x = random.normal(10, 6, 50).round(seed)  # with ties
    y = np.abs(x - 9) + random.normal(0, 3, 50)
    frame = pd.DataFrame({"Ta": x, "load": y}, pd.date_range("2024-01-01", periods=50))
    grid = np.linspace(*np.sort(x)[[9, -10]], 40)
    pairs = {
        "3PH": [(c, np.inf) for c in grid],
        "3PC": [(-np.inf, c) for c in grid],
        "4P": [(c, c) for c in grid],
        "5P": [(a, b) for a in grid for b in grid if a <= b],
    }[shape]

    def sse(a, b):
        design = np.c_[np.ones(50), (a - x).clip(0), (x - b).clip(0)]
        return ((y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum()

    found, least = ofc.signature(frame, "load", shape=shape), min(sse(*pair) for pair in pairs)
    assert 0.99 * least < found.sse <= least * (1 + 1e-12)
    assert ((y - found.predict(x).to_numpy()) ** 2).sum() == pytest.approx(found.sse)


def test_an_exact_building_is_recovered():
    found = ofc.signature(heated(noise=0), "load")
    assert found.shape == "3PH"
    assert found.parameters.to_numpy() == pytest.approx(np.repeat([[14], [20], [3]], 3, axis=1))
    assert found.predict([4, 20]).tolist() == pytest.approx([50, 20])


@pytest.mark.parametrize("rho", [0, 0.7])
def test_intervals_hold_the_truth_as_often_as_they_say(rho):
    hits = []
    for seed in range(60):
        table = ofc.signature(heated(seed, 4, rho), "load", shape="3PH").parameters
        hits.append((table["lo-90"] <= [14, 20, 3]) & (table["hi-90"] >= [14, 20, 3]))
    assert 0.84 < np.mean(hits) < 0.97


def test_fahrenheit_gives_the_same_fit():
    frame = heated()
    celsius = ofc.signature(frame, "load")
    fahrenheit = ofc.signature(frame.assign(Ta=frame["Ta"] * 1.8 + 32), "load")
    assert fahrenheit.sse == pytest.approx(celsius.sse)
    assert fahrenheit.parameters.loc["change_point"].tolist() == pytest.approx(
        (celsius.parameters.loc["change_point"] * 1.8 + 32).tolist()
    )


def test_day_types_get_a_curve_each():
    frame = heated(noise=0.3)
    frame["load"] -= 12 * (frame.index.day_of_week >= 5)
    found = ofc.signature(frame, "load", by="workday")
    bases = found.parameters["estimate"].xs("base", level="parameter")
    assert bases.to_dict() == pytest.approx({"workday": 20, "day off": 8}, abs=0.3)
    assert found.predict(frame[["Ta"]]).to_numpy() == pytest.approx(found.predict().to_numpy())
    assert "day off: base" in found.summary()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f, {"shape": "6P"}, "Unknown shape"),
        (lambda f: f, {"by": "colour"}, "Unknown day type"),
        (lambda f: f, {"level": 0.9}, "percentage"),
        (lambda f: f, {"temperature": "Tb"}, "Unknown temperature"),
        (lambda f: f.rename(columns={"Ta": "x"}), {}, "outdoor temperature"),
        (lambda f: f.head(5), {}, "needs 10 days"),
        (lambda f: f.assign(Ta=3.0), {}, "same on all days"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.signature(change(heated()), "load", **options)


def _days_and_hours():
    hours = pd.date_range("2026-01-01 01:00", periods=24 * 80, freq="h", tz="UTC")
    means = np.random.default_rng(0).uniform(-5, 22, 80)
    use = pd.Series(10 + 2 * (15 - means).clip(0), hours[::24].normalize(), name="load")
    return use, pd.Series(means.repeat(24), hours, name="Ta")


@pytest.mark.parametrize("days_later", [0, 1])
def test_a_daily_total_gets_the_hours_of_its_own_day(days_later):
    use, hourly = _days_and_hours()
    table = pd.concat([use.shift(days_later, "D"), hourly], axis=1, sort=True)
    assert ofc.signature(table, "load").predict([0, 20]).tolist() == pytest.approx([40, 10])


def test_the_mean_temperature_is_preferred_to_the_extremes():
    use, hourly = _days_and_hours()
    mean = hourly.to_numpy()[::24]
    table = use.to_frame().assign(tempmax=mean + 5, apparent_temperature=mean - 3, temp=mean)
    assert ofc.signature(table, "load").predict([0, 20]).tolist() == pytest.approx([40, 10])
