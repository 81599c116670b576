"""Readers' Kauppila grades, from a table of their own or from the same columns of a sample sheet."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from aortaknn._base.cells import from_text
from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath
from aortaknn.io.guards import reading
from aortaknn.io.names import folded, same_films
from aortaknn.io.sheet import NO_VALUE, is_patient
from aortaknn.io.spreadsheet import Table, keyword, read_spreadsheet, worksheet_headers
from aortaknn.scoring.grades import CELLS, Grades, Reading

# The raters that are no person.
SOFTWARE, BUNDLED, MASKS = "aortaknn", "bundled", "masks"
UNNAMED_READER = "reader"
MOST_READERS = 20  # every pair is compared
HIGHEST_GRADE = 3

_CELLS = tuple(map(keyword, CELLS))
_OPTIONAL = ("reader", "patient", "aac24", *_CELLS)
_GRADE_SPELLINGS = {name.replace("_", "") for name in ("aac24", *_CELLS)}
_OWN_TOTALS = ("aac24", "aac24_low", "aac24_high", "aac24_automatic")  # as in scores.csv
_MISSING = (*NO_VALUE, ".")  # the last as SAS and Stata write it
_LIKE_A_CELL = re.compile(r"(l[1-4]_?(a|p|ant|post)|(ant|post)[a-z]*_?l[1-4])|l[1-4]_?(ant|post).*")
_LIKE_A_SECOND_TOTAL = r"aac_?24_((reader|rater|observer).*|r?\d+|[a-z])"
_LIKE_A_READER = ("rater", "observer", "grader", "reader_id", "reader_name", "readers")


@dataclass
class Readings:
    """A table's readings, as far as they can be read."""

    path: Path
    sound: list[Reading] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    patients: dict[str, str] = field(default_factory=dict)  # id → patient, if the table has that column
    warnings: list[str] = field(default_factory=list)


def read_readings(path: StrPath) -> list[Reading]:
    """Read a table of readers' grades.

    Parameters
    ----------
    path : path
        CSV, TSV or xlsx, saved in any way that a sample sheet may be. It has `id`, optionally `reader`, and
        `aac24`, the eight cells `L1_anterior` to `L4_posterior`, or both.

    Returns
    -------
    list of Reading
        Each has `id`, `reader`, `aac24` and `cells`. A total that is not given is the sum of the cells, if
        all eight are. A row without any grade is left out.

    Raises
    ------
    InputError
        With a line for each grade outside 0-3, total that contradicts its cells, or film read twice by one
        reader.
    """
    return required(parse_readings(Path(path))).sound


def required(readings: Readings) -> Readings:
    """Refuse a table that has a fault, or no grade."""
    if readings.faults:
        raise InputError("\n".join(readings.faults))
    if not readings.sound:
        raise InputError(
            f"{readings.path} holds no grade. Fill aac24, or the eight columns {CELLS[0]} to {CELLS[-1]}."
        )
    return readings


def parse_readings(path: Path) -> Readings:
    """A table without columns of grades, as most sample sheets are, has no readings and no faults."""
    with reading(path):
        table = read_spreadsheet(path, ["id"], _OPTIONAL)
        faults = [*_header_faults(table), *_worksheet_faults(path)]
    found = Readings(path, faults=[f"{path}: {fault}" for fault in faults])
    if found.faults or not {"aac24", *_CELLS} & set(table.header):
        return found
    first_row: dict[tuple[str, str], int] = {}
    readers: dict[str, str] = {}  # as each is first spelt
    patients: dict[str, str] = {}
    for number, cells in table.rows:
        id = str(from_text(table.record(cells[: len(table.header)])["id"]))
        try:
            record = table.record(cells) | {"id": id}
            if id and is_patient(patient := record.get("patient", "")):
                patient = patients.setdefault(folded(patient), patient)
                if found.patients.setdefault(id, patient) != patient:
                    raise InputError(f"patient is {patient!r} here, and {found.patients[id]!r} above.")
            if (one := _reading(record)) is None:
                continue
            one = replace(one, reader=readers.setdefault(folded(one.reader), one.reader))
            if (first := first_row.setdefault((folded(id), one.reader), number)) != number:
                raise InputError(
                    f"row {first} has this film too. Keep one, or tell them apart in a column named reader."
                )
            found.sound.append(one)
        except InputError as error:
            found.faults.append(f"{path}, row {number} (id {id[:60]!r}): {error}")
    if len(readers) > MOST_READERS:
        return Readings(
            path, faults=[f"{path}: {len(readers)} readers are more than the limit, {MOST_READERS}."]
        )
    found.warnings = [f"{path}: {text}" for text in _unused(table, found.sound)]
    return found


