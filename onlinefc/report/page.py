"""`write_report`: one self-contained HTML page."""

import os
from pathlib import Path

from onlinefc.errors import OnlinefcError
from onlinefc.forecasting import Fit
from onlinefc.forecasting.state.container import write_atomically
from onlinefc.operations import Store, open_store
from onlinefc.plots.inputs import temperature_of
from onlinefc.report.markup import document, tag
from onlinefc.report.sections import Subject, describe_series
from onlinefc.report.stores import describe_store

MOST_DETAILS = 200


def write_report(
    source: Fit | Store | str | os.PathLike[str],
    path: str | os.PathLike[str] = "report.html",
    *,
    title: str | None = None,
    series: str | None = None,
    details: int = 5,
    temperature: str | None = None,
) -> Path:
    """Write a page on the next forecast, the backtest and the data, and return its path.

    Args:
        source: A fit; a store or a fleet; or the path of a store or of a job file.
        path: The page, which must end in .html or .htm.
        title: Its heading.
        series: One series of a fleet, to report on alone.
        details: How many of a fleet's series, worst first, are shown in full below its table.
        temperature: The outdoor temperature. By default, the variable whose name suggests it.
    """
    path = checked_path(path)
    if not isinstance(details, int) or not 0 <= details <= MOST_DETAILS:
        raise OnlinefcError(f"details is a count from 0 to {MOST_DETAILS}, not {details!r}.")
    if isinstance(source, Fit):
        heading = f"Forecast of {source.model.output}"
        body = describe_series(Subject(source, temperature_of(source, temperature)), "h2")
    elif isinstance(source, Store):
        heading, body = describe_store(source, series, details, temperature)
    elif isinstance(source, str | os.PathLike):
        with open_store(source) as store:
            heading, body = describe_store(store, series, details, temperature)
    else:
        raise OnlinefcError(
            "A report is of model.fit(data), a store, or the path of a store or a job file, "
            f"not of a {type(source).__name__}."
        )
    page = document(title or heading, tag("h1", title or heading), body)
    try:
        write_atomically(path, page.encode())
    except OSError as error:
        raise OnlinefcError(f"Cannot write {path}: {error.strerror or error}.") from None
    return path


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a slip that would put the page in the place of a store or a data file."""
    page = Path(path).expanduser()
    if page.suffix.lower() not in (".html", ".htm"):
        raise OnlinefcError(f"The report's name must end in .html, and {page.name!r} does not.")
    if not page.parent.is_dir():
        raise OnlinefcError(
            f"Cannot write {page}: there is no folder {page.parent}. Make it first."
        )
    return page
