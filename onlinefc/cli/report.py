"""`onlinefc report`."""

from typing import Any

import click

from onlinefc.cli.console import announcing_compilation, tell
from onlinefc.cli.options import data_options, fit_of, model_options, store_of


@click.command()
@click.option(
    "--out", "page", default="report.html", metavar="FILE", help="The page. [report.html]"
)
@click.option("--title", metavar="TEXT", help="Its heading.")
@click.option("--only", metavar="NAME", help="One series of a fleet.")
@click.option("--details", default=5, metavar="N", help="How many series to show in full. [5]")
@click.option("--temperature", metavar="COLUMN", help="The outdoor temperature. [by its name]")
@model_options
@data_options
def report(
    page: str, title: str | None, details: int, temperature: str | None, **options: Any
) -> None:
    """Write one HTML page on the next forecast, the backtest and the data.

    FILES are a job file or its store, or exports to join on time.

    \b
    Examples:
      onlinefc report job.toml
      onlinefc report export.csv --output load --tz Europe/Copenhagen --out house.html
    """
    from onlinefc.report import checked_path, write_report

    path = checked_path(page)
    with announcing_compilation():
        source = store_of(options) or fit_of(options)
        write_report(
            source,
            path,
            title=title,
            series=options["only"],
            details=details,
            temperature=temperature,
        )
    tell(f"Wrote {path}")
