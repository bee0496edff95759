"""A first look at a meter, and two smooth curves through its energy signature."""

import onlinefc as ofc

frame = ofc.simulate_building(days=365, seed=1).to_frame()
ofc.plots.heatmap(frame, "heatload").savefig("heatmap.png")
ofc.plots.scatter(frame, "Taobs", "heatload", colour="tday").savefig("scatter.png")

days = frame[["Taobs", "heatload"]].resample("1D").mean()
local = ofc.ksmooth(days["Taobs"], days["heatload"])
spline = ofc.smooth_spline(days["Taobs"], days["heatload"])
print(local.summary(), spline.summary(), sep="\n\n")
print("\nThe change in load for each degree:")
print(spline.derivatives([0, 10, 20]))

ofc.plots.smoother(local).savefig("ksmooth.png")
ofc.plots.smoother(spline).savefig("smooth_spline.png")
