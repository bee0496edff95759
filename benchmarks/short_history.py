"""Scores `auto` against Chronos-2 on the validation meters, when both have only 14 days.

Needs the `bench` extra, and downloads that model from Hugging Face.
"""

import logging

import numpy as np
import pandas as pd
from accuracy import HORIZONS, LEVELS, WEEK, pinball, show, validation_meters
from chronos import Chronos2Pipeline

import onlinefc as ofc

HISTORY, EVERY = 2 * WEEK, 347  # the origins go round the clock and the week


def with_auto(history: pd.DataFrame) -> np.ndarray:
    """(horizons, the mean and then the quantiles)."""
    forecaster = ofc.auto(history, "load", HORIZONS).fit(history).forecaster
    return forecaster.predict(quantiles=LEVELS).filter(regex="^(mean|q-)").to_numpy()


def score_meter(frame: pd.DataFrame, peer: Chronos2Pipeline) -> dict[str, float]:
    """Errors over the peer's, whose point forecast is its median."""
    load = frame["load"].to_numpy()
    stops = np.arange(HISTORY, len(load) - HORIZONS, EVERY)
    stops = stops[~np.isnan(load[stops - 1])]
    actual = load[stops[:, None] + np.arange(HORIZONS)]
    ours = np.array([with_auto(frame[stop - HISTORY : stop]) for stop in stops])
    pasts = [load[stop - HISTORY : stop].astype(np.float32) for stop in stops]
    theirs, _ = peer.predict_quantiles(pasts, HORIZONS, LEVELS.round(1).tolist())
    theirs = np.array([quantiles[0].numpy() for quantiles in theirs])
    scored = ~np.isnan(actual)
    actual, ours, theirs = actual[scored, None], ours[scored], theirs[scored]
    return {
        "RMSE": np.linalg.norm(actual - ours[:, :1]) / np.linalg.norm(actual - theirs[:, 4:5]),
        "Pinball": pinball(actual - ours[:, 1:]) / pinball(actual - theirs),
        "80% cover": np.mean((ours[:, 1:2] <= actual) & (actual <= ours[:, -1:])),
    }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    chronos = Chronos2Pipeline.from_pretrained("amazon/chronos-2")
    results = pd.DataFrame([score_meter(frame, chronos) for frame in validation_meters().values()])
    summary = {"geometric mean": np.exp(np.log(results).mean()), "median": results.median()}
    show(pd.DataFrame(summary).T)
