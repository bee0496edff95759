"""Set up a model of a building's heat load, backtest it, and forecast the next day."""

import onlinefc as ofc

data = ofc.simulate_building(days=90, seed=1)
print(data, end="\n\n")

model = ofc.ForecastModel(
    output="heatload",
    inputs={
        "Ta": "lp(Ta, a1=0.9)",  # the walls smooth the outdoor temperature
        "I": "lp(I, a1=0.7)",  # and the sunshine
        "mu_tday": "fs(tday/24, nharmonics=4)",  # daily habits
        "AR": "AR([0])",  # the newest reading
        "mu": "one()",  # there is no implicit intercept
    },
    horizons=24,
    forgetting=0.995,
)
print("The regressors for 6 hours ahead:")
print(model.transform(data, horizon=6).tail(3).round(2), end="\n\n")

fit = model.fit(data)
print(fit.summary(), end="\n\n")
print(fit.forecaster.predict(level=[80]).round(1))
