"""`onlinefc forecast`."""

from dataclasses import replace
from typing import Any

import click

from onlinefc.cli.console import announcing_compilation, print_result
from onlinefc.cli.options import (
    data_options,
    in_flags,
    job_of,
    model_options,
    naming_flags,
    parallel_options,
)


@click.command()
@model_options
@click.option("--level", type=float, metavar="PERCENT", multiple=True, help="Intervals. [80, 95]")
@click.option("--at", default="latest", metavar="TIME", help="The issue time, or now. [latest]")
@data_options
@parallel_options
def forecast(at: str, n_jobs: int | None, scheduler: str | None, **options: Any) -> None:
    """Forecast once from the end of the data, and keep nothing.

    FILES are exports to join on time, or one job file, whose stored history is used too.

    \b
    Examples:
      onlinefc forecast export.csv --output load --tz Europe/Copenhagen
      onlinefc forecast meter.csv weather.csv --model model.toml --known-ahead Ta
    """
    from onlinefc.operations.workers import cluster

    with naming_flags(), announcing_compilation():
        job = job_of(options)
        with cluster(scheduler):
            result = job.forecast(at, n_jobs)
    print_result(replace(result, errors=list(map(in_flags, result.errors))))
