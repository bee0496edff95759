"""The measured meters, and new ones made from them."""

import zlib

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from training import faults, loads
from training.upsets import taking_turns, upset
from training.world import World

HELD_OUT_ONE_IN = 5


class Corpus:
    """Years of whole days by meter. One building in five is marked, to choose designs on."""

    def __init__(self, folder):
        self.meters, self.homes = {}, {}
        for file, found in (("cambridge", self.meters), ("homes", self.homes)):
            table = pd.read_parquet(folder / f"{file}.parquet")
            for name, rows in table.groupby("series", observed=True):
                rows = rows.set_index(pd.DatetimeIndex(rows["time"]).tz_localize(None))
                rows = rows[rows.index >= rows.index[0].ceil("D")].drop(columns=["series", "time"])
                meter = name.rsplit("_", 1)[0] if file == "cambridge" else name
                found.setdefault(meter, []).append(rows[: len(rows) // 24 * 24])

    def names(self, held_out, homes=False):
        return [x for x in (self.homes if homes else self.meters) if is_held_out(x) == held_out]

    def draw(self, rng, days, per_hour, held_out):
        """A world and its load: a meter as it is, or changed, or summed with others."""
        are_homes = rng.random() < 0.1
        names, meters = self.names(held_out, are_homes), self.homes if are_homes else self.meters
        years = meters[rng.choice(names)]
        year = years[rng.integers(len(years))]
        days = min(days, len(year) // 24)
        first = 24 * rng.integers(len(year) // 24 - days + 1)
        rows = year[first : first + 24 * days]

        def finer(values):
            return np.interp(np.arange(len(rows) * per_hour) / per_hour, range(len(rows)), values)

        # On other dates, Christmas and Easter are closures that nothing announces.
        weeks = int(rng.integers(52)) * (rng.random() < 0.35)
        w = World(rng, rows.index[0] + pd.Timedelta(weeks=weeks), days, per_hour, finer(rows["Ta"]))
        if not (weeks or are_homes) and w.chance(0.35):
            w.country = "GB"
        w.days_off, load = (5, 6), rows["load"].to_numpy()
        others = [y for name in names for y in meters[name] if y.index[0] == year.index[0]]

        def another():
            return w.pick(others)["load"].to_numpy()[first : first + 24 * days]

        if w.chance(0.55 if are_homes else 0.35):
            for other in [another() for _ in range(w.pick([1, 1, 1, 2, 4, 12]))]:
                load = load + other * w.between(0.3, 2) * (load.std() or 1) / (other.std() or 1)
        elif per_hour == 1 and w.chance(0.12):
            load = taking_turns(w, load, another())
        elif not are_homes and (load == 0).mean() < 0.1 and w.chance(0.6):
            load = np.where(load == 0, np.nan, load)  # the publisher wrote 0 for no reading
        if are_homes and w.chance(0.2):
            panels = rows["pv"].to_numpy() / rows["pv"].max() * load.mean() * w.between(1, 5)
            load = w.pick([panels, panels, load - panels, (load - panels).clip(0)])
        load = finer(load)
        if w.chance(0.35) and not np.isnan(load).any():
            load = _reshaped(w, load)
        if per_hour > 1:
            load = load * np.exp(w.between(0.01, 0.3) * w.wander(w.between(0.1, 0.6)))
        if w.chance(0.2):
            part = w.pick([loads.timer, loads.machine, loads.car, loads.heating, loads.building])(w)
            load = load + part * w.between(0.2, 1.5) * np.nanstd(load) / (part.std() or 1)
        if w.chance(0.12):
            cooling = loads.demand(w, 1) * w.between(0.1, 1)
            load = load * (1 + cooling)
        if w.chance(0.4):
            load = np.roll(load, rng.integers(-3, 4) * per_hour)
        if not np.isnan(load).any():
            load = upset(w, load, 0.35)
            load = faults.as_metered(w, load) if w.chance(0.15) else load
        return w, load


def _reshaped(w, load):
    """Another meter with this one's noise, or its ups and downs, so that neither is recalled."""
    kind = w.pick(["scaled", "warped", "levelled", "driving"], [3, 3, 1, 3])
    if kind == "scaled":
        return load * w.pick(
            [loads.habit(w) ** w.rng.random(), w.between(0.2, 2) + loads.schedule(w)]
        )
    if kind == "warped":
        return np.interp(w.time + w.rng.uniform(0.5, 2) * w.curve(24, 2), w.time, load)
    if kind == "levelled":
        usual = pd.Series(load).groupby([w.hour, w.weekday[w.day]]).transform("mean").to_numpy()
        return load * (usual.mean() / (usual + 0.1 * usual.mean() + 1e-9)).clip(0, 5)
    days = uniform_filter1d(np.abs(load), 24 * w.per_hour).clip(0)
    return loads.any_load(w) * days ** w.rng.uniform(0.5, 1)


def is_held_out(meter):
    building = meter if meter.startswith("home") else meter.split("_")[0]
    return zlib.crc32(building.encode()) % HELD_OUT_ONE_IN == 0
