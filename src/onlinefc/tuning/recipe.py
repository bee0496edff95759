"""The ensemble that `auto` builds around the drivers that it has chosen."""

from collections.abc import Sequence

from onlinefc.data.durations import HOUR
from onlinefc.forecasting import Ensemble, ForecastModel
from onlinefc.forecasting.ensemble import Expert
from onlinefc.forecasting.settings import Horizons

_REGRESSION_FORGETTING = 0.9995
_LONGEST_HOURS_FORGOTTEN = 4


def structural(drivers: Sequence[str], **settings: float) -> str:
    """The text of a structural forecast."""
    arguments = [_listed(drivers)] if drivers else []
    for name, value in settings.items():
        if value is not False:
            arguments.append(f"{name}={'TRUE' if value is True else value}")
    return f"structural({', '.join(arguments)})"


def ensemble(
    output: str, drivers: Sequence[str], horizons: Horizons, step: int, positive: bool
) -> Ensemble:
    """Filters for a smooth, a usual and a noisy meter, and a regression that corrects the usual."""
    usual = structural(drivers, root=positive)
    hours = step / HOUR

    def smoothed(text: str, hourly: float) -> str:
        return f"lp({text}, a1={hourly**hours:.4g})"

    departure = 'departure("daytype", rate=0.12)'
    inputs = {
        "mu": "one()",
        "structural": usual,
        "reading": "AR(0)",
        "similar": f"similar({_listed(drivers[:2]) if drivers else ''})",
        "day": 'profile("day", rate=0.3)',
        "daytype": 'profile("daytype", rate=0.12)',
        "week": 'profile("week", rate=0.25)',
        "departure": departure,
        "departure_slow": smoothed(departure, 0.95),
    }
    if hours < 12:
        inputs["departure_by_hour"] = f"{smoothed(departure, 0.7)} * fs(tday/24, nharmonics=1)"
    for number, driver in enumerate(drivers, 1):
        inputs[f"driver{number}"] = f"anomaly({driver})"
    forgetting = round(_REGRESSION_FORGETTING ** min(hours, _LONGEST_HOURS_FORGOTTEN), 6)
    experts: dict[str, Expert] = {
        "usual": usual,
        "smooth": structural(drivers, noise=0.15, root=positive),
        "noisy": structural(drivers, noise=3, level_drift=0.05, response_drift=0.2),
        "regression": ForecastModel(output, inputs, horizons, forgetting, robust=True),
    }
    return Ensemble(
        output, experts, horizons, output_range=(0, None) if positive else None, dropouts=True
    )


def _listed(drivers: Sequence[str]) -> str:
    return drivers[0] if len(drivers) == 1 else f"[{', '.join(drivers)}]"
