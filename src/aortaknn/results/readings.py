"""A reading's record: one reader's grades of one film, and the edits that led to them.

`aortaknn review` writes these. Every table reads them, and nothing else changes them.
"""

from typing import Any, ClassVar

from aortaknn.results.records import FilmSummary, Row, Source, Stored
from aortaknn.scoring.grades import CELLS, Reading, category

REVIEW_COLUMNS = (
    *("reviewed", "aac24_automatic", "reviewed_by", "reviewed_at", "review_note", "model_automatic"),
)


class ReadingSummary(Stored, kw_only=True):
    """What the edits come to, so that the tables need neither the image nor the model."""

    FORMAT: ClassVar[int] = 2
    format: int = FORMAT
    grades: Reading  # with the film's id, and the reader who last edited them
    image_checksum: str | None  # of the file that the reader saw
    verdict: str = ""  # or "accepted", or "corrected"
    finished: bool = False  # whether the reader accepted it after the last edit
    edited_at: str | None = None
    note: str = ""
    measures: Row = {}  # the rest of its row of scores.csv
    settings: list[Any] = []  # `measuring_settings`

    def is_of(self, film: FilmSummary) -> bool:
        return film.image_checksum == self.image_checksum


class ReadingRecord(ReadingSummary, kw_only=True):
    deposits: list[Row] = []
    explanations: list[Row] = []
    annotation: Row | None = None  # its mask, region and corners, if the film can be trained on
    steps: list[Row] = []  # every edit, with who and when


def with_score(reading: ReadingRecord, score: Row) -> ReadingRecord:
    """Parts a row of scores.csv into the grades and the rest, and signs it with the last edit."""
    last = next((step for step in reversed(reading.steps) if step["action"] != "note"), {})
    reading.grades = Reading.of_row({"id": reading.grades.id} | score, last.get("by", ""))
    reading.measures = {name: value for name, value in score.items() if name not in ("aac24", *CELLS)}
    reading.edited_at = last.get("at")
    return reading


def from_unnumbered(stored: Row) -> ReadingRecord:
    """The first format, which had no number."""
    same = "image_checksum", "finished", "note", "settings", "deposits", "explanations", "annotation", "steps"
    reading = ReadingRecord(
        grades=Reading(stored["id"], "", None),
        verdict=stored["reviewed"],
        **{name: stored[name] for name in same},
    )
    return with_score(reading, stored["score"])


def measuring_settings(source: Source) -> list[Any]:
    """What the measures depend on, besides the image, the corners and the calcium."""
    sizes = source.row.spacing_mm, source.spacing_mm
    return [*(size and list(size) for size in sizes), source.min_deposit_mm2]


def reviewed_score(film: FilmSummary, reading: ReadingSummary | None) -> Row:
    """The reader's result stands whatever a later model says, but never for another image."""
    score = film.score | {f"{name}_automatic": film.score.get(name) for name in ("aac24", "model")}
    if reading is None:
        return score
    if film.source is None or not reading.is_of(film):
        return _flagged(score, "image_changed") if reading.verdict else score
    score["review_note"] = reading.note or None
    if not reading.verdict:
        return score
    grades = reading.grades
    score = reading.measures | {
        "id": film.id,
        "aac24": grades.aac24,
        **dict(zip(CELLS, grades.cells, strict=True)),
        "category": category(grades.aac24, film.source.category_cutoffs),
        "reviewed": reading.verdict,
        "reviewed_by": grades.reader,
        "reviewed_at": reading.edited_at,
        **{name: score.get(name) for name in ("map", "aac24_automatic", "model_automatic", "review_note")},
    }
    is_current = reading.settings == measuring_settings(film.source)
    return score if is_current else _flagged(score, "settings_changed")


def _flagged(score: Row, flag: str) -> Row:
    status = "failed" if score["status"] == "failed" else "check"
    return score | {"status": status, "flags": ";".join(filter(None, [score["flags"], flag]))}
