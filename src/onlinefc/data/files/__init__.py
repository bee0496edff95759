"""Meter and weather exports, read as people really save them."""

from onlinefc.data.files.counters import counter_use, use_from_counters
from onlinefc.data.files.reader import read_csv
from onlinefc.data.files.table import FileTable, read_table

__all__ = ["FileTable", "counter_use", "read_csv", "read_table", "use_from_counters"]
