"""From a table to the grid: one series, and the hour's rows of a fleet."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from harness import Case, main, one_yardstick

import onlinefc as ofc
from onlinefc.data import DataOptions, Held, Member, Rows, observe_panel

SERIES = 2000
ZONE = "Europe/Berlin"


def readings(rows: int, step: str) -> pd.DataFrame:
    times = pd.date_range("2020-01-01", periods=rows, freq=step, tz=ZONE)
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), times, ["load", "Ta"])


def cases() -> Iterator[Case]:
    year, minutes = readings(8760, "h"), readings(500_000, "min")
    gappy = minutes[np.random.default_rng(0).random(len(minutes)) > 0.01]
    yield Case("ForecastData, a year of hours", partial(ofc.ForecastData, year))
    yield Case("ForecastData, 500,000 minutes", partial(ofc.ForecastData, minutes))
    yield Case("the same with gaps, to hours", partial(ofc.ForecastData, gappy, step="1h"))

    layout = ofc.ForecastData(year).layout
    newest = layout.grid.time(len(year) - 1)
    members = [Member(DataOptions(tz=ZONE), Held(layout, newest), "load", ZONE)] * SERIES
    rows = Rows(np.full(SERIES, newest + 7200), ("load", "Ta"), np.ones((2, SERIES)))
    job = partial(observe_panel, rows, np.arange(SERIES), members, is_naive=True)
    yield Case("observe a fleet's hour, per series", job, 1e-4 / one_yardstick(), SERIES)


if __name__ == "__main__":
    main(cases)
