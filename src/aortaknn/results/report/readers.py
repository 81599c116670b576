"""What the tables of agreement between raters say, arranged for the page and the methods text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from aortaknn.evaluation.raters import OK_SUFFIX
from aortaknn.evaluation.readings import BUNDLED, MASKS, SOFTWARE
from aortaknn.evaluation.repeats import by_person
from aortaknn.evaluation.rows import UNNAMED_READER

Row = dict[str, Any]


class Pair(NamedTuple):
    rater: str
    against: str
    measures: dict[str, Row]  # by name

    def of(self, measure: str, only_ok: bool = False) -> Row | None:
        return self.measures.get(measure + OK_SUFFIX * only_ok)


@dataclass(frozen=True)
class Readers:
    agreement: Sequence[Row]
    ratings: Sequence[Row]
    comparison: Sequence[Row]  # of a trained model with the bundled one
    # Reader → how many of their readings are stated to be blind to the software, and how many not to be.
    blind: Mapping[str, int]
    sighted: Mapping[str, int]
    adjudicated: int  # rulings that were left out, since they rest on the readings

    @cached_property
    def names(self) -> list[str]:
        return sorted({row["rater"] for row in self.ratings} - {SOFTWARE, BUNDLED, MASKS})

    @cached_property
    def repeats(self) -> dict[str, str]:
        """The name of each repeat reading → that of the same person's first."""
        return {name: first for first, *later in by_person(self.names) for name in later}

    @property
    def people(self) -> list[str]:
        return [name for name in self.names if name not in self.repeats]

    @property
    def are_unnamed(self) -> bool:
        """Then the grades may be one person's, several people's or a consensus."""
        return self.names == [UNNAMED_READER]

    def films_of(self, name: str) -> int:
        return sum(name in ratings for ratings in self.by_film.values())

    @property
    def has_cells(self) -> bool:
        return any(pair.of("cell_kappa") for pair in self.pairs if {*pair[:2]} & {*self.names})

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

    def share(self, pair: Pair, measure: str, only_ok: bool) -> tuple[int, int]:
        """Of a measure such as `sensitivity_at_6`: (the films called right, all that it is over)."""
        kind, cutoff = measure.split("_at_")
        called, truth = (
            {
                row["id"]: (row["aac24"] >= int(cutoff)) == (kind == "sensitivity")
                for row in self.ratings
                if row["rater"] == name
                and row["aac24"] is not None
                and (row["status"] == "ok" or not only_ok)
            }
            for name in pair[:2]
        )
        counted = [called[id] for id in called if truth.get(id)]
        return sum(counted), len(counted)

    def is_independent(self, pair: Pair) -> bool:
        return self.sighted.keys().isdisjoint(pair[:2])

    def is_within(self, pair: Pair) -> bool:
        """Whether both are one person's readings."""
        return self.repeats.get(pair.rater, pair.rater) == self.repeats.get(pair.against, pair.against)

    def _with_totals(self, raters: Sequence[str], against: Sequence[str]) -> list[Pair]:
        return [
            pair
            for pair in self.pairs
            if pair.rater in raters and pair.against in against and pair.measures["aac24_icc"]["films"]
        ]

    @property
    def of_software(self) -> list[Pair]:
        """Here and in the next, a person counts once, by their first reading."""
        return self._with_totals([SOFTWARE], self.people)

    @property
    def among_readers(self) -> list[Pair]:
        return self._with_totals(self.people, self.people)

    @property
    def within(self) -> list[Pair]:
        return list(filter(self.is_within, self._with_totals(self.names, self.names)))

    @property
    def contest(self) -> Row | None:
        """The trained and the bundled model's measure, the `winner`, and whether its lead is `clear`.

        It is the ICC or, with too few patients for one, the mean error, as when a study chooses its model.
        """
        rows = {row["measure"]: row for row in self.comparison if row["difference"] is not None}
        if not (row := rows.get("aac24_icc") or rows.get("aac24_mean_absolute_error")):
            return None
        gain = row["difference"] * (1 if row["measure"] == "aac24_icc" else -1)
        winner = "trained" if gain > 0 else "bundled" if gain < 0 else None
        return row | {"winner": winner, "clear": row["low"] is not None and row["low"] * row["high"] > 0}
