"""The record of how a file was read."""

from typing import Literal, TypedDict

from onlinefc.data.column_names import side_named
from onlinefc.data.observing import HEADED_START, INTERVAL
from onlinefc.errors import OnlinefcError, spelled


class FileRecord(TypedDict, total=False):
    """How a file was read. It is fit for JSON, and jobs store it under these keys.

    The conventions settle what a later file of the same feed leaves open. The results describe
    one file alone.
    """

    # Conventions
    separator: str
    decimal: str
    digits: dict[str, int]  # by column, before the decimal mark of its largest number
    dayfirst: bool
    periods: int  # in a day, where intervals are numbered
    numbered_from_1: bool  # whether a day has been seen to end with its hour 24, or the like
    late_midnights: bool  # whether 00:00 stands under the date of the day that it ends
    newest_first: bool  # the order of the rows, where the last file that had one ran backwards
    standard_time: bool  # whether the zone that the header names ignores daylight saving
    clocks: list[list[str]]  # the columns of each clock that was used
    time_columns: list[str]  # every column that only tells the time
    numbers: list[str]  # the columns that have held numbers
    text: list[str]  # the columns that have held words
    units: dict[str, str]  # by column or sensor, where the file states them

    # Results
    remarked_start: bool  # whether a row of units, or a remark above, says that stamps are starts
    interval: int  # in seconds, where the file gives starts and ends
    stamped: Literal["end", "start"]
    zone: str  # of the stamps that have no offset, where the file names it
    zoned: bool  # whether the index has a zone; a job sets it
    damaged: dict[str, str]  # by series, a message about its damaged stamp


def stamping_of(record: FileRecord) -> str | None:
    """What a file says of the side of its interval that each stamp is on."""
    if "interval" in record:
        return INTERVAL
    columns = (record.get("clocks") or [[]])[0]
    # Hour 24 of a "Start date" ends that day.
    columns = columns[-1:] if record.get("numbered_from_1") else columns
    side = side_named(*columns) or (record.get("remarked_start") and "start")
    return HEADED_START if side == "start" else None


def check_stamped_alike(record: FileRecord, before: FileRecord, label: str) -> None:
    """Refuse a file whose header says start where earlier ones did not, or the other way round."""
    now, then = (stamping_of(one) == HEADED_START for one in (record, before))
    if now != then:
        raise OnlinefcError(
            f"{label}: Its header {'says' if now else 'does not say'} that the stamps are starts, "
            "unlike that of the files before. If all are stamped alike, say how with "
            f"{spelled('stamped')}. Otherwise export them alike.",
            option="stamped",
        )
