"""Adds up the forecasts of a group's members, and refuses a total that would lack one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from onlinefc.errors import OnlinefcError, listing
from onlinefc.forecasting.decisions.outlook import Outlook
from onlinefc.timebase import describe, roughly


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


class RunningTotal:
    """Keeps one sum for each issue time and set of horizons, so it stays small."""

    def __init__(self) -> None:
        self._parts: dict[_Timing, _Part] = {}
        self._too_new: list[str] = []

    @property
    def names(self) -> list[str]:
        return [*self._too_new, *(name for part in self._parts.values() for name in part.names)]

    @property
    def late(self) -> list[str]:
        """The members whose forecast is from before the newest."""
        issued = self._issued
        behind = (part for timing, part in self._parts.items() if timing.issued < issued)
        return sorted(name for part in behind for name in part.names)

    def add(self, name: str, outlook: Outlook) -> None:
        if np.isnan(outlook.mean).any():
            self._too_new.append(name)
            return
        grid, horizons = outlook.grid, outlook.horizons.tobytes()
        timing = _Timing(outlook.issued, grid.step, outlook.days_back, grid.tz, horizons)
        self._add(timing, [name], outlook)

    def merge(self, other: "RunningTotal") -> None:
        self._too_new += other._too_new
        for timing, part in other._parts.items():
            self._add(timing, *part)

    def total(
        self, levels: Sequence[float], reissue: Callable[[str, int], Outlook], max_age: int
    ) -> Outlook:
        """The sum at the newest issue time, over the horizons that all members have.

        Args:
            levels: The quantiles to take from the paths.
            reissue: Gives a late member's forecast from that time, in seconds.
            max_age: How late it may be.
        """
        self._check_steps()
        issued, whole = self._issued, RunningTotal()
        whole._too_new += self._too_new
        for timing, part in self._parts.items():
            if (age := issued - timing.issued) > max_age:
                cause = f"the newest data are {roughly(age)} behind, and max_age is"
                raise lacking(part.names, f"{cause} {describe(max_age)}.")
            if not age:
                whole._add(timing, *part)
                continue
            for name in part.names:
                outlook = reissue(name, issued)
                whole.add(name, replace(outlook, degraded=np.ones_like(outlook.degraded)))
        if whole._too_new:
            raise lacking(whole._too_new, "there are too few rows to forecast every horizon from.")
        total = replace(_aligned_sum(list(whole._parts.values())), is_group=True)
        return replace(total, quantiles=total.quantiles_of(total.paths, levels))

    @property
    def _issued(self) -> int:
        return max((timing.issued for timing in self._parts), default=0)

    def _add(self, timing: _Timing, names: list[str], outlook: Outlook) -> None:
        if timing not in self._parts:
            own = {key: getattr(outlook, key).copy() for key in ("mean", "degraded", "paths")}
            self._parts[timing] = _Part([*names], replace(outlook, **own))
            return
        part = self._parts[timing]
        part.names.extend(names)
        _add_to(part.outlook, outlook)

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


def _add_to(total: Outlook, other: Outlook) -> None:
    np.add(total.mean, other.mean, out=total.mean)
    np.add(total.paths, other.paths, out=total.paths)
    np.logical_or(total.degraded, other.degraded, out=total.degraded)


def _aligned_sum(parts: list[_Part]) -> Outlook:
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
