"""Tuning, selection, the cache and comparison."""

import tempfile
from collections.abc import Iterator
from functools import cache, partial

import pandas as pd
import yardstick
from harness import Case, main

import onlinefc as ofc

HARMONICS = {"mu_tday__nharmonics": (1, 6)}
GOOD_ENOUGH = 11.359  # the exact minimum is 11.35871


def standard_cases(folder: str) -> Iterator[Case]:
    frame = yardstick.workload()
    model = ofc.ForecastModel("y", yardstick.INPUTS, 36, 0.99, yardstick.BOUNDS)
    far = model.with_parameters({"Ta__a1": 0.999, "I__a1": 0.3, "forgetting": 0.9})

    def tune(function, *arguments, model=model, **options) -> None:
        result = function(model, frame, *arguments, score_period=frame.index[335], **options)
        assert result.score <= GOOD_ENOUGH, result

    optimize, select = partial(tune, ofc.optimize), partial(tune, ofc.step_optim, HARMONICS)
    shared = partial(optimize, per_horizon=False)
    yield Case("optimize, shared forgetting", shared, target=2)
    yield Case("optimize, shared forgetting, one core", partial(shared, n_jobs=1))
    yield Case("optimize, shared forgetting, from a far corner", partial(shared, model=far))
    yield Case("optimize, forgetting by horizon", optimize, target=4)
    yield Case("optimize, MAE", partial(optimize, loss="mae"))
    yield Case("optimize, cache hit", partial(optimize, cache=folder), target=0.1)
    for direction in ("both", "forward", "backward"):
        job = partial(select, direction=direction)
        yield Case(f"step_optim, {direction}", job, target=40, memory=direction == "both")
    yield Case("step_optim, both, one core", partial(select, n_jobs=1), memory=False)
    yield Case("step_optim, cache hit", partial(select, cache=folder), target=0.1)
    fits = [model.fit(frame), far.fit(frame)]
    yield Case("compare, 2 fits and 3 baselines", lambda: ofc.compare(fits).table)


def other_shapes() -> Iterator[Case]:
    building = cache(ofc.simulate_building)
    inputs = {
        "Ta": "lp(Ta, a1=0.8)",
        "I": "lp(I, a1=0.5)",
        "mu_tday": "fs(tday/24, nharmonics=3)",
        "mu": "one()",
    }
    bounds = {"Ta__a1": (0.3, 0.999), "I__a1": (0.3, 0.999)}
    plain = ofc.ForecastModel("heatload", inputs, 48, bounds=bounds)
    small = plain.replace(horizons=[3, 18])
    spline = plain.replace(inputs=inputs | {"Ta": "bspline(lp(Ta, a1=0.8), df=5)"}, horizons=24)
    kernel = plain.replace(
        inputs={"k": "kernel(gaussian(Ta, tday, rho=2.0), rank=16)", "mu": "one()"},
        bounds={"k__rho": (0.1, 50)},
        horizons=24,
    )
    for name, model, days, target in [
        ("30 days, 2 horizons", small, 30, None),
        ("a year, 48 horizons", plain, 365, None),
        ("10 years, 48 horizons", plain, 3650, None),
        ("a year, knots that move, 24 horizons", spline, 365, 2),
        ("a year, a kernel's rho, 24 horizons", kernel, 365, 3),
    ]:
        yield Case(
            f"optimize, {name}", lambda m=model, d=days: ofc.optimize(m, building(d)), target
        )
    for name, model, days in [
        ("30 days, 2 horizons", small, 30),
        ("10 years, 2 horizons", small, 3650),
    ]:
        yield Case(
            f"step_optim, {name}",
            lambda m=model, d=days: ofc.step_optim(m, building(d), HARMONICS),
            memory=False,
        )

    hourly: pd.DataFrame = building(365).to_frame()[["heatload", "Taobs", "Iobs"]]
    quarters = hourly.set_axis(["heatload", "Ta", "I"], axis=1).resample("15min").interpolate()
    data = ofc.ForecastData(quarters, known_ahead=["Ta", "I"])
    job = partial(ofc.optimize, plain.replace(horizons="24h"), data)
    yield Case("optimize, a year of quarter hours, 96 horizons", job)


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        yield from standard_cases(folder)
    yield from other_shapes()


if __name__ == "__main__":
    main(cases)
