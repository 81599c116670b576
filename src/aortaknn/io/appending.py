"""Adding rows to a user's sample sheet, in its own dialect and without changing a byte of what it has."""

import csv
import re
import shutil
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn._base.storage import replacing
from aortaknn.io.guards import reading
from aortaknn.io.kinds import kind_of
from aortaknn.io.names import printable
from aortaknn.io.sheet import COLUMNS, Sheet, parse_sheet
from aortaknn.io.spreadsheet import Table, read_spreadsheet


def present_sheet(path: Path) -> Sheet:
    if not (table := _table(path)).rows:
        return Sheet(header=table.header)
    sheet = parse_sheet(path)
    if sheet.in_doubt:
        raise InputError("\n".join([*sheet.complaints, "Nothing was added."]))
    return sheet


def append_rows(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    table, content = _table(path), path.read_bytes()
    if lacking := sorted({column for row in rows for column in row} - set(table.header)):
        raise InputError(f"{path} has no column {lacking[0]!r} for the new rows. Add an empty one.")
    ending = found[0].decode() if (found := re.search(rb"\r\n|\n|\r", content)) else "\n"
    added = StringIO()
    added.write("" if content.endswith((b"\n", b"\r")) else ending)
    writer = csv.writer(
        added, delimiter=_delimiter(content.decode("utf-8-sig"), table), lineterminator=ending
    )
    writer.writerows([row.get(column, "") for column in table.header] for row in rows)
    with replacing(path.resolve()) as scratch:
        scratch.write_bytes(content + printable(added.getvalue()).encode())
        shutil.copymode(path, scratch)


def _table(path: Path) -> Table:
    with reading(path):
        if kind_of(path) == "zip":
            raise InputError("a workbook cannot be added to without rewriting it. Save it as CSV.")
        return read_spreadsheet(path, COLUMNS[:2], COLUMNS[2:])


def _delimiter(text: str, table: Table) -> str:
    """The one under which the sheet has its header."""

    def shows_header(delimiter: str) -> bool:
        lines = csv.reader(StringIO(text, None), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        return any([cell.strip() for cell in cells[: len(table.titles)]] == table.titles for cells in lines)

    return next(filter(shows_header, ",;\t|"))
