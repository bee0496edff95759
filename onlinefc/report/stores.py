"""The page for a job's store: one series, or a fleet with its worst series first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from onlinefc.errors import OnlinefcError, unknown
from onlinefc.operations import Store
from onlinefc.operations.store.queries import scores_of
from onlinefc.report.markup import Html, Number, count, join, number, percent, table, tag, when
from onlinefc.report.sections import Subject, describe_series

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
    if series is not None or not store.is_fleet:
        name = series or ""
        standing = _standing(store, name, status.loc[name].to_dict())
        body = describe_series(_subject(store, standing, temperature), "h2")
        return f"Forecast of {standing.output}" + (f" for {name}" if name else ""), body

    rows = status.to_dict("index")
    ranked = sorted(
        (_standing(store, str(n), row) for n, row in rows.items()), key=lambda s: s.rank
    )
    articles: dict[str, tuple[str, Html]] = {}
    for standing in [standing for standing in ranked if standing.output][:details]:
        try:
            body = describe_series(_subject(store, standing, temperature), "h3")
        except OnlinefcError as error:
            body = tag("p", str(error), class_="problem")
        anchor = f"series-{len(articles) + 1}"
        articles[standing.name] = anchor, tag("article", tag("h2", standing.name), body, id=anchor)
    anchors = {name: anchor for name, (anchor, _) in articles.items()}
    overview = _overview(ranked, anchors, status["reading"].dt.tz)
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


def _issued_scores(store: Store, name: str, newest: pd.Timestamp) -> "pd.Series[float]":
    """Of the job's own recent forecasts, if enough of them have their readings."""
    table = store.forecasts(name, start=newest - pd.Timedelta(days=_RECENT_DAYS))
    if table.dropna(subset=["forecast", "reading"])["issued"].nunique() < _LEAST_ISSUES:
        return pd.Series(dtype=float)
    return pd.Series(scores_of(table), dtype=float)


def _subject(store: Store, standing: Standing, temperature: str | None) -> Subject:
    record = None
    if standing.live:
        lead = f"The forecasts that the job itself issued, over its last {_RECENT_DAYS} days:"
        cells = [*standing.cells, count(standing.scores["n"])]
        record = join([tag("p", lead), table([*_HEADS, "Forecasts"], [cells])])
    issued = None if pd.isna(standing.issued) else standing.issued
    return Subject(store.fit(standing.name), temperature, issued, standing.problems, record)


def _overview(ranked: list[Standing], anchors: dict[str, str], zone: object) -> Html:
    rows = [
        [
            tag("a", s.name, href=f"#{anchors[s.name]}") if s.name in anchors else s.name,
            *s.cells,
            "issued" if s.live else "backtest" if len(s.scores) else "–",
            Number(when(s.reading)),
            tag("span", " ".join(s.problems), class_="problem"),
        ]
        for s in ranked
    ]
    note = (
        "Series with problems come first, then those with the largest error for their size. Scores "
        f"are of the forecasts issued in the last {_RECENT_DAYS} days or, where few of those have "
        "a reading yet, of a backtest."
    )
    if len(anchors) < sum(bool(standing.output) for standing in ranked):
        note += " Only those with a link are shown in full below."
    heads = ["Series", *_HEADS, "Scored on", f"Last reading ({zone})", "Problems"]
    return tag("section", tag("p", note, class_="note"), table(heads, rows))
