"""The alerts of every series of a job, worst first."""

from dataclasses import dataclass

import pandas as pd

from onlinefc.baselines import alerts
from onlinefc.errors import OnlinefcError
from onlinefc.operations.job import Job
from onlinefc.operations.messages import Messages, grouped, held_warnings
from onlinefc.timebase import DAY, describe

_MOST_BEHIND = pd.Timedelta(days=2)
_OLD_EXPORT = 90 * DAY


@dataclass(frozen=True, eq=False)
class FleetAlerts:
    days: dict[str, pd.DataFrame]
    """By series, worst first, the table of `alerts`."""
    errors: list[str]

    def latest(self, count: int | None = 1) -> pd.DataFrame:
        """The last days of each series, or all of them, indexed by its name."""
        tables = {name: days.tail(count or len(days)) for name, days in self.days.items()}
        return pd.concat(tables, names=["series"]).reset_index("date")


def fleet_alerts(
    job: Job, only: str | None = None, temperature: str | None = None, *, checks_age: bool = False
) -> FleetAlerts:
    """From the stored history and the files. A series that fails does not stop the others.

    With `checks_age`, readings must reach to within the job's `max_age` of the present, unless it
    replays the past, or has never run and is tried on an old export.
    """
    messages, found, delays, ages = Messages(), {}, {}, {}
    now, max_age = pd.Timestamp.now("UTC"), job.settings.max_age
    is_live = checks_age and job.is_live()
    for name, data in job.each_data(messages, only):
        with held_warnings() as warnings:
            try:
                output = job.settings.recipe_of(name).output
                days = alerts(data, output, temperature)
                if days.empty:
                    raise OnlinefcError("There is no whole day of readings yet.")
                found[name], delays[name] = days, data.layout.delay.get(output, 0) * data.step
                last = data.to_frame()[output].dropna().index[-1]
                ages[name] = (now - last - delays[name]).total_seconds()
            except OnlinefcError as error:
                messages.errors.append((name, str(error)))
        messages.warnings += [(name, text) for text in warnings]
    newest = max((days.index[-1] for days in found.values()), default=pd.Timestamp(0))
    shortest = min(delays.values(), default=pd.Timedelta(0))
    if is_live is None:
        is_live = min(ages.values(), default=0) < _OLD_EXPORT
    for name, days in found.items():
        stop = f"The readings stop on {days.index[-1]:%Y-%m-%d}"
        if newest - days.index[-1] > _MOST_BEHIND + delays[name] - shortest:
            messages.errors.append((name, f"{stop}."))
        elif is_live and ages[name] > max_age:
            messages.errors.append((name, f"{stop}, and max_age is {describe(max_age)}."))
        elif pd.isna(days["excess"].iloc[-1]):
            text = "The last day is not judged, as readings, weather or history are lacking."
            messages.warnings.append((name, text))
    messages.log_warnings()
    ranked = sorted(found.items(), key=lambda item: _gravity(item[1]), reverse=True)
    return FleetAlerts(dict(ranked), grouped(messages.errors))


def _gravity(days: pd.DataFrame) -> tuple[bool, bool, float]:
    """Too much comes before too little, and each in order of its energy so far."""
    alert, total, excess = days[["alert", "total_excess", "excess"]].iloc[-1].fillna(0)
    return alert > 0, alert < 0, abs(total) if alert else excess
