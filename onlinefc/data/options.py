"""What users say about their data, through any interface."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, Literal, TypeAlias

import numpy as np

from onlinefc.data.corrections import Stretches, checked_stretches
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.timebase import Day, Duration, closures, describe, holidays_in, name_of, seconds

Stamped: TypeAlias = Literal["end", "start"]
Closed: TypeAlias = Day | Iterable[Day | Iterable[Day]]
Totals: TypeAlias = Mapping[str, Iterable[str]]
"""By new column, the columns that it adds up."""


@dataclass(frozen=True)
class DataOptions:
    """The options of `ForecastData`, which describes them, and two that only jobs have.

    Make one with `of`. Its fields are then in one form, which JSON can hold.
    """

    tz: str | None = None
    country: str | None = None
    known_ahead: tuple[str, ...] = ()
    delay: Mapping[str, int | str] = field(default_factory=dict)
    step: str | None = None
    sums: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    stamped: Stamped | None = None
    """None leaves it to the name of the time column."""
    ignore: tuple[str, ...] = ()
    accept_late: str = "14d"
    exclude: Stretches = field(default_factory=dict)
    rescale: Stretches = field(default_factory=dict)
    closed: tuple[tuple[str, str], ...] = ()
    combine: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        *,
        tz: str | tzinfo | None = None,
        country: str | None = None,
        known_ahead: Iterable[str] | None = None,
        delay: Mapping[str, int | Duration] | None = None,
        step: Duration | None = None,
        sums: Iterable[str] | None = None,
        counters: Iterable[str] | None = None,
        stamped: str | None = None,
        ignore: Iterable[str] | None = None,
        accept_late: Duration = "14d",
        exclude: Stretches | None = None,
        rescale: Stretches | None = None,
        closed: Closed | None = None,
        combine: Totals | None = None,
    ) -> "DataOptions":
        if country is not None:
            holidays_in(str(country), 2000)
        if not isinstance(delay, Mapping | None):
            raise OnlinefcError(
                f"delay names each column, as in {{'load': '48h'}}, not {delay!r}.", option="delay"
            )
        days = np.array(closures(closed), "datetime64[D]").astype(str).tolist()
        return cls(
            tz=None if tz is None else name_of(tz),
            country=country,
            known_ahead=_names("known_ahead", known_ahead),
            delay=dict(sorted((str(name), _length(v)) for name, v in (delay or {}).items())),
            step=None if step is None else describe(seconds(step)),
            sums=_names("sums", sums),
            counters=_names("counters", counters),
            stamped=None if stamped is None else checked_stamped(stamped),
            ignore=_names("ignore", ignore),
            accept_late=describe(seconds(accept_late)),
            exclude=checked_stretches("exclude", exclude),
            rescale=checked_stretches("rescale", rescale),
            closed=tuple((first, last) for first, last in days),
            combine=_totals(combine),
        )

    def changed(self, **options: Any) -> "DataOptions":
        return self.of(**{**vars(self), **options})

    def with_declared(self, **declared: Any) -> "DataOptions":
        """With more of `exclude`, `rescale`, `closed` or `combine`, beside those that it has."""
        more = self.of(**declared)

        def joined(own: Stretches, other: Stretches) -> Stretches:
            return {name: (*own.get(name, ()), *other.get(name, ())) for name in {*own, *other}}

        return self.changed(
            exclude=joined(self.exclude, more.exclude),
            rescale=joined(self.rescale, more.rescale),
            closed=self.closed + more.closed,
            combine={**self.combine, **more.combine},
        )

    def columns_of(self, name: str) -> tuple[str, ...]:
        """The columns of the user's tables that a variable is read from."""
        return self.combine.get(name, (name,))


def checked_stamped(stamped: str) -> Stamped:
    if stamped not in ("end", "start"):
        raise OnlinefcError(f"stamped is 'end' or 'start', not {stamped!r}.", option="stamped")
    return "end" if stamped == "end" else "start"


def _names(option: str, given: Iterable[str] | None) -> tuple[str, ...]:
    if not isinstance(given, Iterable | None):
        raise OnlinefcError(f"{option} is a list of column names, not {given!r}.", option=option)
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else tuple(sorted(set(map(str, given))))


def _length(length: int | Duration) -> Any:
    if isinstance(length, Duration):
        return describe(seconds(length))
    return int(length) if isinstance(length, np.integer) else length


def _totals(given: Totals | None) -> dict[str, tuple[str, ...]]:
    if not isinstance(given, Mapping | None):
        example = "{'load': ['day', 'night']}"
        raise OnlinefcError(
            f"combine names each new column, as in {example}, not {given!r}.", option="combine"
        )
    totals = {str(name): _names("combine", parts) for name, parts in (given or {}).items()}
    for name, parts in totals.items():
        if not parts or not totals.keys().isdisjoint(parts):
            raise OnlinefcError(
                f"In {spelled('combine')}, {name!r} must add up columns of the data, and have a "
                "name of its own.",
                option="combine",
                column=name,
            )
    return dict(sorted(totals.items()))
