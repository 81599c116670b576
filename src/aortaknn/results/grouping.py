"""The sheet's column, such as arm or site, by which a folder's changes are split."""

from collections.abc import Iterable

from aortaknn._base.errors import InputError
from aortaknn.io.names import listing
from aortaknn.io.sheet import OwnColumns
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import Stored, load


class Grouping(Stored):
    column: str | None = None


def grouping(folder: ResultsFolder) -> str | None:
    return (load(folder.outputs.grouping, Grouping) or Grouping()).column


def keep_grouping(folder: ResultsFolder, column: str | None) -> None:
    if (column or None) != grouping(folder):
        Grouping(column or None).save(folder.outputs.grouping)


def spelt_column(name: str | None, rows: Iterable[OwnColumns], asked_by: str) -> str | None:
    """As the sheet spells it. One that no row has is refused."""
    if not name:
        return None
    titles = {"modality": "modality"} | {title.casefold(): title for row in rows for title, _ in row}
    if (wanted := name.strip().casefold()) not in titles:
        raise InputError(
            f"{asked_by}: no sheet of these films has a column {name!r}. Add it to their sheet, or name one "
            f"of {listing(sorted(titles.values()))}."
        )
    return titles[wanted]
