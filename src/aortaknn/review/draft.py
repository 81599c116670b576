"""One film as the reader has it, and the steps that led there.

A step holds the fields that it changed, so no edit is ever made twice and no old model is needed to
get a reading back. An undo is a step too: nothing leaves the record.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aortaknn.film import VERTEBRAE
from aortaknn.results.bitmaps import layered
from aortaknn.results.readings import is_edit, stacks
from aortaknn.review.grading import Graded
from aortaknn.scoring import CELLS

Step = dict[str, Any]

_READERS_OWN = ("corners", "painted", "erased", "rejected", "unreadable", "grades", "dragged_line")


@dataclass(frozen=True)
class Draft:
    """Its images are packed by `bitmaps.pack`."""

    # What the model said, with these corners.
    corners: list[Any] | None = None
    found: str = ""
    row: dict[str, Any] = field(default_factory=dict)
    deposits: list[dict[str, Any]] = field(default_factory=list)
    explanations: list[dict[str, Any]] = field(default_factory=list)
    line: list[float] | None = (
        None  # between the walls, as a `WallLine` has it. It is fitted until an edit holds it
    )
    # What the reader said. Levels and cells may lie beyond L1-L4: see `grading.renumbered`.
    painted: str = ""
    erased: str = ""
    rejected: str = ""
    unreadable: list[str] = field(default_factory=list)
    grades: Graded = field(default_factory=dict)
    dragged_line: list[Any] | None = None  # (x, y) of its top, middle and foot, so that it stays on the film
    is_clear: bool = False  # they rejected every deposit at once
    accepted: bool = False

    @property
    def graded(self) -> Graded:
        return {cell: self.grades[cell] for cell in CELLS if cell in self.grades}

    @property
    def is_all_graded(self) -> bool:
        return len(self.graded) == len(CELLS)

    @property
    def unreadable_levels(self) -> list[str]:
        return [level for level in VERTEBRAE if level in self.unreadable]

    def marked(self, shape: tuple[int, ...]) -> np.ndarray:
        """The calcium, with the rejected deposits still in it."""
        return layered(shape, (self.found, True), (self.painted, True), (self.erased, False))

    def calcium(self, shape: tuple[int, ...]) -> np.ndarray:
        return layered(
            shape, (self.found, True), (self.painted, True), (self.erased, False), (self.rejected, False)
        )


@dataclass(frozen=True)
class History:
    start: Draft
    now: Draft
    actions: frozenset[str]  # of the steps that stand

    @classmethod
    def of(cls, steps: Sequence[Step], automatic: Draft) -> "History":
        """While the reader's steps come to nothing, the film follows the latest automatic result."""
        start = now = automatic
        actions: set[str] = set()
        for step in filter(is_edit, stacks(steps)[0]):
            if "start" in step:
                start = now = Draft(**step["start"])
                actions.clear()
            now = replace(now, **step["changes"])
            actions.add(step["action"])
        history, automatic = cls(start, now, frozenset(actions)), replace(automatic, is_clear=now.is_clear)
        return history if history.verdict else replace(history, start=automatic, now=automatic)

    @property
    def verdict(self) -> str:
        """As in the scores' `reviewed` column."""
        if any(getattr(self.now, name) != getattr(self.start, name) for name in _READERS_OWN):
            return "corrected"
        return "accepted" if self.now.accepted else ""

    def step_to(self, draft: Draft) -> Step:
        changes = {name: value for name, value in vars(draft).items() if value != getattr(self.now, name)}
        return {"changes": changes} | ({} if self.verdict else {"start": vars(self.start)})
