"""What each edit that the page sends makes of a draft. An InputError says why one is not taken."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, replace
from typing import Any

import numpy as np
from scipy import ndimage
from skimage.morphology import flood

from aortaknn._base.errors import InputError, unknown
from aortaknn.film import CORNERS, VERTEBRAE, bounding_window
from aortaknn.results.bitmaps import pack, stroke, unpack
from aortaknn.review import corners
from aortaknn.review.draft import Draft, History
from aortaknn.review.grading import Graded, Refused, checked, refuse_gaps, renumbered
from aortaknn.review.scan import Scan
from aortaknn.scoring import CELLS, label_deposits

Edit = Mapping[str, Any]

LINE_HANDLES = ("top", "middle", "foot")

_OF_GRADES = ("grade", "ungrade", "accept")
_MOST_POINTS, _WIDEST_BRUSH = 5_000, 500
_LINE_WITHIN_MM = -10.0, 60.0  # ahead of the vertebrae


def edited(scan: Scan, history: History, edit: Edit, grades_only: bool) -> Draft:
    action = action_of(scan, history.now, edit)
    if action not in _EDITS:
        raise unknown("action", action, _EDITS)
    if grades_only and action not in _OF_GRADES:
        raise Refused("Here a film is only graded: type 0 to 3 for each cell.")
    if action == "accept" and (grades_only or history.now.graded):
        refuse_gaps(history.now.graded if grades_only else scan.cells(history.now))
    if action not in _OF_GRADES:
        history = replace(history, now=_holding_line(scan, history.now))
    return replace(_EDITS[action](scan, history, edit), accepted=action == "accept")


def action_of(scan: Scan, draft: Draft, edit: Edit) -> str:
    """The name under which the edit is made and recorded."""
    if (action := str(edit.get("action"))) != "reject_or_restore":
        return action
    return "restore" if _has(unpack(draft.rejected, scan.shape), _pixel(scan, edit)) else "reject"


def _move_corner(scan: Scan, history: History, edit: Edit) -> Draft:
    moved = _corners(history.now)
    place = _chosen(edit, "level", VERTEBRAE), _chosen(edit, "corner", CORNERS)
    moved[place] = _points(scan, edit, 1)[0]
    return _with_corners(scan, history.now, moved)


def _shift_levels(scan: Scan, history: History, edit: Edit) -> Draft:
    now, toward_head = history.now, _chosen(edit, "toward", ("foot", "head"))
    known = [*map(np.array, history.start.corners or ()), *scan.vertebrae]
    moved = corners.shifted(_corners(now), bool(toward_head), known)
    # What was graded or unreadable is a part of the film, which now has another name.
    by = 1 if toward_head else -1
    unreadable = sorted(renumbered(level, by) for level in now.unreadable)
    grades = {renumbered(cell, by): grade for cell, grade in now.grades.items()}
    return _with_corners(scan, replace(now, unreadable=unreadable, grades=grades), moved)


def _place_spine(scan: Scan, history: History, edit: Edit) -> Draft:
    return _with_corners(scan, history.now, corners.placed(_points(scan, edit, 4)))


def _reject(scan: Scan, history: History, edit: Edit) -> Draft:
    """The deposit at a point or, without one, every deposit."""
    now, score = history.now, scan.score(history.now)
    if score is None:
        raise InputError("There is no deposit to reject.")
    labels, rejected = score.labels, unpack(now.rejected, scan.shape)
    if "points" in edit:
        chosen = labels == labels[_pixel_in(labels, scan, edit)]
        is_last = len(score.deposits) == 1
        return replace(now, rejected=pack(rejected | chosen), is_clear=now.is_clear or is_last)
    without_calcium: Graded = {cell: grade for cell, grade in now.grades.items() if not grade}
    return replace(now, rejected=pack(rejected | (labels > 0)), is_clear=True, grades=without_calcium)


def _restore(scan: Scan, history: History, edit: Edit) -> Draft:
    rejected = unpack(history.now.rejected, scan.shape)
    pixel = _pixel_in(rejected, scan, edit)
    left = pack(rejected & ~flood(rejected, pixel))
    return replace(history.now, rejected=left, is_clear=history.now.is_clear and bool(left))


def _paint(scan: Scan, history: History, edit: Edit) -> Draft:
    now, brushed = history.now, _brushed(scan, history.now, edit)
    if not brushed.any():
        raise InputError("Calcium counts only inside the outlined band, at a readable level.")
    painted, erased, rejected = (unpack(bits, scan.shape) for bits in (now.painted, now.erased, now.rejected))
    return replace(
        now,
        painted=pack(painted | brushed),
        erased=pack(erased & ~brushed),
        rejected=pack(rejected & ~brushed),
    )


def _erase(scan: Scan, history: History, edit: Edit) -> Draft:
    now, brushed = history.now, _brushed(scan, history.now, edit)
    if not (brushed & now.marked(scan.shape)).any():
        raise InputError("There is no calcium there to erase.")
    return replace(now, erased=pack(unpack(now.erased, scan.shape) | brushed))


def _mark_level(scan: Scan, history: History, edit: Edit) -> Draft:
    """As unreadable or, if it was, as readable."""
    if scan.film(history.now).frame is None:
        raise InputError("This film has no levels. Place the spine first.")
    now, level = history.now, VERTEBRAE[_chosen(edit, "level", VERTEBRAE)]
    grades = {cell: grade for cell, grade in now.grades.items() if not cell.startswith(f"{level}_")}
    return replace(now, unreadable=sorted(set(now.unreadable) ^ {level}), grades=grades)


def _grade(_scan: Scan, history: History, edit: Edit) -> Draft:
    return replace(history.now, grades=history.now.grades | checked(edit.get("cells")))


def _ungrade(_scan: Scan, history: History, edit: Edit) -> Draft:
    cleared = CELLS[_chosen(edit, "cell", CELLS)]
    return replace(
        history.now, grades={cell: grade for cell, grade in history.now.grades.items() if cell != cleared}
    )


def _move_line(scan: Scan, history: History, edit: Edit) -> Draft:
    """Across the spine. Its middle carries the whole line, and an end moves alone."""
    score, frame = scan.score(history.now), scan.film(history.now).frame
    if score is None or score.line is None or frame is None:
        raise InputError("This film has no line between the walls. Place the spine first.")
    handle, (x, y) = _chosen(edit, "handle", LINE_HANDLES), _points(scan, edit, 1)[0]
    ahead = score.line.ahead_mm(along := np.linspace(0, score.line.length_mm, len(LINE_HANDLES)))
    moved = slice(None) if LINE_HANDLES[handle] == "middle" else handle
    ahead[moved] += np.clip(frame.to_frame(y, x)[1], *_LINE_WITHIN_MM) - ahead[handle]
    return replace(history.now, dragged_line=np.column_stack(frame.to_image(along, ahead)[::-1]).tolist())


def _holding_line(scan: Scan, draft: Draft) -> Draft:
    """A line that followed the calcium would let one deposit's removal move another to the other wall."""
    score = None if draft.line else scan.score(draft)
    return replace(draft, line=list(astuple(score.line))) if score and score.line else draft


