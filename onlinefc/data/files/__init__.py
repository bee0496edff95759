"""Meter and weather exports, read as people really save them."""

from onlinefc.data.files.read import read_csv
from onlinefc.data.files.record import FileRecord
from onlinefc.data.files.table import FileTable, read_table

__all__ = ["FileRecord", "FileTable", "read_csv", "read_table"]