def matched(readings: Readings, ids: Collection[str]) -> tuple[list[Reading], list[str]]:
    """(the readings of these films, with their ids spelt as the films' are; what to warn of)."""
    films = same_films((one.id for one in readings.sound), ids)
    kept = [replace(one, id=films[one.id]) for one in readings.sound if one.id in films]
    others = [one.id for one in readings.sound if one.id not in films]
    return kept, [*unmatched_warnings(readings.path, others, ids), *readings.warnings]


def merged(tables: Sequence[Readings]) -> list[Reading]:
    """Where several tables have no reader column, each is the reader of its file's name."""
    unnamed = [table for table in tables if any(one.reader == UNNAMED_READER for one in table.sound)]
    names = _file_names([table.path for table in unnamed])
    kept: dict[tuple[str, str], Reading] = {}
    for table in tables:
        for one in table.sound:
            if one.reader == UNNAMED_READER and len(unnamed) > 1:
                one = replace(one, reader=names[table.path])
            if kept.setdefault((one.id, one.reader), one) != one:
                raise InputError(
                    f"{table.path}: reader {one.reader!r} has other grades for {one.id!r} in another table. "
                    "Keep one, or name the readers apart."
                )
    return list(kept.values())


def unmatched_warnings(path: Path, others: Sequence[str], ids: Iterable[str]) -> list[str]:
    if not others:
        return []
    others = list(dict.fromkeys(others))
    alike = {_loosely(id): id for id in ids}
    hints = [f" Is {id!r} the film {alike[_loosely(id)]!r}?" for id in others if _loosely(id) in alike]
    named = ", ".join(map(repr, others))
    return [f"{path}: ids that match no film are left out ({len(others)}): {named}.{''.join(hints[:1])}"]


def is_grade(title: str, cell: str) -> bool:
    """Whether a sheet's cell, in a column of this title, is part of a reading."""
    return _spelling(title) in _GRADE_SPELLINGS and cell.lower() not in _MISSING


def mean_aac24(readings: Iterable[Reading]) -> float | None:
    totals = [one.aac24 for one in readings if one.aac24 is not None]
    return sum(totals) / len(totals) if totals else None


def clear_cells(readings: Sequence[Reading]) -> list[bool]:
    """For each cell, whether a reader graded it 0 and none may have seen calcium there."""
    said: list[Grades] = []
    for one in readings:
        ungraded = None if one.aac24 is None else one.aac24 - sum(filter(None, one.cells))
        said.append(tuple(ungraded if cell is None else cell for cell in one.cells))
    return [0 in grades and not any(grades) for grades in zip(*said, strict=True)]


def _reading(record: Mapping[str, str]) -> Reading | None:
    for name in ("id", "reader", "patient"):
        if re.search(r"[\x00-\x1f]", record.get(name, "")):
            raise InputError(f"{name} holds a line break or control character. Is a quote left open?")
    cells = tuple(
        _grade(record, name, title, HIGHEST_GRADE) for name, title in zip(_CELLS, CELLS, strict=True)
    )
    total = _grade(record, "aac24", "aac24", HIGHEST_GRADE * len(CELLS))
    least, missing = sum(filter(None, cells)), cells.count(None)
    if total is None and missing == len(CELLS):
        return None
    if total is not None and not least <= total <= least + HIGHEST_GRADE * missing:
        given = f"the {len(CELLS) - missing} cells that are filled" if missing else "its cells"
        raise InputError(f"aac24 is {total}, but {given} add up to {least}. Correct one or the other.")
    if not record["id"]:
        raise InputError("id is empty.")
    reader = record.get("reader", UNNAMED_READER)
    if not reader:
        raise InputError("reader is empty. Name who read it.")
    if folded(reader) in (SOFTWARE, BUNDLED, MASKS):
        raise InputError(f"the name {reader!r} is kept for a rater of our own. Give the reader another.")
    return Reading(record["id"], reader, least if not missing else total, cells)


