"""The films as the report lists them: what each is compared with, and which deserve a look first."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

from aortaknn.evaluation.repeats import readers_mean
from aortaknn.io import file_token
from aortaknn.io.acquisition import is_dxa
from aortaknn.results.outputs import Outputs
from aortaknn.results.report.facts import Facts, Row, has_failed, is_checked, is_independent, rows_of

# The list can be filtered by these, and sorted in their order.
STATES = {
    "failed": "Failed",
    "check": "To check",
    "adjudicated": "Adjudicated",
    "agreed": "Readers agree",
    "blind": "Read blind",
    "corrected": "Corrected",
    "accepted": "Accepted",
    "ok": "No flag",
}


@dataclass(frozen=True, eq=False)
class ListedFilm:
    """The rows are kept apart, because the scores carry the sheet's own columns under any names."""

    score: Row
    annotated: Row  # the mask's own score; empty without a mask, as is the next
    agreement: Row
    readings: dict[str, Row]  # by reader
    is_blind: bool  # whether its result is a blind reading

    @property
    def id(self) -> str:
        return self.score["id"]

    @cached_property
    def token(self) -> str:
        return file_token(self.id)

    @property
    def failed(self) -> bool:
        return has_failed(self.score)

    @property
    def reason(self) -> str:
        """Why it failed, without the id beside which it stands."""
        return (self.score["reason"] or "").removeprefix(f"Row {self.id!r}: ")

    @property
    def is_dxa(self) -> bool:
        return is_dxa(self.score["modality"])

    @property
    def is_estimated(self) -> bool:
        """Whether its pixel size, and so its area, is a guess from the vertebrae."""
        return self.score["spacing_source"] == "estimated"

    @property
    def changes(self) -> list[str]:
        """How its pictures differ from its file."""
        degrees = self.score["turned_degrees"]
        turned = [f"turned {degrees:.0f}° clockwise"] if degrees else []
        return turned + ["inverted"] * (self.score["inverted"] == "yes")

    @property
    def remarks(self) -> list[str]:
        return ["DXA"] * self.is_dxa + [change.split()[0] for change in self.changes]

    @property
    def marks(self) -> list[str]:
        """The words by which the list can gather it."""
        return [*self.flags, *self.remarks]

    @property
    def state(self) -> str:
        """One of STATES."""
        return "failed" if self.failed else "check" if self.needs_look else self.outcome or "ok"

    @property
    def is_disputed(self) -> bool:
        return self.score["consensus"] == "disputed"

    @property
    def outcome(self) -> str | None:
        """Of its review. A reader who is blind corrects nothing."""
        if self.score["consensus"] in ("adjudicated", "agreed"):
            return self.score["consensus"]
        return "blind" if self.is_blind else self.reviewed

    @property
    def flags(self) -> list[str]:
        return self.score["flags"].split(";") if self.score["flags"] else []

    @property
    def reviewed(self) -> str | None:
        return self.score["reviewed"] if self.score.get("reviewed") in ("accepted", "corrected") else None

    @property
    def needs_look(self) -> bool:
        return bool(self.flags or self.reviewed) and not self.failed and not self.checked

    @property
    def checked(self) -> bool:
        return is_checked(self.score)

    @property
    def automatic(self) -> float | None:
        """AAC-24 before any correction."""
        return self.score["aac24_automatic" if self.reviewed else "aac24"]

    @property
    def independent(self) -> bool:
        return is_independent(self.agreement)

    @property
    def error(self) -> float | None:
        """How far the automatic AAC-24 is from the one that it is compared with."""
        truth = self.annotated.get("aac24") if self.read_aac24 is None else self.read_aac24
        return None if truth is None or self.automatic is None else abs(self.automatic - truth)

    @property
    def read_aac24(self) -> float | None:
        return readers_mean((name, row["aac24"]) for name, row in self.readings.items())

    def others(self, column: str) -> list[float | None]:
        """The readers' values and the mask's, unless none of them has one."""
        values = [row[column] for row in (*self.readings.values(), self.annotated) if column in row]
        return values if any(value is not None for value in values) else []

    def differs(self, cell: str) -> bool:
        return bool(self.others(cell)) and self.score[cell] not in self.others(cell)

    @property
    def compared(self) -> bool:
        return bool(self.annotated or self.readings)


def listed_films(outputs: Outputs, facts: Facts) -> list[ListedFilm]:
    """Failed films; then those that are compared with something, the worst first; then the most doubtful."""
    annotated, agreement = (
        {row["id"]: row for row in rows_of(table)}
        for table in (outputs.annotated_scores, outputs.agreement_by_image)
    )
    readings = facts.readers.by_film if facts.readers else {}
    films = (
        ListedFilm(
            row,
            annotated.get(row["id"], {}),
            agreement.get(row["id"], {}),
            readings.get(row["id"], {}),
            row["id"] in facts.reviews.blind_results,
        )
        for row in facts.scores
    )
    return sorted(films, key=_rank)


def in_order_of_picturing(films: Sequence[ListedFilm]) -> list[ListedFilm]:
    """The worst and the most doubtful take turns, so that neither kind crowds the other out."""
    scored = [film for film in films if not film.failed]
    worst, doubtful = ([film for film in scored if film.compared == kind] for kind in (True, False))
    return list(filter(None, chain(*zip_longest(worst, doubtful))))


def _rank(film: ListedFilm) -> tuple[Any, ...]:
    dice = film.agreement.get("dice")
    return (
        not film.failed,
        not film.compared,
        1 if film.error is None else -film.error,
        1 if dice is None else dice,
        film.checked,
        -len(film.flags),
        (film.score["aac24_low"] or 0) - (film.score["aac24_high"] or 0),
        -(film.automatic or 0),
        film.id,
    )
