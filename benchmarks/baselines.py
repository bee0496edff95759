"""Savings on pairs of years with no retrofit, injected changes and faults, and their speed.

Every third meter was held out while the models' constants were chosen, and `--tuned` leaves those
out. The constants of the savings interval alone were then fitted again, on all pairs.
"""

import logging
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import SHARED, Case, report

import onlinefc as ofc

ZONE = "Europe/London"
FAULT_DAYS = 7


def meters(corpus: str) -> Iterator[tuple[dict[str, object], pd.DataFrame]]:
    table = pd.read_parquet(SHARED / "data" / "corpus" / f"{corpus}.parquet")
    frames = dict(list(table.groupby("series", observed=True)))
    for place, name in enumerate(sorted(frames)):
        is_held_out = place % 3 == 2
        if not (is_held_out and "--tuned" in sys.argv):
            fuel = "gas" if "gas" in name else "electricity"
            labels = {"meters": "held out" if is_held_out else "tuned on", "fuel": fuel}
            yield labels, frames[name].set_index("time")[["load", "Ta"]].tz_convert(ZONE)


def data_of(frame: pd.DataFrame) -> ofc.ForecastData:
    return ofc.ForecastData(frame, country="GB", stamped="start")


def second_year(frame: pd.DataFrame) -> "ofc.baselines.Savings":
    new_year = f"{frame.index[0].year + 1}-01-01"
    periods = {"baseline": (None, new_year), "reporting": (new_year, None)}
    return ofc.savings(data_of(frame), "load", **periods)


def placebo() -> Iterator[dict[str, object]]:
    for labels, frame in meters("placebo"):
        result = second_year(frame)
        hours = frame.assign(predicted=result.predicted.shift(-1, "h"))[["load", "predicted"]]
        days = hours.groupby(hours.index.date).sum(skipna=False).dropna()
        low, high = np.array(result.interval) / result.total["metered"]
        yield labels | {
            "coverage": low <= 0 <= high,
            "interval score": high - low + 20 * max(0, low, -high),
            "ASHRAE's coverage": result.ashrae_interval[0] <= 0 <= result.ashrae_interval[1],
            "daily CV(RMSE)": cv_rmse(days),
            "hourly CV(RMSE)": cv_rmse(hours.dropna()),
        }


def cv_rmse(table: pd.DataFrame) -> float:
    return np.sqrt(((table["predicted"] - table["load"]) ** 2).mean()) / table["load"].mean()


def portfolio() -> Iterator[dict[str, object]]:
    """Each meter gets a fall of 25% at four dates, and ten weeks of a stuck load."""
    for place, (labels, frame) in enumerate(meters("portfolio")):
        day = frame.index.tz_localize(None).normalize()
        dates, dated, flagged = day.unique(), [], []
        for date in dates[60 + place : 330 : 70]:
            fallen = frame.assign(load=frame["load"] * np.where(day >= date, 0.75, 1))
            found = ofc.changes(data_of(fallen), "load")
            dated.append(((found["date"] - date).abs().dt.days[found["size"] < 0] <= 7).any())
        for offset in (0, 30):
            firsts = np.arange(45 + place % 30 + offset, 355, 61)
            is_stuck = day.isin(dates[(firsts[:, None] + np.arange(FAULT_DAYS)).ravel()])
            stuck = frame.assign(load=frame["load"] + 0.4 * frame["load"].mean() * is_stuck)
            alert = ofc.alerts(data_of(stuck), "load")["alert"].to_numpy()
            flagged += list((alert[firsts] == 1) & (alert[firsts + FAULT_DAYS - 1] == 1))
        untouched = ofc.alerts(data_of(frame), "load")["alert"].iloc[28:]
        yield labels | {
            "fall dated": np.mean(dated),
            "changes untouched": len(ofc.changes(data_of(frame), "load")),
            "flagged on days 1 and 7": np.mean(flagged),
            "untouched days flagged": (untouched != 0).mean(),
        }


def show(rows: Iterator[dict[str, object]], by: list[str]) -> None:
    table = pd.DataFrame(rows)
    table = pd.concat([table, table.assign(meters="all")]).groupby(by)
    scores = [name for name in table.obj if name not in ("meters", "fuel")]
    table = table.agg(
        n=("fuel", "size"), **{s: (s, "median" if "CV" in s else "mean") for s in scores}
    ).reset_index()
    print(f"| {' | '.join(table)} |\n|{'---|' * table.shape[1]}")
    for row in table.itertuples(index=False):
        print(f"| {' | '.join(f'{c:.3f}' if isinstance(c, float) else str(c) for c in row)} |")
    print()


def cases() -> Iterator[Case]:
    _, frame = next(meters("placebo"))
    year = data_of(frame.iloc[:8760])
    yield Case("savings, a pair of hourly years", lambda: second_year(frame).interval, 0.5)
    yield Case("signature, a year", lambda: ofc.signature(year, "load").parameters)
    yield Case("changes, a year", lambda: ofc.changes(year, "load"))
    yield Case("alerts, a year", lambda: ofc.alerts(year, "load"))


if __name__ == "__main__":
    logging.getLogger("onlinefc").setLevel(logging.ERROR)
    parts = {"savings", "faults", "speed"}.intersection(sys.argv) or {"savings", "faults", "speed"}
    if "savings" in parts:
        show(placebo(), ["meters"])
    if "faults" in parts:
        show(portfolio(), ["fuel", "meters"])
    if "speed" in parts:
        report(cases())
