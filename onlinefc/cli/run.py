"""`onlinefc run`."""

from dataclasses import replace
from pathlib import Path

import click

from onlinefc.cli.console import announcing_compilation, exit_with_errors, print_table
from onlinefc.cli.options import out_option, parallel_options, tomorrow_option


@click.command()
@click.argument("job_file")
@click.option("--at", default="now", metavar="TIME", help="The issue time, or latest. [now]")
@click.option("--refit", is_flag=True, help="Choose and fit each model again, from the history.")
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    default=60,
    metavar="SECONDS",
    help="How long to wait for a run that makes no progress. [60]",
)
@tomorrow_option
@out_option
@click.option(
    "--metrics", type=Path, metavar="FILE", help="Write figures for monitoring: .prom or .json."
)
@parallel_options
def run(
    job_file: str,
    at: str,
    refit: bool,
    wait: float,
    tomorrow: bool | None,
    out: Path | None,
    metrics: Path | None,
    n_jobs: int | None,
    scheduler: str | None,
) -> None:
    """The hourly job: read what is new, update, store and forecast.

    The exit status is 0 if all went well, 1 if there is no forecast, 3 if some series or files
    failed, and 75 if another run holds the store.

    \b
    Examples:
      onlinefc run job.toml --out forecast.csv
      onlinefc run job.toml --at latest

    \b
    The least that a job file holds:
      data = "readings.csv"
      tz = "Europe/Copenhagen"
      [model]
      output = "load"
    """
    from onlinefc.operations import cluster, read_job

    job = read_job(job_file)
    job = replace(job, out=out or job.out, metrics=metrics or job.metrics)
    job = replace(job, tomorrow=tomorrow or job.tomorrow)
    with announcing_compilation(), cluster(scheduler):
        result = job.run(at, refit=refit, n_jobs=n_jobs, wait=wait, may_fork=True)
    if len(result.forecasts) and job.out is None:
        print_table(result.forecasts)
    exit_with_errors(result)
