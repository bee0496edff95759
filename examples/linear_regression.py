"""An energy signature: how a day's heat use depends on the weather and the day of the week."""

import onlinefc as ofc

days = ofc.simulate_building(days=365, seed=1).to_frame()[["heatload", "Taobs", "Iobs"]]
days = days.resample("1D").mean()

simple = ofc.lm("heatload ~ pmax(16 - Taobs, 0)", days)
full = ofc.lm("heatload ~ pmax(16 - Taobs, 0) + Iobs + factor(weekend)", days)
print(full.summary(), end="\n\n")
print(ofc.anova(simple, full))

ofc.plots.diagnostics(full).savefig("diagnostics.png")
ofc.plots.fitted_against_observed(full).savefig("fitted_against_observed.png")
