"""Select inputs and the number of harmonics, in every direction. The noise input is dropped."""

from pathlib import Path

import numpy as np

import onlinefc as ofc

CACHE = Path(__file__).resolve().parents[1] / "cache"

frame = ofc.simulate_building(days=60, seed=1).to_frame()
frame["noise"] = np.random.default_rng(1).normal(size=len(frame))
data = ofc.ForecastData(frame)

model = ofc.ForecastModel(
    output="heatload",
    inputs={
        "Ta": "lp(Ta, a1=0.9)",
        "I": "lp(I, a1=0.7)",
        "noise": "noise",
        "mu_tday": "fs(tday/24, nharmonics=4)",
        "mu": "one()",
    },
    horizons=24,
    bounds={"Ta__a1": (0.5, 0.999), "I__a1": (0.3, 0.999)},
)
integers = {"mu_tday__nharmonics": (2, 8)}

for direction in ("both", "backward", "forwardboth", "forward"):
    best = ofc.step_optim(model, data, integers, direction=direction, cache=CACHE)
    print(f"== {direction}\n{best}\n")
    assert "noise" not in best.model.inputs
ofc.plots.selection_path(best).savefig("selection.png")

best = ofc.step_optim(model, data, integers, start=["Ta", "mu"], keep=["Ta"], cache=CACHE)
print(f"== from Ta and the intercept\n{best}\n")
print(best.candidates[["step", "move", "score", "chosen"]].to_string(index=False))
