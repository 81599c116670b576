"""A reading's record: one reader's grades of one film, and the edits that led to them.

`aortaknn review` writes these. Every table reads them, and nothing else changes them.
"""

import dataclasses
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

import msgspec

from aortaknn._base.digests import digest
from aortaknn.io.names import folded
from aortaknn.results.records import FilmSummary, Row, Source, Stored
from aortaknn.scoring.grades import CELLS, Reading

REVIEW_COLUMNS = (
    *("reviewed", "aac24_automatic", "reviewed_by", "reviewed_at", "review_note", "model_automatic"),
)
NO_INTERVAL = {"aac24_low": None, "aac24_high": None}


class Clocks(NamedTuple):
    """When steps were made, in seconds since 1970, or 0. They order one reader's work across films."""

    begun: float = 0
    acted: float = 0  # the last step that was neither an undo nor a redo
    undoable: float = 0  # the step that an undo would take back
    redoable: float = 0  # the undo that a redo would take back


class ReadingSummary(Stored, kw_only=True):
    """What the edits come to, so that the tables need neither the image nor the model."""

    FORMAT: ClassVar[int] = 3
    format: int = FORMAT
    grades: Reading  # with the film's id, and whose they are
    image_checksum: str | None  # of the file that the reader saw
    verdict: str = ""  # or "accepted", or "corrected"
    finished: bool = False  # whether the reader accepted it after the last edit
    reopened: bool = False  # it was finished once, and no longer is
    edited_at: str | None = None
    clocks: Clocks = Clocks()
    note: str = ""
    measures: Row = {}  # the rest of its row of scores.csv
    settings: list[Any] = []  # `measuring_settings`, unless every cell was graded by hand
    settles: str | None = None  # of an adjudication: the `grades_digest` of the readings that it saw

    @property
    def key(self) -> str:
        return reader_key(self.grades.reader, self.grades.adjudicates)

    def is_of(self, film: FilmSummary) -> bool:
        return film.image_checksum == self.image_checksum


class ReadingRecord(ReadingSummary, kw_only=True):
    deposits: list[Row] = []
    explanations: list[Row] = []
    annotation: Row | None = None  # its mask, region and corners, if the film can be trained on
    steps: list[Row] = []  # every edit, with who and when


def reader_key(name: str, adjudicates: bool = False) -> str:
    """Tells a film's readings apart. One person may both read a film and adjudicate it."""
    return digest([folded(name), adjudicates])


def with_score(reading: ReadingRecord, score: Row) -> ReadingRecord:
    """Parts a row of scores.csv into the grades and the rest, and dates it by the last edit."""
    cells = tuple(map(score.get, CELLS))
    reading.grades = dataclasses.replace(reading.grades, aac24=score.get("aac24"), cells=cells)
    reading.measures = {name: value for name, value in score.items() if name not in ("aac24", *CELLS)}
    reading.edited_at = _last_edit(reading.steps).get("at")
    return reading


def stacks(steps: Sequence[Row]) -> tuple[list[Row], list[tuple[Row, Row]]]:
    """(the steps that stand; each that can be redone, with its undo). The latest are last."""
    standing: list[Row] = []
    undone: list[tuple[Row, Row]] = []
    for step in steps:
        if step["action"] == "undo":
            undone.append((standing.pop(), step))
        elif step["action"] == "redo":
            standing.append(undone.pop()[0])
        elif step["action"] != "note" or "earlier" in step:  # undo passed over the notes of formats 1 and 2
            standing.append(step)
            undone.clear()
    return standing, undone


def clocks_of(steps: Sequence[Row]) -> Clocks:
    def last(some: Sequence[Row]) -> float:
        return some[-1].get("clock") or datetime.fromisoformat(some[-1]["at"]).timestamp() if some else 0

    standing, undone = stacks(steps)
    acts = [step for step in steps if step["action"] not in ("undo", "redo")]
    return Clocks(last(steps[:1]), last(acts), last(standing), last([undo for _, undo in undone]))


def from_earlier(stored: Row) -> ReadingRecord:
    """In formats 1 and 2 a film had one reading, which all shared. It is now its last editor's."""
    steps = stored["steps"]
    if "format" in stored:
        reading = msgspec.convert(stored | {"format": ReadingRecord.FORMAT}, ReadingRecord)
    else:
        same = "image_checksum", "finished", "note", "settings", "deposits", "explanations", "annotation"
        reading = ReadingRecord(
            grades=Reading(stored["id"], "", None),
            verdict=stored["reviewed"],
            steps=steps,
            **{name: stored[name] for name in same},
        )
        with_score(reading, stored["score"])
    reader = (_last_edit(steps) or steps[-1])["by"]
    reading.grades = dataclasses.replace(reading.grades, reader=reader, blind=False)
    reading.clocks = clocks_of(steps)
    reading.measures |= NO_INTERVAL  # those columns held another kind of range
    return reading


def measuring_settings(source: Source) -> list[Any]:
    """What the measures depend on, besides the image, the corners and the calcium."""
    sizes = source.row.spacing_mm, source.spacing_mm
    return [*(size and list(size) for size in sizes), source.min_deposit_mm2]


def is_edit(step: Row) -> bool:
    """A note is none, and nor is undoing one."""
    return step["action"] != "note" and not step.get("of_note")


def _last_edit(steps: Sequence[Row]) -> Row:
    return next(filter(is_edit, reversed(steps)), {})
