"""What users declare about stretches of their data: `exclude` and `rescale`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from onlinefc.arrays import Floats
from onlinefc.data.layout import Correction, Layout, variable_of
from onlinefc.data.rows import Rows
from onlinefc.data.runs import Runs
from onlinefc.data.screening import NO_DATA_CODES
from onlinefc.errors import OnlinefcError
from onlinefc.timebase import moment

Stretches: TypeAlias = Mapping[str, Iterable[Sequence[Any]]]
"""By column, a list of (start, end), or for `rescale` of (start, end, factor)."""

# A net meter, or a thermometer that counts in tenths, is often at -99.
_SURE_CODES = [code for code in NO_DATA_CODES if code < -100]
_EXAMPLES = {
    "exclude": "{'load': [('2026-03-01', '2026-03-14')]}",
    "rescale": "{'load': [(None, '2026-05-01', 0.001)]}",
}


def checked_stretches(option: str, given: Stretches | None) -> Stretches:
    """In one form, which JSON can hold: times as text, and each stretch once."""
    if not isinstance(given, Mapping | None):
        raise _misshapen(option, given)
    checked = {}
    for column, stretches in (given or {}).items():
        if not _is_several(stretches):
            raise _misshapen(option, stretches)
        items: list[Any] = list(stretches)
        if items:
            items = items if any(map(_is_several, items)) else [items]
            checked[str(column)] = tuple(dict.fromkeys(_stretch(option, item) for item in items))
    return dict(sorted(checked.items()))


def _stretch(option: str, item: Any) -> tuple[Any, ...]:
    if not _is_several(item) or len(item := tuple(item)) != (2 if option == "exclude" else 3):
        raise _misshapen(option, item)
    for factor in item[2:]:
        if not isinstance(factor, Real) or not math.isfinite(factor) or not factor:
            raise OnlinefcError(
                f"A factor of rescale is a number other than 0, not {factor!r}.", option=option
            )
    ends = [
        pd.Timestamp(end).isoformat() if isinstance(end, date | np.datetime64) else end
        for end in item[:2]
    ]
    for end in ends:
        try:
            _ = end is None or moment(end, "UTC")
        except OnlinefcError as error:
            raise OnlinefcError(f"In {option}, {error}", option=option) from None
    return (*ends, *map(float, item[2:]))


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _misshapen(option: str, given: object) -> OnlinefcError:
    return OnlinefcError(
        f"{option} lists stretches by column, as in {_EXAMPLES[option]}, not {given!r}.",
        option=option,
    )


def corrections_of(exclude: Stretches, rescale: Stretches, tz: str) -> tuple[Correction, ...]:
    """Checked stretches, with their times placed in a zone."""
    found = []
    for option, declared in (("exclude", exclude), ("rescale", rescale)):
        for column, stretches in declared.items():
            for start, end, *factor in stretches:
                low, high = (None if time is None else moment(time, tz) for time in (start, end))
                if low is not None and high is not None and low >= high:
                    raise OnlinefcError(
                        f"In {option}, no time is after {start} and up to {end}. A stretch leaves "
                        "out its start, and a date means the midnight that begins it.",
                        option=option,
                        column=column,
                    )
                found.append(Correction(column, low, high, factor[0] if factor else None))
    return tuple(dict.fromkeys(found))


def corrected_runs(runs: Runs, layout: Layout) -> Runs:
    """Runs with the stretches applied to their valid times.

    What is declared of a variable that is also measured is about its sensor, not its forecasts.
    """
    own = [
        c for c in layout.corrections if c.column in runs.names and c.column not in layout.columns
    ]
    if not own:
        return runs
    return replace(runs, values=corrected(Rows(runs.valid, runs.names, runs.values), own).values)


def corrected(rows: Rows, corrections: Iterable[Correction]) -> Rows:
    """Rows that are stamped at their end, with the stretches blanked or multiplied."""
    values = rows.values
    for column, start, end, factor in corrections:
        inside = rows.times > (-np.inf if start is None else start)
        inside &= rows.times <= (np.inf if end is None else end)
        found = [i for i, name in enumerate(rows.names) if column in (name, variable_of(name))]
        if found and inside.any():
            values = values.copy() if values is rows.values else values
            cells = np.array(found)[:, None], inside
            values[cells] = np.nan if factor is None else without_codes(values[cells]) * factor
    return rows if values is rows.values else replace(rows, values=values)


def without_codes(values: Floats) -> Floats:
    """Once multiplied or added to, a code for no data would pass for a reading."""
    return np.where(np.isin(values, _SURE_CODES), np.nan, values)
