"""The readers' finished readings, as a table that `evaluate` and the `readings` setting take."""

from collections.abc import Sequence
from dataclasses import replace

from aortaknn._base.digests import digest
from aortaknn._base.tables import writing_rows
from aortaknn.evaluation.headings import ADJUDICATOR, BLIND, ROLE
from aortaknn.io.names import folded
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.readings import ReadingSummary
from aortaknn.results.records import FilmSummary, Row
from aortaknn.scoring.grades import CELLS, Reading

GRADE_COLUMNS = ("aac24", *CELLS, BLIND)
_COLUMNS = ("id", "reader", *GRADE_COLUMNS, ROLE, "finished_at", "note")
_PART = "readings"


def finished_readings(
    folder: ResultsFolder, films: Sequence[FilmSummary]
) -> list[tuple[Reading, ReadingSummary]]:
    """In the films' order. Each reader's name is spelt one way, and an adjudicator's is no reader's."""
    readings = folder.readings()
    finished = [
        one
        for film in films
        for one in sorted(
            readings.get(film.id, []), key=lambda one: (one.grades.adjudicates, one.grades.reader)
        )
        if one.finished and one.is_of(film)
    ]
    readers = {folded(one.grades.reader) for one in finished if not one.grades.adjudicates}
    names: dict[str, str] = {}
    for one in finished:
        also_reads = one.grades.adjudicates and folded(one.grades.reader) in readers
        names.setdefault(one.key, one.grades.reader + f" ({ADJUDICATOR})" * also_reads)
    return [(replace(one.grades, reader=names[one.key]), one) for one in finished]


def readings_digest(readings: Sequence[tuple[Reading, ReadingSummary]]) -> str:
    """Of all that a comparison of the readers rests on."""
    return digest([vars(grades) for grades, _ in readings if not grades.adjudicates])


def grade_cells(grades: Reading) -> Row:
    cells = grades.aac24, *grades.cells, "yes" if grades.blind else "no"
    return dict(zip(GRADE_COLUMNS, cells, strict=True))


def write_readings_table(folder: ResultsFolder, films: Sequence[FilmSummary]) -> None:
    if not ((readings := finished_readings(folder, films)) or folder.receipt(_PART).files):
        return
    with folder.publishing(_PART) as staged, writing_rows(staged.readings, _COLUMNS) as write:
        write(
            {"id": grades.id, "reader": grades.reader, **grade_cells(grades)}
            | {ROLE: ADJUDICATOR if grades.adjudicates else "reader"}
            | {"finished_at": stored.edited_at, "note": stored.note or None}
            for grades, stored in readings
        )
