"""What the tables of files and of queries have in common."""

import numpy as np
import pandas as pd

from onlinefc.arrays import Bools
from onlinefc.data import HEADED_START, says_start
from onlinefc.data.files import FileOptions, find_columns, label_columns, tidy
from onlinefc.errors import OnlinefcError, spelled
from onlinefc.operations.config.series_settings import Settings
from onlinefc.operations.history.intake import Delivery
from onlinefc.operations.sources.entry import SourceEntry
from onlinefc.timebase import is_skipped_or_repeated, to_seconds


def delivery_of(frame: pd.DataFrame, entry: SourceEntry, label: str, is_stacked: bool) -> Delivery:
    """A table under its entry's options. `is_stacked` is false if it has been spread already."""
    runs = entry.run_columns
    if runs is not None:
        issued, valid = find_columns(runs, frame.columns)
        runs = issued, valid
    series = label_columns(FileOptions(series=entry.series_column), frame.columns)
    rename = {tidy(old): new for old, new in entry.rename.items()}
    stacked, names = None, frame.columns
    if "stacked" in entry.reading and is_stacked and len(frame):
        stacked = find_columns(entry.reading["stacked"], frame.columns)
        names = pd.Index(frame[stacked[0]].unique())
        frame = frame.replace({stacked[0]: rename})
    elif rename:
        frame = frame.rename(columns=rename)
        if frame.columns.has_duplicates:
            raise OnlinefcError(
                f"{label}: {spelled('rename')} gives two columns the name "
                f"{frame.columns[frame.columns.duplicated()][0]!r}. To add them up, use "
                f"{spelled('combine')}.",
                option="rename",
            )
    return Delivery(
        frame,
        entry.name,
        label=f"{label}: ",
        series_column=series[0] if series else None,
        tz=entry.reading.get("tz"),
        stamped=entry.stamped or (HEADED_START if says_start(frame.index.name) else None),
        stacked=stacked,
        run_columns=runs,
        renamed=tuple(old for old in rename if old in names),
    )


def stamps_in_doubt(stamps: pd.Index, entry: SourceEntry, settings: Settings) -> Bools:
    """Which stamps have no offset, and are skipped or repeated by a clock of the job."""
    stamps, in_doubt = pd.DatetimeIndex(stamps), np.zeros(len(stamps), dtype=bool)
    if stamps.tz is None and len(stamps):
        for zone in {entry.reading.get("tz") or settings.rules.tz, *settings.own_zones}:
            if zone:
                in_doubt |= is_skipped_or_repeated(to_seconds(stamps), zone)
    return in_doubt
