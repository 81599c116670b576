"""The sample sheet: one row for each radiograph."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from aortaknn._base.cells import from_text
from aortaknn._base.errors import InputError
from aortaknn.io.guards import reading
from aortaknn.io.names import MAX_TOKEN_LENGTH, file_token, folded, words
from aortaknn.io.spreadsheet import Table, read_spreadsheet

FILE_COLUMNS = ("image", "mask", "region", "landmarks")

OwnColumns = list[tuple[str, str]]  # (title, cell) of a row's columns that go on into the scores

_CARRIED = ("patient", "split")  # besides all the columns that we do not read
_CHOICES = {"anterior": ("left", "right"), "split": ("train", "test")}
NO_VALUE = ("", "na", "n/a", "#n/a", "#null!", "nan", "null", "none", "-")  # as R and others write a blank
# Besides those: other marks for a missing value, and a spreadsheet's errors in any language. #12 is a name.
_NO_PATIENT = re.compile(r"[-–—.?#]+|<na>|unknown|#n/?[abdv]|#.*[!?]|err:\d+")
_OTHER_NAMES = {
    "spacing_mm": ("spacing", "pixel_spacing", "pixel_size", "pixel_spacing_mm", "pixel_size_mm"),
    "patient": ("subject", "subject_id", "participant", "participant_id"),
    "mask": ("segmentation", "annotation"),
    "region": ("roi",),
}


@dataclass(frozen=True)
class SheetRow:
    id: str
    image: str
    mask: str | None = None
    region: str | None = None
    landmarks: str | None = None
    patient: str = ""  # the id, if not given
    spacing_mm: tuple[float, float] | None = None  # (row, column)
    anterior: str | None = None
    split: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "patient", self.patient or self.id)
        if self.spacing_mm is not None:  # JSON gives a list
            object.__setattr__(self, "spacing_mm", tuple(map(float, self.spacing_mm)))

    @property
    def truth(self) -> str | None:
        """The kind of truth that the row has. A film with one is labelled."""
        return "mask" if self.mask else None

    @property
    def files(self) -> list[str]:
        return [path for column in FILE_COLUMNS if (path := getattr(self, column))]


COLUMNS = tuple(column.name for column in fields(SheetRow))


@dataclass
class Sheet:
    """A sheet as far as it can be read."""

    rows: list[SheetRow] = field(default_factory=list)  # all, sound or not
    faults: dict[str, list[str]] = field(default_factory=dict)  # id → what is wrong with that row alone
    complaints: list[str] = field(default_factory=list)  # those faults and all others, in the rows' order
    own_columns: dict[str, OwnColumns] = field(default_factory=dict)  # by id
    header: list[str] = field(default_factory=list)

    @property
    def sound_rows(self) -> list[SheetRow]:
        return [row for row in self.rows if row.id not in self.faults]

    @property
    def patients(self) -> dict[str, str]:
        """By id, for the rows that name one."""
        return {
            id: name for id, columns in self.own_columns.items() if (name := dict(columns).get("patient"))
        }

    @property
    def in_doubt(self) -> bool:
        """Whether a fault, such as an open quote or an id given twice, reaches beyond one row."""
        return len(self.complaints) > sum(map(len, self.faults.values()))


def read_sheet(path: str | os.PathLike[str]) -> list[SheetRow]:
    """Read a sample sheet, without opening any file that it names.

    Parameters
    ----------
    path : path
        CSV, TSV or xlsx, with the columns of docs/inputs.md.

    Returns
    -------
    list of SheetRow
        In the sheet's order, with paths joined to the sheet's folder.

    Raises
    ------
    InputError
        With a line for each problem. The limits are 20 MB, 100,000 rows, and 180 characters in an id once
        it is percent-encoded for a file name.

    Notes
    -----
    Text is UTF-8, with or without a BOM, and is split at commas, semicolons or tabs. Decimal commas, any line
    ending or header case, title rows, empty rows and backslashes in paths are accepted. Of a workbook, the
    first visible sheet with the header is read, and a merged cell counts for each of its rows.

    `NA` is an empty cell, except as an `id` or `image`; `007`, `7` and `NA` are three ids. It is a `patient`
    if only one film has it, or if their ids have it too. Other columns are not read here, but a near miss
    such as `masks` or `spacing` is an error.

    If no row has a `patient`, films are grouped by the PatientID and the examination in their DICOM headers.
    An anonymiser's placeholder groups nothing. A film with nothing to show its belly's side is taken to face
    left. A region reaches at most 60 mm beyond L1-L4, 20 mm behind the spine's front and 80 mm before it.
    """
    sheet = parse_sheet(Path(path))
    if sheet.complaints:
        raise InputError("\n".join(sheet.complaints))
    return sheet.rows


def parse_sheet(path: Path) -> Sheet:
    """A row without a usable id goes by its number."""
    with reading(path):
        table = read_spreadsheet(path, COLUMNS[:2], COLUMNS[2:])
        if not table.rows:
            raise InputError("there are no rows under the header. Add one for each radiograph.")
    sheet = Sheet(complaints=[f"{path}: {one}" for one in _near_misses(table.header)], header=table.header)
    first_row: dict[str, int] = {}
    patients: dict[str, str] = {}
    records = [table.record(cells[: len(table.header)]) for _, cells in table.rows]
    named = named_patients((record["id"], record.get("patient", "")) for record in records)
    for (number, cells), record in zip(table.rows, records, strict=True):
        patient = named.get(record["id"], "")
        row, faults = _parse_row(record | {"patient": patient}, path.parent)
        place = f"{path}, row {number}" + (f" (id {row.id[:60]!r})" if row.id else "")
        try:
            table.record(cells)
        except InputError as error:
            faults = [str(error)]
        sheet.complaints += [
            f"{place}: {name} holds a line break or control character. Is a quote left open?"
            for name in COLUMNS
            if re.search(r"[\x00-\x1f]", record.get(name, ""))
        ]
        if not 0 < len(file_token(row.id)) <= MAX_TOKEN_LENGTH:
            row = replace(row, id=f"{path.name[:20]}, row {number}")
        if (first := first_row.setdefault(folded(row.id), number)) != number:
            sheet.complaints.append(
                f"{place}: the id is a duplicate of row {first}'s. Ids must differ in more than case."
            )
            sheet.complaints += [f"{place}: {fault}" for fault in faults]
            continue
        if (spelling := patients.setdefault(folded(patient), patient)) != patient:
            faults.append(f"patients {patient!r} and {spelling!r} differ only in case or spaces.")
        sheet.rows.append(row)
        sheet.own_columns[row.id] = _own_columns(table, cells, patient)
        if faults:
            sheet.faults[row.id] = [f"{place}: {fault}" for fault in faults]
            sheet.complaints += sheet.faults[row.id]
    return sheet


def is_patient(cell: str) -> bool:
    return cell.lower() not in NO_VALUE and not _NO_PATIENT.fullmatch(cell.lower())


def named_patients(cells: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The (id, cell) that name a patient. NA may be initials, but in several rows it is R's blank."""
    given = dict(cells)
    doubtful = {id for id, cell in given.items() if cell.lower() == "na"}
    is_name = len(doubtful) == 1 or all("na" in words(id) for id in doubtful)
    return {id: cell for id, cell in given.items() if is_patient(cell) or (is_name and id in doubtful)}