def _grade(record: Mapping[str, str], column: str, title: str, highest: int) -> int | None:
    if (text := record.get(column, "")).lower() in _MISSING:
        return None
    with suppress(ValueError):
        if "_" not in text and (number := float(text.replace(",", "."))) in range(highest + 1):
            return int(number)
    raise InputError(
        f"{title} is {text[:60]!r}. Write a whole number from 0 to {highest}, "
        "or leave it empty if it was not read."
    )


def _header_faults(table: Table) -> list[str]:
    """A column that seems meant for one that is absent would be dropped without a word."""
    strangers = {
        name: title for name, title in zip(table.header, table.titles, strict=True) if name not in _OPTIONAL
    }
    absent = [title for name, title in zip(_CELLS, CELLS, strict=True) if name not in table.header]
    alike = [title for name, title in strangers.items() if _LIKE_A_CELL.fullmatch(name)]
    if absent and alike:
        return [f"the column {alike[0]!r} would be ignored. Head the cells {CELLS[0]} to {CELLS[-1]}."]
    if 0 < len(absent) < len(CELLS):
        return [f"no column is headed {', '.join(absent)}. Give all eight cells, empty where not read."]
    pattern = r".*aac_?24.*" if absent and "aac24" not in table.header else _LIKE_A_SECOND_TOTAL
    if totals := [title for name, title in strangers.items() if re.fullmatch(pattern, name)]:
        return [f"the column {totals[0]!r} would be ignored. Head a total aac24, with a row for each reader."]
    meant = [strangers[name] for name in _LIKE_A_READER if name in strangers and "reader" not in table.header]
    return [f"the column {title!r} would be ignored. Did you mean 'reader'?" for title in meant[:1]]


def _worksheet_faults(path: Path) -> list[str]:
    first, *later = list(worksheet_headers(path, "id").items()) or [("", [])]
    return [
        f"the grades on the worksheet {title!r} would be ignored. Put all grades on {first[0]!r}, with a "
        "column named reader, or give each worksheet a file of its own."
        for title, header in later
        if any(_spelling(name) in _GRADE_SPELLINGS for name in header)
    ][:1]


def _unused(table: Table, sound: Sequence[Reading]) -> list[str]:
    """What a user may expect to count, although it does not."""
    said = [
        f"the column {title!r} is not read as grades. If it is a reader's, give that reader rows instead."
        for name, title in zip(table.header, table.titles, strict=True)
        if "aac24" in _spelling(name) and name not in _OWN_TOTALS
    ]
    if partial := [one.id for one in sound if one.aac24 is None]:
        said.append(
            f"readings with an empty cell and no aac24 count only in the measures by cell ({len(partial)}): "
            f"{', '.join(map(repr, dict.fromkeys(partial)))}. If an empty cell means 0, write 0."
        )
    return said


def _file_names(paths: Sequence[Path]) -> dict[Path, str]:
    """With their folders, if the names alone are alike."""
    if len({path.name for path in paths}) == len(paths):
        return {path: path.name for path in paths}
    common = os.path.commonprefix([path.absolute().parent.parts for path in paths])  # noqa: RUF071 (any drive)
    return {path: Path(*path.absolute().parts[len(common) :]).as_posix() for path in paths}


def _spelling(title: str) -> str:
    return keyword(title).replace("_", "")


def _loosely(id: str) -> str:
    """Less the zeros that a spreadsheet drops, and a file's suffix."""
    return re.sub(r"\.(dcm|png|jpe?g|tiff?)$", "", folded(id)).lstrip("0")
