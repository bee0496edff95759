"""The ways in which the product is used: steps, horizons, delays, weather and experts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import onlinefc as ofc
from onlinefc.automatic.experts import ExpertChoices
from training import faults, loads


class Use(NamedTuple):
    minutes: int
    reaches: tuple[int, ...]
    """The longest horizons to draw from."""
    days: tuple[int, int]
    """The shortest and the longest history."""
    share: float


USES = (
    Use(60, (24,), (40, 230), 58),
    Use(60, (1, 6, 12, 36, 36, 48, 48, 72, 168, 168, 336), (30, 200), 14),
    Use(15, (16, 96, 96, 96, 192, 672), (20, 70), 5),
    Use(30, (48, 48, 96, 336), (25, 100), 3.5),
    Use(120, (12, 36), (60, 300), 1),
    Use(180, (8, 16, 56), (60, 365), 1.5),
    Use(360, (4, 28), (100, 365), 1.5),
    Use(720, (4, 14), (150, 600), 1.5),
    Use(1440, (3, 7, 7, 14, 30), (200, 800), 14),
)
_MOST_LANES = 36


def set_up(w, load, use, measured):
    """The data and the model with which a user might forecast this load."""
    reach = w.pick(use.reaches)
    horizons = np.arange(w.pick([1, reach // 3 + 1], [96, 4]), reach + 1)
    if len(horizons) > _MOST_LANES:  # the others would teach little more
        between = w.rng.choice(horizons[3:-1], _MOST_LANES - 4, replace=False)
        horizons = np.sort([*horizons[:3], *between, reach])
    frame = pd.DataFrame({"load": load, "Ta": w.Ta, "sun": w.sun}, w.index)
    if w.chance(0.25):
        frame["load"] = faults.with_gaps(w, load)
    if w.chance(0.06):
        frame["Ta"] = faults.with_gaps(w, w.Ta)
    frame = frame.resample(f"{use.minutes}min").mean()

    weather = w.pick(["known", "none", "forecast", "observed"], [45, 33, 15, 7])
    names = [] if weather == "none" else ["Ta", "sun"][: 1 + (not measured and w.chance(0.15))]
    if names and not measured and w.chance(0.03):
        names = ["sun"]
    if weather == "known" and w.chance(0.06):
        # A plan, such as of production, that only the experts see.
        plan = pd.Series(loads.machine(w), w.index).resample(f"{use.minutes}min").mean()
        frame["plan"], names = plan, [*names, "plan"][:: w.pick([1, -1])]
        frame["load"] += plan * w.between(0.3, 3)
    frame, drivers = frame[["load", *names]], names
    if weather == "forecast":
        forecasts = [_forecasts(w, frame[name], horizons, use.minutes / 60) for name in names]
        frame = pd.concat([frame[["load"]], *forecasts], axis=1)
    elif weather == "observed":
        drivers = [f"outlook({name})" for name in names]
    delay = int(np.ceil(w.pick([0.25, 1, 2, 6, 24, 36, 48]) * 60 / use.minutes)) * w.chance(0.1)
    data = ofc.ForecastData(
        frame,
        known_ahead=names if weather == "known" else [],
        delay={"load": delay},
        country=w.country,
    )
    days_off = w.days_off if w.days_off != (5, 6) and w.chance(0.7) else None
    recipe = ExpertChoices(
        *("load", tuple(horizons.tolist()), 60 * use.minutes, not (load < 0).any()),
        drivers=tuple(drivers),
        days_off=days_off,
    )
    model = recipe.model()
    return data, _with_other_experts(w, model, drivers) if w.chance(0.04) else model


def _forecasts(w, truth, horizons, hours):
    """Columns of forecasts whose errors grow with the horizon."""
    size = np.nanstd(truth - truth.shift(max(1, round(24 / hours)))) * w.between(0.15, 0.6)
    every = round(hours * w.per_hour)
    near, far = (w.wander(memory, 2)[::every][: len(truth)] for memory in (8, 30))
    return pd.DataFrame(
        {
            f"{truth.name}.k{k}": (
                truth + size * (0.7 * near + min(k * hours / 50, 3) ** 0.7 * far)
            ).shift(-k)
            for k in horizons
        }
    )


def _with_other_experts(w, model, drivers):
    """Such as users write, so that the network does not rely on those of `auto`."""
    inputs = {"mu": "one()", "now": "AR(0)", "usual": 'profile("daytype")'}
    inputs |= {f"x{i}": x for i, x in enumerate(drivers)}
    linear = ofc.ForecastModel("load", inputs, model.horizons)
    pool = [*model.experts.values(), linear, linear, 'persistence("24h")', 'persistence("168h")']
    chosen = w.rng.permutation(len(pool))[: w.rng.integers(1, 5)]
    return model.replace(experts={f"expert{i}": pool[i] for i in chosen})
