"""Each film's patient and visit: by its sheet where that says, and otherwise by the register."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, pairwise, product
from unicodedata import normalize

from aortaknn.io.identity import Identity, parse_day, people
from aortaknn.io.names import folded
from aortaknn.io.patients import CODE
from aortaknn.results.records import FilmSummary, Row
from aortaknn.results.register import Register

VISIT_COLUMNS = ("patient", "visit", "days")

_DAYS_A_YEAR = 365.25
_MOST_AGE_ERROR_YEARS = 1.5  # ages are whole years, and some are rounded up
_BASELINE = re.compile(r"(base ?line|bl|initial|first|pre|before|entry|enroll?ment)( visit)?")
_NUMBERED = re.compile(r"(\D*?)((?:^-)?\d+(?:[.,]\d+)?)(\D*)")
_UNIT_DAYS = {
    "d|days?": 1,
    "w|wks?|weeks?": 7,
    "m|mos?|months?": _DAYS_A_YEAR / 12,
    "y|yrs?|years?": _DAYS_A_YEAR,
}


@dataclass(frozen=True)
class Place:
    """Of one film in its study. What is unknown is None."""

    patient: str | None = None
    visit: str | None = None
    days: float | None = None  # since the patient's first visit, or as the sheet counts them
    order: int | None = None  # of its visit among the patient's, from 0
    has_doubtful_date: bool = False


def places(register: Register, films: Sequence[FilmSummary]) -> dict[str, Place]:
    """By id, in the films' order."""
    patients, films_of = register.patients(), defaultdict(list)
    found = {film.id: Place(visit=film.cell("visit"), days=_number(film.cell("days"))) for film in films}
    for film in films:
        if film.id in patients:
            films_of[patients[film.id]].append(film)
    for patient, own in films_of.items():
        headers = {film.id: register.entries[film.id].identity or Identity() for film in own}
        if _is_joined_in_doubt(own, headers):
            headers = dict.fromkeys(headers, Identity())
        found |= {id: replace(place, patient=patient) for id, place in _of_one_patient(own, headers).items()}
    return found


def _is_joined_in_doubt(films: Sequence[FilmSummary], headers: Mapping[str, Identity]) -> bool:
    """`init` gives one code to all that may be one person, for the folds' sake. That makes no visits."""
    numbered = sorted(id for id, one in headers.items() if one.person.number)
    is_drafted = any(CODE.fullmatch(film.patient or "") for film in films)
    return is_drafted and len(numbered) > 1 and people(headers) != [numbered]


def visit_cells(film: FilmSummary, place: Place) -> Row:
    """For scores.csv. A sheet's own values stand as they were written."""
    own = {name: cell for name in VISIT_COLUMNS if (cell := film.cell(name))}
    return {"patient": place.patient, "visit": place.visit, "days": place.days} | own


def _of_one_patient(films: Sequence[FilmSummary], headers: Mapping[str, Identity]) -> dict[str, Place]:
    times, is_counted, is_shifted = _times(films, headers)
    labels = _labels(films, times)
    visits: dict[str, list[float]] = {label: [] for label in labels.values()}
    for id in labels.keys() & times.keys():
        visits[labels[id]].append(times[id])
    starts = {label: min(own) for label, own in visits.items() if own}
    by_time = _ranked(starts) if len(starts) == len(visits) else None
    by_name = _order_of_labels(list(visits))
    order = (by_time or by_name if is_counted else by_name or by_time) or []
    dated = [label for label in order if label in starts]
    is_contradicted = _ranked({label: starts[label] for label in dated}) != dated
    first = starts.get(order[0]) if order and not is_contradicted else None
    found = {}
    for film in films:
        label, days = labels.get(film.id), _number(film.cell("days"))
        if days is None and label in starts and (is_counted or first is not None):
            days = starts[label] - (0 if is_counted else first or 0)
        position = order.index(label) if label in order else None
        if days is None and position == 0 and not is_counted:
            days = 0
        found[film.id] = Place(None, label, days, position, is_shifted or is_contradicted)
    return found


