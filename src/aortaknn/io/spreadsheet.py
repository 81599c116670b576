"""Tables as people save them: CSV, TSV or xlsx, with any delimiter, a title above and empty rows between."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.io.guards import MAX_SHEET_BYTES, MAX_SHEET_ROWS, check_limit
from aortaknn.io.kinds import kind_of
from aortaknn.io.workbook import Cells, worksheets

HEADER_WITHIN = 50  # rows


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
    spellings = {name.replace("_", ""): name for name in (*required, *optional)}
    nearest: list[str] = []
    for _, rows in pages(path):
        for _, cells in islice(rows, HEADER_WITHIN):
            header = [spellings.get(name.replace("_", ""), name) for name in map(keyword, cells)]
            if set(required) <= set(header):
                if twice := [name for name in spellings.values() if header.count(name) > 1]:
                    raise InputError(f"two columns are headed {twice[0]!r}. Keep one.")
                return table_under(header, cells, rows)
            nearest = max(nearest, header, key=lambda names: len({*names} & {*spellings.values()}))
    missing = ", ".join(repr(name) for name in required if name not in nearest)
    raise InputError(f"no column is headed {missing}. The header row needs: {', '.join(required)}.")


def pages(path: Path) -> Iterator[tuple[str, Iterator[Cells]]]:
    """Where a table may be: each worksheet with its title, or the text under each delimiter, with none."""
    check_limit(path.stat().st_size, MAX_SHEET_BYTES, "bytes")
    kind = kind_of(path)
    if kind not in ("zip", "unknown", "JSON", "XML"):  # a title may start with a bracket
        raise InputError(f"this is a {kind} file, not a table. Save the table as CSV, TSV or xlsx.")
    return worksheets(path) if kind == "zip" else (("", rows) for rows in _splittings(path))


def table_under(header: list[str], titles: list[str], rows: Iterable[Cells]) -> Table:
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
        raise InputError(
            'it is neither UTF-8 text nor a workbook. Save it as "CSV UTF-8" or as xlsx.'
        ) from None
    for delimiter in ",;\t|":
        yield _split(text, delimiter)


def _split(text: str, delimiter: str) -> Iterator[Cells]:
    # With tabs, a space before a quote cannot be padding.
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    for number, cells in enumerate(reader, 1):
        yield number, [cell.strip() for cell in cells]
