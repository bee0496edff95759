"""Find a building's daily pattern with kspm, then forecast with the same kernel."""

import onlinefc as ofc

data = ofc.simulate_building(days=90, seed=1)
frame = data.to_frame()
train, test = frame.iloc[: 24 * 14], frame.iloc[24 * 14 : 24 * 18]

found = ofc.step_kspm("heatload ~ lp(Taobs, a1=0.9) + Iobs + gaussian(tday, weekend)", train)
fit = found.fit
print(f"Selected: {found.selected}\n\n{fit.summary()}\n")

ofc.plots.fit_with_bands(fit, test).savefig("fit_with_bands.png")
ofc.plots.derivatives(fit, colour="weekend").savefig("derivatives.png")

# The hourly model takes weather forecasts in place of the measurements.
inputs = {
    "Ta": "lp(Ta, a1=0.9)",
    "I": "I",
    "day": f"kernel({fit.kernels[0]}, rank=32)",
    "mu": "one()",
}
print(ofc.ForecastModel("heatload", inputs, horizons=[1, 24]).fit(data).scores[["rmse", "n"]])