_EDITS: dict[str, Callable[[Scan, History, Edit], Draft]] = {
    "move_corner": _move_corner,
    "shift_levels": _shift_levels,
    "place_spine": _place_spine,
    "reject": _reject,
    "restore": _restore,
    "paint": _paint,
    "erase": _erase,
    "mark_level": _mark_level,
    "move_line": _move_line,
    "grade": _grade,
    "ungrade": _ungrade,
    "accept": lambda _scan, history, _edit: history.now,
}


def _with_corners(scan: Scan, before: Draft, moved: np.ndarray) -> Draft:
    """A deposit's outline changes with the map, so one that the reader took out goes again as a whole."""
    after = scan.mapped_again(before, corners.as_stored(moved, scan.raw))
    found, rejected, erased = (
        unpack(bits, scan.shape) for bits in (after.found, after.rejected, after.erased)
    )
    if not found.any():
        return after
    box = bounding_window(found)
    kept = before.calcium(scan.shape)[box]
    were_calcium = before.marked(scan.shape)[box], unpack(before.found, scan.shape)[box]
    for layer, was_calcium in zip((rejected, erased), were_calcium, strict=True):
        layer[box] |= _grown_from(layer[box] & was_calcium, found[box], kept)
    if before.is_clear:  # all is rejected, except what the reader has since restored or painted
        wanted = label_deposits(kept, scan.film(after).pixel_mm2, scan.source.min_deposit_mm2)[0] > 0
        wanted |= unpack(before.painted, scan.shape)[box] & kept
        rejected[box] |= found[box] & ~_touching(found[box], wanted)
    return replace(after, rejected=pack(rejected), erased=pack(erased))


