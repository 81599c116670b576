"""The report's part on change over time: the cohort's means, and each patient's visits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from aortaknn.evaluation.means import mean_with_interval
from aortaknn.results.change import Patient
from aortaknn.results.records import Row

ALL, UNGROUPED = "All patients", "Not given"

_MOST_STEPS = 8  # pairs of visits that get means of their own


@dataclass(frozen=True, eq=False)
class Course:
    """One patient with several visits."""

    patient: Patient
    changes: list[Row]
    group: str

    @property
    def last(self) -> Row | None:
        """The change to the last visit that has a score."""
        return next((row for row in reversed(self.changes) if row["change"] is not None), None)

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(flag for row in self.changes for flag in row["flags"].split(";") if flag))


@dataclass(frozen=True, eq=False)
class FollowUp:
    courses: list[Course]  # those that most deserve a look are first
    by: str | None
    patients: int  # with or without a change

    @classmethod
    def of(cls, patients: Sequence[Patient], by: str | None) -> "FollowUp | None":
        """None unless some patient has a change."""
        courses = [
            Course(patient, changes, (patient.group(by) or UNGROUPED) if by else ALL)
            for patient in patients
            if (changes := list(patient.changes()))
        ]
        courses.sort(key=_rank)
        return cls(courses, by, len(patients)) if courses else None

    @cached_property
    def measured(self) -> list[Row]:
        """One change for each patient who has any."""
        return [course.last for course in self.courses if course.last]

    @property
    def unmeasured(self) -> int:
        return self.patients - len(self.measured)

    @cached_property
    def groups(self) -> dict[str, list[Course]]:
        groups = defaultdict(list)
        for course in filter(lambda course: course.last, self.courses):
            groups[course.group].append(course)
        return dict(sorted(groups.items()))

    @cached_property
    def means(self) -> list[Row]:
        """To each patient's last visit: of all patients, and then of each group."""
        groups = self.groups.items() if self.by else ()
        rows = [_mean(name, [course.last for course in own if course.last]) for name, own in groups]
        return [_mean(ALL, self.measured), *rows] if self.measured else []

    @cached_property
    def steps(self) -> dict[tuple[str, str], list[Row]]:
        """(from, to) → its means, if there are a few such pairs of visits and not just one."""
        changes: dict[tuple[str, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for course in sorted(self.courses, key=lambda course: -len(course.changes)):
            for row in (row for row in course.changes if row["change"] is not None):
                changes[row["from_visit"], row["to_visit"]][course.group].append(row)
        if not 1 < len(changes) <= _MOST_STEPS:
            return {}
        return {step: [_mean(name, own[name]) for name in sorted(own)] for step, own in changes.items()}

    def flagged(self, flag: str) -> int:
        """How many of the changes that are in the mean have it."""
        return sum(flag in row["flags"].split(";") for row in self.measured)


def _rank(course: Course) -> tuple[bool, bool, float]:
    """A film that is only to be checked says less than a flag of the change itself."""
    largest = max(abs(row["change"] or 0) for row in course.changes)
    return not set(course.flags) - {"check"}, not any(row["beyond_error"] for row in course.changes), -largest


def _mean(group: str, changes: Sequence[Row]) -> Row:
    values = [row["change"] for row in changes]
    continuous = [row["change_continuous"] for row in changes]
    beyond = [row["change"] for row in changes if row["beyond_error"]]
    return dict(zip(("mean", "low", "high"), mean_with_interval(values), strict=True)) | {
        "group": group,
        "changes": values,
        "continuous": (None, None, None) if None in continuous else mean_with_interval(continuous),
        "rises": sum(change > 0 for change in beyond),
        "falls": sum(change < 0 for change in beyond),
    }
