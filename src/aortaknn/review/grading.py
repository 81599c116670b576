"""Grades that a reader gives by hand, and the names of levels that have been moved."""

from typing import Any

from aortaknn._base.errors import InputError
from aortaknn.evaluation.entries import HIGHEST_GRADE
from aortaknn.scoring import CELLS

Graded = dict[str, int | None]  # by cell. None is unreadable, and a cell that is absent has no grade


class Refused(InputError):
    """Its message holds nothing but what the reader sent, so a blind reader may see it."""


def checked(sent: Any) -> Graded:
    def is_grade(grade: Any) -> bool:
        return grade is None or (type(grade) is int and 0 <= grade <= HIGHEST_GRADE)

    if not (
        isinstance(sent, dict) and sent and sent.keys() <= set(CELLS) and all(map(is_grade, sent.values()))
    ):
        raise Refused(f"A cell such as {CELLS[0]} has a grade from 0 to {HIGHEST_GRADE}, or is unreadable.")
    return sent


def total(cells: Graded) -> int | None:
    grades = [grade for name in CELLS if (grade := cells.get(name)) is not None]
    return sum(grades) if len(grades) == len(CELLS) else None


def refuse_gaps(cells: Graded) -> None:
    if missing := [spoken(name) for name in CELLS if name not in cells]:
        raise Refused(
            f"Not accepted. Still to grade: {', '.join(missing)}. Type 9 for a wall that cannot be read."
        )


def spoken(cell: str) -> str:
    return cell.replace("_", " ")


def renumbered(name: str, levels: int) -> str:
    """Of a level or a cell. One that leaves L1-L4 is counted on, as L0 or L5, so that it can come back."""
    level, joint, wall = name.partition("_")
    return f"L{int(level[1:]) + levels}{joint}{wall}"