def _times(
    films: Sequence[FilmSummary], headers: Mapping[str, Identity]
) -> tuple[dict[str, float], bool, bool]:
    """(id → its day, on one clock; whether that is the sheet's `days`; whether the dates were shifted)."""
    counted = {film.id: days for film in films if (days := _number(film.cell("days"))) is not None}
    if counted:
        return counted, True, False
    given = {film.id: day for film in films if (day := parse_day(film.cell("date") or ""))}
    if given:
        return {id: day.toordinal() for id, day in given.items()}, False, False
    dated = {id: (one.day, one) for id, one in headers.items() if one.day}
    in_order = sorted(dated.values(), key=lambda one: (one[0], one[1].study))
    pairs = chain(pairwise(in_order), product(in_order[:1], in_order))
    if not all(_on_one_clock(*one, *other) for one, other in pairs):
        return {}, False, False
    is_shifted = any(one.is_shifted for _, one in dated.values())
    return {id: day.toordinal() for id, (day, _) in dated.items()}, False, is_shifted


def _on_one_clock(day: date, one: Identity, other_day: date, other: Identity) -> bool:
    """Whether the time between two films' dates can be the time between the films."""
    if one.is_shifted != other.is_shifted:
        return False
    years = (other_day - day).days / _DAYS_A_YEAR
    if one.age and other.age and abs(other.age - one.age - years) > _MOST_AGE_ERROR_YEARS:
        return False
    # An anonymiser may give every examination one date, or keep only the year.
    may_be_made_up = one.is_anonymised or one.is_shifted or (day.month, day.day) == (1, 1)
    return not (day == other_day and one.study != other.study and may_be_made_up)


def _labels(films: Sequence[FilmSummary], times: Mapping[str, float]) -> dict[str, str]:
    """Id → its visit's name. The films of one day are one visit."""
    spellings: dict[str, str] = {}
    given = {
        film.id: spellings.setdefault(folded(cell), cell)
        for film in sorted(films, key=lambda film: film.id)
        if (cell := film.cell("visit"))
    }
    if given:
        on_day = defaultdict(set)
        for id in given.keys() & times.keys():
            on_day[times[id]].add(given[id])
        return {id: min(on_day[time]) for id, time in times.items() if len(on_day[time]) == 1} | given
    if len(films) == 1:
        return {films[0].id: "1"}
    if len(times) < len(films):  # the film without a date may be the first
        return {}
    days = sorted(set(times.values()))
    return {id: str(days.index(time) + 1) for id, time in times.items()}


def _order_of_labels(labels: Sequence[str]) -> list[str] | None:
    """Where the names tell: baseline is first, V2 is before V10, and 6 months is before 1 year."""
    plain = {label: re.sub(r"[\s_]+", " ", normalize("NFKC", label).casefold()).strip() for label in labels}
    first = [label for label in labels if _BASELINE.fullmatch(plain[label])]
    rest = [label for label in labels if label not in first]
    if len(first) > 1 or (first and any(re.match(r"screen|run.?in|-\d", plain[label]) for label in rest)):
        return None
    if len(rest) < 2:
        return first + rest
    scales = {label: _on_scale(plain[label]) for label in rest}
    known = {label: scale for label, scale in scales.items() if scale}
    if len(known) < len(rest) or len({kind for kind, _ in known.values()}) > 1:
        return None
    ranked = _ranked({label: value for label, (_, value) in known.items()})
    return first + ranked if ranked else None


def _on_scale(label: str) -> tuple[str, float] | None:
    """(the kind of name, its place among those of that kind)."""
    if day := parse_day(label):
        return "a date", day.toordinal()
    if not (found := _NUMBERED.fullmatch(label)):
        return None
    words, number = (found[1] + found[3]).strip(" -"), float(found[2].replace(",", "."))
    unit = next((days for names, days in _UNIT_DAYS.items() if re.fullmatch(names, words)), None)
    return ("a time", number * unit) if unit else (words, number)


def _ranked(values: Mapping[str, float]) -> list[str] | None:
    return sorted(values, key=values.__getitem__) if len(set(values.values())) == len(values) else None


def _number(cell: str | None) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float((cell or "").replace(",", "."))):
            return number
    return None
