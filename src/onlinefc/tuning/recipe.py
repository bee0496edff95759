"""The ensemble that `auto` builds around the drivers that it has chosen."""

from collections.abc import Sequence

from onlinefc.data.durations import HOUR
from onlinefc.forecasting import Ensemble, ForecastModel
from onlinefc.forecasting.ensemble import Expert
from onlinefc.forecasting.settings import Horizons

_SLOW, _QUICK = 0.9995, 0.997  # forgetting, per hour
_LONGEST_HOURS_FORGOTTEN = 4
_QUICK_INPUTS = ("mu", "structural", "reading", "similar", "week", "departure")
_COARSE_HOURS = 12


def structural(
    drivers: Sequence[str], step: int, root: bool, noise: float = 1, **drifts: float
) -> str:
    """The text of a structural forecast."""
    # What is a slow wander from hour to hour is mere noise from day to day.
    noise *= max(1, step / HOUR / 6) ** 1.3
    settings = ({} if noise == 1 else {"noise": noise}) | drifts
    arguments = [_listed(drivers)] if drivers else []
    arguments += [f"{name}={value:.2g}" for name, value in settings.items()]
    return f"structural({', '.join(arguments + ['root=TRUE'] * root)})"


def ensemble(
    output: str, drivers: Sequence[str], horizons: Horizons, step: int, positive: bool
) -> Ensemble:
    """Filters for a usual, a smooth and a noisy meter, and a slow and a quick regression."""
    usual, hours = structural(drivers, step, positive), step / HOUR
    inputs = _inputs(usual, drivers, hours)
    if hours < _COARSE_HOURS:
        few = {name: inputs[name] for name in _QUICK_INPUTS}
    else:
        # With one or two rows a day, the plain energy signature is hard to beat.
        few = {name: inputs[name] for name in ("mu", "daytype", "departure")}
        few["workday"] = "workday"
        if drivers:
            first = f"({drivers[0]})"
            few |= {"driver": first, "squared": f"{first}^2", "anomaly": inputs["driver1"]}
    slow, quick = (round(f ** min(hours, _LONGEST_HOURS_FORGOTTEN), 6) for f in (_SLOW, _QUICK))
    experts: dict[str, Expert] = {
        "usual": usual,
        "smooth": structural(drivers, step, positive, 0.2, shape_drift=3, response_drift=2),
        "noisy": structural(drivers, step, False, 3, level_drift=0.05, response_drift=0.2),
        "slow_regression": ForecastModel(output, inputs, horizons, slow, robust=2),
        "quick_regression": ForecastModel(output, few, horizons, quick, robust=1),
    }
    return Ensemble(
        output, experts, horizons, output_range=(0, None) if positive else None, dropouts=True
    )


def _inputs(usual: str, drivers: Sequence[str], hours: float) -> dict[str, str]:
    departure = 'departure("daytype", rate=0.12)'
    inputs = {
        "mu": "one()",
        "structural": usual,
        "reading": "metered()",
        "similar": f"similar({_listed(drivers[:2]) if drivers else ''})",
        "day": 'profile("day", rate=0.3)',
        "daytype": 'profile("daytype", rate=0.12)',
        "week": 'profile("week", rate=0.25)',
        "departure": departure,
        "departure_slow": f"lp({departure}, a1={0.95**hours:.4g})",
    }
    if hours < _COARSE_HOURS:
        recent = f"lp({departure}, a1={0.7**hours:.4g})"
        inputs["departure_by_hour"] = f"{recent} * fs(tday/24, nharmonics=1)"
    return inputs | {f"driver{i}": f"anomaly({driver})" for i, driver in enumerate(drivers, 1)}


def _listed(drivers: Sequence[str]) -> str:
    return drivers[0] if len(drivers) == 1 else f"[{', '.join(drivers)}]"
