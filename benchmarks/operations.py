"""The command line and the hourly job, each in a new process, and fleets from Python."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from harness import Case, best_seconds, main, one_yardstick

import onlinefc as ofc

ZONE = "Europe/Copenhagen"
INPUTS = {
    "Ta": "lp(Ta, a1=0.9)",
    "day": "fs(tday/24, nharmonics=4)",
    "AR": "AR([0])",
    "mu": "one()",
}
MODEL = {"output": "load", "horizons": 24, "inputs": INPUTS, "bounds": {"Ta__a1": [0.5, 0.999]}}
SPARE_HOURS = 64
peaks: dict[str, float] = {}


def table(hours: int, series: int = 1) -> pd.DataFrame:
    random = np.random.default_rng(0)
    times = pd.date_range("2016-04-01", periods=hours, freq="h", tz=ZONE).tz_localize(None)
    day = np.sin(np.arange(hours) / 24 * 2 * np.pi)[:, None]
    outside = 8 + 3 * day + random.normal(size=(hours, series))
    load = 50 - outside + 4 * day + random.normal(size=(hours, series))
    columns = {"load": load.ravel().round(2), "Ta": outside.ravel().round(1)}
    if series > 1:
        columns["meter"] = np.tile([f"m{i:05d}" for i in range(series)], hours)
    return pd.DataFrame(columns, times.repeat(series).rename("time"))


def command(name: str, folder: Path, *arguments: str) -> None:
    """Run onlinefc, and note the peak memory of its largest process."""
    line = [sys.executable, "-m", "onlinefc", *arguments]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        while not (ended := os.waitpid(process.pid, os.WNOHANG))[0]:
            peaks[name] = max(peaks.get(name, 0), high_water_mark(process.pid))
            time.sleep(0.005)
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(errors.read().decode())


def high_water_mark(process: int) -> float:
    """In MB, on Linux. The figure from wait4 would include this process, which it forked from."""
    status = Path(f"/proc/{process}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1000 for line in lines if line.startswith("VmHWM")), 0)


class HourlyJob:
    """Each call adds an hour to the files, and runs the job. The first also fits."""

    def __init__(self, name, root, hours, series=1, files="appended", model=MODEL):
        self.name, self.root, self.files, self.model = name, root, files, model
        self.hours, self.series, self.folder = hours, series, None

    def __call__(self) -> None:
        if self.folder is None:
            self.start()
        hour = next(self.next_hours)
        if self.files == "appended":
            with (self.folder / "readings.csv").open("a") as file:
                file.write(self.lines[hour])
        elif self.files == "each":
            for line in self.lines[hour].splitlines():
                cells, name = line.rsplit(",", 1)
                with (self.folder / f"{name}.csv").open("a") as file:
                    file.write(f"{cells}\n")
        else:
            (self.folder / f"readings{hour}.csv").write_text(self.header + self.lines[hour])
        command(self.name, self.folder, "run", "job.toml", "--at", "latest")

    def start(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=self.root))
        rows, split = table(self.hours + SPARE_HOURS, self.series), self.hours * self.series
        self.header, self.next_hours = rows[:0].to_csv(), itertools.count()
        self.lines = [
            rows[first : first + self.series].to_csv(header=False)
            for first in range(split, len(rows), self.series)
        ]
        keys = {"data": "readings*.csv", "tz": ZONE, "model": self.model}
        if self.files == "each":
            keys["data"] = "{series}.csv"
            for name, own in rows[:split].groupby("meter"):
                own.drop(columns="meter").to_csv(self.folder / f"{name}.csv")
        else:
            keys |= {"series": "meter"} if self.series > 1 else {}
            rows[:split].to_csv(self.folder / "readings.csv")
        (self.folder / "job.toml").write_text(tomli_w.dumps(keys))
        start = time.perf_counter()
        command(
            first := f"{self.name}: first run", self.folder, "run", "job.toml", "--at", "latest"
        )
        peaks[f"{first}, in {time.perf_counter() - start:.1f} s"] = peaks.pop(first)


def import_libraries() -> None:
    subprocess.run([sys.executable, "-c", "import pandas, numba"], check=True)


def commands(root: Path, hours: int) -> Iterator[Case]:
    folder = Path(tempfile.mkdtemp(dir=root))
    table(hours).to_csv(folder / "export.csv")
    (folder / "start.toml").write_text(tomli_w.dumps(MODEL))
    with_model = ["--model", "start.toml"]
    for label, arguments in {
        "forecast": ["forecast", *with_model],
        "forecast with auto": ["forecast", "--output", "load"],
        "optimize": ["optimize", *with_model, "--out", "out.toml"],
        "select": ["select", *with_model, "--out", "out.toml", "--integer", "day__nharmonics=2:6"],
    }.items():
        name, line = f"onlinefc {label}, {hours:,} rows", [*arguments, "export.csv", "--tz", ZONE]
        yield Case(name, lambda n=name, a=line: command(n, folder, *a), memory=False)


def python_fleet(series: int) -> Iterator[Case]:
    rows = table(500 + SPARE_HOURS, series)
    hours = (rows[first : first + series] for first in range(500 * series, len(rows), series))
    fleets = []

    def fit() -> None:
        fleets[:] = [ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter", tz=ZONE)]
        fleets[0].update(rows[: 500 * series])
        fleets[0].predict()

    def update() -> None:
        if not fleets:
            fit()
        fleets[0].update(next(hours))
        fleets[0].predict([80, 95])

    yield Case(f"Fleet, fit {series:,} series of 500 rows", fit, memory=False)
    yield Case(f"Fleet, one new hour for {series:,} series", update, memory=False)


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        yield Case("import pandas, numba", import_libraries, memory=False)
        cold = 2.5 * best_seconds(import_libraries) / one_yardstick()
        auto = {"output": "load", "horizons": 24}
        for label, target, options in [
            ("1 series of 876 rows", cold, {"hours": 876}),
            ("1 series of 8,760 rows", cold, {"hours": 8760}),
            ("1 series of 87,600 rows", cold, {"hours": 87_600}),
            ("1 series with auto", cold, {"hours": 8760, "model": auto}),
            ("100 series", None, {"hours": 500, "series": 100}),
            ("1,000 series", 25, {"hours": 500, "series": 1000}),
            ("1,000 series, in a new file", 25, {"hours": 500, "series": 1000, "files": "added"}),
            ("1,000 series, a file each", 25, {"hours": 500, "series": 1000, "files": "each"}),
            ("100 series with auto", None, {"hours": 2016, "series": 100, "model": auto}),
            ("10,000 series", 250, {"hours": 500, "series": 10_000}),
        ]:
            name = f"onlinefc run, one new hour, {label}"
            yield Case(name, HourlyJob(name, root, **options), target, memory=False)
        for hours in (876, 8760, 87_600):
            yield from commands(root, hours)
        yield Case("onlinefc demo", lambda: command("onlinefc demo", root, "demo"), memory=False)
        for series in (10, 100, 1000):
            yield from python_fleet(series)


if __name__ == "__main__":
    main(cases)
    print("\n| Process | Peak resident MB |\n|---|--:|")
    for name, megabytes in peaks.items():
        print(f"| {name} | {megabytes:,.0f} |")
