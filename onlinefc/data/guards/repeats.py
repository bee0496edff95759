"""Rows that share a time: a reading and its revision, or several series in one table."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools, Floats, Ints
from onlinefc.data.column_names import marks_revisions, may_name_meter, names_meter
from onlinefc.data.guards.held import Held
from onlinefc.data.rows import Rows, last_of_each
from onlinefc.data.text import code_of
from onlinefc.errors import SeveralSeriesError, spelled
from onlinefc.timebase import DAY, HOUR, MINUTE, Grid, to_index

logger = logging.getLogger("onlinefc")

# Fewer repeated times than this may well be a few readings, each with its revision.
_MANY_REPEATS = 24
_SOME_REPEATS = 12
_FEW_OUTSIDE = 0.25
NEARBY = 14 * DAY
"""How far the rows reach by which those that share a time are judged."""
_ESTIMATED, _ACTUAL = (
    [code_of(case(word)) for word in words.split() for case in (str.lower, str.upper, str.title)]
    for words in (
        "e est estimate estimated provisional preliminary geschätzt vorläufig estimé estimée "
        "estimada stimata estimeret skønnet beräknad geschat",
        "a act actual measured metered final validated gemessen réel réelle real reale målt "
        "uppmätt gemeten",
    )
)


def _several_series(
    evidence: str, column: str | None = None, advice: str = ""
) -> SeveralSeriesError:
    named = f", told apart by {column!r}" if column else ""
    return SeveralSeriesError(
        f"{evidence}, so the table seems to hold several series{named}. Select one, spread a "
        f"file's into columns with {spelled('stacked')}, or run them as a fleet with "
        f"{spelled('series')}.{advice}",
        column=column,
    )


def one_row_for_each_time(
    rows: Rows, grid: Grid | None, leads: Bools, tz: str, is_update: bool, readings: Sequence[str]
) -> Rows:
    """Sorted rows. Of two for one time the later wins, unless the table holds several series.

    Of the rows marked in `leads`, those within a minute of the grid are moved onto it.
    `readings` are the columns that may be of a meter.
    """
    written = rows.times
    if grid is not None and grid.exact_rows(written) is None:
        numbers, fits = grid.nearest(written)
        snapped = grid.times(numbers)
        near = leads & fits & (np.abs(snapped - written) <= MINUTE)
        rows = replace(rows, times=np.where(near, snapped, written))
    times, values, differ = last_of_each(rows.times, rows.values)
    if not differ.any():
        return replace(rows, times=times, values=values)
    count, is_twin = int(differ.sum()), np.isin(rows.times, times[differ])
    is_most = differ.mean() > 0.5 and len(times) >= (_MANY_REPEATS if is_update else 2)
    is_unlike = _are_twins_unlike(rows.where(is_twin))
    apart = _telling_column(rows, is_twin, is_most, is_unlike)
    at_own_stamps = len(np.unique(written[is_twin])) - count
    in_pairs = np.count_nonzero((np.diff(rows.times) == 0) & is_twin[1:])
    is_marked = _is_marked(rows.where(is_twin))
    first = to_index(times[differ][:1], tz)[0]
    if (
        is_most
        or apart
        or at_own_stamps >= _MANY_REPEATS
        or (not is_marked and in_pairs >= _MANY_REPEATS and is_unlike)
    ):
        dated = f" If the time of day has a column of its own, name it too in {spelled('time')}."
        if set(to_index(times, tz).hour) == set(range(1, 13)):
            dated = " If its clock has 12 hours, export it again with AM and PM."
        elif first != first.normalize():
            dated = ""
        raise _several_series(
            f"{'Most' if is_most else f'{count:,}'} times have more than one row, such as {first}",
            apart,
            "" if apart else dated,
        )
    if (
        not is_marked
        and count >= _SOME_REPEATS
        and _leave_the_pattern(rows.with_columns(readings), is_twin)
    ):
        raise _several_series(
            f"{count:,} times, such as {first}, have a second row unlike the days around it",
            advice=" If those are revisions, remove the rows that they replace.",
        )
    kept = without_estimates(rows, rows.where(is_actual(rows)))
    logger.warning(
        "%d time(s) have rows that differ, the first being %s. The later row is used%s.",
        *(count, first, "" if kept is rows else ", unless it is an estimate"),
    )
    return replace(rows, times=times, values=values) if kept is rows else kept.sorted()


def without_estimates(rows: Rows, actual: Rows) -> Rows:
    """Blank the cells of rows marked as estimates, where there is an `actual` value."""
    is_estimate = _has_mark(rows, _ESTIMATED)
    if not (is_estimate.any() and len(actual.times)):
        return rows
    is_known = ~np.isnan(actual.with_columns(rows.names).values)
    loses = is_estimate & [np.isin(rows.times, actual.times[own]) for own in is_known]
    return replace(rows, values=np.where(loses, np.nan, rows.values))


def is_actual(rows: Rows) -> Bools:
    """Whether a column of text marks each row as an actual reading."""
    return _has_mark(rows, _ACTUAL)


def _has_mark(rows: Rows, codes: Sequence[float]) -> Bools:
    marks = rows.with_columns([name for name in rows.labels if not may_name_meter(name)])
    return np.asarray(np.isin(marks.values, codes).any(axis=0))


def _labels(rows: Rows, name: str) -> list[str]:
    return list(rows.labels.get(name, {}).values())


def _is_marked(twins: Rows) -> bool:
    """Whether a column of qualities or versions tells apart most of the rows that share a time."""
    names = [name for name in twins.names if marks_revisions(name, _labels(twins, name))]
    marks = np.nan_to_num(twins.with_columns(names).values, nan=-np.inf)
    return bool(last_of_each(twins.times, marks)[2].mean() > 0.5)


def are_unlike(earlier: Floats, later: Floats) -> bool:
    """Whether two sets of values for the same times differ by more than revisions do.

    One value all along is a placeholder, which any reading may replace.
    """
    both = ~np.isnan(earlier + later)
    earlier, later = earlier[both], later[both]
    if len(earlier) < 3 or np.ptp(earlier) == 0:
        return False
    return bool(np.abs(earlier - later).sum() > (np.abs(earlier) + np.abs(later)).sum() / 3)


def _are_twins_unlike(twins: Rows) -> bool:
    """Whether the first and the last row of each time are unlike, in any column of readings."""
    firsts = last_of_each(twins.times[::-1], twins.values[:, ::-1])[1]
    columns = zip(twins.names, firsts, twins.sorted().values, strict=True)
    return any(are_unlike(a, b) for name, a, b in columns if name not in twins.labels)


def _leave_the_pattern(rows: Rows, is_twin: Bools) -> bool:
    """Whether the earlier of each two rows are in their hour's usual range, and the later not.

    A revision brings a reading into line, and another register takes it out.
    """
    twins = rows.where(is_twin)
    times, firsts, _ = last_of_each(twins.times[::-1], twins.values[:, ::-1])
    nearby = rows.where(
        ~is_twin & (rows.times > times[0] - NEARBY) & (rows.times < times[-1] + NEARBY)
    )
    for name, earlier, later in zip(rows.names, firsts, twins.sorted().values, strict=True):
        pair = np.array([earlier, later])[:, (disputed := np.abs(earlier - later) > 0)]
        if disputed.sum() >= _SOME_REPEATS and np.ptp(pair[0]) > 0:  # or it was a placeholder
            before, after = _shares_outside(times[disputed], pair, nearby.only([name]))
            if before < _FEW_OUTSIDE and after >= 0.4:
                return True
    return False


def _shares_outside(times: Ints, values: Floats, usual: Rows) -> Floats:
    """For each row of `values`, the share that is well outside the range of `usual` in its hour."""
    ends = pd.Series(usual.values[0]).groupby(usual.times // HOUR % 24).agg(["min", "max"])
    low, high = ends.reindex(times // HOUR % 24).to_numpy().T
    is_outside = (values < low - np.abs(low) / 5) | (values > high + np.abs(high) / 4)
    return np.asarray(is_outside.mean(axis=1))


def _telling_column(rows: Rows, is_twin: Bools, is_most: bool, is_unlike: bool) -> str | None:
    """The column that says which meter or register each of the rows that share a time is from."""
    twins = rows.where(is_twin)
    times = len(np.unique(twins.times))
    for name, cells in zip(twins.names, twins.values, strict=True):
        codes, labels = np.unique(cells), _labels(rows, name)
        pairs = np.unique(np.column_stack([twins.times, cells]), axis=0)
        if len(pairs) < 2 * times or len(codes) > 2 * len(pairs) / times or np.isnan(codes).any():
            continue
        if is_most and labels:
            return name
        others = twins.with_columns([other for other in twins.names if other != name])
        if marks_revisions(name, labels) or not last_of_each(others.times, others.values)[2].any():
            continue
        signs = [bool(labels), may_name_meter(name), times >= _MANY_REPEATS or is_unlike]
        if sum(signs) >= 2:
            return name
    return None


def check_one_meter(rows: Rows) -> None:
    """Refuse meters or sensors whose rows come in turn, each at its own stamps."""
    for name in filter(names_meter, rows.names):
        cells = rows.only([name]).values[0]
        changes = np.count_nonzero(np.diff(cells))
        # Day and night registers take turns too, but only twice a day.
        is_often = changes > max(_MANY_REPEATS, len(cells) / 4)
        if name in rows.labels and is_often and len(rows.labels[name]) < len(cells) / 4:
            raise _several_series("The rows take turns", name)


def check_not_in_pairs(rows: Rows) -> None:
    """Refuse a column with two values, minutes apart, for each hour."""
    for name, values in zip(rows.names, rows.values, strict=True):
        gaps = np.diff(np.sort(rows.times[~np.isnan(values)], kind="stable"))
        pairs = np.count_nonzero((gaps[:-1] > MINUTE) & (gaps[1:] > 5 * gaps[:-1]))
        if pairs > max(_MANY_REPEATS, 0.45 * len(gaps)):
            advice = f" For a log of changes, give {spelled('step')}."
            raise _several_series(f"The values of {name!r} come in pairs", advice=advice)


def check_same_meter(new: Rows, old: Rows, tz: str) -> None:
    """Refuse rows that name another meter or register than those that are held for their times."""
    times, ours, theirs = np.intersect1d(new.times, old.times, return_indices=True)
    shared = [name for name in new.names if name in old.names]
    values = new.with_columns(shared).values[:, ours]
    differs = np.abs(values - old.with_columns(shared).values[:, theirs]) > 0
    for name, is_other in zip(shared, differs, strict=True):
        # A new name for mostly the very same readings is no second meter.
        other = is_other & (differs.sum(axis=0) > 1)
        same = is_other & ~other & (np.abs(values) > 0).all(axis=0)
        if name in new.labels and may_name_meter(name) and other.sum() > same.sum() / 2:
            first = to_index(times[other][:1], tz)[0]
            raise _several_series(f"There is a row for {first} already", name)


def check_revises(new: Rows, held: Rows, readings: Sequence[str], tz: str) -> None:
    """Refuse a later file whose readings are another meter's, and no revision of those held."""
    for name in readings:
        own, old = new.only([name]), held.only([name])
        later, earlier = own.values[0], old.at(own.times).values[0]
        differ = np.abs(later - earlier) > 0
        is_same_meter = np.count_nonzero((later == earlier) & (later != 0)) > differ.sum() / 10
        times, earlier, later = own.times[differ], earlier[differ], later[differ]
        if len(times) < _SOME_REPEATS or is_same_meter or _follow(earlier, later):
            continue
        both = held.followed_by(new)
        is_twin = np.isin(both.times, times)
        is_most = len(times) >= max(_MANY_REPEATS, len(old.times) / 2) and np.ptp(earlier) > 0
        is_most &= np.abs(later - earlier).sum() > np.abs(earlier).sum() / 10
        if not _is_marked(both.where(is_twin)) and (
            is_most
            or (_leave_the_pattern(both.with_columns([name]), is_twin) and not _goes_on(own, old))
        ):
            first, last = to_index(times[[0, -1]], tz)
            raise SeveralSeriesError(
                f"{len(times):,} values of {name!r}, from {first} to {last}, are unlike those that "
                "came for the same times, so there seem to be several series. Give each meter or "
                f"register a series or a column of its own, which {spelled('combine')} can add "
                "up. If they are revisions, put `corrected` in the file's name.",
                column=name,
            )


