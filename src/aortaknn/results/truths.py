"""What `evaluate` is given: tables with readers' grades, sheets with masks, or both."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn.evaluation.entries import Codes
from aortaknn.evaluation.layout import HOW_TO_HEAD
from aortaknn.evaluation.readings import (
    Reading,
    alike_readers,
    matched,
    matching_warnings,
    merged,
    parse_readings,
    required,
)
from aortaknn.io import SheetRow
from aortaknn.io.guards import reading
from aortaknn.io.names import same_films
from aortaknn.io.patients import combined
from aortaknn.io.sheet import NO_VALUE, parse_sheet
from aortaknn.io.spreadsheet import read_spreadsheet
from aortaknn.io.study import mask_began_as_prediction, missing_files


@dataclass
class GivenTruth:
    """Every id is one of the folder's, and spelt as there."""

    readings: list[Reading] = field(default_factory=list)
    masks: dict[str, SheetRow] = field(default_factory=dict)
    dependent_masks: set[str] = field(default_factory=set)
    patients: dict[str, str] = field(default_factory=dict)  # where a table names them
    warnings: list[str] = field(default_factory=list)


def read_truth(paths: Sequence[Path], ids: Collection[str], missing: Codes) -> GivenTruth:
    truth, tables = GivenTruth(), []
    for path in paths:
        grades = parse_readings(path, missing)
        rows = _masked_rows(path, truth, ids) if "mask" in grades.header else []
        if not (rows or grades.sound or grades.faults):
            advice = (
                "\n".join(["", *grades.warnings]) or f" A sheet's masks are in a column mask. {HOW_TO_HEAD}"
            )
            raise InputError(f"{path} has neither a mask nor a grade.{advice}")
        if grades.sound or grades.faults:
            required(grades)
        tables.append(replace(grades, sound=matched(grades, ids)[0]))
        given = [*(row.id for row in rows), *(one.id for one in grades.sound)]
        films = same_films([*given, *grades.ids], ids)
        truth.warnings += matching_warnings(path, given, films, ids)
        truth.warnings += grades.warnings
        named = {films[id]: name for id, name in grades.patients.items() if id in films}
        truth.patients = combined(truth.patients, named)
    truth.readings = merged(tables)
    truth.warnings += alike_readers(truth.readings)
    if not (truth.readings or truth.masks):
        raise InputError("\n".join([*truth.warnings, f"The films have ids such as {min(ids)!r}."]))
    return truth


def own_truth(readings: Sequence[Reading], folder: Path) -> GivenTruth:
    """As their table would give it, where a film that could not be read at all has no grade."""
    graded = [one for one in readings if set(one.cells) != {None}]
    if not graded:
        raise InputError(
            f"{folder} has no finished reading. Read its films with `aortaknn review`, or give a table of "
            "grades or a sheet with masks."
        )
    return GivenTruth(graded, warnings=alike_readers(graded))


def _masked_rows(path: Path, truth: GivenTruth, ids: Collection[str]) -> list[SheetRow]:
    """All the rows with a mask. Those of known films are added to `truth`."""
    with reading(path):
        table = read_spreadsheet(path, ["id"], ["mask"])
    cells = (dict(zip(table.header, row, strict=False)).get("mask", "") for _, row in table.rows)
    if all(cell.lower() in NO_VALUE for cell in cells):
        return []
    sheet = parse_sheet(path)
    rows = [row for row in sheet.rows if row.mask]
    if sheet.in_doubt or any(row.id in sheet.faults for row in rows):
        raise InputError("\n".join(sheet.complaints))
    films = same_films((row.id for row in sheet.rows), ids)
    known = {films[row.id]: row for row in rows if row.id in films}
    if problems := missing_files(list(known.values())):
        raise InputError("\n".join([f"{path}:", *problems]))
    for id, row in known.items():
        if truth.masks.setdefault(id, row) != row:
            raise InputError(f"{path}: {id!r} has a mask in another sheet too. Give one.")
        if mask_began_as_prediction(row, sheet.own_columns[row.id]):
            truth.dependent_masks.add(id)
    named = {films[id]: name for id, name in sheet.patients.items() if id in films}
    truth.patients = combined(truth.patients, named)
    return rows
