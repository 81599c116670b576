"""Each patient's visits, the film that stands for each, and the change from the first to every later one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from aortaknn.io.identity import Identity, may_be_strangers
from aortaknn.io.sheet import parse_spacing
from aortaknn.results.records import FilmSummary, Row
from aortaknn.results.register import Register
from aortaknn.results.visits import Place, places
from aortaknn.scoring.change import Estimate, difference, levels_seem_shifted, readers_estimate

CHANGE_COLUMNS = (
    *("patient", "from_visit", "to_visit", "days", "aac24_from", "aac24_to"),
    *("change", "change_low", "change_high", "beyond_error", "flags"),
    *("change_continuous", "change_automatic", "id_from", "id_to", "reviewed_from", "reviewed_to"),
)
# In the order in which a change's flags are listed.
CHANGE_FLAGS = {
    "no_score": "a visit has no AAC-24",
    "identity": "the headers may be of two people",
    "same_image": "both visits have the same image",
    "fall": "the score fell beyond error, though calcium seldom recedes",
    "levels": "the levels may have been counted differently at the two visits",
    "films_disagree": "two films of one visit differ beyond error",
    "reviewed_and_automatic": "one score is reviewed, and the other is automatic",
    "modality": "the modality has changed",
    "machine": "the machine has changed",
    "model": "the two scores are of different models",
    "dates": "the dates were shifted, or do not fit the visits' order",
    "check": "a film is still to be checked",
}

CornersOf = Callable[[FilmSummary], list[Any] | None]  # they are read only for the films that are compared


@dataclass(frozen=True, eq=False)
class ScoredFilm:
    film: FilmSummary
    score: Row  # as scores.csv has it, so a reader's where there is one
    place: Place
    header: Identity
    read_corners: CornersOf = lambda _: None

    @cached_property
    def corners_mm(self) -> np.ndarray | None:
        """A reader's, if they have moved them."""
        corners, spacing = self.read_corners(self.film), self.score.get("spacing_mm")
        return np.multiply(corners, parse_spacing(spacing)[::-1]) if corners and spacing else None

    @property
    def aac24(self) -> int | None:
        return self.score.get("aac24")

    @property
    def reviewed(self) -> str | None:
        return self.score.get("reviewed") or None

    @property
    def estimate(self) -> Estimate | None:
        if self.aac24 is None:
            return None
        if self._has_interval:
            return Estimate(self.aac24, self.score["aac24_low"], self.score["aac24_high"])
        return readers_estimate(self.aac24) if self.reviewed else None

    @property
    def has_readers_margin(self) -> bool:
        """A corrected score has no interval of its own, whereas an accepted one keeps the software's."""
        return bool(self.reviewed) and self.aac24 is not None and not self._has_interval

    @property
    def _has_interval(self) -> bool:
        """An earlier release kept another kind of range in these columns."""
        return self.score.get("aac24_low") is not None and "interval_patients" in self.film.method

    @property
    def machine(self) -> str:
        return (self.film.cell("machine") or self.header.machine).upper()


@dataclass(frozen=True, eq=False)
class Visit:
    films: list[ScoredFilm]  # the one that stands for it is first

    @classmethod
    def of(cls, films: Iterable[ScoredFilm]) -> "Visit":
        """Of the films with a score: a reviewed one, then one that is `ok`, and then the first by id."""

        def preference(one: ScoredFilm) -> tuple[bool, bool, bool, str]:
            return one.aac24 is None, not one.reviewed, one.score["status"] != "ok", one.film.id

        return cls(sorted(films, key=preference))

    @property
    def chosen(self) -> ScoredFilm:
        return self.films[0]

    @property
    def place(self) -> Place:
        return self.chosen.place

    @property
    def disagrees(self) -> bool:
        estimates = {estimate for one in self.films if (estimate := one.estimate)}
        return any(difference(*pair).excludes_zero for pair in combinations(estimates, 2))


