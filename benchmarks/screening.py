"""Puts faults into invented and real meters, and counts the cases in which the forecasts recover.

    python benchmarks/screening.py [--auto] [--unrounded] [--seed N] [--misses] [FAULT ...]
    python benchmarks/screening.py --corpus

A case is 60 days of one meter, with a fault from a random row. Its error is the RMSE over a week,
against that of the same model on the clean data. `--corpus` counts what real series lose.
`--unrounded` takes from the real meters their resolution, by which a unit can be known.
"""

import argparse
import logging
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from unittest import mock

import numpy as np
import pandas as pd
from harness import SHARED
from scipy.signal import lfilter

import onlinefc as ofc
from onlinefc.data import Reason, screened_readings
from onlinefc.data.screening import findings, watch

DAYS = 60
INVENTED = ("house", "rough house", "office", "solar", "net", "heat", "charger")
UNSEEN = "unseen"
ROWS_A_DAY = {"15min": 96, "1h": 24, "1D": 1}
BURST_LIMIT, UNIT_LIMIT = 1.15, 1.3


def invented(kind: str, step: str, rng: np.random.Generator) -> pd.DataFrame:
    each = 4 if step == "15min" else 1
    first = pd.Timestamp("2026-01-05", tz="UTC") + pd.Timedelta(days=int(rng.integers(7)))
    times = pd.date_range(first, periods=DAYS * 24 * each + 1, freq=f"{60 // each}min")[1:]
    hour, day = np.asarray(times.hour + times.minute / 60), np.arange(len(times)) // (24 * each)
    weather = lfilter([1], [1, -0.99], rng.normal(0, 0.5, DAYS * 24)).repeat(each)
    air = 3 + weather + 3 * np.sin((hour - 9) / 12 * np.pi)
    house = 0.4 + 0.5 * np.exp(-(((hour - 8) / 1.5) ** 2)) + np.exp(-(((hour - 19) / 2) ** 2))
    sun = np.sin((hour - 6) / 12 * np.pi).clip(0).round(6) * rng.uniform(0.2, 1, DAYS)[day]
    is_open = (hour > 7) & (hour < 18) & (times.day_of_week < 5)
    is_charging = (hour >= 19) & (hour < 22) & (rng.random(DAYS) < 0.6)[day]
    load, noise = {
        "house": (house, 0.15),
        "rough house": (house, 0.6),
        "office": (20 + 60 * is_open, 0.08),
        "solar": (5 * sun, 0.1),
        "net": (house, 0.15),
        "heat": (5 + 2 * (17 - air).clip(0), 0.05),
        "charger": (np.where(is_charging, 7, 0.005), 0.05),
    }[kind]
    load = load * rng.lognormal(-noise * noise / 2, noise, len(times))
    return pd.DataFrame({"load": load - 3 * sun if kind == "net" else load, "Ta": air}, times)


@cache
def real_meters() -> dict[str, pd.DataFrame]:
    paths = sorted((SHARED / "data" / "meters").glob("*.csv"))
    return {p.stem: pd.read_csv(p, parse_dates=["time"], index_col="time") for p in paths}


@cache
def unseen_meters() -> list[pd.DataFrame]:
    """The half of the Cambridge corpus that the weights of screening were not fitted on."""
    table = pd.read_parquet(SHARED / "data" / "corpus" / "cambridge.parquet")
    every = [x.set_index("time")[["load", "Ta"]] for _, x in table.groupby("series", observed=True)]
    return every[1::2]


def real(name: str, rng: np.random.Generator) -> pd.DataFrame:
    """A stretch with no long outage of its own, in which a fault could not be seen."""
    if name == UNSEEN:
        frame = unseen_meters()[rng.integers(len(unseen_meters()))].astype(float)
    else:
        frame = real_meters()[name]
    first = int(rng.integers(len(frame) - DAYS * 24))
    part = frame[first : first + DAYS * 24].interpolate(limit_direction="both")
    return part if (part["load"] == 0).sum() < 24 else real(name, rng)


