"""Times jobs as ratios to the yardstick, and records their peak memory.

A benchmark module has a function `cases()` that yields `Case`s, and ends with `main(cases)`.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yardstick

SHARED = Path(__file__).resolve().parents[2] / "shared"
_SECONDS_FOR_REPEATS = 2.0


@dataclass(frozen=True)
class Case:
    name: str
    job: Callable[[], object]
    target: float | None = None  # in yardsticks
    calls: float = 1  # how many operations one job holds; the figure is for one of them
    memory: bool = True  # False where the work is in another process, or tracing is too slow


@cache
def one_yardstick() -> float:
    year = yardstick.workload()
    return yardstick.seconds(lambda: yardstick.forecast(year))


def best_seconds(job: Callable[[], object]) -> float:
    """The best of 2 to 30 calls, after one call to warm up."""
    start = time.perf_counter()
    job()
    repeats = int(_SECONDS_FOR_REPEATS / (time.perf_counter() - start))
    times = []
    for _ in range(min(30, max(2, repeats))):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def ratio(yardsticks: float) -> str:
    return f"1/{1 / yardsticks:.0f}" if yardsticks < 0.1 else f"{yardsticks:.3g}"


def report(cases: Iterable[Case], only: str = "") -> None:
    """Print a Markdown table of the cases whose name holds `only`."""
    print(f"One yardstick is {one_yardstick():.3f} s.\n")
    print("| Case | ms | Yardsticks | Target | Peak MB |\n|---|--:|--:|--:|--:|")
    for case in cases:
        if only not in case.name:
            continue
        seconds = best_seconds(case.job) / case.calls
        yardsticks = seconds / one_yardstick()
        target = ""
        if case.target is not None:
            target = ratio(case.target) + (" (missed)" if yardsticks > case.target else "")
        memory = f"{peak_megabytes(case.job):.1f}" if case.memory else ""
        cells = [case.name, f"{1000 * seconds:,.1f}", ratio(yardsticks), target, memory]
        print(f"| {' | '.join(cells)} |", flush=True)


def main(cases: Callable[[], Iterable[Case]]) -> None:
    report(cases(), only=" ".join(sys.argv[1:]))
