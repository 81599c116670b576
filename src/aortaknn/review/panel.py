"""What the page shows beside a film: the score, its doubts and, to an adjudicator, the readings."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from aortaknn._base.digests import digest
from aortaknn.detector.doubts import FLAGS
from aortaknn.evaluation.readings import SOFTWARE
from aortaknn.results.consensus import reviewed_score
from aortaknn.results.readings import ReadingRecord, ReadingSummary
from aortaknn.results.records import FilmRecord, Row
from aortaknn.review.draft import History
from aortaknn.review.grading import Graded, total
from aortaknn.review.role import Role
from aortaknn.scoring.grades import CELLS, Reading, category

_ADVICE = {
    "no_spine": "Place them with four clicks (S), or type the grades. If it shows no spine, press Enter.",
    "corners": "Drag them, or place the spine anew with S.",
    "levels": "Count up from the sacrum, and move them with U or D.",
    "side": "If the spine faces the wrong way, place it anew with S.",
    "cut_off": "If you can read that wall all the same, type its grade.",
    "metal": "Reject any deposit that is part of it.",
    "settings_changed": "Accept it again to measure it anew.",
}
_ANSWERED_BY = {
    "corners": {"move_corner", "place_spine"},
    "levels": {"shift_levels", "place_spine"},
    "side": {"place_spine"},
}


def panel_view(record: FilmRecord, own: ReadingRecord | None, history: History | None, role: Role) -> Row:
    """There is no `history` of a film that cannot be shown."""
    graded = history.now.graded if history else {}
    if role.grades_only:  # made of the reader's own grades, so that nothing has to be taken out
        cutoffs = record.source and record.source.category_cutoffs
        score: Row = {
            **graded,
            "aac24": total(graded),
            "category": cutoffs and category(total(graded), cutoffs),
        }
        had_seen = role.blind and own and own.is_of(record) and own.grades.blind is False
        warnings = ["You have read this film with the software's result, so it is not blind."] * bool(
            had_seen
        )
        return {"graded": graded, "score": score, "doubts": [], "warnings": warnings}
    if own and own.grades.blind and own.verdict and not own.finished:  # the tables leave it out until then
        own = replace(own, grades=dataclasses.replace(own.grades, blind=False))
    score = reviewed_score(record, [own] if own else [])
    is_done = bool(own and own.is_of(record) and own.finished)
    return {
        "graded": graded,
        "score": score,
        "doubts": [_doubt(flag, history, is_done) for flag in score["flags"].split(";") if flag],
        "warnings": [text.removeprefix(f"Row {record.id!r}: ") for text in record.warnings],
        "data": record.note,
    }


def _doubt(flag: str, history: History | None, is_done: bool) -> tuple[str, str]:
    text = FLAGS.get(flag, flag)
    has_moved = history and history.now.corners != history.start.corners
    if history and has_moved and _ANSWERED_BY.get(flag, set()) & history.actions:
        return flag, f"the software still has its doubt, after your change: {text}"
    is_advised = flag in _ADVICE and (not is_done or flag == "settings_changed")
    return flag, f"{text}. {_ADVICE[flag]}" if is_advised else text


def agreed_grades(readings: Sequence[ReadingSummary]) -> Graded:
    """The cells to which all gave the same grade."""
    given = zip(CELLS, *(one.grades.cells for one in readings), strict=True)
    return {cell: grades[0] for cell, *grades in given if len(set(grades)) == 1}


def side_by_side(record: FilmRecord, readings: Sequence[ReadingSummary], blind: bool) -> list[Row]:
    """The readers', then the software's. A blind adjudicator gets no names or notes: they may hold ids."""
    shown = [(one.grades, one.note) for one in readings]
    if blind:
        shown.sort(key=lambda one: digest([record.id, one[0].reader]))
        shown = [
            (dataclasses.replace(one, reader=f"Reader {n}"), "") for n, (one, _) in enumerate(shown, start=1)
        ]
    elif not record.failure:
        shown.append((Reading.of_row(record.score, SOFTWARE), ""))
    return [
        {
            "reader": one.reader,
            "aac24": one.aac24,
            "cells": dict(zip(CELLS, one.cells, strict=True)),
            "note": note,
            "is_reader": one.reader != SOFTWARE,
        }
        for one, note in shown
    ]
