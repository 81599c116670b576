"""Which films a reader is given, in which order, and under which names."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from aortaknn._base.digests import digest
from aortaknn.detector.doubts import FLAGS
from aortaknn.io import file_token
from aortaknn.io.names import MAX_TOKEN_LENGTH
from aortaknn.results.consensus import consensus, reviewed_score
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.readings import ReadingSummary
from aortaknn.results.records import FilmRecord, FilmSummary, Row
from aortaknn.results.register import read_register
from aortaknn.results.visits import Place, places
from aortaknn.review.grading import Refused
from aortaknn.review.role import Role


class NoSuchFilm(Refused):
    """The folder has no film of this name."""


class Roster:
    def __init__(self, results: ResultsFolder, role: Role, ids: Sequence[str]) -> None:
        self._results, self._role = results, role
        shuffled = sorted(ids, key=lambda id: digest([role.key, id])) if role.blind else []
        self._numbers = {id: number for number, id in enumerate(shuffled, start=1)}  # the same at each start
        self._ids = {self.name(id): id for id in shuffled}

    def name(self, id: str) -> str:
        return f"Film {self._numbers[id]}" if self._role.blind else id

    def record(self, name: str) -> FilmRecord:
        id = self._ids.get(name, "") if self._role.blind else name
        record = self._results.record(id) if id and len(file_token(id)) <= MAX_TOKEN_LENGTH else None
        if record is None or record.id != id:
            raise NoSuchFilm("This folder has no film of that id.")
        return record

    def entries(self) -> list[Row]:
        """Those still to do, the most doubtful first; then those that could not be read; then the rest."""
        readings, films, tolerance = self._results.readings(), self._films(), self._results.tolerance
        if self._role.adjudicates:
            films = [
                film
                for film in films
                if self._own(film, all_ := readings.get(film.id, []))
                or consensus(film, all_, tolerance).state == "disputed"
            ]
        return sorted((self.entry(film, readings.get(film.id, [])) for film in films), key=_urgency)

    def entry(self, film: FilmSummary, readings: Sequence[ReadingSummary]) -> Row:
        """It tells nothing of other readers' `readings`, except whether an adjudication still holds."""
        own = self._own(film, readings)
        done = bool(own and own.finished)
        if self._role.adjudicates and done:
            done = consensus(film, readings, self._results.tolerance).state == "adjudicated"
        if self._role.grades_only:
            is_theirs = own and done and (own.grades.blind or self._role.adjudicates)
            total = own.grades.aac24 if own and is_theirs else None
            state = "graded" if done else "unfinished" if own and own.verdict else None
            return {
                "id": self.name(film.id),
                "aac24": total,
                "status": "ok",
                "reviewed": state,
                "flags": [],
                "done": done,
            }
        score = reviewed_score(film, [one for one in readings if one.key == self._role.key])
        flags = [flag for flag in score["flags"].split(";") if flag]
        return {name: score.get(name) for name in ("id", "aac24", "status", "reviewed")} | {
            "flags": flags,
            "done": done and "settings_changed" not in flags,
        }

    def own_readings(self) -> dict[str, ReadingSummary]:
        """By the film's name."""
        own = (one for all_ in self._results.readings().values() for one in all_ if one.key == self._role.key)
        return {
            self.name(film.id): one
            for one in own
            if (film := self._results.summary(one.grades.id)) and self._is_given(film) and one.is_of(film)
        }

    def visits(self, name: str) -> Row:
        """The `caption` of this film, and the name and caption of each of its patient's `others`."""
        id, placed = self.record(name).id, self._places
        patient = placed.get(id, Place()).patient
        others = [other for other in placed if other != id and patient and placed[other].patient == patient]
        if not self._role.blind:  # a blind reader's stay in their random order
            others.sort(key=lambda other: (placed[other].order is None, placed[other].order))
        return {
            "caption": self._caption(id),
            "others": [{"id": self.name(other), "caption": self._caption(other)} for other in others],
        }

    @cached_property
    def _places(self) -> dict[str, Place]:
        films = self._results.films()
        placed = places(read_register(self._results, films), films)
        return {film.id: placed[film.id] for film in self._films()}

    def _caption(self, id: str) -> str:
        place = Place() if self._role.blind else self._places.get(id, Place())
        when = [place.visit and f"visit {place.visit}", None if place.days is None else f"day {place.days:g}"]
        return ", ".join(filter(None, [self.name(id), *when]))

    def _films(self) -> list[FilmSummary]:
        films = filter(self._is_given, self._results.each_film())
        return sorted(films, key=lambda film: self._numbers.get(film.id, 0))

    def _is_given(self, film: FilmSummary) -> bool:
        """A film that was scored since the start has no number yet."""
        return not self._role.blind or film.id in self._numbers

    def _own(self, film: FilmSummary, readings: Sequence[ReadingSummary]) -> ReadingSummary | None:
        return next((one for one in readings if one.key == self._role.key and one.is_of(film)), None)


def _urgency(entry: Row) -> tuple[Any, ...]:
    flags = entry["flags"]
    gravest = min((list(FLAGS).index(flag) for flag in flags if flag in FLAGS), default=len(FLAGS))
    return entry["done"], "unreadable" in flags, entry["status"] == "ok", gravest
