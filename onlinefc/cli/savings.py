"""`onlinefc savings`."""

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
    price_options,
    write_page,
)
from onlinefc.cli.console import announcing_compilation, print_table, tell
from onlinefc.cli.options import data_options, out_option


@click.command()
@period_option("--baseline", "Before the works. A date is the midnight that starts it.")
@period_option("--reporting", "After them. Either end of a period may be empty.")
@meter_options
@click.option(
    "--by",
    type=click.Choice(["day", "week", "month", "quarter", "year"]),
    default="month",
    help="The rows of the table. [month]",
)
@click.option("--normal-weather", metavar="FILE", help="A normal year, to give the saving in.")
@level_option
@bills_options
@page_options
@price_options
@out_option
@data_options
def savings(baseline: Any, reporting: Any, by: str, **options: Any) -> None:
    """Give the energy that works have avoided, with its interval and checks.

    FILES are exports to join on time, a file of bills, or a job file. The table ends with the
    total.

    \b
    Examples:
      onlinefc savings meter.csv weather.csv --output load --tz Europe/London --country GB \\
        --baseline 2024-01-01,2025-01-01 --reporting 2025-03-01, --report client.html --unit kWh
      onlinefc savings bills.csv --bills --weather weather.csv \\
        --baseline ,2025-01-01 --reporting 2025-03-01,
    """
    import pandas as pd

    from onlinefc import baselines
    from onlinefc.baselines import as_weather
    from onlinefc.operations import held_warnings

    check_paths(options)
    with announcing_compilation():
        data, output = meter_data(options)
        with held_warnings() as warnings:
            result = baselines.savings(
                data,
                output,
                baseline=baseline,
                reporting=reporting,
                temperature=options["temperature"],
                level=options["level"],
            )
    for text in warnings:
        if text not in list(result.checks["note"]):  # the summary has those
            tell(f"Warning: {text}")
    normal = options["normal_weather"] and as_weather(options["normal_weather"], options["tz"])
    tell(result.summary(normal))
    write_page(result, options, normal_weather=normal)
    table = pd.concat([result.table(by).rename(str), result.total.to_frame().T])
    print_table(table.reset_index(names=by), options["out"])
