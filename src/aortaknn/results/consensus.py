"""Which of a film's readings is its result, and the row of scores.csv that follows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aortaknn._base.digests import digest
from aortaknn.results.readings import ReadingSummary, measuring_settings
from aortaknn.results.records import FilmSummary, Row, Stored
from aortaknn.scoring.grades import CELLS, category

TOLERANCE = 2  # readers whose AAC-24 differ by no more, within one category, agree


class ReadingRules(Stored, kw_only=True):
    tolerance: int = TOLERANCE


class Consensus(NamedTuple):
    reading: ReadingSummary | None  # None leaves the automatic result
    state: str | None = None  # "agreed", "disputed" or "adjudicated", once there is more than one reading


def consensus(film: FilmSummary, readings: Iterable[ReadingSummary], tolerance: int = TOLERANCE) -> Consensus:
    """An adjudication stands. Without one, the reading nearest the readers' mean does; of two, the older."""
    own = [one for one in readings if one.verdict and film.source and one.is_of(film)]
    finished = readers_finished(film, own)
    if rulings := [one for one in own if one.grades.adjudicates and one.finished]:
        ruling = max(rulings, key=lambda one: one.clocks.acted)
        holds = ruling.settles == grades_digest(finished) or not differ(film, [ruling, *finished], tolerance)
        return Consensus(ruling, "adjudicated" if holds else "disputed")
    if not finished:  # half of a blind reading is no result, and an edited map is
        edited = [one for one in own if not (one.grades.blind or one.grades.adjudicates)]
        return Consensus(max(edited, key=lambda one: one.clocks.acted, default=None))
    if len(finished) == 1:
        return Consensus(finished[0])
    totals = [total for one in finished if (total := one.grades.aac24) is not None]

    def off_the_mean(one: ReadingSummary) -> float:
        total = one.grades.aac24
        return float("inf") if total is None else abs(total * len(totals) - sum(totals))

    return Consensus(
        min(finished, key=off_the_mean), "disputed" if differ(film, finished, tolerance) else "agreed"
    )


def readers_finished(film: FilmSummary, readings: Iterable[ReadingSummary]) -> list[ReadingSummary]:
    """Those that an adjudicator judges, in the order in which they were begun."""
    finished = (one for one in readings if one.finished and one.is_of(film) and not one.grades.adjudicates)
    return sorted(finished, key=lambda one: (one.clocks.begun, one.grades.reader))


def differ(film: FilmSummary, readings: Sequence[ReadingSummary], tolerance: int) -> bool:
    """By more than the tolerance, in category, or in whether the film can be scored at all."""
    assert film.source is not None
    categories = {category(one.grades.aac24, film.source.category_cutoffs) for one in readings}
    totals = [one.grades.aac24 or 0 for one in readings]
    return len(categories) > 1 or max(totals) - min(totals) > tolerance


def grades_digest(readings: Iterable[ReadingSummary]) -> str:
    return digest(sorted(digest([one.key, one.grades.cells]) for one in readings))


def reviewed_score(film: FilmSummary, readings: Sequence[ReadingSummary], tolerance: int = TOLERANCE) -> Row:
    """The readers' result stands whatever a later model says, but never for another image."""
    score = film.score | {f"{name}_automatic": film.score.get(name) for name in ("aac24", "model")}
    if not readings:
        return score
    current = [one for one in readings if film.source and one.is_of(film)]
    current.sort(key=lambda one: one.clocks.begun)
    score["review_note"] = "; ".join(dict.fromkeys(one.note for one in current if one.note)) or None
    reading, state = consensus(film, current, tolerance)
    if reading and film.source:
        score = _as_read(score, reading, film.source.category_cutoffs) | {"consensus": state}
        if reading.settings not in ([], measuring_settings(film.source)):
            score = _to_check(score, "settings_changed")
    elif any(one.verdict and one not in current for one in readings):
        score = _to_check(score, "image_changed")
    if state == "disputed":
        return _to_check(score, "readers_differ") | {"status": "check"}
    # A reader who takes up a finished film again must not make a dispute vanish meanwhile.
    is_in_hand = state != "adjudicated" and any(one.reopened for one in current)
    return _to_check(score) if is_in_hand else score


def _as_read(automatic: Row, reading: ReadingSummary, cutoffs: Sequence[int]) -> Row:
    grades, kept = reading.grades, ("id", "map", "aac24_automatic", "model_automatic", "review_note")
    score = reading.measures | {
        "aac24": grades.aac24,
        **dict(zip(CELLS, grades.cells, strict=True)),
        "category": category(grades.aac24, cutoffs),
        "reviewed": reading.verdict,
        "reviewed_by": grades.reader,
        "reviewed_at": reading.edited_at,
        **{name: automatic.get(name) for name in kept},
    }
    lacks_a_cell = grades.aac24 is None and set(grades.cells) != {None}
    return score | {"status": "failed"} if lacks_a_cell and score["status"] == "ok" else score


def _to_check(score: Row, flag: str = "") -> Row:
    status = "failed" if score["status"] == "failed" else "check"
    return score | {"status": status, "flags": ";".join(filter(None, [score["flags"], flag]))}
