"""Day-ahead forecasts of a portfolio by `auto`: how well groups and scenarios are calibrated.

    python benchmarks/portfolio.py [TABLE [DAYS_APART]]

The table is a Parquet file with the columns series, time, load and perhaps Ta. After 60 days of
history, forecasts are issued at 10:00 for 38 hours.
"""

import logging
import sys

import numpy as np
import pandas as pd
from harness import SHARED

import onlinefc as ofc

HORIZONS, HISTORY = 38, pd.Timedelta(days=60)
DECILES, CHANCES = np.arange(1, 10) / 10, np.array([0.1, 0.3, 0.7])
SUM = "(the sum, forecast directly)"


def backtest(table, days_apart):
    """Scenarios (issues, series, horizons, 256) and readings, with the group and then SUM last."""
    zone = {"tz": "Europe/London", "country": "GB"} if table["time"].dt.tz else {"tz": "UTC"}
    loads = table.pivot(index="time", columns="series", values="load")
    names = list(loads)
    loads["all"] = loads[SUM] = loads.sum(axis=1, skipna=False)
    has_weather = "Ta" in table
    fleet = ofc.Fleet(
        output="load",
        horizons=HORIZONS,
        series="series",
        groups={"all": names},
        known_ahead=["Ta"] if has_weather else [],
        n_jobs=1,
        **zone,
    )
    fleet.update(loads.drop(columns="all").melt(value_name="load", ignore_index=False))
    if has_weather:
        fleet.update(table.groupby("time")[["Ta"]].first())
    clock = loads.index.tz_convert(zone["tz"]) if loads.index.tz else loads.index
    rows = np.flatnonzero((clock.hour == 10) & (clock > clock[0] + HISTORY))[:-2:days_apart]
    shape = (len(names) + 2, HORIZONS, -1)
    paths = [
        fleet.scenarios(256, at=clock[row]).loc[list(loads)].to_numpy(np.float32).reshape(shape)
        for row in rows
    ]
    return np.array(paths), np.array([loads.iloc[row + 1 :][:HORIZONS].T for row in rows])


def coverage(paths, readings):
    low, high = np.quantile(paths, [0.1, 0.9], axis=-1, method="hazen")
    return ((low <= readings) & (readings <= high))[~np.isnan(readings)].mean()


def pinball(paths, readings):
    errors = readings[..., None] - np.moveaxis(np.quantile(paths, DECILES, axis=-1), 0, -1)
    return np.nanmean(np.maximum(DECILES * errors, (DECILES - 1) * errors))


def figures(paths, readings):
    total, direct = ((paths[:, place], readings[:, place]) for place in (-2, -1))
    own, actual = paths[:, :-2], readings[:, :-2]
    peaks, highest = own.max(axis=2), actual.max(axis=2)
    limits = np.quantile(peaks, 1 - CHANCES, axis=-1, method="hazen")
    return {
        "The total's 80% interval covers": coverage(*total),
        "Its pinball loss, over that of auto on the sum": pinball(*total) / pinball(*direct),
        "A building's 80% range covers, of hours": coverage(own, actual),
        "of sums": coverage(own.sum(axis=2), actual.sum(axis=2)),
        "of maxima": coverage(peaks, highest),
    } | {
        f"Days that pass a limit of {chance:.0%} chance": (highest > limit)[highest >= 0].mean()
        for chance, limit in zip(CHANCES, limits, strict=True)
    }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    path = sys.argv[1] if len(sys.argv) > 1 else SHARED / "data/corpus/portfolio.parquet"
    found = backtest(pd.read_parquet(path), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    print(f"{len(found[0])} issue times.\n\n| Measure | Figure |\n|---|--:|")
    for name, figure in figures(*found).items():
        print(f"| {name} | {figure:.3f} |")
