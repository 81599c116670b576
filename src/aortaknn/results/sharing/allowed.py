"""All that may go into a shared copy. A column or a word that is not listed here stays behind."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from aortaknn.detector import load_model
from aortaknn.detector.doubts import FLAGS
from aortaknn.detector.model import TRAINED_ON
from aortaknn.io.acquisition import DXA, RADIOGRAPHY, is_dxa
from aortaknn.results.records import Row
from aortaknn.scoring import CELLS

# Each of these holds a number or one of aortaknn's own words, or else is replaced by a code.
SCORE_COLUMNS = (
    *(
        "id",
        "patient",
        "visit",
        "days",
        "aac24",
        "aac24_low",
        "aac24_high",
        "aac24_continuous",
        "aac8",
        *CELLS,
    ),
    *("category", "status", "flags", "reason", "deposits", "area_share", "area_mm2", "total_length_mm"),
    *("largest_deposit_mm2", "connectivity", "min_deposit_mm2", "threshold", "feature_set", "spacing_mm"),
    *("spacing_source", "landmarks_source", "model", "reviewed", "aac24_automatic", "model_automatic"),
    *("consensus", "modality", "turned_degrees", "inverted"),
)
CHANGE_COLUMNS = (
    *("patient", "from_visit", "to_visit", "days", "aac24_from", "aac24_to", "change", "change_low"),
    *("change_high", "beyond_error", "flags", "change_continuous", "change_automatic", "id_from", "id_to"),
    *("reviewed_from", "reviewed_to"),
)
DEPOSIT_COLUMNS = ("id", "deposit", "level", "wall", "area_mm2", "length_mm", "pixels", "probability")
READING_COLUMNS = ("id", "reader", "aac24", *CELLS, "blind", "role")
SETTINGS_IN_WORDS = ("detector", "folds", "scale_unit")  # the others go only if they are numbers

_VISIT_WORD = (
    r"base ?line|bl|screening|initial|first|second|third|last|final|end|entry|exit|pre|post|before|after"
    r"|follow.?up|fu|visit|v|t|(day|week|month|year)s?|[dwmy]|wks?|mos?|yrs?"
)
_VISIT = re.compile(
    rf"(({_VISIT_WORD})[ _-]?){{0,2}}(-?\d{{1,3}})?([ _-]?({_VISIT_WORD})){{0,2}}", re.IGNORECASE
)
_NOT_REAL = re.compile("simulat|synthetic", re.IGNORECASE)


def only(columns: Iterable[str], row: Mapping[str, Any]) -> Row:
    return {name: row.get(name) for name in columns}


def is_plain_visit(label: str) -> bool:
    """Such as 2, V2, baseline or 12 months. Any other name may hold a date or a person."""
    return bool(_VISIT.fullmatch(label))


def is_numeric(value: object) -> bool:
    if isinstance(value, Collection) and not isinstance(value, str | Mapping):
        return all(map(is_numeric, value))
    return value is None or isinstance(value, int | float)


def plain_settings(settings: Mapping[str, Any]) -> Row:
    return {key: value for key, value in settings.items() if key in SETTINGS_IN_WORDS or is_numeric(value)}


def plain_modality(modality: str | None) -> str | None:
    """A sheet's cell may be any text."""
    word = (modality or "").strip().upper()
    return DXA if is_dxa(word) else word if word in RADIOGRAPHY else None


def plain_reason(score: Row) -> str | None:
    """Why there is no AAC-24. The folder's own reason may name a file."""
    if score.get("aac24") is not None:
        return None
    flags = (score["flags"] or "").split(";")
    causes = (FLAGS[flag] for flag in ("unreadable", "no_spine", "cut_off") if flag in flags)
    return next(causes, "a wall could not be graded")


def plain_note(note: str) -> str:
    """A user's note on the data may name a place or a person, but a simulated result must still say so."""

    def plain(text: str) -> str:
        words = text.strip("; ")
        return (
            words
            if words in _own_notes()
            else "Simulated or semi-synthetic images" * bool(_NOT_REAL.search(words))
        )

    on_images, _, on_training = map(plain, note.partition(TRAINED_ON))
    return "; ".join(filter(None, [on_images, on_training and TRAINED_ON + on_training]))


@cache
def _own_notes() -> tuple[str, str]:
    return "Simulated images", load_model().note
