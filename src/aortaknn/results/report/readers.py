"""What the tables of agreement between raters say, arranged for the page and the methods text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean
from typing import Any, NamedTuple

from aortaknn.evaluation.raters import OK_SUFFIX
from aortaknn.evaluation.readings import BUNDLED, MASKS, SOFTWARE

Row = dict[str, Any]


class Pair(NamedTuple):
    rater: str
    against: str
    measures: dict[str, Row]  # by name

    def of(self, measure: str, only_ok: bool = False) -> Row | None:
        return self.measures.get(measure + OK_SUFFIX * only_ok)


@dataclass(frozen=True)
class Readers:
    cutoffs: Sequence[int]
    agreement: Sequence[Row]
    ratings: Sequence[Row]
    comparison: Sequence[Row]  # of a trained model with the bundled one

    @cached_property
    def names(self) -> list[str]:
        return sorted({row["rater"] for row in self.ratings} - {SOFTWARE, BUNDLED, MASKS})

    @cached_property
    def by_film(self) -> dict[str, dict[str, Row]]:
        """Id → reader → their rating."""
        films: dict[str, dict[str, Row]] = defaultdict(dict)
        for row in self.ratings:
            if row["rater"] in self.names:
                films[row["id"]][row["rater"]] = row
        return dict(films)

    @property
    def patients(self) -> int:
        return len({row["patient"] for row in self.ratings if row["id"] in self.by_film})

    @cached_property
    def pairs(self) -> list[Pair]:
        measures: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
        for row in self.agreement:
            measures[row["rater"], row["against"]][row["measure"]] = row
        return [Pair(*raters, rows) for raters, rows in measures.items()]

    def with_readers(self, raters: Sequence[str]) -> list[Pair]:
        """The pairs of one of these raters and a reader, where they have an ICC."""
        return [
            pair
            for pair in self.pairs
            if pair.rater in raters
            and pair.against in self.names
            and pair.measures["aac24_icc"]["value"] is not None
        ]

    @property
    def of_software(self) -> list[Pair]:
        return self.with_readers([SOFTWARE])

    @property
    def among_readers(self) -> list[Pair]:
        return self.with_readers(self.names)

    @property
    def contest(self) -> Row | None:
        """The trained and the bundled model's ICCs, the `winner`, and whether its lead is `clear`."""
        row = next((row for row in self.comparison if row["measure"] == "aac24_icc"), None)
        if row is None or row["difference"] is None:
            return None
        winner = "trained" if row["difference"] > 0 else "bundled" if row["difference"] < 0 else None
        return row | {"winner": winner, "clear": row["low"] is not None and row["low"] * row["high"] > 0}


def mean_total(ratings: dict[str, Row]) -> float | None:
    totals = [row["aac24"] for row in ratings.values() if row["aac24"] is not None]
    return mean(totals) if totals else None
