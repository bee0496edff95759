"""A fleet's hour: 24 horizons, two intervals, a new reading each and a new weather run.

    python benchmarks/fleets.py memory 2000
    python benchmarks/fleets.py job 2000 --model auto [--store postgresql://...] [--jobs 2]
    python benchmarks/fleets.py mlforecast 2000

With no arguments, it runs the first two. What a job writes is counted on Linux.
"""

import argparse
import resource
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
import yardstick
from harness import one_yardstick, ratio
from operations import command, peaks

import onlinefc as ofc

HORIZONS, LEVEL = 24, [80, 95]
PLAIN = {"output": "y", "horizons": HORIZONS, "inputs": yardstick.INPUTS}
MODELS = {"plain": PLAIN, "auto": {"output": "y", "horizons": HORIZONS}}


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

    def runs(self, first: int, stop: int) -> pd.DataFrame:
        issued = self.times[first:stop].repeat(HORIZONS)
        leads = pd.to_timedelta(np.tile(np.arange(1, HORIZONS + 1), stop - first), "h")
        values = {name: v[first:stop].ravel().round(2) for name, v in self.weather.items()}
        return pd.DataFrame({"issued": issued, "valid": issued + leads} | values)


def in_memory(work: Workload, options: argparse.Namespace) -> tuple[list[float], str]:
    model = ofc.ForecastModel(**PLAIN) if options.model == "plain" else None
    fleet = ofc.Fleet(model, n_jobs=options.jobs)
    fleet.update(work.readings(0, work.history), runs=work.runs(0, work.history))
    fleet.predict(LEVEL)
    seconds = []
    for hour in work.hours:
        readings, runs = work.readings(hour, hour + 1), work.runs(hour, hour + 1)
        start = time.perf_counter()
        fleet.update(readings, runs=runs)
        table = fleet.predict(LEVEL)
        seconds.append(time.perf_counter() - start)
        assert len(table) == HORIZONS * len(work.names)
    return seconds, ""


def as_a_job(work: Workload, options: argparse.Namespace) -> tuple[list[float], str]:
    keys = {"data": "readings*.csv", "runs": "runs*.csv", "series": "unique_id", "tz": "UTC"}
    keys |= {"model": MODELS[options.model]} | ({"store": options.store} if options.store else {})
    line = ["run", "job.toml", "--at", "latest", *(["--jobs", str(options.jobs)] if options.jobs else [])]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.toml").write_text(tomli_w.dumps(keys))

        def run(label: str, first: int, stop: int) -> float:
            for day in range(first, stop, 24):
                end = min(day + 24, stop)
                work.readings(day, end).to_csv(folder / f"readings{day:05d}.csv", index=False)
            work.runs(first, stop).to_csv(folder / f"runs{first:05d}.csv", index=False)
            before, start = bytes_written(options.store), time.perf_counter()
            command(label, folder, *line)
            written.append(bytes_written(options.store) - before)
            return time.perf_counter() - start

        written: list[int] = []
        first = run("first", 0, work.history)
        seconds = [run("hourly", hour, hour + 1) for hour in work.hours]
    each = np.array(written[1:]) / len(work.names) / 1000
    return seconds, (
        f"{each.mean():.1f} kB written a series (at most {each.max():.1f}); peak "
        f"{peaks['hourly']:,.0f} MB; the first run took {first:,.0f} s and {peaks['first']:,.0f} MB"
    )


def bytes_written(server: str | None) -> int:
    """To disk by the job's processes, or by PostgreSQL to its log."""
    if server is None:
        return 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    import psycopg

    with closing(psycopg.connect(server)) as connection:
        return int(connection.execute("SELECT pg_current_wal_lsn() - '0/0'").fetchone()[0])


def with_mlforecast(work: Workload, options: argparse.Namespace) -> tuple[list[float], str]:
    """One LightGBM model for all the series. It does not learn from the new hour."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.utils import PredictionIntervals

    weather = work.runs(0, work.history).groupby("valid")[["Ta", "I"]].last()
    model = MLForecast(LGBMRegressor(verbosity=-1), "h", [1, 24, 168], date_features=["hour"])
    past = work.readings(1, work.history).join(weather, on="ds")
    model.fit(past, static_features=[], prediction_intervals=PredictionIntervals(2, HORIZONS))
    seconds = []
    for hour in work.hours:
        readings = work.readings(hour, hour + 1).assign(Ta=0.0, I=0.0)
        run = work.runs(hour, hour + 1).drop(columns="issued").rename(columns={"valid": "ds"})
        future = pd.DataFrame({"unique_id": work.names}).merge(run, how="cross")
        start = time.perf_counter()
        model.update(readings)
        table = model.predict(HORIZONS, level=LEVEL, X_df=future)
        seconds.append(time.perf_counter() - start)
        assert len(table) == HORIZONS * len(work.names)
    return seconds, ""


WAYS = {"memory": in_memory, "job": as_a_job, "mlforecast": with_mlforecast}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("way", choices=WAYS, nargs="?")
    parser.add_argument("series", type=int, nargs="?", default=2000)
    parser.add_argument("--model", choices=MODELS, default="plain")
    parser.add_argument("--history", type=int, default=504, help="hours before the first run")
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--store", help="the URL of an empty PostgreSQL database")
    options = parser.parse_args()
    work = Workload(options.series, options.history, options.hours)
    print(f"One yardstick is {one_yardstick():.3f} s.\n")
    print("| A fleet's hour, on average | s | Yardsticks | Notes |\n|---|--:|--:|---|")
    for way, options.model in (
        [(options.way, options.model)] if options.way else [("memory", "plain"), ("job", "auto")]
    ):
        seconds, notes = WAYS[way](work, options)
        mean = statistics.mean(seconds)
        label = f"{way}, {options.series:,} series" + ("" if way == "mlforecast" else f", {options.model}")
        print(f"| {label} | {mean:.2f} | {ratio(mean / one_yardstick())} | {notes} |", flush=True)


if __name__ == "__main__":
    main()
