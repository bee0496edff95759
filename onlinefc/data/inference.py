"""From a series' raw values to its `Layout`: the second step of every entrance."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from onlinefc.arrays import Bools
from onlinefc.data.column_names import unit_named
from onlinefc.data.corrections import corrections_of
from onlinefc.data.feeds import with_feeds
from onlinefc.data.guards import (
    check_not_only_counters,
    check_one_meter,
    check_one_step,
    take_turns,
)
from onlinefc.data.infer_step import choose_grids
from onlinefc.data.layout import Layout, Total, variable_of
from onlinefc.data.observing import HEADED_START, INTERVAL, Observations
from onlinefc.data.options import DataOptions
from onlinefc.data.rows import Rows
from onlinefc.errors import OnlinefcError, listing, spelled, unknown
from onlinefc.timebase import DAY, OWN_DAY_COLUMNS, Grid, closures, commonest_step, rows_covering

MAX_DELAY = 20_000
_MOST_OUTAGES = 3
_LEAST_SEEN = 100  # rows of a new part, which show whether it sleeps at night


def infer_layout(
    observations: Observations,
    options: DataOptions,
    output: str | None = None,
    run_names: Collection[str] = (),
) -> Layout:
    """The grid, and how each variable comes onto it. Row 0 is yet to be set.

    The `output` sets the step, unless the options do. With none, all the rows together do.
    `run_names` are the variables that weather runs will add.
    """
    rows, tz = observations.rows, observations.zone
    if not len(rows.times):
        raise OnlinefcError("The table has no rows.")
    variables = list(dict.fromkeys(map(variable_of, rows.names)))
    _check_names(options, rows, variables, run_names)
    check_one_meter(rows)
    leading = rows if output is None else rows.only(options.columns_of(output))
    layout = observations.grids or choose_grids(leading.times, tz, options.step)
    layout = replace(
        layout,
        columns=rows.names,
        time=observations.time,
        text=tuple(rows.labels),
        known_ahead=tuple(n for n in options.known_ahead if n in (*variables, *options.combine)),
        delay=_delays(options, layout.grid),
        country=options.country,
        closed=closures(options.closed),
        sums=_with_totals(options.sums, options),
        counters=_with_totals(options.counters, options),
        corrections=corrections_of(options.exclude, options.rescale, tz),
        totals=tuple(_total(name, rows, options) for name in options.combine),
    )
    if options.step is None:
        layout.grid.rows(leading.times, output)
    if not layout.resampled:
        exempt = (*layout.read_ahead, *layout.text, *layout.counters)
        check_one_step(leading, layout.grid, exempt, may_have_gaps=options.step is not None)
    layout = with_feeds(layout, observations, leading, output is not None)
    if output is None:
        check_not_only_counters(rows, layout)
    stamped = {name: observations.stamped.get(name) for name in variables}
    return with_stamping(layout, stamped, options, output)


def with_stamping(
    layout: Layout, said: Mapping[str, str | None], options: DataOptions, output: str | None
) -> Layout:
    """With each variable stamped as its source has `said`, or else as the options do."""
    stamped = {name: stamping(word, options) for name, word in said.items()}
    for name in set(layout.counters).intersection(said):
        if stamped[name] == "start" and (said[name] == "start" or options.stamped == "start"):
            raise counter_stamped_at_start(name)
        stamped[name] = INTERVAL
    for total in layout.totals:
        if len({stamped.get(part) == "start" for part in total.parts}) > 1:
            raise _not_alike(total.name, total.parts)
        stamped[total.name] = stamped.get(total.parts[0], "end")
    # The calendar of daily rows, and the valid times of runs, go by one side for the whole series.
    leading = [stamped[output]] if output in stamped else list(stamped.values())
    if layout.grid.step == DAY:
        is_midnight = layout.grid.origin % DAY == 0
        moved = "start" in leading or (INTERVAL in leading and is_midnight)
    else:
        moved = "start" in ([stamped[n] for n in layout.known_ahead if n in stamped] or leading)
    usual = replace(layout, stamped="start" if moved else "end")
    # A day's flag stands under its date, on whichever side the readings are stamped.
    for name in stamped.keys() & OWN_DAY_COLUMNS:
        own = layout.feed(name).grid
        if own and own.step == DAY and not own.origin % DAY and stamped[name] != INTERVAL:
            stamped[name] = "start" if usual.days_back else "end"
    feeds = {
        name: layout.feed(name)._replace(stamped="start" if word == "start" else "end")
        for name, word in stamped.items()
    }
    return replace(
        usual, feeds={n: f for n, f in feeds.items() if n in layout.feeds or f != usual.feed()}
    )


def stamping(said: str | None, options: DataOptions) -> str:
    """The side that stamps are on. An entry's own option wins, then the job's, then a header."""
    if said == HEADED_START:
        return options.stamped or "start"
    return said or options.stamped or "end"


def counter_stamped_at_start(name: str) -> OnlinefcError:
    return OnlinefcError(
        f"A counter is read at an instant, so leave out {spelled('stamped')} for {name!r}.",
        option="stamped",
        column=name,
    )


def _total(name: str, rows: Rows, options: DataOptions) -> Total:
    parts = options.combine[name]
    rows = rows.only(parts)
    present = ~np.isnan(rows.values)
    counters = set(options.counters).intersection(parts)
    steps = {commonest_step(rows.only([part]).times) for part in parts} - {None}
    if counters and len(counters) < len(parts):
        raise _not_alike(name, parts)
    # Registers that take turns may each be read seldom, but never at the same time.
    is_counted = name in _with_totals(options.counters, options)
    if len(steps) > 1 and not is_counted and (present.sum(axis=0) > 1).mean() > 0.02:
        raise _not_alike(name, parts)
    if len({*map(unit_named, parts)} - {None}) > 1 and options.rescale.keys().isdisjoint(parts):
        raise OnlinefcError(
            f"{name!r} cannot add up {listing(map(repr, parts))}, whose units differ. Bring them "
            f"to one with {spelled('rescale')}.",
            option="combine",
            column=name,
        )
    # Counters that are merely read at different moments change places at every row.
    alternate = is_counted and np.count_nonzero(np.diff(present[0])) > present.shape[1] / 3
    if alternate:
        return Total(name, parts, parts)
    read = {part: own for part, own in zip(parts, present, strict=True) if own.any()}
    turns = [
        p for p in read if any(take_turns(read[p], read[other]) for other in read.keys() - {p})
    ]
    firsts = {p: int(own.argmax()) for p, own in read.items() if p not in turns and len(read) > 1}
    firsts = {p: first for p, first in firsts.items() if _always_counts(read[p], first)}
    # A few blanks at the start are a gap, and not the time before the part was there.
    installed = {
        part: int(rows.times[first])
        for part, first in firsts.items()
        if rows.times[first] - rows.times[0] > DAY
    }
    needed = tuple(part for part in firsts if part not in installed)
    return Total(name, parts, needed, tuple(turns), tuple(installed.items()))


def _always_counts(is_read: Bools, first: int) -> bool:
    """Whether the blanks after a part's first value are gaps, and not its nights."""
    own = is_read[first:]
    has_outages = own[-1] and np.count_nonzero(np.diff(own)) <= _MOST_OUTAGES * 2
    return len(own) >= _LEAST_SEEN * (first > 0) and bool(own.mean() > 0.8 or has_outages)


