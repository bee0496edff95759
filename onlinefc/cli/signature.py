"""`onlinefc signature`."""

from typing import Any

import click

from onlinefc.cli.baseline_options import (
    bills_options,
    check_paths,
    level_option,
    meter_data,
    meter_options,
    page_options,
    period_option,
    write_page,
)
from onlinefc.cli.console import announcing_compilation, print_table, tell
from onlinefc.cli.options import data_options, out_option


@click.command()
@meter_options
@click.option("--shape", default="auto", metavar="NAME", help="3PH, 3PC, 4P or 5P. [auto]")
@click.option("--by", metavar="TYPE", help="A curve for each day type: workday or weekday.")
@period_option("--period", "The part to fit. Either end may be empty. [all]", required=False)
@level_option
@bills_options
@page_options
@out_option
@data_options
def signature(shape: str, by: str | None, period: Any, **options: Any) -> None:
    """Fit daily use to the outdoor temperature: change points, base load and slopes.

    FILES are exports to join on time, a file of bills, or a job file.

    \b
    Examples:
      onlinefc signature meter.csv weather.csv --output load --tz Europe/Copenhagen
      onlinefc signature bills.csv --bills --weather weather.csv --report signature.html
    """
    from onlinefc import baselines

    check_paths(options)
    with announcing_compilation():
        result = baselines.signature(
            *meter_data(options),
            options["temperature"],
            shape=shape,
            by=by,
            period=period,
            level=options["level"],
        )
    tell(result.summary())
    write_page(result, options)
    print_table(result.parameters.reset_index(), options["out"])
