"""Jobs and fleets revise their verdicts at the same rows as one fit."""

import numpy as np
import pytest
from operations.jobs import (
    LEVEL,
    MODEL,
    assert_same,
    building,
    long_table,
    one_fit,
    write,
    write_job,
)

import onlinefc as ofc

START = 300
# Before, at and after the rows at which a burst is taken out, and a unit is adopted or dropped.
STOPS = [
    START - 1,
    START + 2,
    START + 20,
    START + 26,
    START + 27,
    START + 40,
    START + 41,
    START + 60,
]


def meters():
    faults = {"burst": ("load", 12, 10), "unit": ("load", 99, 0.25), "back": ("load", 40, 1000)}
    faults |= {"weather": ("Ta", 99, 1000), "sound": ("load", 0, 1)}
    frames = {}
    for seed, (name, (column, rows, factor)) in enumerate(faults.items()):
        frame = building(seed=seed)
        factors = np.ones(len(frame))
        factors[START : START + rows] = factor
        frames[name] = frame.assign(**{column: (frame[column] * factors).round(3)})
    return frames


@pytest.mark.parametrize("entrance", ["job", "fleet"])
def test_each_hour_equals_one_fit_and_a_change_of_unit_is_named(entrance, tmp_path, caplog):
    frames, job = meters(), write_job(tmp_path, series="meter")
    fleet = ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter")
    for first, stop in zip([0, *STOPS], STOPS, strict=False):
        rows = long_table({name: frame[first:stop] for name, frame in frames.items()})
        caplog.clear()
        if entrance == "job":
            write(rows, tmp_path / "readings.csv")
            forecasts = ofc.run_job(job, "latest").forecasts
        else:
            fleet.update(rows)
            forecasts = fleet.predict(LEVEL)
        said = caplog.text
        for name, frame in frames.items():
            assert_same(forecasts, one_fit(frame[:stop]), name)
    assert said.count("seems to have changed") == 3 and "sound" not in said
