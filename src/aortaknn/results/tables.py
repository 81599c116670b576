"""The tables of scores, changes, deposits and explanations: views of the films' and readings' records."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from aortaknn._base.tables import writing_rows
from aortaknn.results.change import CHANGE_COLUMNS, CornersOf, Patient, patients_of
from aortaknn.results.consensus import consensus, reviewed_score
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.grouping import grouping
from aortaknn.results.readings import REVIEW_COLUMNS, ReadingRecord, ReadingSummary
from aortaknn.results.records import FilmRecord, FilmSummary, Row
from aortaknn.results.register import Register, read_register
from aortaknn.results.visits import VISIT_COLUMNS, places, visit_cells
from aortaknn.scoring import CELLS

SCORE_COLUMNS = (
    *("id", "aac24", "aac8", *CELLS, "category", "reason", "deposits", "area_share", "area_mm2"),
    *("total_length_mm", "largest_deposit_mm2", "connectivity", "min_deposit_mm2"),
    *("threshold", "feature_set", "map", "status", "flags", "aac24_low", "aac24_high", "aac24_continuous"),
    *("spacing_mm", "spacing_source", "landmarks_source", "model"),
    *REVIEW_COLUMNS,
    *("modality", "turned_degrees", "inverted", "consensus"),
    *VISIT_COLUMNS,
)
_MERGED = ("modality", *VISIT_COLUMNS)  # a sheet's column of such a name fills our own
DEPOSIT_COLUMNS = (
    *("id", "deposit", "level", "wall", "area_mm2", "length_mm", "pixels", "row", "column", "probability"),
)
EXPLANATION_COLUMNS = (
    *("id", "deposit", "row", "column", "probability", "calcium_neighbors", "neighbors"),
    *("rank", "training_id", "training_row", "training_column"),
)


def score_rows(
    folder: ResultsFolder, films: Sequence[FilmSummary], register: Register | None = None
) -> Iterable[Row]:
    """With the readers' results in the place of the automatic ones."""
    readings, placed = folder.readings(), places(register or read_register(folder, films), films)
    tolerance = folder.tolerance
    return (
        reviewed_score(film, readings.get(film.id, []), tolerance)
        | {"modality": film.modality, "data": film.note or None}
        | visit_cells(film, placed[film.id])
        for film in films
    )


def read_patients(
    folder: ResultsFolder, films: Sequence[FilmSummary], register: Register | None = None
) -> list[Patient]:
    register = register or read_register(folder, films)
    return patients_of(
        register, films, score_rows(folder, films, register), _corners(folder, folder.readings())
    )


def write_tables(folder: ResultsFolder, films: Sequence[FilmSummary], register: Register) -> None:
    """One film's record is in memory at a time."""
    noted = ["data"] if any(film.note for film in films) else []
    titles, readings = dict.fromkeys(title for film in films for title in _own_cells(film)), folder.readings()
    with (
        folder.publishing("scores") as staged,
        writing_rows(staged.scores, [*SCORE_COLUMNS, *titles, *noted]) as scores,
        writing_rows(staged.deposits, [*DEPOSIT_COLUMNS, *noted]) as deposits,
        writing_rows(staged.explanations, [*EXPLANATION_COLUMNS, *noted]) as explanations,
    ):
        rows = list(score_rows(folder, films, register))
        patients = patients_of(register, films, rows, _corners(folder, readings))
        _write_changes(staged.change, patients, grouping(folder), noted)
        for film, score in zip(films, rows, strict=True):
            scores([score | _own_cells(film)])
            if whole := standing_record(folder, film, readings.get(film.id, [])):
                deposits(row | {"id": film.id, "data": film.note} for row in whole.deposits)
                explanations(row | {"id": film.id, "data": film.note} for row in whole.explanations)


def standing_record(
    folder: ResultsFolder, film: FilmSummary, readings: Sequence[ReadingSummary]
) -> ReadingRecord | FilmRecord | None:
    """The one whose deposits count."""
    standing = consensus(film, readings).reading
    return folder.reading(film.id, standing.key) if standing else folder.record(film.id)


def _corners(folder: ResultsFolder, readings: Mapping[str, Sequence[ReadingSummary]]) -> CornersOf:
    def of(film: FilmSummary) -> list[Any] | None:
        record = standing_record(folder, film, readings.get(film.id, []))
        if isinstance(record, ReadingRecord):
            return record.annotation["landmarks"] if record.annotation else None
        return record.corners if record else None

    return of


def _write_changes(path: Path, patients: Sequence[Patient], by: str | None, noted: Sequence[str]) -> None:
    titles = free_titles((by,), CHANGE_COLUMNS) if by else []
    with writing_rows(path, [*CHANGE_COLUMNS, *titles, *noted]) as write:
        for patient in patients:
            own = {titles[0]: patient.group(by)} if by else {}
            notes = dict.fromkeys(visit.chosen.film.note for visit in patient.visits)
            write(row | own | {"data": "; ".join(filter(None, notes))} for row in patient.changes())


def _own_cells(film: FilmSummary) -> Row:
    columns = [(title, cell) for title, cell in film.columns if title.casefold() not in _MERGED]
    titles = free_titles(tuple(title for title, _ in columns))
    return dict(zip(titles, (cell for _, cell in columns), strict=True))


@cache
def free_titles(titles: tuple[str, ...], ours: tuple[str, ...] = SCORE_COLUMNS) -> list[str]:
    """A title that is taken, in any case of letters, gets a prefix."""
    taken, free = {name.casefold() for name in (*ours, "data")}, []
    for title in titles:
        while title.casefold() in taken:
            title = f"sheet_{title}"
        taken.add(title.casefold())
        free.append(title)
    return free
