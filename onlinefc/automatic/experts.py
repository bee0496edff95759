"""The ensemble that `auto` builds around what it has found in the data."""

from dataclasses import dataclass

from onlinefc.forecasting import Expert, ForecastModel, Horizons, NetworkEnsemble
from onlinefc.timebase import HOUR
from onlinefc.transforms import DaysOff

_FORGETTING = 0.988054  # for each row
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

    def model(self) -> NetworkEnsemble:
        """The filters and two profiles, in the order that the network was trained on."""
        experts = self._filters() | {
            "last_days": 'profile("day", rate=0.3)',
            "last_weeks": self._call("profile", '"week"', "rate=0.25"),
        }
        if self._hours >= _COARSE_HOURS and int(self.horizons[-1]) <= _LONGEST_REGRESSION:
            experts["signature"] = self._signature()
        return NetworkEnsemble(
            *(self.output, experts, self.horizons),
            dropouts=True,
            keep_sign=self.positive,
            drivers=self.drivers,
            days_off=self.days_off,
        )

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

    def _signature(self) -> ForecastModel:
        """With one or two rows a day, the plain energy signature is hard to beat."""
        inputs = {
            "mu": "one()",
            "daytype": self._call("profile", '"daytype"', "rate=0.12"),
            "departure": self._call("departure", '"daytype"', "rate=0.12"),
        }
        if "workday" not in self.hidden:
            inputs["workday"] = "workday"
        if self.drivers:
            first = self.drivers[0]
            inputs |= {"driver": first, "squared": f"({first})^2", "anomaly": f"anomaly({first})"}
        return ForecastModel(self.output, inputs, self.horizons, _FORGETTING, robust=1)

    @property
    def _hours(self) -> float:
        return self.step / HOUR

    def _call(self, name: str, *arguments: str) -> str:
        off = [] if self.days_off is None else [f"days_off={list(self.days_off)}"]
        return f"{name}({', '.join([*arguments, *off])})"


def _listed(drivers: tuple[str, ...]) -> tuple[str, ...]:
    """No argument, one driver, or a list of them."""
    return drivers if len(drivers) < 2 else (f"[{', '.join(drivers)}]",)
