"""What calamine does not tell of a workbook: the size of a sheet, and formulas with no value."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

from onlinefc.errors import OnlinefcError

MOST_UNPACKED = 2**29
_MOST_CELLS = 50_000_000
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FORMULA = re.compile(rb'<c r="([A-Z]+(\d+))"([^>]*)><f\b(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*)</v>)?')


def sheets_as_xml(content: bytes) -> dict[str, bytes]:
    """The XML of each worksheet, by its name."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
            raise OnlinefcError("The workbook holds more than 512 MiB. Save it as CSV.")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        paths = {
            link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/")
            for link in links
            if link.get("Type", "").endswith("/worksheet")
        }
        sheets = {
            sheet.get("name", ""): archive.read(paths[link])
            for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iter()
            for key, link in sheet.items()
            if key.endswith("}id") and link in paths
        }
    except (KeyError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise OnlinefcError(f"This is no xlsx workbook, or a damaged one ({error}).") from None
    if not sheets:
        raise OnlinefcError("The workbook has no sheet of cells. Export it again.")
    return sheets


def check_size(name: str, xml: bytes) -> None:
    """Refuse a sheet that would fill the memory, as calamine stores its empty cells too."""
    if last := _LAST_CELL.search(xml, 0, 4096):
        columns = sum(26**place * (letter - 64) for place, letter in enumerate(last[1][::-1]))
        if columns * int(last[2]) > _MOST_CELLS:
            raise OnlinefcError(
                f"The sheet {name!r} reaches to the cell {(last[1] + last[2]).decode()}, past the "
                f"limit of {_MOST_CELLS:,} cells. Delete what lies outside the table."
            )


def unsaved_formulas(content: bytes, xml: bytes) -> dict[int, str]:
    """By row number, a cell whose formula has never been calculated."""
    formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
    values = {value for *_, value in formulas}
    # XlsxWriter saves 0 for every formula, and asks the next program to calculate them.
    are_stand_ins = values == {b"0"} and (
        b'fullCalcOnLoad="1"' in zipfile.ZipFile(io.BytesIO(content)).read("xl/workbook.xml")
    )
    return {
        int(row): cell.decode()
        for cell, row, attributes, value in formulas
        if are_stand_ins or not (value or b't="str"' in attributes)
    }
