import numpy as np
import pandas as pd
import pytest

import onlinefc as ofc

PLAIN = {
    "Ta": "lp(Ta, a1=0.9)",
    "day": "fs(tday/24, nharmonics=4)",
    "AR": "AR([0])",
    "week": "persistence(168)",
    "mu": "one()",
}


@pytest.fixture(scope="module", params=range(8))
def meter(shared, request):
    frame = pd.read_csv(sorted((shared / "data/meters").glob("*.csv"))[request.param])
    return ofc.ForecastData(frame, time="time", known_ahead=["Ta"])


def test_a_new_season_does_not_throw_a_spline(meter):
    linear = ofc.ForecastModel("load", PLAIN, 24)
    spline = linear.replace(inputs=PLAIN | {"Ta": "bspline(lp(Ta, a1=0.9), df=6)"})
    fit = spline.fit(meter)
    assert fit.score < 1.15 * linear.fit(meter).score
    assert fit.rejected.empty


@pytest.mark.parametrize(("level", "low", "high"), [(80, 77, 83), (95, 93, 97)])
def test_intervals_cover_what_they_say(meter, level, low, high):
    table = ofc.ForecastModel("load", PLAIN, 24).fit(meter).to_long(level).dropna()
    table = table[table["issued"].isin(meter.index[2015:-24:23])]
    covered = table["reading"].between(table[f"lo-{level}"], table[f"hi-{level}"])
    assert low <= 100 * covered.mean() <= high
    by_day = covered.groupby(table["target"].dt.hour.between(7, 18)).mean()
    assert np.abs(100 * by_day - level).max() < 6
