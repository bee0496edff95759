"""Savings on pairs of years with no retrofit, injected changes and faults, and their speed.

The meters of the placebo and the portfolio, and other years of their buildings, served to choose
the models' constants. `--others` scores the buildings that are in neither.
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
MOST_ZEROS = {"electricity": 0.02, "gas": 0.6}


def series_of(corpus: str) -> dict[str, pd.DataFrame]:
    table = pd.read_parquet(SHARED / "data" / "corpus" / f"{corpus}.parquet")
    return {
        name: rows.set_index("time")[["load", "Ta"]].tz_convert(ZONE)
        for name, rows in table.groupby("series", observed=True)
    }


def other_buildings(paired: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """Years, or pairs of them, with few dropouts. Those that hold 2020 are left out."""
    used = {name.split("_")[0] for name in series_of("placebo") | series_of("portfolio")}
    years = series_of("cambridge")
    for name, frame in sorted(years.items()):
        building, fuel, year = name.split("_")
        later = f"{building}_{fuel}_{int(year) + 1}"
        if building in used or year == "2020":
            continue
        if not paired:
            is_off = frame["load"].resample("D").sum() == 0
            in_winter = np.r_[is_off[:90], is_off[320:]].mean()
            if in_winter <= 0.03 and (frame["load"] == 0).mean() <= MOST_ZEROS[fuel]:
                yield name, frame
        elif later in years and year != "2019":
            pair = pd.concat([frame, years[later]])
            if fuel == "electricity":
                pair["load"] = pair["load"].where(pair["load"] > 0)
            if pair["load"].isna().mean() < 0.05:
                yield name, pair


def meters(corpus: str) -> Iterator[tuple[dict[str, object], pd.DataFrame]]:
    if "--others" in sys.argv:
        frames = other_buildings(paired=corpus == "placebo")
    else:
        frames = iter(sorted(series_of(corpus).items()))
    for name, frame in frames:
        yield {"fuel": name.split("_")[1]}, frame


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
        dates, dated, flagged, begun = day.unique(), [], [], []
        for date in dates[60 + place % 70 : 330 : 70]:
            fallen = frame.assign(load=frame["load"] * np.where(day >= date, 0.75, 1))
            found = ofc.changes(data_of(fallen), "load")
            dated.append(((found["date"] - date).abs().dt.days[found["size"] < 0] <= 7).any())
        for offset in (0, 30):
            firsts = np.arange(45 + place % 30 + offset, 355, 61)
            is_stuck = day.isin(dates[(firsts[:, None] + np.arange(FAULT_DAYS)).ravel()])
            stuck = frame.assign(load=frame["load"] + 0.4 * frame["load"].mean() * is_stuck)
            alert = ofc.alerts(data_of(stuck), "load")["alert"].to_numpy()
            flagged += list((alert[firsts] == 1) & (alert[firsts + FAULT_DAYS - 1] == 1))
            begun += list(dates[firsts].month)
        untouched = ofc.alerts(data_of(frame), "load")["alert"].iloc[28:]
        yield labels | {
            "fall dated": np.mean(dated),
            "changes untouched": len(ofc.changes(data_of(frame), "load")),
            "flagged on days 1 and 7": np.mean(flagged),
            "in February to April": np.mean(np.array(flagged)[np.isin(begun, (2, 3, 4))]),
            "untouched days flagged": (untouched != 0).mean(),
        }


def show(rows: Iterator[dict[str, object]]) -> None:
    table = pd.DataFrame(rows)
    table = pd.concat([table, table.assign(fuel="all")]).groupby("fuel")
    scores = [name for name in table.obj if name != "fuel"]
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
        show(placebo())
    if "faults" in parts:
        show(portfolio())
    if "speed" in parts:
        report(cases())