def _grown_from(removed: np.ndarray, found: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The new deposits that were `removed`. One that has merged with `kept` calcium is parted halfway."""
    if not removed.any():
        return removed
    grown = _touching(found, removed)
    if (merged := grown & _touching(found, kept)).any():
        nearest = ndimage.distance_transform_edt(
            ~(removed | kept), return_distances=False, return_indices=True
        )
        grown &= ~(merged & kept[tuple(nearest)])
    return grown


def _touching(groups: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    labels = ndimage.label(groups, np.ones((3, 3)))[0]
    return np.isin(labels, labels[seeds & groups])


def _pixel_in(deposits: np.ndarray, scan: Scan, edit: Edit) -> tuple[int, int]:
    if not _has(deposits, pixel := _pixel(scan, edit)):
        raise InputError("There is no such deposit there.")
    return pixel


def _pixel(scan: Scan, edit: Edit) -> tuple[int, int]:
    column, row = np.rint(_points(scan, edit, 1)[0]).astype(int).tolist()
    return row, column


def _has(image: np.ndarray, pixel: tuple[int, int]) -> bool:
    return all(0 <= at < size for at, size in zip(pixel, image.shape, strict=True)) and bool(image[pixel])


def _brushed(scan: Scan, draft: Draft, edit: Edit) -> np.ndarray:
    if scan.score(draft) is None:
        raise InputError("There is nothing to score yet. Place the spine, or mark a level as readable.")
    radius = edit.get("radius")
    if not isinstance(radius, int | float) or not 0 <= radius <= _WIDEST_BRUSH:
        raise InputError(f"The brush's radius is from 0 to {_WIDEST_BRUSH} pixels.")
    return stroke(_points(scan, edit), radius, scan.shape) & scan.film(draft).region


def _corners(draft: Draft) -> np.ndarray:
    if draft.corners is None:
        raise InputError("This film has no corners. Place the spine first.")
    return np.array(draft.corners)


def _chosen(edit: Edit, key: str, choices: tuple[str, ...]) -> int:
    if edit.get(key) not in choices:
        raise unknown(key, edit.get(key), choices)
    return choices.index(edit[key])


def _points(scan: Scan, edit: Edit, count: int | None = None) -> np.ndarray:
    """They may lie outside the image, as a corner of a vertebra that is cut off does, but not far."""
    try:
        points = np.array(edit.get("points"), dtype=float).reshape(count or -1, 2)
    except (TypeError, ValueError, OverflowError):
        points = np.empty((0, 2))
    size = max(scan.shape)
    if not 0 < len(points) <= _MOST_POINTS or not ((-size <= points) & (points <= 2 * size)).all():
        raise InputError(f"This edit needs {count or f'1 to {_MOST_POINTS}'} points on or near the image.")
    return points
