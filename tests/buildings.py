"""Buildings whose true use is known, for the tests of baselines."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def red_noise(random, count, rho):
    """A first-order autoregression of variance 1."""
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], random.standard_normal(count + 100))[100:]


def daily_weather(days, seed=0, start="2022-01-01"):
    index = pd.date_range(start, periods=days, name="time")
    season = 10 - 8 * np.cos(2 * np.pi * (index.day_of_year - 20) / 365.25)
    return pd.DataFrame(
        {"Ta": season + 3 * red_noise(np.random.default_rng(seed), days, 0.7)}, index
    )


def office(days=730, seed=0, heating=1.5, noise=0.03):
    """Hourly `load` and `Ta` from 2022 on, in UTC, stamped at the end of each hour."""
    starts = pd.date_range("2022-01-01", periods=24 * days, freq="h", name="time")
    random = np.random.default_rng([seed, 2])
    daily = np.repeat(daily_weather(days, seed)["Ta"].to_numpy(), 24)
    is_open = (starts.day_of_week < 5) & (starts.hour >= 8) & (starts.hour < 18)
    load = 20 + 25 * is_open + heating * (15 - daily).clip(0)
    load *= 1 + noise * (
        np.repeat(red_noise(random, days, 0.5), 24) + random.normal(size=len(load))
    )
    temperature = daily - 3 * np.cos(2 * np.pi * (starts.hour - 3) / 24)
    return pd.DataFrame({"load": load, "Ta": temperature}, starts + pd.Timedelta(hours=1))
