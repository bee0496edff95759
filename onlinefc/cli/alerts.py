"""`onlinefc alerts`."""

from typing import Any

import click

from onlinefc.cli.baseline_options import check_paths, meter_options, page_options, price_options
from onlinefc.cli.console import FAILED, PARTLY_FAILED, announcing_compilation, print_table, tell
from onlinefc.cli.options import data_options, is_job_file, job_of, out_option

_RECENT_DAYS = 7


@click.command()
@meter_options
@click.option(
    "--days",
    type=click.IntRange(1),
    metavar="N",
    help="The last days to list. [1 of each series in a fleet, else all]",
)
@page_options
@price_options
@out_option
@data_options
def alerts(days: int | None, **options: Any) -> None:
    """Flag the days on which use was far from what was expected, worst series first.

    FILES are exports to join on time, or a job file, whose stored history is used too. The exit
    status is 3 if a series is flagged on its last whole day, has an error, or is in a live job and
    has had no readings for its max_age.

    \b
    Examples:
      onlinefc alerts job.toml --report alerts.html
      onlinefc alerts meter.csv weather.csv --output load --tz Europe/Copenhagen --days 14
    """
    from onlinefc.operations.alerting import fleet_alerts

    check_paths(options)
    with announcing_compilation():
        job = job_of(options)
        if options["out"]:
            job.check_out(options["out"])
        is_job = is_job_file(options["files"])
        found = fleet_alerts(job, options["only"], options["temperature"], checks_age=is_job)
    for text in found.errors:
        tell(f"Error: {text}")
    if not found.days:
        raise SystemExit(FAILED)
    for name, table in found.days.items():
        if news := _news(table):
            tell(f"{name!r}: {news}" if name else news)
    if options["report"]:
        from onlinefc.report import write_alerts

        given = {key: options[key] for key in ("title", "unit", "price", "currency")}
        output = job.settings.recipe_of(next(iter(found.days))).output
        tell(f"Wrote {write_alerts(found, output, options['report'], **given)}")
    table = found.latest(days or (1 if len(found.days) > 1 else None))
    dates = {name: table[name].dt.strftime("%Y-%m-%d") for name in ("date", "since")}
    print_table(table.assign(**dates).reset_index(drop=not any(found.days)), options["out"])
    if found.errors or found.latest()["alert"].any():
        raise SystemExit(PARTLY_FAILED)


def _news(table: Any) -> str | None:
    """An alert that is on, or a change that has lately become normal."""
    recent = table.tail(_RECENT_DAYS)
    settled = recent[recent["new_normal"]]
    last = (table if table["alert"].iloc[-1] or settled.empty else settled).iloc[-1]
    if not last["alert"]:
        return None
    way = "high" if last["alert"] > 0 else "low"
    text = f"Too {way} since {last['since']:%Y-%m-%d}, by {abs(last['total_excess']):,.6g} in all."
    if last["expected"] > 0 and last["used"] >= 0:
        text += f" On {last.name:%Y-%m-%d} it used {last['used'] / last['expected']:.0%} of normal."
    return f"{text} That is now taken as the new normal." if last["new_normal"] else text
