"""The part of the page that is about one series."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten

import pandas as pd

from onlinefc import plots
from onlinefc.baselines import changes
from onlinefc.errors import OnlinefcError, listing
from onlinefc.forecasting import Ensemble, Fit, ForecastModel, GroupForecaster, NetworkEnsemble
from onlinefc.plots import inputs
from onlinefc.report.markup import (
    Html,
    count,
    folded,
    join,
    number,
    percent,
    picture,
    table,
    tag,
    when,
)
from onlinefc.report.problems import data_problems
from onlinefc.timebase import describe

_LEVELS = (80, 95)
_MOST_LISTED = 12
_LONGEST_INPUT = 100


@dataclass(frozen=True)
class Subject:
    """A series to report on."""

    fit: Fit
    temperature: str | None = None
    issued: pd.Timestamp | None = None  # by default, at the end of the data
    problems: Sequence[str] = ()  # that a job knows of
    record: Html | None = None  # how a job's own forecasts have fared

    @cached_property
    def errors(self) -> pd.DataFrame:
        return inputs.against_naive(self.fit)


def describe_series(subject: Subject, heading: str) -> Html:
    """Every section, each under a heading such as "h2"."""
    fit = subject.fit
    sections = {
        "Next forecast": _next_forecast,
        "Backtest": _backtest,
        "Error by horizon and hour": _errors,
        "Coverage": _coverage,
        "What each input contributes": _contributions,
        "Response to temperature": _temperature,
        "Lasting changes": _changes,
        "Data problems": _problems,
        "Model": _model,
    }
    first, last = fit.data.index[[0, -1]]
    extent = (
        f"{len(fit.data):,} rows, one every {describe(inputs.step_of(fit))}, from {when(first)}"
    )
    parts = [tag("p", f"{extent} to {when(last)}. Times are in {fit.data.tz}.", class_="note")]
    parts += [tag("p", problem, class_="problem") for problem in subject.problems]
    for title, section in [("", _headline), *sections.items()]:
        try:
            body = join(section(subject))
        except OnlinefcError as error:  # such as too few readings to score: the rest still stands
            body = tag("p", str(error), class_="note") if title else Html()
        parts.append(tag("section", tag(heading, title), body) if title else body)
    return join(parts)


def _headline(subject: Subject) -> Iterator[Html]:
    errors, scores = subject.errors.mean(), subject.fit.scores.mean()
    naive = errors.drop("model").min()
    gain = 1 - errors["model"] / naive if naive > 0 else float("nan")
    facts = {
        "RMSE, over all horizons": number(scores["rmse"]),
        "RMSE as a share of the mean": percent(scores["cv_rmse"]),
        f"{'More' if gain < 0 else 'Less'} error than the best naive": percent(abs(gain)),
        "Within the 80% interval": percent(scores["coverage_80"]),
    }
    yield tag("dl", *(tag("div", tag("dt", name), tag("dd", v)) for name, v in facts.items()))


def _next_forecast(subject: Subject) -> Iterator[Html]:
    forecaster = subject.fit.forecaster
    at = max(forecaster.time, subject.issued or forecaster.time)
    forecast = forecaster.predict(_LEVELS, at=at)
    yield picture(
        plots.fan_chart(subject.fit, _LEVELS, at=at),
        f"The forecast of {subject.fit.model.output} issued at {when(at)}, with its intervals.",
    )
    yield from _as_table(forecast)


def next_of_group(group: GroupForecaster, issued: pd.Timestamp) -> Iterator[Html]:
    at = max(group.time, issued)
    yield picture(
        plots.group(group, _LEVELS, at=at),
        f"The total issued at {when(at)}, with its intervals, and what its largest members add.",
    )
    yield from _as_table(group.predict(_LEVELS, at=at))


def _as_table(forecast: pd.DataFrame) -> Iterator[Html]:
    if forecast["degraded"].any():
        yield tag(
            "p",
            "Where an input was missing, such as the weather for the hours to come, the forecast "
            "does without it and its intervals are wider.",
            class_="note",
        )
    columns = ["mean", "lo-80", "hi-80", "lo-95", "hi-95"]
    heads = ["Time", "Forecast", "80% from", "to", "95% from", "to"]
    rows = zip(forecast.index, forecast[columns].to_numpy(), strict=True)
    yield folded("As a table", table(heads, ([when(t), *map(number, row)] for t, row in rows)))


def _some_horizons(fit: Fit) -> dict[int, str]:
    """A few of them, each with its length of time."""
    horizons = inputs.horizons_of(fit)
    stride = -(-len(horizons) // 6)
    some = sorted({horizons[0], *horizons[::-stride], inputs.horizon_of(fit, None)})
    return {horizon: describe(horizon * inputs.step_of(fit)) for horizon in some}


def _backtest(subject: Subject) -> Iterator[Html]:
    fit, errors = subject.fit, subject.errors
    scored = fit.readings[fit.scored].dropna().index
    yield tag(
        "p",
        "The model was run through the history, learning from each reading only once it was due. "
        f"The scores are of the readings from {when(scored[0])} to {when(scored[-1])}.",
    )
    read = fit.model.features.variables
    if known := [name for name in fit.data.layout.known_ahead if name in read]:
        yield tag(
            "p",
            f"It took {listing(known)} as known ahead. If that is measured weather, "
            "live forecasts will be less accurate.",
        )
    yield picture(plots.forecasts(fit), "The latest readings, and the forecasts made for them.")
    yield picture(
        plots.scores(fit),
        "The RMSE of the model and of naive forecasts, on the readings they all cover.",
    )
    rows = ([lead, *map(number, errors.T[h])] for h, lead in _some_horizons(fit).items())
    yield table(["RMSE at", *errors.columns], rows)
    if subject.record:
        yield subject.record


def _errors(subject: Subject) -> Iterator[Html]:
    fit = subject.fit
    yield picture(plots.error_by_hour(fit), "The RMSE by lead, and by the time that is forecast.")
    columns: dict[str, Callable[[float], Html]] = dict.fromkeys(["rmse", "mae", "bias"], number)
    columns |= {"cv_rmse": percent, "nmbe": percent, "n": count}
    rows = (
        [lead, *(show(fit.scores[name][h]) for name, show in columns.items())]
        for h, lead in _some_horizons(fit).items()
    )
    yield table(["Horizon", "RMSE", "MAE", "Bias", "CV(RMSE)", "NMBE", "Readings"], rows)
    yield tag(
        "p", "A positive bias means that the readings were above the forecasts.", class_="note"
    )


def _coverage(subject: Subject) -> Iterator[Html]:
    inputs.scored_errors(subject.fit)
    caption = "The share of readings within each interval. The dotted lines are the aim."
    yield picture(plots.coverage(subject.fit), caption)


def _contributions(subject: Subject) -> Iterator[Html]:
    fit = subject.fit
    horizon = inputs.horizon_of(fit, None)
    if isinstance(fit.model, Ensemble) and not isinstance(fit.model, NetworkEnsemble):
        ranked = fit.coefficients.mean().sort_values(ascending=False).index
        for name in ranked:
            if isinstance(expert := fit.model.experts[name], ForecastModel):
                leader = f"Of its experts that have inputs, {name} has the most weight."
                yield tag("p", f"The model is an ensemble. {leader}")
                fit = expert.fit(fit.data)
                break
    caption = "How far each input has lately moved the forecast from its mean, the largest first."
    yield picture(plots.contributions(fit, horizon), caption)


def _temperature(subject: Subject) -> Iterator[Html]:
    name = inputs.temperature_of(subject.fit, subject.temperature)
    if name is None:
        yield tag("p", "No column has a name that suggests an outdoor temperature.", class_="note")
        return
    caption = f"{subject.fit.model.output} against {name}, as read and as forecast."
    yield picture(plots.temperature_response(subject.fit, name), caption)


def _changes(subject: Subject) -> Iterator[Html]:
    fit = subject.fit
    found = changes(fit.data, fit.model.output, inputs.temperature_of(fit, subject.temperature))
    items = [
        tag("li", f"Use {'rose' if size > 0 else 'fell'} by {abs(size):.0%} on {date:%Y-%m-%d}.")
        for date, size in zip(found["date"], found["size"], strict=True)
    ]
    yield tag("p", f"With weather and calendar allowed for{':' if items else ', none was found.'}")
    if items:
        yield tag("ul", *items)


def _problems(subject: Subject) -> Iterator[Html]:
    fit = subject.fit
    found = [*subject.problems, *data_problems(fit)]
    yield tag("ul", *(tag("li", text) for text in found)) if found else tag("p", "None found.")
    if len(fit.rejected) > 1:
        latest = fit.rejected.tail(_MOST_LISTED)[["time", "column", "value"]].to_numpy()
        rows = ([when(time), column, number(value)] for time, column, value in latest)
        yield folded("The latest values set aside", table(["Time", "Column", "Value"], rows))


def _model(subject: Subject) -> Iterator[Html]:
    model = subject.fit.model
    if isinstance(model, Ensemble):
        weights = subject.fit.coefficients.mean().sort_values(ascending=False)
        yield table(["Expert", "Weight now"], ([n, percent(w)] for n, w in weights.items()))
    elif isinstance(model, ForecastModel):
        rows = ([name, shorten(text, _LONGEST_INPUT)] for name, text in model.inputs.items())
        yield table(["Input", "Expression"], rows)
    yield folded("As a model file", tag("pre", model.to_toml()))