def _not_alike(name: str, parts: Iterable[str]) -> OnlinefcError:
    return OnlinefcError(
        f"{name!r} cannot add up {listing(map(repr, parts))}: they must have the same step, be "
        "stamped alike, and all or none be counters.",
        option="combine",
        column=name,
    )


def _with_totals(names: tuple[str, ...], options: DataOptions) -> tuple[str, ...]:
    """What is said of a total holds for its parts, and what is said of them all, for it."""
    found = {*names, *(part for name in names for part in options.columns_of(name))}
    return tuple(sorted(found | {n for n, parts in options.combine.items() if found >= {*parts}}))


def _check_names(
    options: DataOptions, rows: Rows, variables: list[str], run_names: Collection[str]
) -> None:
    numeric = [name for name in rows.names if name not in rows.labels]
    for name, parts in options.combine.items():
        if name in variables:
            raise OnlinefcError(
                f"In {spelled('combine')}, {name!r} is a column already. Give the sum a new name.",
                option="combine",
                column=name,
            )
        check_known("combine", parts, numeric)
    known = [*variables, *options.combine]
    for option in ("sums", "counters", "delay"):
        check_known(option, getattr(options, option), known)
    known += run_names
    check_known("known_ahead", options.known_ahead, known)
    check_known("exclude", options.exclude, dict.fromkeys([*known, *rows.names]))
    check_known(
        "rescale",
        options.rescale,
        dict.fromkeys(n for n in [*known, *numeric] if n not in rows.labels),
    )


def check_known(option: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            error = unknown(f"column in {option}:", name, known)
            error.option, error.column = option, name
            raise error


def _delays(options: DataOptions, grid: Grid) -> dict[str, int]:
    rows: dict[str, int] = {}
    for name, length in options.delay.items():
        count = rows_covering(length, grid.step)
        if not 0 <= count <= MAX_DELAY:
            raise OnlinefcError(f"The delay of {name!r} must be from 0 to {MAX_DELAY:,} rows.")
        if name in options.known_ahead:
            raise OnlinefcError(f"{name!r} cannot be both known ahead and delayed.")
        rows |= dict.fromkeys((name, *options.columns_of(name)), count)
    late = {n: max(rows.get(p, 0) for p in parts) for n, parts in options.combine.items()}
    return {name: count for name, count in late.items() if count} | rows
