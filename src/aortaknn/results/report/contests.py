"""Which metric won Chen et al.'s experiment, and by how much."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from aortaknn.results.report.facts import Row

_METHOD = ("feature_set", "metric", "vote")


class Lead(NamedTuple):
    """In AUC, with its paired 95% interval."""

    value: float
    low: float | None
    high: float | None

    @property
    def clear(self) -> bool:
        return self.low is not None and self.low > 0

    def reversed(self) -> "Lead":
        if self.low is None or self.high is None:
            return Lead(-self.value, None, None)
        return Lead(-self.value, -self.high, -self.low)


class Contest(NamedTuple):
    """The metrics that shared a feature set and a vote."""

    rows: list[Row]  # of auc.csv, the highest AUC first
    leads: dict[str, Lead]  # of the first over each other metric, in the same order

    @property
    def best(self) -> Row:
        return self.rows[0]

    @property
    def clearly_beaten(self) -> list[str]:
        return [metric for metric, lead in self.leads.items() if lead.clear]


def contests(auc: Sequence[Row], differences: Sequence[Row]) -> list[Contest]:
    """The one with the highest AUC comes first."""
    leads = {}
    for row in differences:
        one, other = _method(row), _method(row, "against_")
        leads[one, other] = Lead(*(row[f"auc_difference{end}"] for end in ("", "_low", "_high")))
        leads[other, one] = leads[one, other].reversed()
    groups = defaultdict(list)
    for row in sorted(auc, key=lambda row: -row["auc"]):
        groups[row["feature_set"], row["vote"]].append(row)
    return [
        Contest(rows, {row["metric"]: leads[_method(rows[0]), _method(row)] for row in rows[1:]})
        for rows in groups.values()
    ]


def _method(row: Row, prefix: str = "") -> tuple[str, ...]:
    return tuple(row[prefix + key] for key in _METHOD)
