"""What a reading comes to: its rows of the tables, and its annotation for the sample sheet."""

import dataclasses
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from msgspec.structs import replace

from aortaknn.io.sheet import format_spacing
from aortaknn.results.bitmaps import pack
from aortaknn.results.readings import NO_INTERVAL, ReadingRecord, measuring_settings, with_score
from aortaknn.results.records import Row
from aortaknn.results.scorer import deposit_rows
from aortaknn.review.draft import Draft, History, Step
from aortaknn.review.grading import total
from aortaknn.review.scan import Scan
from aortaknn.scoring import CELLS

_SETTLED = ("no_spine", "unreadable")  # the flags of a film that the reader has since given a spine or grades
# A grade that was given by hand overrules the map, so nothing that is measured on the map holds.
_OF_THE_MAP = (
    *("aac8", "aac24_continuous", "aac24_low", "aac24_high", "deposits", "area_share", "area_mm2"),
    *("total_length_mm", "largest_deposit_mm2", "connectivity", "min_deposit_mm2"),
)


def concluded(reading: ReadingRecord, scan: Scan, start: Draft) -> ReadingRecord:
    history = History.of(reading.steps, start)
    now = history.now
    score, model_made = (None, set()) if now.graded else (scan.score(now), scan.unpainted_peaks(now))
    deposits = [] if score is None else deposit_rows(score, scan.peaks(now))
    numbers = {
        peak: one["deposit"] for one in deposits if (peak := (one["row"], one["column"])) in model_made
    }
    was_finished = reading.reopened or reading.finished
    reading = replace(
        reading,
        grades=dataclasses.replace(reading.grades, blind=_is_blind(reading.steps, start, now)),
        verdict="corrected" if history.verdict and now.graded else history.verdict,
        finished=now.accepted,
        reopened=was_finished and bool(history.verdict) and not now.accepted,
        settings=[] if now.is_all_graded else measuring_settings(scan.source),
        deposits=[
            one | {"probability": one["probability"] or None if one["deposit"] in numbers.values() else None}
            for one in deposits
        ],
        explanations=[
            row | {"deposit": numbers[peak]}
            for row in now.explanations
            if (peak := (row["row"], row["column"])) in numbers
        ],
        annotation=_annotation(scan, now) if history.verdict else None,
    )
    return with_score(reading, _graded_row(scan, now) if now.graded else _measured_row(scan, history))


def _is_blind(steps: Sequence[Step], start: Draft, now: Draft) -> bool:
    """Grades that were all given blind stay so, until one changes after the software's result was seen.

    Even a note that was not written blind shows that it was.
    """
    blind = list(takewhile(lambda step: step.get("blind"), steps))
    return len(blind) == len(steps) or (
        now.is_all_graded and History.of(blind, start).now.graded == now.graded
    )


def _measured_row(scan: Scan, history: History) -> Row:
    now, score = history.now, scan.score(history.now)
    flags, reason = _flags(now), _unreadable(now.unreadable_levels)
    if score is None:
        return {
            "id": scan.raw.row.id,
            "status": "failed",
            "flags": flags,
            "reason": reason or now.row["reason"],
        }
    film, row = scan.film(now), now.row | score.as_row()
    row |= {
        "status": "ok" if now.accepted else "check",
        "flags": flags,
        "reason": reason or score.reason,
        "spacing_mm": format_spacing(film.spacing_mm) or None,
        "spacing_source": film.origins.spacing,
    }
    # The interval is of the model's errors, which a correction has judged. An earlier release's row, which
    # has no continuous score, holds another kind of range.
    has_interval = history.verdict != "corrected" and "aac24_continuous" in now.row
    return row if has_interval else row | NO_INTERVAL | {"flags": _flags(now, "range")}


def _graded_row(scan: Scan, draft: Draft) -> Row:
    cells = scan.cells(draft)
    is_unread = draft.accepted and total(cells) is None
    return {name: value for name, value in draft.row.items() if name not in (*_OF_THE_MAP, *CELLS)} | {
        **cells,
        "aac24": total(cells),
        "status": "failed" if is_unread else "ok" if draft.accepted else "check",
        "flags": _flags(draft, "range"),
        "reason": _unreadable([name for name in CELLS if name in cells and cells[name] is None], "left"),
    }


def _flags(draft: Draft, *outdated: str) -> str:
    if draft.corners is not None or draft.is_all_graded:
        outdated += _SETTLED
    return ";".join(flag for flag in draft.row["flags"].split(";") if flag not in outdated)


def _unreadable(names: Sequence[str], verb: str = "marked") -> str | None:
    return f"the reader {verb} {', '.join(names)} as unreadable" if names else None


def _annotation(scan: Scan, draft: Draft) -> dict[str, Any] | None:
    """None if it has nothing to teach. With no spine or region, the whole image would be taught as clear."""
    film, images = scan.film(draft), dict.fromkeys(("mask", "region"))
    if draft.graded:
        if not draft.accepted or set(scan.cells(draft).values()) == {None}:
            return None
    elif (score := scan.score(draft)) is None or (film.frame is None and scan.raw.region is None):
        return None
    else:
        images = {"mask": pack(score.labels > 0), "region": pack(film.region)}
    return {
        "shape": list(scan.shape),
        "spacing_mm": film.spacing_mm and np.array(film.spacing_mm).tolist(),
        "anterior": film.anterior if draft.corners or not draft.graded else scan.raw.stated_side,
        "landmarks": draft.corners,
        **images,
    }