def parse_spacing(text: str) -> tuple[float, float]:
    """`0.2`, `0,2`, `0.2 mm`, or ROWxCOLUMN such as `0.2x0.25`."""
    parts = re.split(r"[x×\\]", normalize("NFKC", text).lower().replace("mm", "").replace(",", "."))
    try:
        sizes = [float(part) for part in parts if "_" not in part]
    except ValueError:
        sizes = []
    if len(sizes) != len(parts) or len(sizes) > 2 or not all(0 < size < math.inf for size in sizes):
        raise InputError(f"spacing_mm is {text!r}. Write a positive number such as 0.2, or 0.2x0.25.")
    return sizes[0], sizes[-1]


def format_spacing(spacing_mm: tuple[float, float] | None) -> str:
    return "x".join(dict.fromkeys(f"{size:g}" for size in spacing_mm or ()))


def _parse_row(record: dict[str, str], folder: Path) -> tuple[SheetRow, list[str]]:
    faults = [f"{name} is empty." for name in COLUMNS[:2] if not record[name]]
    if len(file_token(record["id"])) > MAX_TOKEN_LENGTH:
        faults.append(f"the id is too long to name a file ({MAX_TOKEN_LENGTH} characters, once encoded).")
    given = {name: text for name, text in record.items() if text.lower() not in NO_VALUE}
    spacing = None
    if "spacing_mm" in given:
        try:
            spacing = parse_spacing(given["spacing_mm"])
        except InputError as error:
            faults.append(str(error))
    chosen = {name: normalize("NFKC", given[name]).lower() for name in _CHOICES if name in given}
    for name, choice in chosen.items():
        if choice not in _CHOICES[name]:
            faults.append(f"{name} is {given[name]!r}. Write {' or '.join(_CHOICES[name])}.")
    files = {name: _resolve(given[name], folder) for name in FILE_COLUMNS[1:] if name in given}
    row = SheetRow(
        id=str(from_text(record["id"])),
        image=_resolve(record["image"], folder),
        patient=record["patient"],
        spacing_mm=spacing,
        **files,
        **chosen,
    )
    return row, faults


def _own_columns(table: Table, cells: list[str], patient: str) -> OwnColumns:
    return [
        (name if name in COLUMNS else title, patient if name == "patient" else cell)
        for name, title, cell in zip(
            table.header, table.titles, cells + [""] * len(table.header), strict=False
        )
        if title and (name in _CARRIED or name not in COLUMNS)
    ]


def _resolve(text: str, folder: Path) -> str:
    text = text.replace("\\", "/")
    return str(folder / (Path(text).expanduser() if text.startswith("~/") else text))


def _near_misses(header: list[str]) -> list[str]:
    """Other columns are the user's own business, unless one seems meant for a column that is absent."""
    meant = {name: name for name in COLUMNS if name not in header}
    meant |= {other: name for name in meant for other in _OTHER_NAMES.get(name, ())}
    problems = []
    for name in header:
        stem = re.sub(r"^path_|_?(path|file|filename|id|side)$", "", name)
        alike = [other for other in meant if other[0] == stem[:1] and abs(len(other) - len(stem)) <= 2]
        if name not in COLUMNS and (close := get_close_matches(stem, alike, n=1, cutoff=0.75)):
            problems.append(
                f"the column {name!r} would be ignored. Did you mean {meant[close[0]]!r}? "
                f"If not, add an empty column of that name, or rename this one."
            )
    return problems
