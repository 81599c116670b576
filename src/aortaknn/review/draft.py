"""One film as the reader has it, and the steps that led there.

A step holds the fields that it changed, so no edit is ever made twice and no old model is needed to
get a reading back. An undo is a step too: nothing leaves the record.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from aortaknn.results.bitmaps import layered

Step = dict[str, Any]

_READERS_OWN = ("corners", "painted", "erased", "rejected", "unreadable")


@dataclass(frozen=True)
class Draft:
    """Its images are packed by `bitmaps.pack`."""

    # What the model said, with these corners.
    corners: list[Any] | None = None
    found: str = ""
    row: dict[str, Any] = field(default_factory=dict)
    deposits: list[dict[str, Any]] = field(default_factory=list)
    explanations: list[dict[str, Any]] = field(default_factory=list)
    # What the reader said.
    painted: str = ""
    erased: str = ""
    rejected: str = ""
    unreadable: list[str] = field(default_factory=list)
    accepted: bool = False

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
    last_action: str | None = None  # the one that an undo would take back

    @classmethod
    def of(cls, steps: Sequence[Step], automatic: Draft) -> "History":
        """While the reader's steps come to nothing, the film follows the latest automatic result."""
        standing: list[Step] = []
        for step in steps:
            if step["action"] == "undo":
                standing.pop()
            elif step["action"] != "note":
                standing.append(step)
        start = now = automatic
        for step in standing:
            if "start" in step:
                start = now = Draft(**step["start"])
            now = replace(now, **step["changes"])
        history = cls(start, now, standing[-1]["action"] if standing else None)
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


def signed(action: str, reader: str, content: Step) -> Step:
    return {"action": action, "by": reader, "at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), **content}
