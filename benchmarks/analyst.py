"""The analyst's models and kernel features. Cases on real data need ../shared."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from harness import SHARED, Case, main
from matplotlib.figure import Figure
from scipy import stats

import onlinefc as ofc
from onlinefc.regression import ProcessFit

COMPONENTS = {"week": "matern52(tweek)", "trend": "expquad(elapsed)", "noise": "matern32(elapsed)"}
PRIORS = {
    "week__eta": stats.gamma(8, scale=0.2),
    "week__ell": stats.gamma(1),
    "trend__eta": stats.halfcauchy(scale=0.2),
    "trend__ell": stats.gamma(4, scale=10),
    "noise__eta": stats.halfnorm(scale=0.5),
    "noise__ell": stats.gamma(2, scale=0.25),
    "sigma": stats.halfnorm(scale=0.25),
}
START = dict(zip(PRIORS, [1.6, 1, 0.2, 40, 0.05, 0.5, 0.05], strict=True))


def building(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(rows)
    hours = np.arange(rows)
    ta = 8 - 9 * np.cos(hours / 1394) - 3 * np.cos(hours * np.pi / 12) + random.normal(0, 2, rows)
    wind = random.gamma(3, 1.5, rows)
    open_hours = (hours % 168 < 120) & (abs(hours % 24 - 12) < 5)
    load = (
        40 + (2 + wind / 10) * np.maximum(16 - ta, 0) + 15 * open_hours + random.normal(0, 3, rows)
    )
    columns = {"load": load, "Ta": ta, "wind": wind, "hour": hours % 24, "day": hours // 24 % 7}
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=rows, freq="h", tz="UTC"))


def forecast_with_gp(train: pd.DataFrame, new: pd.DataFrame, **options: object) -> pd.DataFrame:
    fit = ofc.gp("load", train, COMPONENTS, **options)
    return fit.predict(new, level=95, components=["week", "trend"])


def real_cases() -> Iterator[Case]:
    films = pd.read_csv(SHARED / "data" / "csm.csv")
    social = "Sentiment, Views, Likes, Dislikes, Comments, Aggregate.Followers"
    both = f"gaussian(Gross, Budget, Screens, Sequel, rho=61.22) * gaussian({social}, rho=1.56265)"
    yield Case(
        "kspm, films: two kernels and their interaction",
        partial(ofc.kspm, f"Ratings ~ {both}", films),
        2,
    )
    yield Case(
        "step_kspm, films: rho estimated",
        partial(ofc.step_kspm, f"Ratings ~ gaussian({social})", films),
        8,
    )
    island = pd.read_csv(SHARED / "data" / "ouessant_energy.csv")[:408]
    formula = "power ~ Temperature + gaussian(hour.num, P, HR, rho=0.7)"
    yield Case("kspm, Ouessant: one kernel", partial(ofc.kspm, formula, island), 0.3)

    meter = pd.read_csv(SHARED / "data" / "building_1298.csv", index_col=0, parse_dates=True)["m0"]
    meter = meter[meter >= 300]
    year = pd.DataFrame({"load": (meter - meter.mean()) / meter.std(ddof=0)})
    job = partial(forecast_with_gp, new=year.loc["2016-04"], priors=PRIORS, start=START, mean=0)
    yield Case("gp, building 1298: fit March, predict April", partial(job, year.loc["2016-03"]), 3)
    yield Case("gp, building 1298: fit the year, predict April", partial(job, year), 70)

    scent = pd.read_csv(SHARED / "data" / "scent.csv")
    job = partial(ofc.ksmooth, scent["X"], scent["Y"], np.linspace(1, 5, 41))
    yield Case("ksmooth, 300 points: 41 bandwidths", job, 0.03)


def figure_cases(frame: pd.DataFrame, process: ProcessFit) -> Iterator[Case]:
    plots, line = ofc.plots, ofc.lm("load ~ Ta", frame)
    figures = {
        "a first look": [
            partial(plots.heatmap, frame, "load"),
            partial(plots.boxplot, frame, "load", "tday"),
            partial(plots.histogram, frame, "load"),
            partial(plots.scatter, frame, "Ta", "load", "wind"),
            partial(plots.joint_density, frame, "Ta", "load"),
        ],
        "fits": [
            partial(plots.diagnostics, line),
            partial(plots.fitted_against_observed, line),
            partial(plots.fit_with_bands, line),
            partial(plots.components, process),
            partial(plots.smoother, ofc.ksmooth(frame["Ta"], frame["load"])),
        ],
    }
    for name, makers in figures.items():
        job = partial(save_all, makers)
        yield Case(f"a figure of {name}, {len(frame):,} rows", job, calls=len(makers), memory=False)


def save_all(makers: list[Callable[[], Figure]]) -> None:
    for make in makers:
        make().savefig(io.BytesIO())


def cases() -> Iterator[Case]:
    if SHARED.is_dir():
        yield from real_cases()
    for rows in (100, 10_000, 1_000_000):
        frame = building(rows)
        ours = partial(ofc.lm, "load ~ Ta * wind + hour + factor(day)", frame)
        peer = partial(smf.ols, "load ~ Ta * wind + hour + C(day)", frame)
        yield Case(f"lm, {rows:,} rows", lambda fit=ours: fit().coefficients)
        yield Case(f"lm by statsmodels, {rows:,} rows", lambda model=peer: model().fit().pvalues)
        yield Case(f"anova, {rows:,} rows", partial(ofc.anova, ofc.lm("load ~ Ta", frame), ours()))
        yield Case(f"lm predict, {rows:,} rows", partial(ours().predict, frame, 95))
    for rows in (100, 10_000, 100_000):
        x, y = building(rows)[["Ta", "load"]].to_numpy().T
        target = 3 if rows == 100_000 else None
        yield Case(f"ksmooth, {rows:,} points", partial(ofc.ksmooth, x, y), target)
        yield Case(f"smooth_spline, {rows:,} points", partial(ofc.smooth_spline, x, y), target)
        job = partial(ofc.smooth_spline, x, y, all_knots=True)
        yield Case(f"smooth_spline, all knots, {rows:,} points", job, target)
    for rows in (40, 150, 1500):
        frame = building(rows)
        job = partial(ofc.kspm, "load ~ wind + gaussian(Ta, hour, rho=2)", frame)
        yield Case(f"kspm, {rows:,} rows", job)
        fit = job()
        yield Case(f"kspm predict, {rows:,} rows", partial(fit.predict, frame, 95))
        yield Case(f"kspm derivatives, {rows:,} rows", fit.derivatives)
        yield Case(f"kspm and summary, {rows:,} rows", lambda fit=job: fit().summary())
        yield Case(
            f"kspm, rho estimated, {rows:,} rows",
            partial(ofc.kspm, "load ~ gaussian(Ta, hour)", frame),
        )
        yield Case(
            f"step_kspm, {rows:,} rows",
            partial(ofc.step_kspm, "load ~ gaussian(Ta, wind, hour, rho=2)", frame),
        )
    formula = "load ~ gaussian(Ta) + gaussian(tday, weekend)"
    job = partial(ofc.kspm, formula, building(8760).round({"Ta": 1}))
    yield Case("kspm, two added kernels, Ta to 0.1 degrees, 8,760 rows", job)
    for rows in (8760, 87_600):
        job = partial(ofc.kspm, "load ~ Ta + gaussian(tday, weekend)", building(rows))
        yield Case(f"kspm, rho estimated, 48 distinct points, {rows:,} rows", job)
        job = partial(
            ofc.lm,
            "load ~ lp(Ta, a1=0.9) + lag(Ta, 24)",
            building(rows).sample(frac=0.9, random_state=0),
        )
        yield Case(f"lm with a filter and a lag, shuffled with gaps, {rows:,} rows", job)
    for rows in (168, 1000, 10_000):
        frame = building(rows + 168)
        job = partial(forecast_with_gp, frame[:rows], frame[rows:])
        yield Case(f"gp, {rows:,} rows", job, 12 if rows == 10_000 else None)
        process = ofc.gp(
            "load", frame[:rows], {"week": "matern52(tweek)", "slow": "matern32(elapsed)"}
        )
        yield Case(f"gp predict, {rows:,} rows", partial(process.predict, level=95))
        yield Case(
            f"gp sample of a week, {rows:,} rows", partial(process.sample, frame[rows:], 100)
        )
        yield from figure_cases(frame[:rows], process)
    inputs = {"k": "kernel(gaussian(Ta, tday, rho=2), rank=16)", "mu": "one()"}
    model = ofc.ForecastModel("load", inputs, horizons=24)
    for rows in (500, 8760, 87_600):
        data = ofc.ForecastData(building(rows), known_ahead=["Ta"])
        yield Case(
            f"fit with 16 kernel features, {rows:,} rows", lambda data=data: model.fit(data).score
        )


if __name__ == "__main__":
    main(cases)