def _goes_on(new: Rows, held: Rows) -> bool:
    """Whether the rows that come after those held are as usual, and so from the same meter."""
    newer = new.where(new.times > held.times[-1])
    is_enough = len(newer.times) >= _SOME_REPEATS
    return is_enough and bool(_shares_outside(newer.times, newer.values, held)[0] < _FEW_OUTSIDE)


def _follow(earlier: Floats, later: Floats) -> bool:
    """Whether the later values move as the earlier do, as after a new factor or calibration."""
    # Any two counters rise together, so it is the changes about their mean that count.
    old, new = (changes - changes.mean() for changes in (np.diff(earlier), np.diff(later)))
    return bool(abs(old @ new) > 0.99 * np.linalg.norm(old) * np.linalg.norm(new))


def warn_of_rivals(rows: Rows, grid: Grid, held: Held) -> None:
    """A stamp at five past counts for its hour, but not against one that is nearer to it."""
    if not len(rows.times) or grid.exact_rows(rows.times) is not None:
        return
    both = held.rows(int(rows.times[0]) - grid.step, int(rows.times[-1]) + grid.step)
    both = both.with_columns(rows.names).followed_by(rows)
    times, values, _ = last_of_each(both.times, both.values)
    numbers, fits = grid.nearest(times)
    numbers, _, differ = last_of_each(numbers[fits], values[:, fits])
    differ &= np.isin(numbers, grid.nearest(rows.times)[0])
    if differ.sum() >= _MANY_REPEATS and differ.mean() > 0.5:
        first = grid.stamp(numbers[differ][0])
        raise _several_series(f"Most times have rows a few minutes apart, such as {first}")
    if differ.any():
        logger.warning(
            "%d time(s) have rows a few minutes apart that differ, the first being %s. The row "
            "nearest to that time is used.",
            *(differ.sum(), grid.stamp(numbers[differ][0])),
        )
