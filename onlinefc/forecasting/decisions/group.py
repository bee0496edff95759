"""The forecaster of a total: it asks each member, and adds up the answers."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from onlinefc.forecasting.decisions.outlook import Outlook
from onlinefc.forecasting.decisions.predictor import Predictor
from onlinefc.forecasting.decisions.running_total import RunningTotal
from onlinefc.forecasting.decisions.shift import Shift, check_shifted, shift_of
from onlinefc.forecasting.forecaster import Forecaster
from onlinefc.forecasting.intervals.rank_history import USUAL_DRAW, Draw
from onlinefc.timebase import Time, as_time, moment

logger = logging.getLogger("onlinefc")


class GroupForecaster(Predictor):
    """Get one from `fleet.forecaster(group)`. Its mean and each scenario is its members' sum.

    Attributes:
        members: The forecaster of each series, by name.
    """

    def __init__(self, name: str, members: Mapping[str, Forecaster], max_age: int) -> None:
        self.name, self.members, self._max_age = name, dict(members), max_age

    def __repr__(self) -> str:
        return f"<GroupForecaster {self.name!r} of {len(self.members):,} series at {self.time}>"

    @property
    def time(self) -> pd.Timestamp:
        """The default issue time: the newest of the members'."""
        return max(member.time for member in self.members.values())

    @property
    def step(self) -> pd.Timedelta:
        return self._first.step

    @property
    def output(self) -> str:
        return self._first.output

    @property
    def shiftable(self) -> tuple[str, ...]:
        return tuple(sorted({name for one in self.members.values() for name in one.shiftable}))

    def outlook(
        self,
        at: Time | None = None,
        shift: Shift | None = None,
        levels: Sequence[float] = (),
        draw: Draw | None = None,
    ) -> Outlook:
        if len(levels) and draw not in (None, USUAL_DRAW):
            paths = self.outlook(at, shift, draw=draw).paths
            return replace(self.outlook(at, shift, levels), paths=paths)
        check_shifted(shift or {}, self.shiftable, "any member's model")
        draw = USUAL_DRAW if len(levels) else draw

        def outlook_of(name: str, issued: int | None) -> Outlook:
            member = self.members[name]
            time = None if issued is None else as_time(issued)
            return member.outlook(time, shift_of(shift, member.shiftable), draw=draw)

        running = RunningTotal()
        # A time with no zone must be the same moment for every member.
        issued = None if at is None else moment(at, self._first.outlook().grid.tz)
        for name in self.members:
            running.add(name, outlook_of(name, issued))
        total, warnings = running.total(levels, outlook_of, self._max_age)
        for text in warnings:
            logger.warning("%r: %s", self.name, text)
        return total

    @property
    def _first(self) -> Forecaster:
        return next(iter(self.members.values()))
