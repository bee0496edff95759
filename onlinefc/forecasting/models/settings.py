"""Checks the settings that models share, and puts each in one form."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from numbers import Real
from typing import Any, NoReturn, TypeAlias, TypeVar

from onlinefc.errors import OnlinefcError
from onlinefc.timebase import Duration, count_rows, describe, seconds

MAX_HORIZONS = 2000
MAX_REACH = 20_000

HorizonsLike: TypeAlias = int | Duration | Iterable[int | Duration]
Horizons: TypeAlias = tuple[int, ...] | tuple[int | str, ...] | str
"""Rows, ascending; or as written, if durations are among them and the step is not yet known."""
Forgetting: TypeAlias = float | Mapping[int, float] | None

Key = TypeVar("Key")
Value = TypeVar("Value")


class FrozenDict(dict[Key, Value]):
    """A dict that cannot be changed, and unlike a mapping proxy can be sent to a worker."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("A model cannot be changed. Use replace or with_parameters.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def checked_output(output: object) -> str:
    if not isinstance(output, str):
        raise OnlinefcError(f"output is the name of a column, not {output!r}.")
    return output


def checked_horizons(horizons: HorizonsLike, step: int | None = None) -> Horizons:
    """N means 1 to N. Durations become rows once the step is given."""
    if isinstance(horizons, Duration):
        if step is None:
            return _duration(horizons)
        horizons = count_rows(horizons, step)
    if isinstance(horizons, Real):
        horizons = range(1, _horizon(horizons, step) + 1)
    if not isinstance(horizons, Iterable):
        raise OnlinefcError(f"horizons is a number N for 1 to N, or a list, not {horizons!r}.")
    given = list(islice(horizons, MAX_HORIZONS + 1))
    if not 1 <= len(given) <= MAX_HORIZONS:
        raise OnlinefcError(f"A model has from 1 to {MAX_HORIZONS:,} horizons.")
    if step is None and any(isinstance(k, Duration) for k in given):
        return tuple(_duration(k) if isinstance(k, Duration) else _horizon(k, 1) for k in given)
    return tuple(sorted({_horizon(k, step) for k in given}))


@lru_cache(maxsize=64)
def in_rows(horizons: Horizons, step: int) -> Horizons:
    """A model's horizons, once the step is known."""
    return checked_horizons(horizons, step)


def written_horizons(horizons: Horizons) -> int | Horizons:
    """As a model file has them: N for 1 to N."""
    return len(horizons) if horizons == tuple(range(1, len(horizons) + 1)) else horizons


def _duration(duration: Duration) -> str:
    length = seconds(duration)
    return duration if isinstance(duration, str) else describe(length)


def _horizon(value: Any, step: int | None) -> int:
    if isinstance(value, bool) or not isinstance(value, Real | Duration):
        raise OnlinefcError(f"A horizon is a count of rows or a duration, not {value!r}.")
    rows = count_rows(value, step)  # type: ignore[arg-type]
    if not 1 <= rows <= MAX_REACH:
        raise OnlinefcError(f"horizons must be from 1 to {MAX_REACH:,} rows ahead, not {value}.")
    return rows


def checked_forgetting(forgetting: Any, horizons: Horizons) -> Forgetting:
    if forgetting is None:
        return None
    if not hasattr(forgetting, "items"):
        return _factor(forgetting)
    try:
        factors = {int(horizon): factor for horizon, factor in forgetting.items()}
    except (TypeError, ValueError):
        raise OnlinefcError("The keys of forgetting must be horizons, counted in rows.") from None
    rows = [k for k in horizons if isinstance(k, int)]
    if absent := [k for k in rows if k not in factors]:
        raise OnlinefcError(
            f"forgetting has no factor for horizon {absent[0]}. "
            "Give one for each horizon, or one number for all. To tune on some horizons and "
            "forecast more, use optimize(model, data, horizons=…)."
        )
    return FrozenDict(
        (k, _factor(factors[k])) for k in (rows if len(rows) == len(horizons) else factors)
    )


def _factor(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise OnlinefcError(
            f"forgetting must be above 0 and at most 1, such as 0.995, not {value!r}."
        )
    return float(value)


def checked_range(output_range: Any) -> tuple[float, float] | None:
    if output_range is None:
        return None
    return checked_pair(output_range, "output_range", open_ended=True)


def checked_pair(pair: Any, what: str, *, open_ended: bool = False) -> tuple[float, float]:
    """(lowest, highest). If `open_ended`, None stands for no limit."""
    ends = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str) else []
    if len(ends) == 2 and open_ended:
        ends = [
            sign * math.inf if end is None else end for sign, end in zip((-1, 1), ends, strict=True)
        ]
    numbers = all(isinstance(end, Real) and (open_ended or math.isfinite(end)) for end in ends)
    if len(ends) != 2 or not numbers:
        as_in_r = " Tuning starts from the value in the model." if len(ends) == 3 else ""
        raise OnlinefcError(
            f"{what} must be two numbers, (lowest, highest), not {pair!r}.{as_in_r}"
        )
    if not ends[0] <= ends[1]:
        raise OnlinefcError(f"{what} is reversed: the lowest must come first, not {pair!r}.")
    return float(ends[0]), float(ends[1])
