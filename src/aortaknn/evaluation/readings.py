"""Readers' Kauppila grades, from a table of their own or from the same columns of a sample sheet."""

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath
from aortaknn.evaluation.entries import Codes, is_empty
from aortaknn.evaluation.headings import READER, is_of_grades, spelling
from aortaknn.evaluation.layout import HOW_TO_HEAD, read_layout
from aortaknn.evaluation.rows import UNNAMED_READER, Rows
from aortaknn.io.guards import reading
from aortaknn.io.names import folded, listing, same_films
from aortaknn.scoring.grades import Grades, Reading

# The raters that are no person.
SOFTWARE, BUNDLED, MASKS = "aortaknn", "bundled", "masks"
MOST_READERS = 20  # every pair is compared
_MOST_IDS_NAMED = 100  # a cohort's table may have thousands more than were scored


@dataclass
class Readings:
    """A table's readings, as far as they can be read."""

    path: Path
    sound: list[Reading] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    patients: dict[str, str] = field(default_factory=dict)  # id → patient, if the table has that column
    warnings: list[str] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)  # graded or not: beside an ungraded 007, 7 is another film
    header: list[str] = field(default_factory=list)


def read_readings(path: StrPath, *, missing: str | float | Iterable[str | float] = ()) -> list[Reading]:
    """Read a table of readers' grades.

    Parameters
    ----------
    path : path
        CSV, TSV or xlsx, saved in any way that a sample sheet may be. It has `id`, optionally `reader`, and
        `aac24`, the eight cells `L1_anterior` to `L4_posterior`, or both.
    missing : str, number, or iterable of them
        Codes for a grade that is missing, such as 99. A code counts only where it can be no grade, so 9 is
        missing in a cell and is still a total.

    Returns
    -------
    list of Reading
        Each has `id`, `reader`, `aac24` and `cells`. A total that is not given is the sum of the cells, if
        all eight are. A row without any grade is left out.

    Raises
    ------
    InputError
        With a line for each grade outside 0-3, word such as None that may mean 0, total that contradicts its
        cells, or film read twice by one reader.

    Warns
    -----
    UserWarning
        Of each guess, each column that looks like grades or a reader and is not read, and each pair of
        readers whose names differ only in case (who are one) or in punctuation (who are two).

    Notes
    -----
    Case, spaces and punctuation in a title do not count. A header may have two rows, with `Reader 1` or `L1`
    over several columns. These titles are understood too:

    - For `id`: a film's (`film`, `image_id`, `filename`, `accession`), else a record's (`record_id`, `SEQN`,
      `study_id`), else the patient's.
    - For `patient`: `patient_id`, `subject` or `participant`. Without one, a record that has several films
      is their patient. As in REDCap, a film's id or patient may stand on another row of its record.
    - For `reader`: `rater`, `observer`, `radiologist`, `read by` and the like.
    - For `aac24`: `AAC-24 score`, `Kauppila` or NHANES's `DXXAAC24`; and `AAC` if it has a value over 9.
    - For a cell: `L1 ant`, `L1A`, `posterior wall L1`, or NHANES's `DXXAL1AN` and `DXXAL1`.
    - For one reader's own columns: any of those with `r2`, `2`, `B` or `reader Ann` before or after it.
      `Reader 2` alone holds that reader's totals, or their name. A bare name, as in `aac24_Ann`, counts if it
      has eight cells or the table has no other grades, and never in a sample sheet.

    A column `blind` (yes or no) says whether the reader was blind to the software's result. A reading whose
    `role` is `adjudicator` is what its film teaches, and is not compared with the readings that it settles.

    An empty cell, `NA`, `NaN`, `NULL`, `.`, Stata's `.a`, `#N/A` and `#NULL!` are missing. A grade may be
    followed by its label, as in `1 - under a third`.
    """
    table = required(parse_readings(Path(path), Codes(missing)))
    for text in [*table.warnings, *alike_readers(table.sound)]:
        warnings.warn(text, stacklevel=2)
    return table.sound


def required(readings: Readings) -> Readings:
    """Refuse a table that has a fault, or no grade."""
    if readings.faults:
        raise InputError("\n".join(readings.faults))
    if not readings.sound:
        raise InputError("\n".join(readings.warnings or [f"{readings.path} holds no grade. {HOW_TO_HEAD}"]))
    return readings


