"""Bid for a portfolio's use tomorrow, at 10:00 today."""

import pandas as pd

import onlinefc as ofc

ZONE = "Europe/Copenhagen"
buildings = {f"block {seed}": ofc.simulate_building(days=75, seed=seed) for seed in range(6)}
readings = pd.concat(
    {name: data.to_frame()[["heatload"]] for name, data in buildings.items()}, names=["building"]
)

fleet = ofc.Fleet(
    output="heatload",
    horizons="39h",  # from 10:00 to the end of tomorrow, even if that has 25 hours
    series="building",
    tz=ZONE,
    country="DK",
    groups={"north": ["block 0", "block 1", "block 2"], "portfolio": "*"},
)
fleet.update(readings)

# A kWh too few costs 3 to make up, and a kWh too many loses 2, so bid the quantile 3 / (3 + 2).
now = pd.Timestamp("2025-03-14 10:00", tz=ZONE)
forecasts = fleet.predict(level=80, quantiles=[0.6], at=now, tomorrow=True)
bid = forecasts[forecasts["building"] == "portfolio"].set_index("time")
print(bid[["mean", "lo-80", "hi-80", "q-60"]].round(), end="\n\n")

portfolio = fleet.forecaster("portfolio")
print("The whole day, in kWh:")
print(portfolio.predict_total("tomorrow", level=80).round().to_string())
ofc.plots.group(portfolio).savefig("portfolio.png")
