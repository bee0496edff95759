"""Find the shape of a building's response with kspm, then forecast with the same kernel."""

import onlinefc as ofc

data = ofc.simulate_building(days=90, seed=1)
frame = data.to_frame()
train, test = frame.iloc[: 24 * 14], frame.iloc[24 * 14 : 24 * 18]

found = ofc.step_kspm("heatload ~ Iobs + gaussian(lp(Taobs, a1=0.9), tday, weekend)", train)
fit = found.fit
print(f"Selected: {found.selected}\n\n{fit.summary()}\n")

ofc.plots.fit_with_bands(fit, test).savefig("fit_with_bands.png")
ofc.plots.derivatives(fit, colour="tday").savefig("derivatives.png")

kernel = fit.kernels[0].replace("Taobs", "Ta")  # the forecast, in place of the measurement
inputs = {"surface": f"kernel({kernel}, rank=32)", "I": "I", "mu": "one()"}
print(ofc.ForecastModel("heatload", inputs, horizons=[1, 24]).fit(data).scores[["rmse", "n"]])
