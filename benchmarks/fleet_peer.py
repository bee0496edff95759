"""A fleet's hour in mlforecast: one LightGBM model, which does not learn from the new hour.

mlforecast needs pandas 2, so give it an environment of its own:

    python3 -m venv peer && peer/bin/pip install mlforecast lightgbm
    peer/bin/python benchmarks/fleet_peer.py
"""

import pandas as pd
from fleet_workload import HORIZONS, LEVEL, Workload
from harness import Case, main
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.utils import PredictionIntervals

SERIES = 2000


def cases():
    work = Workload(SERIES, 504, 32)
    weather = work.runs(0, work.history).groupby("valid")[["Ta", "I"]].last()
    past = work.readings(1, work.history).join(weather, on="ds")
    for label, level in {"with intervals": LEVEL, "means alone": None}.items():
        model = MLForecast(LGBMRegressor(verbosity=-1), "h", [1, 24, 168], date_features=["hour"])
        intervals = level and PredictionIntervals(2, HORIZONS)
        model.fit(past, static_features=[], prediction_intervals=intervals)
        hours = iter([new_hour(work, hour) for hour in work.hours])

        def update(model=model, hours=hours, level=level):
            readings, future = next(hours)
            model.update(readings)
            assert len(model.predict(HORIZONS, level=level, X_df=future)) == HORIZONS * SERIES

        yield Case(f"mlforecast, one new hour for {SERIES:,} series, {label}", update, memory=False)


def new_hour(work, hour):
    run = work.runs(hour, hour + 1).drop(columns="issued").rename(columns={"valid": "ds"})
    future = pd.DataFrame({"unique_id": work.names}).merge(run, how="cross")
    return work.readings(hour, hour + 1), future


if __name__ == "__main__":
    main(cases)
