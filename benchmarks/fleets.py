"""A fleet's hour, averaged over a day, in memory and as a job. fleet_peer.py has mlforecast's.

    python benchmarks/fleets.py memory 2000 [--weather columns|own] [--groups 10]
    python benchmarks/fleets.py job 2000 --model auto [--store postgresql://...] [--jobs 2]

With no arguments, it runs both. What a job writes is counted on Linux.
"""

import argparse
import resource
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import tomli_w
import yardstick
from fleet_workload import HORIZONS, LEVEL, Workload
from harness import one_yardstick, ratio
from operations import command, peaks

import onlinefc as ofc

PLAIN = {"output": "y", "horizons": HORIZONS, "inputs": yardstick.INPUTS}
MODELS = {"plain": PLAIN, "auto": {"output": "y", "horizons": HORIZONS}}


def in_memory(work: Workload, options: argparse.Namespace) -> tuple[list[float], str]:
    model = ofc.ForecastModel(**PLAIN) if options.model == "plain" else None
    groups = {f"part {i}": work.names[i :: options.groups] for i in range(options.groups)}
    groups |= {"all": list(groups)} if groups else {}
    fleet = ofc.Fleet(model, n_jobs=options.jobs, groups=groups)

    def timed(first: int, stop: int) -> float:
        tables, runs = [work.readings(first, stop)], None
        if options.weather == "columns":
            tables.append(work.columns(first, stop))
        else:
            runs = (work.own_runs if options.weather == "own" else work.runs)(first, stop)
        start = time.perf_counter()
        fleet.update(*tables, runs=runs)
        table = fleet.predict(LEVEL)
        assert len(table) == HORIZONS * (len(work.names) + len(groups))
        return time.perf_counter() - start

    timed(0, work.history)
    seconds = [timed(hour, hour + 1) for hour in work.hours]
    return seconds, f"weather: {options.weather}; {len(groups)} groups"


def as_a_job(work: Workload, options: argparse.Namespace) -> tuple[list[float], str]:
    keys = {"data": "readings*.csv", "runs": "runs*.csv", "series": "unique_id", "tz": "UTC"}
    keys |= {"model": MODELS[options.model]} | ({"store": options.store} if options.store else {})
    line = [
        "run",
        "job.toml",
        "--at",
        "latest",
        *(["--jobs", str(options.jobs)] if options.jobs else []),
    ]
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


WAYS = {"memory": in_memory, "job": as_a_job}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("way", choices=WAYS, nargs="?")
    parser.add_argument("series", type=int, nargs="?", default=2000)
    parser.add_argument("--model", choices=MODELS, default="plain")
    parser.add_argument("--history", type=int, default=504, help="hours before the first run")
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--weather", choices=["runs", "columns", "own"], default="runs")
    parser.add_argument("--groups", type=int, default=0, help="parts, beside a group of them all")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--store", help="the URL of an empty PostgreSQL database")
    options = parser.parse_args()
    work = Workload(options.series, options.history, options.hours)
    print(f"One yardstick is {one_yardstick():.3f} s.\n")
    print("| A fleet's hour, on average | s | Yardsticks | Notes |\n|---|--:|--:|---|")
    both = [("memory", "plain"), ("job", "auto")]
    for way, model in [(options.way, options.model)] if options.way else both:
        options.model = model
        seconds, notes = WAYS[way](work, options)
        mean, label = statistics.mean(seconds), f"{way}, {options.series:,} series, {model}"
        print(f"| {label} | {mean:.2f} | {ratio(mean / one_yardstick())} | {notes} |", flush=True)


if __name__ == "__main__":
    main()
