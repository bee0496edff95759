"""The ensemble that `auto` builds around what it has found in the data."""

from dataclasses import dataclass

from onlinefc.forecasting import (
    LONGEST_STEP,
    SHORTEST_STEP,
    Ensemble,
    Expert,
    ForecastModel,
    Horizons,
    NetworkEnsemble,
)
from onlinefc.timebase import HOUR
from onlinefc.transforms import DaysOff

_SLOW, _QUICK = 0.9995, 0.997  # forgetting, per hour
_LONGEST_HOURS_FORGOTTEN = 4
_QUICK_INPUTS = ("mu", "structural", "reading", "similar", "week", "departure")
_COARSE_HOURS = 12
_LONGEST_REGRESSION = 100  # in rows. Its state grows with the square of this.


@dataclass(frozen=True)
class ExpertChoices:
    output: str
    horizons: Horizons
    step: int
    positive: bool
    """Whether the output has never been negative."""
    drivers: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    """The calendar variables whose names are taken by columns."""
    days_off: DaysOff = None

    def model(self) -> Ensemble:
        return self.network() if SHORTEST_STEP <= self.step <= LONGEST_STEP else self.ensemble()

    def network(self) -> NetworkEnsemble:
        """The filters and two profiles, in the order that the network was trained on."""
        inputs = self._inputs()
        experts = self._filters() | {"last_days": inputs["day"], "last_weeks": inputs["week"]}
        if self._hours >= _COARSE_HOURS and int(self.horizons[-1]) <= _LONGEST_REGRESSION:
            experts["signature"] = self._quick_regression(inputs)
        return NetworkEnsemble(
            *(self.output, experts, self.horizons),
            dropouts=True,
            keep_sign=self.positive,
            drivers=self.drivers,
            days_off=self.days_off,
        )

    def ensemble(self) -> Ensemble:
        """For steps that the network does not know: the filters, two regressions and a profile."""
        output, horizons, inputs = self.output, self.horizons, self._inputs()
        slow = self._per_row(_SLOW)
        experts: dict[str, Expert] = {
            **self._filters(),
            "slow_regression": ForecastModel(output, inputs, horizons, slow, robust=2),
            "quick_regression": self._quick_regression(inputs),
            "last_days": inputs["day"],
        }
        return Ensemble(output, experts, horizons, dropouts=True, keep_sign=self.positive)

    def structural(self, noise: float = 1, root: bool = True, **drifts: float) -> str:
        """The text of a structural forecast."""
        # What is a slow wander from hour to hour is mere noise from day to day.
        noise *= max(1, self._hours / 6) ** 1.3
        settings = ({} if noise == 1 else {"noise": noise}) | drifts
        texts = [f"{name}={value:.2g}" for name, value in settings.items()]
        texts += ["root=TRUE"] * (root and self.positive)
        texts += ["path=TRUE"] * bool(self.drivers)
        return self._call("structural", *_listed(self.drivers), *texts)

    def _filters(self) -> dict[str, Expert]:
        """For a usual, a smooth and a noisy meter."""
        return {
            "usual": self.structural(),
            "smooth": self.structural(0.2, shape_drift=3, response_drift=2),
            "noisy": self.structural(3, root=False, level_drift=0.05, response_drift=0.2),
        }

    def _quick_regression(self, inputs: dict[str, str]) -> ForecastModel:
        forgetting = self._per_row(_QUICK)
        return ForecastModel(self.output, self._few(inputs), self.horizons, forgetting, robust=1)

    def _per_row(self, forgetting: float) -> float:
        return float(round(forgetting ** min(self._hours, _LONGEST_HOURS_FORGOTTEN), 6))

    @property
    def _hours(self) -> float:
        return self.step / HOUR

    def _inputs(self) -> dict[str, str]:
        departure = self._call("departure", '"daytype"', "rate=0.12")
        inputs = {
            "mu": "one()",
            "structural": self.structural(),
            "reading": "metered()",
            "similar": self._call("similar", *_listed(self.drivers[:2])),
            "day": 'profile("day", rate=0.3)',
            "daytype": self._call("profile", '"daytype"', "rate=0.12"),
            "week": self._call("profile", '"week"', "rate=0.25"),
            "departure": departure,
            "departure_slow": f"lp({departure}, a1={0.95**self._hours:.4g})",
        }
        if self._hours < _COARSE_HOURS and "tday" not in self.hidden:
            recent = f"lp({departure}, a1={0.7**self._hours:.4g})"
            inputs["departure_by_hour"] = f"{recent} * fs(tday/24, nharmonics=1)"
        return inputs | {f"driver{i}": f"anomaly({x})" for i, x in enumerate(self.drivers, 1)}

    def _few(self, inputs: dict[str, str]) -> dict[str, str]:
        if self._hours < _COARSE_HOURS:
            return {name: inputs[name] for name in _QUICK_INPUTS}
        # With one or two rows a day, the plain energy signature is hard to beat.
        few = {name: inputs[name] for name in ("mu", "daytype", "departure")}
        if "workday" not in self.hidden:
            few["workday"] = "workday"
        if self.drivers:
            first = self.drivers[0]
            few |= {"driver": first, "squared": f"({first})^2", "anomaly": inputs["driver1"]}
        return few

    def _call(self, name: str, *arguments: str) -> str:
        off = [] if self.days_off is None else [f"days_off={list(self.days_off)}"]
        return f"{name}({', '.join([*arguments, *off])})"


def _listed(drivers: tuple[str, ...]) -> tuple[str, ...]:
    """No argument, one driver, or a list of them."""
    return drivers if len(drivers) < 2 else (f"[{', '.join(drivers)}]",)