@dataclass(frozen=True, eq=False)
class Patient:
    name: str
    visits: list[Visit]  # in order, if that is known
    unplaced: list[str]  # the ids of the films whose visit is not known

    @property
    def is_ordered(self) -> bool:
        return all(visit.place.order is not None for visit in self.visits)

    def changes(self) -> Iterator[Row]:
        """Each later visit against the first."""
        if self.is_ordered:
            yield from (_change(self.visits[0], later) for later in self.visits[1:])

    def group(self, column: str) -> str | None:
        """Its cell in that column of the sheet, at the first visit that has one."""
        films = (one.film for visit in self.visits for one in visit.films)
        cells = (film.modality if column.casefold() == "modality" else film.cell(column) for film in films)
        return next(filter(None, cells), None)


def patients_of(
    register: Register, films: Sequence[FilmSummary], scores: Iterable[Row], corners: CornersOf
) -> list[Patient]:
    """In the order of their names. `scores` are the films' rows of scores.csv."""
    placed = places(register, films)
    grouped: dict[str, dict[str | None, list[ScoredFilm]]] = defaultdict(lambda: defaultdict(list))
    for film, score in zip(films, scores, strict=True):
        if (place := placed[film.id]).patient:
            header = register.entries[film.id].identity or Identity()
            grouped[place.patient][place.visit].append(ScoredFilm(film, score, place, header, corners))
    return [_patient(name, grouped[name]) for name in sorted(grouped)]


def _patient(name: str, by_visit: Mapping[str | None, list[ScoredFilm]]) -> Patient:
    visits = [Visit.of(films) for label, films in by_visit.items() if label is not None]
    visits.sort(key=lambda visit: (visit.place.order or 0, visit.place.visit))
    return Patient(name, visits, sorted(one.film.id for one in by_visit.get(None, ())))


def _change(first: Visit, later: Visit) -> Row:
    then, now = first.chosen, later.chosen
    change = difference(then.estimate, now.estimate) if then.estimate and now.estimate else None
    raised = _doubts(then, now) | {
        "fall": change is not None and change.high < 0,
        "films_disagree": first.disagrees or later.disagrees,
    }

    def gain(column: str) -> float | None:
        return _minus(now.score.get(column), then.score.get(column))

    return {
        "patient": then.place.patient,
        "from_visit": then.place.visit,
        "to_visit": now.place.visit,
        "days": _minus(now.place.days, then.place.days),
        "aac24_from": then.aac24,
        "aac24_to": now.aac24,
        "change": gain("aac24"),
        "change_low": change and change.low,
        "change_high": change and change.high,
        "beyond_error": change and change.excludes_zero,
        "flags": ";".join(flag for flag in CHANGE_FLAGS if raised.get(flag)),
        "change_continuous": gain("aac24_continuous"),
        "change_automatic": gain("aac24_automatic"),
        "id_from": then.film.id,
        "id_to": now.film.id,
        "reviewed_from": then.reviewed,
        "reviewed_to": now.reviewed,
    }


def _doubts(then: ScoredFilm, now: ScoredFilm) -> dict[str, bool]:
    both = then, now
    if then.aac24 is None or now.aac24 is None:
        return {"no_score": True}
    waiting = [one for one in both if one.score["status"] != "ok"]
    is_count_unsure = any("levels" in one.score["flags"].split(";") for one in waiting)
    corners = [one.corners_mm for one in both if one.corners_mm is not None]
    return {
        "identity": may_be_strangers(then.header.person, now.header.person),
        "same_image": then.film.pixel_digest is not None and then.film.pixel_digest == now.film.pixel_digest,
        "levels": is_count_unsure or (len(corners) == 2 and levels_seem_shifted(*corners)),
        "reviewed_and_automatic": bool(then.reviewed) != bool(now.reviewed),
        "modality": _differ(then.film.modality, now.film.modality),
        "machine": _differ(then.machine, now.machine) or _differ(then.header.serial, now.header.serial),
        "model": _differ(*(None if one.reviewed else one.score.get("model") for one in both)),
        "dates": now.place.has_doubtful_date,
        "check": bool(waiting),
    }


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.upper() != other.upper())


def _minus(value: float | None, other: float | None) -> float | None:
    return None if value is None or other is None else round(value - other, 2)
