"""One act of a reader as a step of their reading, and what to tell them of it."""

import time
from datetime import UTC, datetime

from msgspec.structs import replace

from aortaknn.results.readings import ReadingRecord, clocks_of, stacks
from aortaknn.review.draft import Draft, History, Step
from aortaknn.review.edits import Edit, action_of, edited
from aortaknn.review.grading import Refused, spoken
from aortaknn.review.outcome import concluded
from aortaknn.review.role import Role
from aortaknn.review.scan import Scan

LONGEST_NOTE = 1000

_MAPS_AGAIN = ("move_corner", "shift_levels", "place_spine")
_WORDS = {
    "accept": "accepting the film",
    "reject": "rejecting calcium",
    "restore": "restoring a deposit",
    "paint": "a stroke of paint",
    "erase": "a stroke of the eraser",
    "move_corner": "moving a corner",
    "shift_levels": "moving the levels",
    "place_spine": "placing the spine",
    "move_line": "moving the line between the walls",
    "mark_level": "marking a level",
    "grade": "grading every cell",
    "ungrade": "clearing the grade of",
    "start_again": "starting again",
    "note": "the note",
}


def with_edit(
    reading: ReadingRecord, scan: Scan, start: Draft, role: Role, edit: Edit
) -> tuple[ReadingRecord, Step]:
    """(the reading after the edit; what the page is told: `said`, and the `cell` that an undo changed)."""
    history = History.of(reading.steps, start)
    action = action_of(scan, history.now, edit)
    if action in ("undo", "redo"):
        reading, step = _taken_back(reading, action, role)
        told = {
            "said": f"{'Undid' if action == 'undo' else 'Redid'} {_described(step)}",
            "cell": step.get("cell"),
        }
        is_note = step["action"] == "note"
    elif is_note := action == "note":
        reading, told = _noted(reading, edit, role), {}
    else:
        reading, told = _with(reading, action, role, _content(scan, history, start, role, edit)), {}
    if is_note:  # it would measure the film under new settings, unseen
        return reading, told
    before = scan.score(history.now) if action in _MAPS_AGAIN else None
    reading = concluded(reading, scan, start)
    if before and (after := scan.score(History.of(reading.steps, start).now)) and before.cells != after.cells:
        totals = ["none" if score.aac24 is None else score.aac24 for score in (before, after)]
        change = "the grades" if before.aac24 == after.aac24 else f"AAC-24 from {totals[0]} to {totals[1]}"
        standing = " in the map. The grades that you gave stand" if history.now.graded else ""
        told = {"said": f"The film was mapped again, and that changed {change}{standing}"}
    return reading, told


def _content(scan: Scan, history: History, start: Draft, role: Role, edit: Edit) -> Step:
    if edit["action"] == "start_again":
        return {"start": vars(start), "changes": {}}
    content = history.step_to(edited(scan, history, edit, role.grades_only))
    if edit["action"] == "grade" and len(edit["cells"]) == 1:
        ((content["cell"], content["grade"]),) = edit["cells"].items()
    return content | {"cell": edit["cell"]} if edit["action"] == "ungrade" else content


def _taken_back(reading: ReadingRecord, action: str, role: Role) -> tuple[ReadingRecord, Step]:
    standing, undone = stacks(reading.steps)
    if not (standing if action == "undo" else undone):
        raise Refused(f"There is nothing to {action}.")
    step = standing[-1] if action == "undo" else undone[-1][0]
    if step["action"] == "note":
        reading = replace(reading, note=step["earlier" if action == "undo" else "text"])
    return _with(reading, action, role, {"of_note": True} if step["action"] == "note" else {}), step


def _noted(reading: ReadingRecord, edit: Edit, role: Role) -> ReadingRecord:
    """A note that another tab has written since this one saw the `earlier` one is kept before it."""
    if not isinstance(text := edit.get("text"), str) or len(text) > max(LONGEST_NOTE, len(reading.note)):
        raise Refused(f"A note is text of at most {LONGEST_NOTE} characters.")
    text = " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())
    if edit.get("earlier", reading.note) != reading.note and reading.note not in text:
        text = "; ".join(filter(None, [reading.note, text]))
    return _with(replace(reading, note=text), "note", role, {"text": text, "earlier": reading.note})


def _with(reading: ReadingRecord, action: str, role: Role, content: Step) -> ReadingRecord:
    at = datetime.fromtimestamp(clock := time.time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    step = {"action": action, "by": role.reader, "at": at, "clock": clock, "blind": role.blind, **content}
    return replace(reading, steps=(steps := [*reading.steps, step]), clocks=clocks_of(steps))


def _described(step: Step) -> str:
    if "grade" in step:
        return f"grading {spoken(step['cell'])} as {'unreadable' if step['grade'] is None else step['grade']}"
    return " ".join([_WORDS[step["action"]], spoken(step.get("cell", ""))]).strip()
