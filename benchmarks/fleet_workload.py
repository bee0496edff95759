"""A fleet's hour: 24 horizons, two intervals, a new reading each and a new weather run."""

import numpy as np
import pandas as pd
import yardstick

HORIZONS, LEVEL = 24, [80, 95]


class Workload:
    """Meters of different sizes and noise, under the standard workload's weather."""

    def __init__(self, series: int, history: int, hours: int) -> None:
        self.history, self.hours = history, range(history, history + hours)
        frame = yardstick.workload(history + hours, HORIZONS)
        random = np.random.default_rng(0)
        self.times, self.names = frame.index, np.array([f"m{i:06d}" for i in range(series)])
        noise = random.normal(0, 0.5, (len(frame), series))
        self.loads = (frame[["y"]].to_numpy() + noise) * random.lognormal(1, 1, series)
        leads = range(1, HORIZONS + 1)
        self.weather = {v: frame[[f"{v}.k{k}" for k in leads]].to_numpy() for v in ("Ta", "I")}

    def readings(self, first: int, stop: int) -> pd.DataFrame:
        times = self.times[first:stop]
        return pd.DataFrame(
            {
                "unique_id": np.tile(self.names, len(times)),
                "ds": times.repeat(len(self.names)),
                "y": self.loads[first:stop].ravel().round(3),
            }
        )

    def columns(self, first: int, stop: int) -> pd.DataFrame:
        """The same forecasts as `runs`."""
        return pd.DataFrame(
            {
                f"{name}.k{k + 1}": values[first:stop, k].round(2)
                for name, values in self.weather.items()
                for k in range(HORIZONS)
            },
            self.times[first:stop],
        )

    def own_runs(self, first: int, stop: int) -> pd.DataFrame:
        """Each series at a temperature of its own."""
        runs, numbers = self.runs(first, stop), np.arange(len(self.names))
        owners = numbers.repeat(len(runs))
        runs = runs.iloc[np.tile(np.arange(len(runs)), len(numbers))]
        return runs.assign(unique_id=self.names[owners], Ta=runs["Ta"] + owners / len(numbers))

    def runs(self, first: int, stop: int) -> pd.DataFrame:
        issued = self.times[first:stop].repeat(HORIZONS)
        leads = pd.to_timedelta(np.tile(np.arange(1, HORIZONS + 1), stop - first), "h")
        values = {name: v[first:stop].ravel().round(2) for name, v in self.weather.items()}
        return pd.DataFrame({"issued": issued, "valid": issued + leads} | values)
