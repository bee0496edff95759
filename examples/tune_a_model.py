"""Tune a model on two months, and check on the third that the tuning helped."""

from pathlib import Path

import onlinefc as ofc

CACHE = Path(__file__).resolve().parents[1] / "cache"
SPLIT = "2025-03-01"

data = ofc.simulate_building(days=90, seed=1)
training = data.between(None, SPLIT)
model = ofc.ForecastModel(
    output="heatload",
    inputs={
        "Ta": "lp(Ta, a1=0.5)",
        "I": "lp(I, a1=0.5)",
        "mu_tday": "fs(tday/24, nharmonics=4)",
        "mu": "one()",
    },
    horizons=36,
    forgetting=0.98,
    bounds={"Ta__a1": (0.3, 0.999), "I__a1": (0.3, 0.999)},
)

tuned = ofc.optimize(model, training, cache=CACHE)
print(tuned, end="\n\n")

# A day-ahead bid is made at 11:00, covers 14 to 36 hours ahead, and pays for absolute errors.
bid = model.replace(horizons=range(14, 37))
print("For a day-ahead bid:")
print(ofc.optimize(bid, training, issued_at="11:00", loss="mae", per_horizon=False, cache=CACHE))

comparison = ofc.compare(
    {"as written": model.fit(data), "tuned": tuned.model.fit(data)}, score_period=SPLIT
)
print(f"\nAfter {SPLIT}:\n{comparison}")

ofc.plots.forgetting(tuned).savefig("forgetting.png")
ofc.plots.comparison(comparison).savefig("comparison.png")
