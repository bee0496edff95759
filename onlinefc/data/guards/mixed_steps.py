"""Refuses readings that cover more time than their row: bills among days, hours among quarters."""

from collections.abc import Collection

import numpy as np

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.column_names import is_outdoor_temperature
from onlinefc.data.infer_step import FOR_BILLS
from onlinefc.data.rows import Rows, last_of_each
from onlinefc.errors import StepError, spelled
from onlinefc.timebase import DAY, HOUR, STEADY_ROWS, Grid, describe, steady

_ROWS_OF_ANOTHER_STEP = 48
_ROWS_OF_LARGER_VALUES = 16
_MUCH_LONGER = 6  # steps


def check_one_step(
    rows: Rows, grid: Grid, exempt: Collection[str], may_have_gaps: bool = False
) -> None:
    """Refuse a column whose rows are further apart for a while, as hours before quarters are.

    With `may_have_gaps`, only one whose values are much larger there is refused.
    """
    count = len(rows.times)
    if not count or np.ptp(rows.times) < (count + _ROWS_OF_LARGER_VALUES - 2) * grid.step:
        return
    numbers, values, _ = last_of_each(grid.nearest(rows.times)[0], rows.values)
    gaps = np.diff(numbers)
    regular = (gaps > 1) & (gaps * grid.step <= HOUR) & steady(gaps, _ROWS_OF_ANOTHER_STEP)
    suspect = (gaps >= _MUCH_LONGER) & steady(np.minimum(gaps, _MUCH_LONGER), 3)
    if may_have_gaps:
        regular[:] = False
    else:
        suspect |= (gaps > 1) & steady(gaps, _ROWS_OF_LARGER_VALUES)
    for name, cells in zip(rows.names, values, strict=True) if (regular | suspect).any() else ():
        paired = ~np.isnan(np.diff(cells))
        if name in exempt or not (fine := paired & (gaps == 1)).any():
            continue
        coarse = paired & regular
        if not is_outdoor_temperature(name) and _are_larger(cells, gaps, paired & suspect, fine):
            coarse = paired & suspect
        if len(found := np.flatnonzero(coarse)):
            raise _mixed(name, grid, int(gaps[found[0]]) * grid.step, int(numbers[found[0]]))


def _are_larger(cells: Floats, gaps: Ints, coarse: Bools, fine: Bools) -> bool:
    """Whether the values after long gaps are about as many times larger as the gaps are longer."""
    if not coarse.any():
        return False
    ratio, sizes = np.median(gaps[coarse]), np.abs(cells)
    smaller = np.minimum(sizes[1:], sizes[:-1])[coarse]
    return bool(np.median(smaller) > max(1.5, ratio / 3) * sizes[1:][fine].mean() > 0)


def _mixed(name: str, grid: Grid, longer: int, row: int) -> StepError:
    step, remedy = describe(grid.step), FOR_BILLS
    if longer <= DAY:
        remedy = (
            f"Resample with {spelled('step', describe(longer))}, and name in {spelled('sums')} "
            "the columns that add up, such as energy."
        )
    if longer < _MUCH_LONGER * grid.step:
        remedy += f" Or keep the gaps with {spelled('step', step)}."
    return StepError(
        f"The rows are mostly {step} apart, but {describe(longer)} apart around "
        f"{grid.stamp(row)}. {remedy}",
        option="step",
        column=name,
    )


def check_not_coarser(times: Ints, step: int, is_log: bool = False) -> None:
    """Refuse bills, and days among hours: a long period's energy would pass for one row's."""
    if len(times) < 2 or times[-1] - times[0] < (len(times) - 1) * DAY / 3:
        return
    gaps = np.diff(times)
    if (usual := float(np.median(gaps))) < DAY - HOUR:
        return
    are_bills = usual > 6 * DAY and not (is_log and gaps.min() < DAY)
    is_coarser = not is_log and len(gaps) >= STEADY_ROWS and gaps.min() > 1.5 * step
    if are_bills or is_coarser:
        remedy = f"Give {spelled('step', '1d')}." if usual < 1.5 * DAY else FOR_BILLS
        raise StepError(
            f"The rows are mostly {describe(round(usual / DAY) * DAY)} apart, so none of them is a "
            f"reading for {describe(step)}. {remedy}",
            option="step",
        )
