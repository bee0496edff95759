"""The pages on savings, on a signature and on alerts, written for an analyst's client."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from onlinefc import plots
from onlinefc.baselines import Savings, Signature, Weather
from onlinefc.errors import OnlinefcError
from onlinefc.report.markup import (
    Html,
    NumberCell,
    count,
    join,
    number,
    percent,
    picture,
    table,
    tag,
)

_UNIT = re.compile(r"(?<![a-z])([kmg]?wh|[kmg]j|m3|m³|therms?|m?mbtu|kbtu|ccf)(?![a-z])", re.I)
_CHECKS = {
    "cv_rmse": "Fit",
    "nmbe": "Bias",
    "baseline_days": "Length of the baseline",
    "baseline_missing": "Baseline readings",
    "reporting_missing": "Reporting readings",
    "weather_range": "Weather",
    "baseline_change": "Steady baseline",
}
_PARAMETERS = {
    "change_point": "Change point (degrees)",
    "heating_change_point": "Heating starts below (degrees)",
    "cooling_change_point": "Cooling starts above (degrees)",
    "base": "Base load ({})",
    "heating_slope": "For each degree colder ({})",
    "cooling_slope": "For each degree warmer ({})",
}
_DAYS_SHOWN = 120


def unit_in(name: str) -> str | None:
    """The unit of energy that a column's name states.

    >>> unit_in("Gas (m³)"), unit_in("heat_kwh"), unit_in("load")
    ('m³', 'kWh', None)
    """
    found = _UNIT.search(name)
    return found and {"kwh": "kWh", "mwh": "MWh"}.get(found[1].lower(), found[1])


@dataclass(frozen=True)
class Tariff:
    """How energy is written, and what it costs."""

    unit: str | None = None
    price: float | None = None
    currency: str | None = None

    def __post_init__(self) -> None:
        price = self.price
        if price is not None and not (isinstance(price, Real) and 0 < price < np.inf):
            raise OnlinefcError(f"A price is a number above 0, not {price!r}.", option="price")

    def energy(self, *values: float) -> str:
        return _amounts(values, self.unit)

    def money(self, *values: float) -> str:
        return _amounts(tuple(value * (self.price or 0) for value in values), self.currency)


def _amounts(values: tuple[float, ...], unit: str | None) -> str:
    return " to ".join(map(number, values)) + (f" {unit}" if unit else "")


def describe_savings(result: Savings, tariff: Tariff, normal: "Weather | None") -> Html:
    periods = [
        f"{str(name).capitalize()} period: {_day(days.index[0])} to {_day(days.index[-1])}."
        for name, days in result.days.groupby("period")
    ]
    sections = {
        "Use against the baseline": _against_the_baseline(result, tariff),
        "Month by month": _by_month(result, tariff),
        "In normal weather": () if normal is None else _normalised(result, tariff, normal),
        "Checks": _checks(result),
        "Method": _method(result, tariff),
    }
    bodies = {title: join(section) for title, section in sections.items()}
    return join(
        [
            tag("p", " ".join(periods), class_="note"),
            *_headline(result, tariff),
            *(tag("section", tag("h2", title), body) for title, body in bodies.items() if body),
        ]
    )


def _headline(result: Savings, tariff: Tariff) -> Iterator[Html]:
    total, level = result.total, f"{result.level:g}%"
    sign = 1 if result.avoided >= 0 else -1
    amount, interval = sign * result.avoided, sorted(sign * end for end in result.interval)
    shares = " to ".join(percent(end / (abs(total["predicted"]) or np.nan)) for end in interval)
    cards = [
        ("Energy avoided" if sign > 0 else "Extra energy", tariff.energy(amount)),
        ("Share of the baseline", percent(sign * result.share)),
    ]
    ranges = [tariff.energy(*interval), shares]
    if tariff.price:
        cards.append(("Cost avoided" if sign > 0 else "Extra cost", tariff.money(amount)))
        ranges.append(tariff.money(*interval))
    yield tag(
        "dl",
        *(
            tag(
                "div",
                tag("dt", name),
                tag("dd", value),
                tag("dd", f"{level} interval: {ends}", class_="note"),
            )
            for (name, value), ends in zip(cards, ranges, strict=True)
        ),
    )
    yield tag(
        "p",
        f"Had it run as in the baseline period, the building would have used about "
        f"{tariff.energy(total['predicted'])} in the {total['days']:,.0f} days that count. It used "
        f"{tariff.energy(total['metered'])}. ",
        tag("strong", result.verdict),
    )
    for note in result.checks["note"][~result.checks["passed"]]:
        yield tag("p", note, class_="problem")


def _against_the_baseline(result: Savings, tariff: Tariff) -> Iterator[Html]:
    caption = (
        "Metered use, and the baseline: what the building would have used, had nothing changed."
    )
    yield picture(plots.baseline(result, tariff.unit), caption)
    caption = "The energy avoided, added up. A steady climb is a saving that lasts."
    yield picture(plots.cumulative_savings(result, tariff.unit), caption)
    if result.temperature:
        rows = "bill" if result.is_billed else "day"
        caption = f"Use against the outdoor temperature, with a dot for each {rows}."
        yield picture(plots.before_and_after(result, tariff.unit), caption)


def _by_month(result: Savings, tariff: Tariff) -> Iterator[Html]:
    months = result.table("month")
    labels = [*(month.strftime("%b %Y") for month in months.index), tag("strong", "Total")]
    heads = ["Month", "Days", "Baseline", "Metered", "Avoided", "±", "Share"]
    if tariff.price:
        heads.append(tariff.currency or "Cost")
    money = count if abs(result.avoided) * (tariff.price or 0) >= 100 else number
    rows = []
    for label, row in zip(labels, [*months.to_numpy(), result.total.to_numpy()], strict=True):
        predicted, metered, avoided, _, high, share, days = map(float, row)
        cells = [label, count(days), *map(number, (predicted, metered, avoided, high - avoided))]
        rows.append(
            [*cells, percent(share), *([money(avoided * tariff.price)] if tariff.price else [])]
        )
    yield table(heads, rows)
    notes = [f"Energy is in {tariff.unit}."] if tariff.unit else []
    notes.append(f"± is the half-width of the {result.level:g}% interval, and does not add up.")
    if result.is_billed:
        notes.append("Each bill is shared between its months as its baseline is.")
    yield tag("p", " ".join(notes), class_="note")


def _normalised(result: Savings, tariff: Tariff, weather: Weather) -> Iterator[Html]:
    before, after, saving, low, high, share = result.normalised(weather)
    cost = f" That is worth {tariff.money(saving)} a year." if tariff.price and saving > 0 else ""
    yield tag(
        "p",
        f"In a year of normal weather the building would use {tariff.energy(before)} as it was, "
        f"and {tariff.energy(after)} as it is now. The saving is {tariff.energy(saving)}, or "
        f"{percent(share)}, with a {result.level:g}% interval of {tariff.energy(low, high)}.{cost}",
    )


def _checks(result: Savings) -> Iterator[Html]:
    checks = zip(result.checks.index, result.checks["passed"], result.checks["note"], strict=True)
    yield table(
        ["Check", "Result", "Finding"],
        (
            [_CHECKS[name], "Passed" if passed else tag("strong", "Failed", class_="problem"), note]
            for name, passed, note in checks
        ),
    )


def _method(result: Savings, tariff: Tariff) -> Iterator[Html]:
    if result.is_billed:
        inputs = "the length of each bill" + (" and its degree days" if result.temperature else "")
    else:
        inputs = "the outdoor temperature, " if result.temperature else ""
        inputs += "the type of day and the season"
    yield tag(
        "p",
        f"The baseline is a model of the whole meter, learnt in the baseline period from {inputs}. "
        "Avoided energy is the baseline less the metered use. Time with no real reading counts on "
        "neither side. The meter cannot tell the works from other changes, such as in occupancy.",
    )
    if result.adjustment_note:
        yield tag("p", result.adjustment_note)
    yield tag(
        "p",
        f"The {result.level:g}% interval allows for the model's error, and for the drift of "
        "buildings from one year to the next. The interval of ASHRAE Guideline 14 for the avoided "
        f"energy is {tariff.energy(*result.ashrae_interval)}. It leaves drift out, and so holds "
        "the true saving less often than it says.",
    )
    if tariff.price:
        price = f"{tariff.price:g} {tariff.currency or ''}".strip()
        yield tag("p", f"Costs are at a flat price of {price} per {tariff.unit or 'unit'}.")


def describe_signature(result: Signature, tariff: Tariff) -> Html:
    unit = f"{tariff.unit or result.output} per {result.per}"
    rows = []
    for key, values in zip(result.parameters.index, result.parameters.to_numpy(), strict=True):
        *kind, name = key if result.by else [key]
        label = _PARAMETERS[name].format(unit)
        rows.append([f"{kind[0].capitalize()}: {label}" if kind else label, *map(number, values)])
    first, last = result.points.index[[0, -1]]
    return join(
        [
            tag("p", f"{result.description}, {_day(first)} to {_day(last)}.", class_="note"),
            picture(plots.signature(result, tariff.unit), "Use against the outdoor temperature."),
            table(["", "Estimate", f"{result.level:g}% from", "to"], rows),
            tag("p", f"CV(RMSE) is {percent(result.cv_rmse)}, and R² is {result.r2:.2f}."),
            *(tag("p", note, class_="problem") for note in result.cautions),
        ]
    )


def describe_alerts(
    latest: pd.DataFrame, shown: Mapping[str, pd.DataFrame], tariff: Tariff
) -> Html:
    """`latest` has a row for each series, and `shown` all the days of some."""
    states = {1: tag("strong", "Too high", class_="problem"), -1: "Too low", 0: "Normal"}
    heads = ["Series", "Day", "State", "Since", "Expected", "Used", "Excess so far"]
    rows = []
    for name, row in latest.iterrows():
        state = "New normal" if row["new_normal"] else states[row["alert"]]
        since = _day(row["since"]) if row["alert"] else "–"
        amounts: list[NumberCell] = [
            number(row[key]) for key in ("expected", "used", "total_excess")
        ]
        amounts += [number(row["total_excess"] * tariff.price)] if tariff.price else []
        rows.append([name, _day(row["date"]), state, since, *amounts])
    parts = [table([*heads, tariff.currency or "Cost"] if tariff.price else heads, rows)]
    for name, days in shown.items():
        figure = plots.flagged_days(days.tail(_DAYS_SHOWN), tariff.unit)
        caption = f"Daily use of {name}, and what the days before led one to expect."
        parts.append(tag("section", tag("h2", name), picture(figure, caption)))
    return join(parts)


def _day(date: pd.Timestamp) -> str:
    return f"{date.day} {date:%b %Y}"
