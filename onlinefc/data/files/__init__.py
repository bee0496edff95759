"""Meter and weather exports, read as people really save them."""

from onlinefc.data.files.cells.file_kinds import MOST_BYTES, PathOrFile, read_cells
from onlinefc.data.files.cells.stacked import spread
from onlinefc.data.files.file_options import FileOptions, Names, find_columns, label_columns, listed
from onlinefc.data.files.file_table import FileTable, naming, read_table
from onlinefc.data.files.frame_times import times_in
from onlinefc.data.files.read import read_csv
from onlinefc.data.files.record import FileRecord, check_stamped_alike, stamping_of
from onlinefc.data.files.times.date_formats import is_stamp
from onlinefc.data.files.times.daylight import may_come_twice
from onlinefc.data.files.vocabulary import MONTH, MONTHS, tidy, words_of
from onlinefc.data.guards import is_actual

__all__ = [
    "MONTH",
    "MONTHS",
    "MOST_BYTES",
    "FileOptions",
    "FileRecord",
    "FileTable",
    "Names",
    "PathOrFile",
    "check_stamped_alike",
    "find_columns",
    "is_actual",
    "is_stamp",
    "label_columns",
    "listed",
    "may_come_twice",
    "naming",
    "read_cells",
    "read_csv",
    "read_table",
    "spread",
    "stamping_of",
    "tidy",
    "times_in",
    "words_of",
]
