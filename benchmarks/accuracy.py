"""Scores `auto` on real meters, by the protocols in ../shared/reference.

Nothing was trained on any of them. The experts' settings were chosen on the eight development
meters, so their scores flatter.
"""

import json
import logging
import time
from copy import deepcopy
from unittest import mock

import numpy as np
import pandas as pd
from harness import SHARED

import onlinefc as ofc
from onlinefc.data import simulate as simulation

TUNING_ROWS, EVERY, HORIZONS, WEEK = 2016, 23, 24, 168
LEVELS = np.arange(1, 10) / 10
PEERS = {"chronos2": "Chronos-2", "lightgbm": "LightGBM", "onlineforecast": "R"}
VALIDATION_EVERY = 71


def pinball(misses: np.ndarray) -> float:
    """The mean loss of readings less quantiles, as (forecasts, levels)."""
    return np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean()


def validation_meters() -> dict[str, pd.DataFrame]:
    table = pd.read_parquet(SHARED / "data" / "corpus" / "validation.parquet")
    meters = table.set_index("time").groupby("series", observed=True)
    return {name: frame[["load"]] for name, frame in meters}


def score_meter(frame: pd.DataFrame, every: int = EVERY) -> dict[str, float]:
    """Errors relative to the weekly naive forecast, for a table of load and perhaps Ta."""
    weather = [name for name in frame if name == "Ta"]
    frame = frame.assign(**frame[weather].interpolate(limit_direction="both"))
    start = time.process_time()
    model = ofc.auto(ofc.ForecastData(frame[:TUNING_ROWS], known_ahead=weather), "load", HORIZONS)
    fit = model.fit(ofc.ForecastData(frame, known_ahead=weather))
    seconds = time.process_time() - start

    load = frame["load"].to_numpy()
    origins = np.arange(TUNING_ROWS - 1, len(load) - HORIZONS, every)
    targets = origins[:, None] + np.arange(1, HORIZONS + 1)
    scored = ~np.isnan(load[targets] - load[targets - WEEK])
    actual = load[targets][scored]
    naive = actual - load[targets - WEEK][scored]

    def errors(forecasts: pd.DataFrame) -> np.ndarray:
        return actual - forecasts.to_numpy()[origins][scored]

    def coverage(tail: float) -> float:
        return np.mean((errors(fit.quantile(tail)) >= 0) & (errors(fit.quantile(1 - tail)) <= 0))

    point, misses = errors(fit.forecasts), np.array([errors(fit.quantile(q)) for q in LEVELS]).T
    is_covered = (misses[:, 0] >= 0) & (misses[:, -1] <= 0)
    by_width = is_covered[np.argsort(misses[:, 0] - misses[:, -1], kind="stable")]
    return {
        "pairs": len(actual),
        "RMSE": np.sqrt(np.mean(point**2) / np.mean(naive**2)),
        "MAE": np.abs(point).mean() / np.abs(naive).mean(),
        "Pinball": pinball(misses) / np.abs(naive).mean(),
        "80% cover": is_covered.mean(),
        "Calm fifth": by_width[: len(actual) // 5].mean(),
        "Unsure fifth": by_width[-len(actual) // 5 :].mean(),
        "Bias": point.mean() / actual.mean(),
        "95% cover": coverage(0.025),
        "CPU s": seconds,
    }


def meters() -> pd.DataFrame:
    reference = json.loads((SHARED / "reference" / "accuracy.json").read_text())["series"]
    rows = {}
    for name, peers in reference.items():
        frame = pd.read_csv(SHARED / "data" / "meters" / f"{name}.csv", index_col="time")
        frame.index = pd.to_datetime(frame.index)
        if not rows:
            score_meter(frame)  # loads the compiled code
        row = score_meter(frame)
        assert row.pop("pairs") == peers["pairs"], "these are not the peers' pairs"
        del row["Bias"]
        rows[name] = {
            "RMSE": row.pop("RMSE"),
            **{label: peers["rmse"][peer] for peer, label in PEERS.items()},
            "MAE": row.pop("MAE"),
            "Chronos-2 MAE": peers["mae"]["chronos2"],
            "Pinball": row.pop("Pinball"),
            "Chronos-2 pinball": peers["pinball"]["chronos2"],
            **row,
        }
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    return table


def validation() -> pd.DataFrame:
    """Errors over Chronos-2's, for each meter."""
    reference = json.loads((SHARED / "reference" / "validation.json").read_text())["series"]
    rows = {}
    for name, frame in validation_meters().items():
        row, peer = score_meter(frame, VALIDATION_EVERY), reference[name]
        assert row.pop("pairs") == peer["pairs"], "these are not the peer's pairs"
        rows[name] = row | {
            x: row[x] / peer[x.lower()]["chronos2"] for x in ("RMSE", "MAE", "Pinball")
        }
    return pd.DataFrame(rows).T


def house() -> pd.DataFrame:
    """RMSE with real weather forecasts, against a hand-made model tuned on the scored rows."""
    frame = pd.read_csv(SHARED / "data" / "dbuilding.csv").drop(columns="heatloadtotal")
    data = ofc.ForecastData(frame, time="t")
    two_weeks = data.index[2 * WEEK - 1]
    inputs = {
        "Ta": "lp(Ta, a1=0.9)",
        "I": "lp(I, a1=0.9)",
        "mu": "one()",
        "mu_tday": "fs(tday/24, nharmonics=4)",
    }
    bounds = {"Ta__a1": (0.8, 0.99), "I__a1": (0.6, 0.99)}
    by_hand = ofc.ForecastModel("heatload", inputs, 36, forgetting=0.99, bounds=bounds)
    models = {
        "auto, on the first two weeks": ofc.auto(data.between(None, two_weeks), "heatload", 36),
        "evaluation_2, tuned": ofc.optimize(by_hand, data, score_period=two_weeks).model,
    }
    table = pd.DataFrame(
        {name: model.fit(data, two_weeks).scores["rmse"] for name, model in models.items()}
    ).T
    return table[[1, 3, 12, 24, 36]].add_prefix("k = ").assign(**{"All 36": table.mean(axis=1)})


def shift_response(days: int, seed: int) -> float:
    """A simulated building's next day if 3 °C colder: the forecast's rise over the true one."""
    loads, heat_load = [], simulation._heat_load

    def in_both_weathers(random, times, temperature, sun):
        colder = temperature - 3 * (np.arange(len(times)) >= len(times) - simulation.HORIZONS)
        loads.append(heat_load(deepcopy(random), times, colder, sun))
        loads.append(heat_load(random, times, temperature, sun))
        return loads[-1]

    with mock.patch.object(simulation, "_heat_load", in_both_weathers):
        data = ofc.simulate_building(days, seed)
    forecaster = ofc.auto(data, "heatload", HORIZONS).fit(data).forecaster
    rise = forecaster.predict(shift={"Ta": -3})["mean"] - forecaster.predict()["mean"]
    return rise.sum() / (loads[0] - loads[1])[-simulation.HORIZONS :][:HORIZONS].sum()


def show(table: pd.DataFrame) -> None:
    print(f"| | {' | '.join(table.columns)} |\n|---|{'--:|' * table.shape[1]}")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row)} |")
    print()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    results = validation()
    show(results)
    ratios = results[["RMSE", "MAE", "Pinball"]]
    summary = {"geometric mean": np.exp(np.log(ratios).mean()), "worst": ratios.max()}
    show(pd.DataFrame(summary | {"share won": (ratios < 1).mean()}).T)
    show(meters())
    show(house())
    shares = [shift_response(days, seed) for days in (30, 60, 90) for seed in range(100, 108)]
    print("Response to a shift: least, median, most", np.quantile(shares, [0, 0.5, 1]).round(2))