@dataclass
class Trial:
    name: str
    clean: pd.DataFrame
    day: int
    rng: np.random.Generator
    is_auto: bool

    @property
    def load(self) -> np.ndarray:
        return self.clean["load"].to_numpy(copy=True)

    def row(self, *days: int) -> int:
        """A random row of one of these days."""
        row = int(self.rng.choice(days) * self.day + self.rng.integers(self.day))
        self.name += f", day {row // self.day}"
        return row

    def rows(self, *hours: int) -> int:
        rows = max(1, int(self.rng.choice(hours)) * self.day // 24)
        self.name += f", {rows * 24 // self.day} h"
        return rows

    def fit(self, stop: int, **columns: np.ndarray) -> ofc.Fit:
        """Up to a row, with the weather of the day after it."""
        frame = self.clean.assign(**columns)[: stop + self.day]
        frame.iloc[stop:, 0] = np.nan
        data = ofc.ForecastData(frame, known_ahead=["Ta"])
        horizons = sorted({1, *(max(1, self.day // part) for part in (1, 2, 4))})
        if self.is_auto:
            return ofc.auto(data, "load", horizons).fit(data)
        inputs = {"mu": "one()", "AR": "AR([0])", "Ta": "Ta", "work": "workday"}
        if self.day > 1:
            inputs["day"] = "fs(tday/24, nharmonics=4)"
        return ofc.ForecastModel("load", inputs, horizons).fit(data)

    def error(self, start: int, factor: float = 1, **columns: np.ndarray) -> float:
        """Of the forecasts issued in the week from a row, in the clean data's unit."""
        rows = np.arange(start, start + 7 * self.day)
        forecasts = self.fit(rows[-1] + 1, **columns).forecasts
        actual = self.load[rows[:, None] + forecasts.columns.to_numpy()]
        return float(np.sqrt(np.nanmean((forecasts.to_numpy()[rows] / factor - actual) ** 2)))


Outcome = tuple[bool, str]
Garbage = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


def burst(garbage: Garbage, column: str, trial: Trial) -> Outcome:
    """From a day after it, within 15% of clean data's error, or 5% of that with its rows blank."""
    start = trial.row(3, 10, 20, 30, 45)
    stop = start + trial.rows(6, 24, 24, 48, 72)
    spoilt, blank = (trial.clean[column].to_numpy(copy=True) for _ in range(2))
    spoilt[start:stop] = garbage(spoilt[start:stop], np.abs(spoilt).mean(), trial.rng)
    blank[start:stop] = np.nan
    error = partial(trial.error, stop + trial.day)
    found = error(**{column: spoilt})
    ratio = found / error()
    return ratio < BURST_LIMIT or found < 1.05 * error(**{column: blank}), f"{ratio:.3g}"


def unit(factor: float, column: str, trial: Trial) -> Outcome:
    """From the third day, within 30% of clean data's error, and named by `health` a day later."""
    start, values = trial.row(5, 14, 20, 30, 45), trial.clean[column].to_numpy(copy=True)
    values[start:] *= factor
    error = partial(trial.error, start + 2 * trial.day)
    ratio = error(factor if column == "load" else 1, **{column: values}) / error()
    problems = trial.fit(start + 3 * trial.day, **{column: values}).forecaster.problems()
    is_named = any("seems to have changed" in problem for problem in problems)
    return ratio < UNIT_LIMIT and is_named, f"{ratio:.3g}{'' if is_named else ' unnamed'}"


def flat(kind: str, trial: Trial) -> Outcome:
    """At its end, `degraded`, and within a fifth of the mean load of the forecast without it."""
    stop, load, blank = trial.row(20, 30, 55), trial.load, trial.load
    hours = (72, 96, 120) if trial.day == 1 else (24, 48, 72)
    start = stop - trial.rows(*hours)
    load[start:stop] = {"stuck": load[start - 1], "gap": np.nan}.get(kind, 0)
    if kind in ("gap", "lump"):
        load[stop - 1] = blank[start:stop].sum()
    blank[start:stop] = np.nan
    at = trial.clean.index[stop - 1]
    found, usual = (trial.fit(stop, load=x).forecaster.predict(at=at) for x in (load, blank))
    miss = (found["mean"] - usual["mean"]).abs().mean() / np.abs(trial.load).mean()
    is_degraded = found["degraded"].any()
    return miss < 0.2 and is_degraded, f"{miss:.2f}{'' if is_degraded else ' not degraded'}"


def heating(starts: bool, trial: Trial) -> Outcome:
    """A heater of eight times the load is not called a unit, and costs under 15% if followed."""
    row, load = trial.row(14, 30, 45), trial.load
    cold = (trial.clean["Ta"].quantile(0.9) + 5 - trial.clean["Ta"].to_numpy()).clip(0)
    heat = 8 * np.abs(load).mean() * cold / cold.mean() * trial.rng.lognormal(0, 0.1, len(load))
    load += np.where((np.arange(len(load)) >= row) == starts, heat, 0)
    problems = trial.fit(row + 3 * trial.day, load=load).forecaster.problems()
    is_named = any("changed its unit" in problem for problem in problems)
    trial.clean = trial.clean.assign(load=load)
    with mock.patch.object(watch, "change_of", return_value=None):
        unfollowed = trial.error(row)
    ratio = trial.error(row) / unfollowed
    return ratio < BURST_LIMIT and not is_named, f"{ratio:.3g}{' named a unit' if is_named else ''}"


def times(factor: float) -> Garbage:
    return lambda x, mean, rng: factor * x


def label(factor: float) -> str:
    return f"x{factor:g}" if factor > 1 else f"/{1 / factor:g}"


GARBAGE: dict[str, Garbage] = {
    "register": lambda x, mean, rng: rng.choice([900, 12_000, 4e9]) * mean + x.cumsum(),
    "noise": lambda x, mean, rng: rng.uniform(0, 65_535, len(x)) * mean,
    **{label(factor): times(factor) for factor in (1000, 1e-3, 100, 10, 0.1)},
}
FACTORS = (1000, 1e-3, 100, 0.01, 60, 10, 0.1, 4, 0.25, 3.6, 1 / 3.6)
FAULTS: dict[str, Callable[[Trial], Outcome]] = {
    **{f"burst {name}": partial(burst, garbage, "load") for name, garbage in GARBAGE.items()},
    **{f"unit {label(factor)}": partial(unit, factor, "load") for factor in FACTORS},
    **{f"input burst {x}": partial(burst, GARBAGE[x], "Ta") for x in ("register", "x1000", "x10")},
    **{f"input unit {label(factor)}": partial(unit, factor, "Ta") for factor in (1000, 1e-3, 10)},
    **{f"flat {kind}": partial(flat, kind) for kind in ("stuck", "zeros", "lump", "gap")},
    "heating starts": partial(heating, True),
    "heating stops": partial(heating, False),
}
GROUPS = ("Invented", "Real", "Invented, daily", "Real, daily")


def unrounded(values: np.ndarray) -> np.ndarray:
    """With no resolution to go by, but still equal where they were."""
    return values * (1 + 1e-3 * np.sin(1e4 * values))


def trials(fault: str, options: argparse.Namespace) -> Iterator[tuple[str, Trial]]:
    meters = [(kind, step) for kind in INVENTED for step in ROWS_A_DAY]
    meters += [(name, step) for name in real_meters() for step in ("1h", "1D")]
    meters += [(UNSEEN, "1h")] * 12 + [(UNSEEN, "1D")] * 2
    for place, (name, step) in enumerate(meters * options.repeats):
        rng = np.random.default_rng([options.seed, place, zlib.crc32(fault.encode())])
        frame = invented(name, step, rng) if name in INVENTED else real(name, rng)
        if step == "1D":
            frame = frame.resample(step, closed="right", label="right").mean().dropna()
        if options.unrounded:
            frame = frame.apply(unrounded)
        group = GROUPS[(name not in INVENTED) + 2 * (step == "1D")]
        yield group, Trial(f"{name}, {step}", frame, ROWS_A_DAY[step], rng, options.auto)


def report_faults(options: argparse.Namespace) -> None:
    print(f"| Fault | {' | '.join(GROUPS)} |\n|---|{'--:|' * len(GROUPS)}")
    for fault, run in FAULTS.items():
        if not fault.startswith(tuple(options.faults) or ""):
            continue
        passed, tried, misses = Counter[str](), Counter[str](), []
        for group, trial in trials(fault, options):
            try:
                is_good, figure = run(trial)
            except ofc.OnlinefcError as error:  # such as too few rows left
                is_good, figure = False, str(error)
            passed[group], tried[group] = passed[group] + is_good, tried[group] + 1
            if options.misses and not is_good:
                misses.append(f"{trial.name}: {figure}")
        cells = " | ".join(f"{passed[group]}/{tried[group]}" for group in GROUPS)
        print(f"| {fault} | {cells} |", *misses, sep="\n    ", flush=True)


def corpus() -> Iterator[tuple[str, np.ndarray]]:
    for name in ("cambridge", "homes"):
        table = pd.read_parquet(SHARED / "data" / "corpus" / f"{name}.parquet")
        for _, series in table.groupby("series", observed=True):
            yield name, series["load"].to_numpy(float)
            if "pv" in series:
                yield "solar", series["pv"].to_numpy(float)
                yield "net", (series["load"] - 4 * series["pv"]).to_numpy(float)


def daily(load: np.ndarray) -> np.ndarray:
    return load[: len(load) // 24 * 24].reshape(-1, 24).sum(axis=1)


def report_corpus() -> None:
    """Each series from three starting rows, and as daily sums."""
    counts: dict[str, Counter[str]] = {}
    for name, load in corpus():
        hourly = [(name, load[start:], 3600) for start in (0, 2011, 4507)]
        for group, values, step in [*hourly, (f"{name}, daily", daily(load), 86_400)]:
            count = counts.setdefault(group, Counter())
            count["readings"] += len(values)
            if (verdicts := screened_readings(values, step).verdicts) is not None:
                reasons = verdicts.reason[verdicts.reason > Reason.ODD]
                count.update(Reason(int(reason)).name.lower() for reason in reasons)
                count["changes of unit"] += len(findings.unit_changes(verdicts))
    print(pd.DataFrame(counts).fillna(0).astype(int).T.to_string())


if __name__ == "__main__":
    logging.getLogger("onlinefc").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help="the beginnings of their names")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=1)
    for flag in ("--auto", "--unrounded", "--misses", "--corpus"):
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    report_corpus() if arguments.corpus else report_faults(arguments)
