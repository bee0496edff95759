"""`onlinefc forecast`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from onlinefc.cli.console import announcing_compilation, exit_with_errors, print_table
from onlinefc.cli.options import (
    data_options,
    job_of,
    model_options,
    out_option,
    parallel_options,
)
from onlinefc.cli.questions import level_options, outlook_options


@click.command()
@model_options
@level_options
@outlook_options
@click.option("--at", default="latest", metavar="TIME", help="The issue time, or now. [latest]")
@out_option
@data_options
@parallel_options
def forecast(
    at: str, out: Path | None, n_jobs: int | None, scheduler: str | None, **options: Any
) -> None:
    """Forecast once from the end of the data, and keep nothing.

    FILES are exports to join on time, or one job file, whose stored history is used too.

    \b
    Examples:
      onlinefc forecast export.csv --output load --tz Europe/Copenhagen
      onlinefc forecast meter.csv weather.csv --model model.toml --known-ahead Ta
      onlinefc forecast job.toml --tomorrow --quantiles 0.5 --shift Ta=-3
    """
    from onlinefc.operations import cluster, questions

    with announcing_compilation():
        job = job_of(options)
        if out:
            job.check_out(out)
        with cluster(scheduler):
            if shift := options["shift"]:
                question = replace(questions.forecasts(job.quantiles), shift=shift)
                result = job.answer(question, at, n_jobs)
            else:
                result = job.forecast(at, n_jobs)
    if len(result.forecasts):
        print_table(result.forecasts, out)
    exit_with_errors(result)
