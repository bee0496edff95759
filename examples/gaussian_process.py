"""Split a meter's readings into a weekly pattern, a response to the weather and a slow drift."""

from scipy import stats

import onlinefc as ofc

frame = ofc.simulate_building(days=49, seed=1).to_frame()
train, test = frame.iloc[: 24 * 42], frame.iloc[24 * 42 :]

fit = ofc.gp(
    "heatload",
    train,
    components={
        "week": "matern52(tweek)",
        "weather": "expquad(lp(Taobs, a1=0.9))",
        "drift": "matern32(elapsed)",
    },
    priors={"drift__ell": stats.gamma(4, scale=6)},
)
print(fit.summary())

predicted = fit.predict(test, level=95)
covered = test["heatload"].between(predicted["lo-95"], predicted["hi-95"]).mean()
print(f"\nThe 95% interval holds {covered:.0%} of the next week's readings.")

ofc.plots.components(fit, test).savefig("components.png")
ofc.plots.fit_with_bands(fit, test).savefig("fit_with_bands.png")
