"""However the values arrive, the job ends where one that got them all at once does."""

import numpy as np
import pandas as pd
import pytest
from operations.jobs import assert_same, building, weather_runs, write_job

import onlinefc as ofc

pytestmark = pytest.mark.usefixtures("each_store")


@pytest.mark.parametrize("seed", range(8))
def test_late_revised_and_repeated_deliveries(tmp_path, caplog, seed):
    random = np.random.default_rng(seed)
    fine = building(4 * 24 * 24, start="2025-10-04", freq="15min", seed=seed)
    meter = fine[["load"]][:: random.choice([1, 2, 4])]
    weather = fine[["Ta"]][:: random.choice([1, 4, 12])]
    keys = {"data": ["meter*.csv", "weather*.csv"], "stamped": str(random.choice(["end", "start"]))}
    if random.random() < 0.6:
        keys |= {"step": "1h", "sums": ["load"] * random.integers(2)}
    if random.random() < 0.3:
        meter, keys["counters"], keys["sums"] = meter.cumsum().round(3), "load", []
    if random.random() < 0.5:
        keys["delay"] = {"load": f"{random.integers(1, 50)}h"}
    tables = {"meter": meter, "weather": weather}
    if random.random() < 0.6:
        keys["known_ahead"] = "Ta"
        if random.random() < 0.6:
            keys["runs"] = {"path": "runs*.csv", "issued": "time"}
            runs = weather_runs(fine, every=24)
            tables["runs"] = runs.set_index(pd.Index(runs.pop("issued"), name="time"))
    start, folders = fine.index[4 * 24 * 18], [tmp_path / "hourly", tmp_path / "once"]
    for folder in folders:
        folder.mkdir()
    hourly, once = (write_job(folder, **keys) for folder in folders)

    times = [start, *np.sort(random.choice(fine.index[fine.index > start], 8)), fine.index[-1]]
    for number, now in enumerate(times):
        for name, table in tables.items():
            part = table[table.index <= now]
            if 0 < number < len(times) - 1:
                part = part[part.index > start - pd.Timedelta(days=2)]
                part = part[random.random(len(part)) < 0.7].copy()
                if name != "runs" and "counters" not in keys:
                    part.iloc[random.random(len(part)) < 0.1] += 0.5
            part.to_csv(hourly.with_name(f"{name}{number}.csv"))
        at = random.choice(["latest", now - pd.Timedelta(minutes=random.integers(300))])
        assert not ofc.run_job(hourly, at).errors
    assert "Ignored" not in caplog.text
    for name, table in tables.items():
        table.to_csv(once.with_name(f"{name}.csv"))
    for at in (fine.index[-9], "latest"):
        expected = ofc.run_job(once, at, refit=True).forecasts.set_index("time")
        assert_same(ofc.run_job(hourly, at).forecasts, expected)