def parse_readings(path: Path, missing: Codes | None = None) -> Readings:
    """A table without columns of grades, as most sample sheets are, has no readings and no faults."""
    with reading(path):
        layout = read_layout(path)
    found = Readings(path, faults=[f"{path}: {fault}" for fault in layout.faults], header=layout.table.header)
    if found.faults:
        return found
    rows = Rows(layout, missing or Codes(), reserved=(SOFTWARE, BUNDLED, MASKS))
    found.sound, found.patients, found.ids = rows.readings, rows.patients, rows.ids
    found.faults = [f"{path}, {fault}" for fault in rows.faults]
    if (readers := len({one.reader for one in found.sound})) > MOST_READERS:
        named = [layout.table.titles[one.places[READER]] for one in layout.blocks if READER in one.places]
        where = f" in the column {named[0]!r}" if named else ""
        return Readings(
            path, faults=[f"{path}: {readers} readers{where} are more than the limit, {MOST_READERS}."]
        )
    found.warnings = [f"{path}: {text}" for text in [*layout.warnings(), *rows.warnings()]]
    return found


def matched(readings: Readings, ids: Collection[str]) -> tuple[list[Reading], list[str]]:
    """(the readings of these films, with their ids spelt as the films' are; what to warn of)."""
    films = same_films(readings.ids, ids)
    kept = [replace(one, id=films[one.id]) for one in readings.sound if one.id in films]
    given = [one.id for one in readings.sound]
    return kept, [*matching_warnings(readings.path, given, films, ids), *readings.warnings]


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


def matching_warnings(
    path: Path, given: Iterable[str], films: Mapping[str, str], ids: Iterable[str]
) -> list[str]:
    """Of the `given` ids that are not among `films`, and of those that are there in another form."""
    given, said = list(dict.fromkeys(given)), []
    if others := [id for id in given if id not in films]:
        alike = {_loosely(id): id for id in ids}
        hints = [f" Is {id!r} the film {alike[_loosely(id)]!r}?" for id in others if _loosely(id) in alike]
        named = listing(others, most=_MOST_IDS_NAMED)
        said.append(
            f"{path}: ids that match no film are left out ({len(others)}): {named}.{''.join(hints[:1])}"
        )
    if changed := [id for id in given if id in films and spelling(id) != spelling(films[id])]:
        said.append(
            f"{path}: ids that differ from one film's only by a suffix, a folder or leading zeros are taken "
            f"for it ({len(changed)}), such as {changed[0]!r} for {films[changed[0]]!r}."
        )
    return said


def alike_readers(readings: Iterable[Reading]) -> list[str]:
    """A warning for the readers who may be one person."""
    alike = defaultdict(list)
    for name in sorted({one.reader for one in readings}):
        alike[re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())].append(name)
    return [
        f"The readers {' and '.join(map(repr, names))} are compared as different people, although their "
        "names differ only in case, accents or punctuation. If they are one, spell the name one way."
        for names in alike.values()
        if len(names) > 1
    ]


def is_grade(title: str, cell: str) -> bool:
    """Whether a sheet's cell, in a column of this title, is part of a reading."""
    return not is_empty(cell) and is_of_grades(title)


def mean_aac24(readings: Sequence[Reading]) -> float | None:
    totals = [one.aac24 for one in _deciding(readings) if one.aac24 is not None]
    return sum(totals) / len(totals) if totals else None


def clear_cells(readings: Sequence[Reading]) -> list[bool]:
    """For each cell, whether a reader graded it 0 and none may have seen calcium there."""
    said: list[Grades] = []
    for one in _deciding(readings):
        ungraded = None if one.aac24 is None else one.aac24 - sum(filter(None, one.cells))
        said.append(tuple(ungraded if cell is None else cell for cell in one.cells))
    return [0 in grades and not any(grades) for grades in zip(*said, strict=True)]


def _deciding(readings: Sequence[Reading]) -> Sequence[Reading]:
    """Of one film's: the adjudicator's, if there is one."""
    return [one for one in readings if one.adjudicates] or readings


def _file_names(paths: Sequence[Path]) -> dict[Path, str]:
    """With their folders, if the names alone are alike."""
    if len({path.name for path in paths}) == len(paths):
        return {path: path.name for path in paths}
    common = os.path.commonprefix([path.absolute().parent.parts for path in paths])  # noqa: RUF071 (any drive)
    return {path: Path(*path.absolute().parts[len(common) :]).as_posix() for path in paths}


def _loosely(id: str) -> str:
    """Less a file's suffix, punctuation, and the zeros that pad any number."""
    return re.sub(r"\.\w{3,4}$|[\W_]|(?<!\d)0+", "", folded(id))
