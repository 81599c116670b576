"""A folder's rows and its report's facts, with codes in the place of names and only what is allowed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from aortaknn.io.identity import Identity
from aortaknn.results.change import Patient, ScoredFilm, Visit
from aortaknn.results.readings import REVIEW_COLUMNS
from aortaknn.results.records import FilmSummary, Row
from aortaknn.results.report.facts import AUTOMATIC_VERDICTS, Facts, note_on
from aortaknn.results.report.follow_up import FollowUp
from aortaknn.results.report.reviews import Reviews
from aortaknn.results.sharing import allowed
from aortaknn.results.sharing.codes import Codes
from aortaknn.results.visits import Place

_LATEST_FIRST_DAY = 10_000  # a sheet's `days` beyond this are dates, as Excel, SAS and R count them


@dataclass(frozen=True, eq=False)
class CodedPatient(Patient):
    """Its changes are the folder's own, since the headers that some flags rest on stay behind."""

    rows: list[Row]

    def changes(self) -> Iterator[Row]:
        return iter(self.rows)


class Coding:
    def __init__(
        self,
        codes: Codes,
        films: Sequence[FilmSummary],
        places: Mapping[str, Place],
        kept: Sequence[str],
    ) -> None:
        """`kept` are the sheet's own columns that the user has named."""
        self._codes, self._kept = codes, kept
        self._films = {film.id: film for film in films}
        self._places = coded_places(places, codes)

    def film(self, id: str) -> FilmSummary:
        """It has no score and no source."""
        film = self._films[id]
        columns = [(title, film.cell(title) or "") for title in self._kept]
        columns += [("visit", self._places[id].visit or "")] if film.cell("visit") else []
        return FilmSummary(
            id=self._codes.films[id],
            score={"modality": allowed.plain_modality(film.modality)},
            columns=columns,
            method=allowed.plain_settings(film.method),
            note=allowed.plain_note(film.note),
        )

    def score(self, score: Row) -> Row:
        film, place = self.film(score["id"]), self._places[score["id"]]
        own = {"id": film.id, "patient": place.patient, "visit": place.visit, "days": place.days}
        words = {"reason": allowed.plain_reason(score), "data": film.note or None, **film.score}
        return dict.fromkeys(REVIEW_COLUMNS) | allowed.only(allowed.SCORE_COLUMNS, score) | own | words

    def patients(self, patients: Sequence[Patient]) -> list[Patient]:
        return sorted(map(self._patient, patients), key=lambda patient: patient.name)

    def facts(self, facts: Facts, patients: Sequence[Patient], by: str | None) -> Facts:
        """`patients` are coded. A fact that is not named here goes only if it is a number."""
        scores = [self.score(row) | allowed.only(AUTOMATIC_VERDICTS, row) for row in facts.scores]
        scores.sort(key=lambda row: row["id"])
        numbers = {
            one.name: value for one in fields(facts) if allowed.is_numeric(value := getattr(facts, one.name))
        }
        named: dict[str, Any] = {
            "cohort": facts.cohort,
            "settings": allowed.plain_settings(facts.settings),
            "scores": scores,
            "measures": {},
            "note": note_on(scores),
            "training": facts.training and allowed.plain_settings(facts.training),
            "follow_up": FollowUp.of(patients, by),
            "with_own_region": {self._codes.films[id] for id in facts.with_own_region},
            "left_out": (),
            "reviews": self._reviews(facts.reviews),
        }
        return Facts(**(numbers | named))

    def _reviews(self, reviews: Reviews) -> Reviews:
        films, readers = self._codes.films, self._codes.readers
        finished = [
            (replace(one, id=films[one.id], reader=readers[one.reader]), verdict)
            for one, verdict in reviews.finished
        ]
        return Reviews(finished, {films[id] for id in reviews.blind_results}, reviews.tolerance)

    def _patient(self, patient: Patient) -> Patient:
        visits = [Visit(list(map(self._scored, visit.films))) for visit in patient.visits]
        unplaced = sorted(self._codes.films[id] for id in patient.unplaced)
        name = self._codes.patients[patient.name]
        return CodedPatient(name, visits, unplaced, list(map(self._change, patient.changes())))

    def _scored(self, one: ScoredFilm) -> ScoredFilm:
        return ScoredFilm(
            self.film(one.film.id), self.score(one.score), self._places[one.film.id], Identity()
        )

    def _change(self, row: Row) -> Row:
        coded = allowed.only(allowed.CHANGE_COLUMNS, row) | {"patient": self._codes.patients[row["patient"]]}
        for end in ("from", "to"):
            id = row[f"id_{end}"]
            coded |= {f"id_{end}": self._codes.films[id], f"{end}_visit": self._places[id].visit}
        return coded


def coded_places(places: Mapping[str, Place], codes: Codes) -> dict[str, Place]:
    """Unless every visit has a plain name, each patient's are numbered. Those of unknown order say so."""
    are_plain = all(allowed.is_plain_visit(place.visit) for place in places.values() if place.visit)
    together: dict[str | None, list[Place]] = {}
    for place in places.values():
        together.setdefault(place.patient, []).append(place)

    def coded(place: Place) -> Place:
        own, visit, days = together[place.patient] if place.patient else [place], place.visit, place.days
        if visit and not are_plain:
            number = sorted({one.visit for one in own if one.visit}).index(visit) + 1
            visit = f"unordered {number}" if place.order is None else str(place.order + 1)
        if (
            days is not None
            and (first := min(one.days for one in own if one.days is not None)) > _LATEST_FIRST_DAY
        ):
            days = days - first if place.patient else None
        return Place(place.patient and codes.patients[place.patient], visit, days, place.order)

    return {id: coded(place) for id, place in places.items()}
