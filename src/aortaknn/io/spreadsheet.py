"""Tables as people save them: CSV, TSV or xlsx, with any delimiter, a title above and empty rows between."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

from aortaknn._base.errors import InputError
from aortaknn.io.guards import MAX_SHEET_BYTES, MAX_SHEET_ROWS, MAX_TEXT_BYTES, check_archive, check_limit
from aortaknn.io.kinds import kind_of

_HEADER_WITHIN = 50  # rows
_MAX_COLUMNS = 1000
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""")

Cells = tuple[int, list[str]]  # a row's number as its editor shows it, and its cells


@dataclass(frozen=True)
class Table:
    header: list[str]  # as `keyword` spells them
    rows: list[Cells]  # none is empty
    titles: list[str]  # the header as it was typed

    def record(self, cells: list[str]) -> dict[str, str]:
        """A row's cells by column."""
        if any(cells[len(self.header) :]):
            raise InputError(
                f"has more cells than the header's {len(self.header)}. "
                "Put quotes round a decimal comma, or a name with the delimiter in it."
            )
        return dict(zip(self.header, cells + [""] * len(self.header), strict=False))


def keyword(text: str) -> str:
    """`Spacing (mm)`, `spacing-mm` and `SPACING_MM` are all `spacing_mm`."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def read_spreadsheet(path: Path, required: Collection[str], optional: Collection[str] = ()) -> Table:
    """The table under the first row that names all the `required` columns."""
    check_limit(path.stat().st_size, MAX_SHEET_BYTES, "bytes")
    kind = kind_of(path)
    if kind not in ("zip", "unknown", "JSON", "XML"):  # a title may start with a bracket
        raise InputError(f"this is a {kind} file, not a table. Save the table as CSV, TSV or xlsx.")
    spellings = {name.replace("_", ""): name for name in (*required, *optional)}
    nearest: list[str] = []
    for rows in (rows for _, rows in _worksheets(path)) if kind == "zip" else _splittings(path):
        for _, cells in islice(rows, _HEADER_WITHIN):
            header = [spellings.get(name.replace("_", ""), name) for name in map(keyword, cells)]
            if set(required) <= set(header):
                return _table(header, cells, rows, spellings.values())
            nearest = max(nearest, header, key=lambda names: len({*names} & {*spellings.values()}))
    missing = ", ".join(repr(name) for name in required if name not in nearest)
    raise InputError(f"no column is headed {missing}. The header row needs: {', '.join(required)}.")


def worksheet_headers(path: Path, column: str) -> dict[str, list[str]]:
    """Title → header, of each worksheet that has this column. `read_spreadsheet` reads only the first."""
    headers = {}
    for title, rows in _worksheets(path) if kind_of(path) == "zip" else ():
        with suppress(InputError, StopIteration):  # a worksheet of something else
            lines = (list(map(keyword, cells)) for _, cells in islice(rows, _HEADER_WITHIN))
            headers[title] = next(line for line in lines if column in line)
    return headers


def _table(header: list[str], titles: list[str], rows: Iterator[Cells], known: Iterable[str]) -> Table:
    for name in known:
        if header.count(name) > 1:
            raise InputError(f"two columns are headed {name!r}. Keep one.")
    while not header[-1]:
        header.pop()
    body = list(islice(((number, cells) for number, cells in rows if any(cells)), MAX_SHEET_ROWS + 1))
    check_limit(len(body), MAX_SHEET_ROWS, "rows")
    return Table(header, body, titles[: len(header)])


def _splittings(path: Path) -> Iterator[Iterator[Cells]]:
    """The file's rows under each delimiter in turn; only the right one reveals the header."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError('its text encoding is not UTF-8. Save it as "CSV UTF-8" or as xlsx.') from None
    for delimiter in ",;\t|":
        yield _split(text, delimiter)


def _split(text: str, delimiter: str) -> Iterator[Cells]:
    # With tabs, a space before a quote cannot be padding.
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    for number, cells in enumerate(reader, 1):
        yield number, [cell.strip() for cell in cells]


def _worksheets(path: Path) -> Iterator[tuple[str, Iterator[Cells]]]:
    from io import BytesIO
    from zipfile import ZipFile

    from openpyxl import load_workbook

    content = BytesIO(path.read_bytes())
    with ZipFile(content) as archive:
        check_archive(archive, MAX_TEXT_BYTES)
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("this archive is not an xlsx workbook. Save the table as CSV, TSV or xlsx.")
    values, formulas = (load_workbook(content, read_only=True, data_only=only) for only in (True, False))
    for shown, typed in zip(values.worksheets, formulas.worksheets, strict=True):
        if shown.sheet_state == "visible":
            yield shown.title, _worksheet_rows(shown, typed)


def _worksheet_rows(shown: Any, typed: Any) -> Iterator[Cells]:
    shown.reset_dimensions()  # some writers state too few rows, and the rest would be lost
    typed.reset_dimensions()
    merges, above = _merges(shown), dict[int, tuple[int, str]]()  # column → (last row, text) of a merged cell
    for number, (values, formulas) in enumerate(zip(shown.rows, typed.rows, strict=True), 1):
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
