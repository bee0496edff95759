"""`write_report`: one self-contained HTML page."""

import logging
import os
from pathlib import Path

from onlinefc.baselines import Savings, Signature, Weather
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.forecasting import Fit, write_atomically
from onlinefc.operations import Store, open_store
from onlinefc.operations.alerting import FleetAlerts
from onlinefc.plots.inputs import temperature_of
from onlinefc.report.baselines import (
    Tariff,
    describe_alerts,
    describe_savings,
    describe_signature,
    unit_in,
)
from onlinefc.report.markup import Html, document, join, tag
from onlinefc.report.sections import Subject, describe_series
from onlinefc.report.stores import describe_store

logger = logging.getLogger("onlinefc")

MOST_DETAILS = 200
_ALERTS_SHOWN = 5


def write_report(
    source: Fit | Savings | Signature | Store | str | os.PathLike[str],
    path: str | os.PathLike[str] = "report.html",
    *,
    title: str | None = None,
    series: str | None = None,
    details: int = 5,
    temperature: str | None = None,
    unit: str | None = None,
    price: float | None = None,
    currency: str | None = None,
    normal_weather: "Weather | None" = None,
) -> Path:
    """Write a page on a forecast and its backtest, on savings or on a signature. Returns its path.

    Args:
        source: A fit, savings, a signature, a store or a fleet; or the path of a store or a job.
        path: The page, which must end in .html or .htm.
        title: Its heading.
        series: One series of a fleet, to report on alone.
        details: How many of a fleet's series, worst first, are shown in full below its table.
        temperature: The outdoor temperature. By default, the variable whose name suggests it.
        unit: Of the readings behind savings or a signature. By default, that in their name.
        price: Of one unit, in `currency`, to give savings as money.
        normal_weather: A normal year's temperatures, to give savings in too.
    """
    path = checked_path(path)
    if not isinstance(details, int) or not 0 <= details <= MOST_DETAILS:
        raise OnlinefcError(f"details is a count from 0 to {MOST_DETAILS}, not {details!r}.")
    if isinstance(source, Fit):
        heading = f"Forecast of {source.model.output}"
        body = describe_series(Subject(source, temperature_of(source, temperature)), "h2")
    elif isinstance(source, Savings):
        heading, tariff = (
            f"Energy savings: {source.output}",
            _tariff(source.output, unit, price, currency),
        )
        body = describe_savings(source, tariff, normal_weather)
    elif isinstance(source, Signature):
        heading = f"Energy signature: {source.output}"
        body = describe_signature(source, _tariff(source.output, unit, price, currency))
    elif isinstance(source, Store):
        heading, body = describe_store(source, series, details, temperature)
    elif isinstance(source, str | os.PathLike):
        with open_store(source) as store:
            heading, body = describe_store(store, series, details, temperature)
    else:
        raise OnlinefcError(
            "A report is of model.fit(data), savings, a signature, a store, or the path of a store "
            f"or a job file, not of a {type(source).__name__}."
        )
    return _written(path, title or heading, body)


def write_alerts(
    found: FleetAlerts,
    output: str,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    unit: str | None = None,
    price: float | None = None,
    currency: str | None = None,
) -> Path:
    """Write a page with the last day of each series, and figures of the worst."""
    latest = found.latest().rename(lambda name: name or output)
    shown = {name or output: days for name, days in list(found.days.items())[:_ALERTS_SHOWN]}
    body = describe_alerts(latest, shown, Tariff(unit or unit_in(output), price, currency))
    errors = (tag("p", text, class_="problem") for text in found.errors)
    return _written(checked_path(path), title or "Alerts", join([*errors, body]))


def _tariff(output: str, unit: str | None, price: float | None, currency: str | None) -> Tariff:
    tariff = Tariff(unit or unit_in(output), price, currency)
    if tariff.unit is None:
        logger.warning("The page names no unit. Give one, as in %s.", spelled("unit", "kWh"))
    return tariff


def _written(path: Path, heading: str, body: Html) -> Path:
    page = document(heading, tag("h1", heading), body)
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
