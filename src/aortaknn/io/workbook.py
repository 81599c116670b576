"""The cells of an xlsx workbook, as the text that Excel shows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from aortaknn._base.errors import InputError
from aortaknn.io.guards import MAX_TEXT_BYTES, MAX_UNPACKED_BYTES, check_archive, check_limit

Cells = tuple[int, list[str]]  # a row's number as its editor shows it, and its cells

_MAX_COLUMNS = 1000
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""")
_EMPTY_CELL = rb"<c [^>]*+>(?:(?<=/>)|(?:<v ?/>|<v></v>|<is><t ?/></is>|<is><t></t></is>)?</c>)"
_EMPTY_ROW = re.compile(rb"<row r=[^>]*+>(?:(?<=/>)|(?:\s*+%b)*+\s*+</row>)" % _EMPTY_CELL)


def worksheets(path: Path) -> Iterator[tuple[str, Iterator[Cells]]]:
    """The title and the rows of each visible worksheet."""
    from openpyxl import load_workbook

    content = BytesIO(_without_empty_rows(path.read_bytes()))
    values, formulas = (load_workbook(content, read_only=True, data_only=only) for only in (True, False))
    for shown, typed in zip(values.worksheets, formulas.worksheets, strict=True):
        if shown.sheet_state == "visible":
            yield shown.title, _rows(shown, typed)


@lru_cache(maxsize=1)  # one file is read as a sheet, and again for its grades
def _without_empty_rows(workbook: bytes) -> bytes:
    """Formatting leaves up to a million of them, which openpyxl would parse one by one."""
    with ZipFile(BytesIO(workbook)) as archive, ZipFile(kept := BytesIO(), "w") as copy:
        check_archive(archive, MAX_UNPACKED_BYTES)
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("this archive is not an xlsx workbook. Save the table as CSV, TSV or xlsx.")
        for name in archive.namelist():
            member = archive.read(name)
            member = _EMPTY_ROW.sub(b"", member) if name.startswith("xl/worksheets/") else member
            check_limit(kept.tell() + len(member), MAX_TEXT_BYTES, "unpacked bytes")
            copy.writestr(name, member)
    return kept.getvalue()


def _rows(shown: Any, typed: Any) -> Iterator[Cells]:
    shown.reset_dimensions()  # some writers state too few rows, and the rest would be lost
    typed.reset_dimensions()
    merges, above = _merges(shown), dict[int, tuple[int, str]]()  # column → (last row, text) of a merged cell
    for number, (values, formulas) in enumerate(zip(shown.rows, typed.rows, strict=True), 1):
        if not values:
            continue
        cells = list(map(_cell_text, values[:_MAX_COLUMNS], formulas))
        above |= {column: (last, cells[column]) for column, last in merges[number] if column < len(cells)}
        for column, (last, text) in above.items():
            if number <= last and any(cells):  # an empty row stays so, as under a header two rows high
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        yield number, cells


def _merges(worksheet: Any) -> dict[int, list[tuple[int, int]]]:
    """First row → (first column, last row) of each merged cell. Read-only mode does not give them."""
    from openpyxl.utils import column_index_from_string

    merges = defaultdict(list)
    with worksheet._get_source() as source:
        for column, first, last in _MERGE.findall(source.read()):
            merges[int(first)].append((column_index_from_string(column.decode()) - 1, int(last)))
    return merges


def _cell_text(cell: Any, typed: Any) -> str:
    if cell.value is None:
        if typed.data_type == "f" and cell.data_type != "str":
            raise InputError(f"the formula in {typed.coordinate} has no value. Open and save the workbook.")
        return ""
    if cell.data_type == "n" and cell.value == int(cell.value):
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(cell.value)).zfill(digits)  # 7 shown as 007 is 007
    return str(cell.value).strip().removesuffix(" 00:00:00")
