"""The record of how a file was read."""

from typing import Literal, TypedDict


class FileRecord(TypedDict, total=False):
    """How a file was read. It is fit for JSON, and jobs store it under these keys.

    The conventions settle what a later file of the same feed leaves open. The results describe
    one file alone.
    """

    # Conventions
    separator: str
    decimal: str
    dayfirst: bool
    periods: int  # in a day, where intervals are numbered
    late_midnights: bool  # whether 00:00 stands under the date of the day that it ends
    standard_time: bool  # whether the zone that the header names ignores daylight saving
    clocks: list[list[str]]  # the columns of each clock that was used
    time_columns: list[str]  # every column that only tells the time
    numbers: list[str]  # the columns that have held numbers
    text: list[str]  # the columns that have held words
    units: dict[str, str]  # by column or sensor, where the file states them

    # Results
    interval: int  # in seconds, where the file gives starts and ends
    stamped: Literal["end", "start"]
    zone: str  # of the stamps that have no offset, where the file names it
    zoned: bool  # whether the index has a zone; a job sets it
    damaged: dict[str, str]  # by series, a message about its damaged stamp
