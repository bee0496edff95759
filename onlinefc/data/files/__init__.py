"""Meter and weather exports, read as people really save them."""

from onlinefc.data.files.file_table import FileTable, read_table
from onlinefc.data.files.frame_times import times_in
from onlinefc.data.files.read import read_csv
from onlinefc.data.files.record import FileRecord
from onlinefc.data.files.times.daylight import may_come_twice

__all__ = ["FileRecord", "FileTable", "may_come_twice", "read_csv", "read_table", "times_in"]
