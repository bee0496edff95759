"""The stored form of a layout, of records and of snapshots.

Every key is spelled out here, so renaming a field does not change what is stored. To change a
key, change both directions, and add the step from format 1 to `migration`.
"""

import operator
from collections.abc import Iterable
from typing import Any, TypeAlias

from onlinefc.data import (
    Correction,
    Feed,
    Journal,
    Layout,
    Reason,
    Records,
    Rejected,
    Rows,
    Runs,
    Table,
    Total,
)
from onlinefc.forecasting.pipeline.snapshot import Snapshot
from onlinefc.timebase import Grid

Document: TypeAlias = dict[str, Any]
"""JSON, in which arrays may also stand."""


def encode_layout(layout: Layout) -> Document:
    return {
        "grid": _encode_grid(layout.grid),
        "columns": layout.columns,
        "time": layout.time,
        "text": layout.text,
        "known_ahead": layout.known_ahead,
        "delay": dict(layout.delay),
        "country": layout.country,
        "closed": layout.closed,
        "stamped": layout.stamped,
        "resampled": layout.resampled,
        "source": layout.source and _encode_grid(layout.source),
        "sums": layout.sums,
        "run_columns": layout.run_columns,
        "run_variables": layout.run_variables,
        "feeds": {
            name: [
                feed.grid and _encode_grid(feed.grid),
                feed.stamped,
                feed.hold,
                feed.restarts_daily,
            ]
            for name, feed in layout.feeds.items()
        },
        "counters": layout.counters,
        "corrections": [[c.column, c.start, c.end, c.factor] for c in layout.corrections],
        "totals": [list(total) for total in layout.totals],
    }


def decode_layout(stored: Document) -> Layout:
    issued, valid = stored["run_columns"]
    return Layout(
        grid=decode_grid(stored["grid"]),
        columns=tuple(stored["columns"]),
        time=stored["time"],
        text=tuple(stored["text"]),
        known_ahead=tuple(stored["known_ahead"]),
        delay=stored["delay"],
        country=stored["country"],
        closed=tuple((first, last) for first, last in stored.get("closed", ())),
        stamped=stored["stamped"],
        resampled=stored["resampled"],
        source=stored["source"] and decode_grid(stored["source"]),
        sums=tuple(stored["sums"]),
        run_columns=(issued, valid),
        run_variables=tuple(stored["run_variables"]),
        feeds={
            name: Feed(grid and decode_grid(grid), *rest)
            for name, (grid, *rest) in stored.get("feeds", {}).items()
        },
        counters=tuple(stored.get("counters", ())),
        corrections=tuple(Correction(*fields) for fields in stored.get("corrections", ())),
        totals=tuple(_decode_total(*fields) for fields in stored.get("totals", ())),
    )


def _decode_total(
    name: str,
    parts: Iterable[str],
    needed: Iterable[str],
    turns: Iterable[str],
    installed: Iterable[tuple[str, int]],
) -> Total:
    since = tuple((part, time) for part, time in installed)
    return Total(name, tuple(parts), tuple(needed), tuple(turns), since)


def encode_records(records: Records) -> Document:
    table, runs, source = records.table, records.runs, records.source
    return {
        "table": {"first": table.first, "names": table.names, "values": table.values},
        "runs": {
            "issued": runs.issued,
            "valid": runs.valid,
            "names": runs.names,
            "values": runs.values,
        },
        "source": source
        and {"times": source.times, "names": source.names, "values": source.values},
    }


def decode_records(stored: Document, journal: Journal | None = None) -> Records:
    table, runs, source = stored["table"], stored["runs"], stored["source"]
    return Records(
        table=Table(first=table["first"], names=tuple(table["names"]), values=table["values"]),
        runs=Runs(
            issued=runs["issued"],
            valid=runs["valid"],
            names=tuple(runs["names"]),
            values=runs["values"],
        ),
        source=source
        and Rows(times=source["times"], names=tuple(source["names"]), values=source["values"]),
        journal=journal,
    )


def encode_snapshot(snapshot: Snapshot) -> Document:
    return {
        "row": snapshot.row,
        "state": snapshot.state,
        "rejected": [[x.row, x.column, x.value, x.reason] for x in snapshot.rejected],
        "anchor": snapshot.anchor and encode_snapshot(snapshot.anchor),
    }


def decode_snapshot(stored: Document) -> Snapshot:
    return Snapshot(
        row=operator.index(stored["row"]),
        state=stored["state"],
        rejected=tuple(
            Rejected(int(row), str(column), float(value), Reason(reason))
            for row, column, value, reason in stored["rejected"]
        ),
        anchor=stored["anchor"] and decode_snapshot(stored["anchor"] | {"anchor": None}),
    )


def _encode_grid(grid: Grid) -> Document:
    return {"origin": grid.origin, "step": grid.step, "tz": grid.tz, "local_days": grid.local_days}


def decode_grid(stored: Document) -> Grid:
    return Grid(
        origin=stored["origin"],
        step=stored["step"],
        tz=stored["tz"],
        local_days=stored["local_days"],
    )
