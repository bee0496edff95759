"""`onlinefc report`."""

from pathlib import Path
from typing import Any

import click

from onlinefc.cli.console import announcing_compilation, tell
from onlinefc.cli.options import data_options, fit_of, model_options

_SQLITE = b"SQLite format 3"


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
    from onlinefc.report.page import checked_path, write_report

    path = checked_path(page)
    with announcing_compilation():
        source = _store_of(options) or fit_of(options)
        write_report(
            source,
            path,
            title=title,
            series=options["only"],
            details=details,
            temperature=temperature,
        )
    tell(f"Wrote {path}")


def _store_of(options: dict[str, Any]) -> Path | None:
    """The store to report on, unless the files are to be read and fitted afresh."""
    from onlinefc.operations.config.job_file import read_job
    from onlinefc.operations.store.opening import has_store

    first = Path(options["files"][0])
    changed = [key for key, value in options.items() if value not in (None, (), {})]
    as_it_is = len(options["files"]) == 1 and set(changed) <= {"files", "only"}
    if first.suffix.lower() == ".toml":
        store = read_job(first).store if as_it_is else None
        return first if store and has_store(store) else None
    try:
        with first.open("rb") as file:
            is_store = file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return None
    if is_store and not as_it_is:
        raise click.UsageError("A store has its own data and model, so give it alone.")
    return first if is_store else None
