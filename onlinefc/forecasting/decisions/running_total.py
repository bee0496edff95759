"""Adds up the forecasts of a group's members, and refuses a total that would lack one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from onlinefc.arrays import has_gaps
from onlinefc.errors import OnlinefcError, listing, spelled
from onlinefc.forecasting.decisions.outlook import DeferredPaths, Outlook
from onlinefc.timebase import describe, roughly

_MIXED_UNITS = 30  # no building changes by so much


class GroupError(OnlinefcError):
    """A group has no total, because of some of its members.

    Attributes:
        members: Their names.
    """

    def __init__(self, message: str, members: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.members = tuple(members)


def lacking(members: Iterable[str], cause: str) -> GroupError:
    names = sorted(members)
    return GroupError(f"There is no total, as it would lack {quoted(names)}: {cause}", names)


def quoted(names: Iterable[str]) -> str:
    return listing(map(repr, names))


class _Timing(NamedTuple):
    """Forecasts that agree in this have the same target times."""

    issued: int
    step: int
    days_back: int
    tz: str
    horizons: bytes


class _Part(NamedTuple):
    names: list[str]
    outlook: Outlook
    """Their sum, in arrays of its own."""


class GroupTotal(NamedTuple):
    outlook: Outlook
    warnings: list[str]
    """Of members that make it less sure than its intervals say. It is then degraded."""


class RunningTotal:
    """Keeps one sum for each issue time and set of horizons, so it stays small."""

    def __init__(self) -> None:
        self._parts: dict[_Timing, _Part] = {}
        self._too_new: list[str] = []
        self._without_intervals: list[str] = []
        self.newest: dict[str, int] = {}
        """By member, when its newest reading fell due."""
        self._units: dict[str, float] = {}
        """Of the members whose unit has changed."""

    def add(self, name: str, outlook: Outlook, paths: DeferredPaths | None = None) -> None:
        grid = outlook.grid
        self.newest[name] = grid.time(outlook.newest_due)
        if outlook.unit != 1:
            self._units[name] = outlook.unit
        spread = outlook.quantiles if len(outlook.quantiles) else outlook.paths
        if has_gaps(spread[0] if len(spread) else outlook.mean):
            if has_gaps(outlook.mean):
                self._too_new.append(name)
                return
            self._without_intervals.append(name)
        horizons = outlook.horizons.tobytes()
        timing = _Timing(grid.time(outlook.row), grid.step, outlook.days_back, grid.tz, horizons)
        self._add(timing, [name], outlook, paths)

    def merge(self, other: "RunningTotal") -> None:
        self._too_new += other._too_new
        self._without_intervals += other._without_intervals
        self.newest |= other.newest
        self._units |= other._units
        for timing, part in other._parts.items():
            self._add(timing, *part)

    def total(
        self, levels: Sequence[float], reissue: Callable[[str, int], Outlook], max_age: int
    ) -> GroupTotal:
        """The sum at the newest issue time, over the horizons that all members have.

        Args:
            levels: The quantiles to take from the paths.
            reissue: Gives a member's forecast from that time, in seconds, if it has an older one.
            max_age: How far a member's readings may be behind the newest.
        """
        self._check_steps()
        issued = max((timing.issued for timing in self._parts), default=0)
        whole, late = RunningTotal(), self._late(max_age)
        whole._too_new += self._too_new
        whole._parts = {t: part for t, part in self._parts.items() if t.issued == issued}
        if behind := [
            n for t, part in self._parts.items() if t.issued < issued for n in part.names
        ]:
            whole._parts = {t: _own_part(*part) for t, part in whole._parts.items()}
            for name in behind:
                whole.add(name, reissue(name, issued))
        if whole._too_new:
            raise lacking(whole._too_new, "there are too few rows to forecast every horizon from.")
        total = _aligned_sum(list(whole._parts.values()))
        warnings = [*_late_warning(sorted({*late, *behind})), *self._unit_warning()]
        total = replace(total, degraded=total.degraded | bool(warnings), is_group=True)
        if names := sorted(self._without_intervals):
            warnings.append(
                f"The total has only its mean, as {quoted(names)} has no intervals yet."
            )
        return GroupTotal(
            replace(total, quantiles=total.quantiles_of(total.paths, levels)), warnings
        )

    def _late(self, max_age: int) -> list[str]:
        """The members whose readings end before the newest. Weather may move their clocks on."""
        newest, oldest = max(self.newest.values()), min(self.newest.values())
        if newest - oldest > max_age:
            names = [name for name, time in self.newest.items() if newest - time > max_age]
            cause = f"the newest readings are {roughly(newest - oldest)} behind, and max_age is"
            raise lacking(names, f"{cause} {describe(max_age)}.")
        return (
            [name for name, time in self.newest.items() if time < newest] if oldest < newest else []
        )

    def _unit_warning(self) -> list[str]:
        units = [*self._units.values(), *([1.0] if len(self._units) < len(self.newest) else [])]
        if max(units) < _MIXED_UNITS * min(units):
            return []
        return [
            f"The unit of {quoted(sorted(self._units))} has changed, so the total may add unlike "
            f"units. Bring the readings to one unit with {spelled('rescale')}."
        ]

    def _add(
        self,
        timing: _Timing,
        names: list[str],
        outlook: Outlook,
        paths: DeferredPaths | None = None,
    ) -> None:
        if (part := self._parts.get(timing)) is None:
            self._parts[timing] = _own_part(names, outlook, paths)
        else:
            part.names.extend(names)
            _add_to(part.outlook, outlook, paths)

    def _check_steps(self) -> None:
        by_step: dict[int, list[str]] = {}
        for timing, part in self._parts.items():
            by_step.setdefault(timing.step, []).extend(part.names)
        if len(by_step) > 1:
            usual, *others = sorted(by_step, key=lambda step: -len(by_step[step]))
            raise lacking(
                by_step[others[0]],
                f"the step is {describe(others[0])}, and that of others is {describe(usual)}. "
                "Resample all members to one step.",
            )


def _late_warning(members: Sequence[str]) -> list[str]:
    text = "The data of {} are late, so that part is forecast from older readings."
    return [text.format(quoted(members))] if members else []


def _own_part(names: list[str], outlook: Outlook, deferred: DeferredPaths | None = None) -> _Part:
    paths = outlook.paths.copy() if deferred is None else outlook.with_paths(deferred).paths
    mean, degraded = outlook.mean.copy(), outlook.degraded.copy()
    return _Part([*names], replace(outlook, mean=mean, degraded=degraded, paths=paths))


def _add_to(total: Outlook, other: Outlook, paths: DeferredPaths | None = None) -> None:
    np.add(total.mean, other.mean, total.mean)
    np.logical_or(total.degraded, other.degraded, total.degraded)
    if paths is None:
        np.add(total.paths, other.paths, total.paths)
    else:
        paths.add_to(total.paths)


def _aligned_sum(parts: list[_Part]) -> Outlook:
    if len(parts) == 1:
        return parts[0].outlook
    usual, *others = sorted(parts, key=lambda part: (-len(part.names), min(part.names)))
    shared = reduce(np.intersect1d, (part.outlook.horizons for part in parts))
    if not len(shared):
        raise lacking(others[-1].names, "the members have no horizon in common.")
    total = usual.outlook.only(np.isin(usual.outlook.horizons, shared))
    for names, whole in others:
        outlook = whole.only(np.isin(whole.horizons, shared))
        if outlook.days_back != total.days_back or (outlook.targets != total.targets).any():
            raise lacking(
                names,
                f"the rows are for other times, such as {outlook.index[0]} and not "
                f"{total.index[0]}. Resample all members to one step, in one zone.",
            )
        _add_to(total, outlook)
    return total
