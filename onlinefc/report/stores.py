"""The page for a job's store: one series, or a fleet with its worst series first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError, listing, unknown
from onlinefc.operations import Store, scores_of
from onlinefc.report.markup import Html, NumberCell, count, join, number, percent, table, tag, when
from onlinefc.report.sections import Subject, describe_series, next_of_group

_RECENT_DAYS = 28
_LEAST_ISSUES = 24
_HEADS = ("CV(RMSE)", "RMSE", "Bias", "Within 80%")


@dataclass(frozen=True)
class Standing:
    """How one series of a store is doing."""

    name: str
    output: str | None  # None until the series has been fitted
    issued: pd.Timestamp
    reading: pd.Timestamp
    failed: bool
    problems: tuple[str, ...]
    scores: "pd.Series[float]"  # empty if there is nothing to score
    live: bool  # whether the scores are of the job's own forecasts, or of a backtest

    @property
    def rank(self) -> tuple[bool, bool, float]:
        error = self.scores.get("cv_rmse", np.nan)
        # A meter that has gone flat is forecast perfectly, so problems go before scores.
        return not self.failed, not self.problems, -float(error) if np.isfinite(error) else -np.inf

    @property
    def cells(self) -> list[object]:
        found = self.scores.reindex(["cv_rmse", "rmse", "bias", "coverage_80"]).to_numpy()
        return [percent(found[0]), number(found[1]), number(found[2]), percent(found[3])]


def describe_store(
    store: Store, series: str | None, details: int, temperature: str | None
) -> tuple[str, Html]:
    """The title and the body of the page."""
    status = store.status()
    if not len(status):
        raise OnlinefcError("The store holds no series yet. Run the job first.")
    if series is not None and series not in status.index:
        raise unknown("series", series, status.index)
    groups = {name: members for name, members in store.groups.items() if name in status.index}
    groups = {name: groups[name] for name in sorted(groups.keys() - set(store.names))}
    if series in groups:
        standing = _group_standing(store, series, status.loc[series].to_dict())
        return f"Forecast of the group {series}", _describe_group(store, standing)
    if series is not None or not store.is_fleet:
        name = series or ""
        standing = _standing(store, name, status.loc[name].to_dict())
        body = describe_series(_subject(store, standing, temperature), "h2")
        return f"Forecast of {standing.output}" + (f" for {name}" if name else ""), body

    rows = status.to_dict("index")
    totals = [_group_standing(store, name, rows.pop(name)) for name in groups]
    ranked = sorted(
        (_standing(store, str(n), row) for n, row in rows.items()), key=lambda s: s.rank
    )
    articles: dict[str, tuple[str, Html]] = {}
    for standing in sorted(totals, key=lambda s: -len(groups[s.name]))[:details]:
        anchor, body = f"group-{len(articles) + 1}", _describe_group(store, standing)
        articles[standing.name] = anchor, tag("article", tag("h2", standing.name), body, id=anchor)
    for place, standing in enumerate([s for s in ranked if s.output][:details], 1):
        try:
            body = describe_series(_subject(store, standing, temperature), "h3")
        except OnlinefcError as error:
            body = tag("p", str(error), class_="problem")
        anchor = f"series-{place}"
        articles[standing.name] = anchor, tag("article", tag("h2", standing.name), body, id=anchor)
    anchors = {name: anchor for name, (anchor, _) in articles.items()}
    overview = _overview(ranked, totals, anchors, status["reading"].dt.tz)
    return f"Forecasts of {len(ranked):,} series", join(
        [overview, *(a for _, a in articles.values())]
    )


def _standing(store: Store, name: str, status: Mapping[Any, Any]) -> Standing:
    output, error = (status[key] if pd.notna(status[key]) else None for key in ("output", "error"))
    problems, scores, live = [error] if error else [], pd.Series(dtype=float), False
    if output:
        try:
            forecaster = store.forecaster(name)
            issued = status["issued"] if pd.notna(status["issued"]) else forecaster.time
            problems += forecaster.health(max(issued, forecaster.time)).problems
            scores = _issued_scores(store, name, issued)
            live = len(scores) > 0
            scores = scores if live else store.fit(name).scores.mean()
        except OnlinefcError as failure:
            problems.append(str(failure))
    times = status["issued"], status["reading"]
    return Standing(name, output, *times, bool(error), tuple(problems), scores, live)


def _group_standing(store: Store, name: str, status: Mapping[Any, Any]) -> Standing:
    """A group has no backtest, so any of its forecasts that has a reading is scored."""
    output, error = (status[key] if pd.notna(status[key]) else None for key in ("output", "error"))
    issued, scores = status["issued"], pd.Series(dtype=float)
    if pd.notna(issued):
        scores = _issued_scores(store, name, issued, least=1)
    problems = (error,) if error else ()
    return Standing(
        name, output, issued, status["reading"], bool(error), problems, scores, len(scores) > 0
    )


def _describe_group(store: Store, standing: Standing) -> Html:
    members = store.groups[standing.name]
    parts = [tag("p", f"The total of {len(members):,} series: {listing(members)}.", class_="note")]
    parts += [tag("p", problem, class_="problem") for problem in standing.problems]
    if not standing.failed:
        try:
            parts += next_of_group(store.forecaster(standing.name), standing.issued)
        except OnlinefcError as error:
            parts.append(tag("p", str(error), class_="problem"))
    return join([*parts, _record(standing) or Html()])


def _issued_scores(
    store: Store, name: str, newest: pd.Timestamp, least: int = _LEAST_ISSUES
) -> "pd.Series[float]":
    """Of the job's own recent forecasts, if enough of them have their readings."""
    table = store.forecasts(name, start=newest - pd.Timedelta(days=_RECENT_DAYS))
    if table.dropna(subset=["forecast", "reading"])["issued"].nunique() < least:
        return pd.Series(dtype=float)
    return pd.Series(scores_of(table), dtype=float)


def _record(standing: Standing) -> Html | None:
    if not standing.live:
        return None
    lead = f"The forecasts that the job itself issued, over its last {_RECENT_DAYS} days:"
    cells = [*standing.cells, count(standing.scores["n"])]
    return join([tag("p", lead), table([*_HEADS, "Forecasts"], [cells])])


def _subject(store: Store, standing: Standing, temperature: str | None) -> Subject:
    record = _record(standing)
    issued = None if pd.isna(standing.issued) else standing.issued
    return Subject(store.fit(standing.name), temperature, issued, standing.problems, record)


def _overview(
    ranked: list[Standing], totals: list[Standing], anchors: dict[str, str], zone: object
) -> Html:
    def row(s: Standing) -> list[object]:
        return [
            tag("a", s.name, href=f"#{anchors[s.name]}") if s.name in anchors else s.name,
            *s.cells,
            "issued" if s.live else "backtest" if len(s.scores) else "–",
            NumberCell(when(s.reading)),
            tag("span", " ".join(s.problems), class_="problem"),
        ]

    note = (
        "Series with problems come first, then those with the largest error for their size. Scores "
        f"are of the forecasts issued in the last {_RECENT_DAYS} days or, where few of those have "
        "a reading yet, of a backtest."
    )
    if len(anchors) < sum(bool(standing.output) for standing in [*ranked, *totals]):
        note += " Only those with a link are shown in full below."
    heads = [*_HEADS, "Scored on", f"Last reading ({zone})", "Problems"]
    tables = [table(["Group", *heads], map(row, totals))] if totals else []
    tables += [tag("p", note, class_="note"), table(["Series", *heads], map(row, ranked))]
    return tag("section", *tables)
