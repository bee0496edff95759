"""What `signature`, `savings` and `alerts` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onlinefc.cli.console import tell
from onlinefc.cli.options import job_of, only_column, together

if TYPE_CHECKING:
    from onlinefc.baselines import Bills
    from onlinefc.data import ForecastData

_FOR_BILLS = (
    *("time", "stamped", "counters", "tz", "country"),
    *("dayfirst", "decimal", "separator", "encoding", "sheet"),
)

meter_options = together(
    click.option("--output", metavar="COLUMN", help="The column of use."),
    click.option("--temperature", metavar="COLUMN", help="The outdoor temperature. [by its name]"),
    click.option("--only", metavar="NAME", help="One series of a fleet."),
)
bills_options = together(
    click.option("--bills", is_flag=True, help="The file has bills, of uneven length."),
    click.option("--weather", metavar="FILE", help="Outdoor temperatures, daily or finer."),
)
level_option = click.option(
    "--level", type=float, default=90, metavar="PERCENT", help="Of the intervals. [90]"
)
page_options = together(
    click.option("--report", metavar="FILE", help="Also write an HTML page."),
    click.option("--title", metavar="TEXT", help="Its heading."),
    click.option("--unit", metavar="TEXT", help="Of the readings, such as kWh. [by their name]"),
)
price_options = together(
    click.option("--price", type=float, metavar="AMOUNT", help="Of one unit, for the page."),
    click.option("--currency", metavar="TEXT", help="Of the price, such as EUR."),
)


def _period(context: click.Context, option: click.Parameter, given: str) -> tuple[str | None, ...]:
    if given.count(",") != 1:
        raise click.BadParameter("write it as START,END, such as 2024-01-01,2025-01-01.")
    return tuple(end.strip() or None for end in given.split(","))


def period_option(flag: str, text: str, *, required: bool = True) -> Callable[[Any], Any]:
    how: dict[str, Any] = {"required": True} if required else {"default": ","}
    return click.option(flag, metavar="START,END", callback=_period, help=text, **how)


def check_paths(options: dict[str, Any]) -> None:
    """Refuse, before any work, a page or a table that cannot or must not be written."""
    from onlinefc.operations import check_out

    if options["out"]:
        read = [*options["files"], options.get("weather"), options.get("normal_weather")]
        check_out(options["out"], map(Path, filter(None, read)))
    if options["report"]:
        from onlinefc.report import checked_path

        checked_path(options["report"])
    elif given := [key for key in ("title", "unit", "price", "currency") if options.get(key)]:
        raise click.UsageError(f"--{given[0]} is for the page, so give --report too.")


def meter_data(options: dict[str, Any]) -> tuple["ForecastData | Bills", str]:
    """The readings or bills that the options describe, and the name of their use."""
    weather = [options["weather"]] if options["weather"] else []
    options = options | {"files": [*options["files"], *weather], "weather": None, "level": None}
    if options["bills"]:
        bills = _bills(options)
        return bills, options["output"] or only_column(list(bills.columns))
    job = job_of(options)
    if options["out"]:
        job.check_out(options["out"])
    return job.data(options["only"]), job.settings.recipe_of(options["only"]).output


def _bills(options: dict[str, Any]) -> "Bills":
    from onlinefc.baselines import read_bills
    from onlinefc.operations import fetch_weather

    path, *weather = options["files"]
    if len(weather) > 1:
        raise click.UsageError("Give one file of bills, and one of weather.")
    for key in ("series", "only", "step", "sums", "exclude", "rescale", "closed", "combine"):
        if options[key]:
            raise click.UsageError(f"--{key} does not apply to bills. Edit their file instead.")
    given = {key: options[key] for key in _FOR_BILLS if options[key] not in (None, ())}
    if not weather and options["latitude"] is not None:
        start = read_bills(path, **given).to_frame()["first"].iloc[0]
        place = options["latitude"], options["longitude"]
        weather = [fetch_weather(*place, start, options["weather_url"])]
    return read_bills(path, *weather, temperature=options["temperature"], **given)


def write_page(result: Any, options: dict[str, Any], **more: Any) -> None:
    if options["report"]:
        from onlinefc.report import write_report

        more |= {key: options.get(key) for key in ("title", "unit", "price", "currency")}
        tell(f"Wrote {write_report(result, options['report'], **more)}")
