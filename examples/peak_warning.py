"""Warn when a building may pass its contracted peak tomorrow, and ask what a cold snap would do."""

import onlinefc as ofc

data = ofc.simulate_building(days=60, seed=1)
forecaster = ofc.auto(data, "heatload", horizons=48).fit(data).forecaster
limit = round(data.to_frame()["heatload"].tail(14 * 24).quantile(0.97))

start, end = forecaster.tomorrow()
for colder in (0, 3, 6):
    chance = forecaster.probability(above=limit, start=start, end=end, shift={"Ta": -colder})
    weather = f"{colder} degrees colder" if colder else "as forecast"
    warning = " Warn the operator." if chance > 0.3 else ""
    print(f"The chance of passing {limit} kW on {start:%d %B}, {weather}: {chance:.0%}.{warning}")

# A controller can plan against whole paths, such as for the energy to shed above the limit.
paths = forecaster.scenarios(500, shift={"Ta": -3})
excess = (paths - limit).clip(lower=0).sum()
print(f"With 3 degrees colder, storing {excess.quantile(0.9):.0f} kWh covers 9 scenarios in 10.")
ofc.plots.scenarios(forecaster, above=limit, shift={"Ta": -3}).savefig("peak.png")
