"""What a reading comes to: its rows of the tables, and its annotation for the sample sheet."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from aortaknn.io.sheet import format_spacing
from aortaknn.results.bitmaps import pack
from aortaknn.results.readings import ReadingRecord, measuring_settings, with_score
from aortaknn.results.records import Row
from aortaknn.results.scorer import deposit_rows
from aortaknn.review.draft import Draft, History
from aortaknn.review.scan import Scan

_SETTLED = ("no_spine", "unreadable")  # the flags of a film that the reader has since given a spine


def concluded(reading: ReadingRecord, scan: Scan, history: History) -> ReadingRecord:
    now, score = history.now, scan.score(history.now)
    deposits = [] if score is None else deposit_rows(score, scan.peaks(now))
    numbers = {(deposit["row"], deposit["column"]): deposit["deposit"] for deposit in deposits}
    reading = replace(
        reading,
        verdict=history.verdict,
        finished=now.accepted,
        settings=measuring_settings(scan.source),
        deposits=[deposit | {"probability": deposit["probability"] or None} for deposit in deposits],
        explanations=[
            row | {"deposit": numbers[peak]}
            for row in now.explanations
            if (peak := (row["row"], row["column"])) in numbers
        ],
        annotation=_annotation(scan, now) if history.verdict else None,
    )
    return with_score(reading, score_row(scan, history))


def score_row(scan: Scan, history: History) -> Row:
    now, score, film = history.now, scan.score(history.now), scan.film(history.now)
    raised = now.row["flags"].split(";")
    flags = ";".join(flag for flag in raised if now.corners is None or flag not in _SETTLED)
    reason = f"the reader marked {', '.join(now.unreadable)} as unreadable" if now.unreadable else None
    if score is None:
        return {"id": film.id, "status": "failed", "flags": flags, "reason": reason or now.row["reason"]}
    row = now.row | score.as_row()
    row |= {
        "status": "ok" if now.accepted else "check",
        "flags": flags,
        "reason": reason or score.reason,
        "spacing_mm": format_spacing(film.spacing_mm) or None,
        "spacing_source": film.origins.spacing,
    }
    # The interval is of the model's errors, which the reader has judged.
    return row | {"aac24_low": None, "aac24_high": None} if history.verdict == "corrected" else row


def _annotation(scan: Scan, draft: Draft) -> dict[str, Any] | None:
    """None if nothing says where the aorta is: the whole image would be taught as clear."""
    score, film = scan.score(draft), scan.film(draft)
    if score is None or (film.frame is None and scan.raw.region is None):
        return None
    return {
        "shape": list(scan.shape),
        "spacing_mm": film.spacing_mm and np.array(film.spacing_mm).tolist(),
        "anterior": film.anterior,
        "landmarks": draft.corners,
        "mask": pack(score.labels > 0),
        "region": pack(film.region),
    }
